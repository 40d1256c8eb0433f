"""Every build of the compiled kernels that this processor runs, against torch."""

import math
import platform

import pytest
import torch
import torch.nn.functional as F
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toy import VARIANTS, best_hypotheses, random_sentences, tiny_model, variant_id

from dynfact.decoding.settings import SearchSettings
from dynfact.kernels import library, operations
from dynfact.models.attention import mask_to_bias
from dynfact.models.config import TransformerConfig
from dynfact.models.transformer import Transformer

with_fixture = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(params=library.usable_builds())
def build(request, monkeypatch):
    monkeypatch.setattr(library, "LIBRARY", library.open_build(request.param))
    torch.manual_seed(0)
    torch.set_num_threads(2)
    with torch.no_grad():
        yield


@pytest.mark.skipif(platform.system() != "Linux", reason="the kernels are for Linux")
def test_installing_builds_the_kernels():
    assert (library.LIBRARY is not None) == (torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"))


@with_fixture
@given(st.sampled_from([0, 1, 7, 17, 50, 70, 401]), st.integers(1, 300), st.integers(1, 200), st.booleans())
def test_products_of_any_shape(build, tokens, width, rows, has_bias):
    states, weight = torch.randn(tokens, width), torch.randn(rows, width)
    bias = torch.randn(rows) if has_bias else None
    expected, rounded = F.linear(states, weight, bias), operations.RoundedWeights(weight, bias)
    torch.testing.assert_close(operations.multiply(states, weight, bias), expected, atol=2e-4, rtol=0)
    error = (rounded(states) - expected) / (states.norm(dim=1)[:, None] * weight.norm(dim=1))
    assert (error.abs() < 0.15 / math.sqrt(width)).all()
    assert torch.equal(rounded(states)[-1:], rounded(states[-1:]))
    assert torch.equal(operations.multiply(states, weight, bias)[-1:], operations.multiply(states[-1:], weight, bias))


def test_sums_of_bytes_do_not_overflow_when_inputs_and_weights_are_alike(build):
    lone = torch.eye(512)[:2].sum(0)
    weight = torch.stack([torch.ones(512), -torch.ones(512), torch.randn(512).sign(), torch.randn(512), lone, -lone])
    norms = weight.norm(dim=1)
    error = (operations.RoundedWeights(weight, None)(weight) - weight @ weight.T) / (norms[:, None] * norms)
    assert error.abs().max() < 0.04


@pytest.mark.parametrize("damage", [math.nan, math.inf])
def test_what_is_not_a_number_stays_so_and_in_its_own_row(build, damage):
    states, weight = torch.randn(3, 40), torch.randn(50, 40)
    states[1, 7] = damage
    log_probs = operations.log_softmax(operations.RoundedWeights(weight, None)(states))
    assert log_probs.isnan().all(1).tolist() == [False, True, False]
    assert operations.RoundedWeights(states, None)(weight).isnan().all(0).tolist() == [False, True, False]


@pytest.mark.parametrize("width", [1, 5, 64, 1003])
def test_norms_and_log_softmax(build, width):
    states, weight, bias = torch.randn(2, 20, width) * 30 + 5, torch.randn(width), torch.randn(width)
    close = {"atol": 1e-4, "rtol": 1e-5}
    layer, rms = F.layer_norm(states, [width], weight, bias, 1e-5), F.rms_norm(states, [width], weight, 1e-5)
    torch.testing.assert_close(operations.normalise(states, weight, bias, 1e-5), layer, **close)
    torch.testing.assert_close(operations.normalise(states, weight, None, 1e-5), rms, **close)
    states[0, 0, 1:] = -math.inf
    torch.testing.assert_close(operations.log_softmax(states.clone()), states.log_softmax(-1), **close)


@pytest.mark.parametrize("width", [3, 64, 80])
@pytest.mark.parametrize("listed", [False, True])
def test_attention(build, width, listed):
    queries, keys, values = torch.randn(4, 3, 5, width), *torch.randn(2, 4, 3, 37, width)
    allowed, columns = torch.rand(4, 1, 5, 37) < 0.6, torch.rand(4, 37).argsort(1)
    bias, places = mask_to_bias(allowed, torch.float32) + torch.randn(3, 5, 37), torch.tensor([0, 1, 7, *range(10, 20)])
    read = [part.take_along_dim(columns[:, None, :, None], 2) if listed else part for part in (keys, values)]
    expected = F.scaled_dot_product_attention(queries, *read, bias, scale=0.3)

    def packed(padded):
        return padded.transpose(1, 2).reshape(20, -1)[places]

    found = operations.attend(packed(queries), places, 5, keys, values, bias, 0.3, columns if listed else None)
    torch.testing.assert_close(found, packed(expected), atol=2e-5, rtol=0)


def test_the_shortlist_is_exact_for_likely_tokens_and_rules_out_none(build):
    transformer = Transformer(TransformerConfig(10, 9000, width=32, output_bias=True))
    transformer.output_bias.normal_()
    features = torch.randn(6, 32) * 4
    exact = transformer.logits(features)
    transformer.use_shortlist()
    error, behind = (transformer.logits(features) - exact).abs(), exact.amax(1, keepdim=True) - exact
    assert error[behind < 7.5].max() < 1e-4
    assert 1e-2 < error.max() < 0.5


def test_shapes_that_do_not_fit_are_refused(build):
    with pytest.raises(ValueError, match="do not fit"):
        operations.multiply(torch.ones(2, 3), torch.ones(5, 4), None)


@pytest.mark.parametrize("variant", VARIANTS, ids=variant_id)
def test_the_search_is_the_same_without_the_kernels(build, variant, monkeypatch):
    torch.set_num_threads(1)
    model, search = tiny_model(variant), SearchSettings(beam=3, max_length_a=0, max_length_b=24, min_length=20)
    ours = best_hypotheses(model, [random_sentences(2)], search)
    monkeypatch.setattr(library, "LIBRARY", None)
    for found, expected in zip(ours, best_hypotheses(model, [random_sentences(2)], search), strict=True):
        assert found.tokens == expected.tokens
        assert found.log_probs == pytest.approx(expected.log_probs, abs=1e-4)
