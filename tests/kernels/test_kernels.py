"""The kernels against torch."""

import math
import os
import sys

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from programs import ROOT, spawn
from toy import VARIANTS, best_hypotheses, random_sentences, tiny_model, variant_id

from dynfact import kernels
from dynfact.decoding.settings import SearchSettings
from dynfact.models.attention import mask_to_bias
from dynfact.models.config import TransformerConfig
from dynfact.models.products import has_int8_kernel, int8_product
from dynfact.models.transformer import Transformer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the kernels are for Linux")
on_x86 = pytest.mark.skipif(torch.backends.cpu.get_cpu_capability()[:3] != "AVX", reason="needs AVX2")


@pytest.fixture(autouse=True, scope="module")
def without_gradients():
    assert kernels.are_available()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@on_x86
@given(st.sampled_from([0, 1, 7, 17, 70]), st.integers(1, 300), st.integers(1, 200), st.booleans(), st.booleans())
def test_bytes_multiply_in_any_shape(tokens, width, rows, has_bias, is_positive):
    assert has_int8_kernel()
    states, weight = torch.randn(tokens, width), torch.randn(rows, width)
    states, bias = states.abs() if is_positive else states, torch.randn(rows) if has_bias else None
    rounded = int8_product(weight, bias, is_positive=is_positive)
    error = (rounded(states) - F.linear(states, weight, bias)).abs() - 1e-6
    assert (error < 0.15 / math.sqrt(width) * states.norm(dim=1)[:, None] * weight.norm(dim=1)).all()
    assert torch.equal(rounded(states)[-1:], rounded(states[-1:]))


@on_x86
def test_bytes_do_not_overflow_when_inputs_and_weights_are_alike():
    lone = torch.eye(512)[:2].sum(0)
    weight = torch.stack([torch.ones(512), -torch.ones(512), torch.randn(512).sign(), torch.randn(512), lone, -lone])
    norms = weight.norm(dim=1)
    assert ((int8_product(weight, None)(weight) - weight @ weight.T) / (norms[:, None] * norms)).abs().max() < 0.04


@on_x86
@pytest.mark.parametrize("damage", [math.nan, math.inf])
def test_bytes_keep_what_is_not_a_number_in_its_own_row(damage):
    states, weight = torch.randn(4, 40), torch.randn(50, 40)
    states[1, 7], states[3] = damage, 0
    assert int8_product(weight, None)(states).isnan().all(1).tolist() == [False, True, False, False]
    assert int8_product(states, None)(weight).isnan().all(0).tolist() == [False, True, False, False]
    assert not int8_product(weight, None)(states)[3].any()


@pytest.mark.slow
@pytest.mark.parametrize("feature", ["+avx2", "+avxvnni", "+avx512bw"])
def test_the_instructions_of_older_processors(feature):
    from dynfact.kernels.int8 import _FEATURES

    if feature not in _FEATURES:
        pytest.skip("this processor lacks them")
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": feature}
    result = spawn(sys.executable, "-m", "pytest", "-q", __file__, "-k", "test_bytes", cwd=ROOT, env=environment)
    assert "4 passed" in result.stdout, result.stdout


@on_x86
def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        int8_product(torch.ones(5, 4), None)(torch.ones(4, 3))


THREADED = """
import os, torch
from concurrent.futures import ThreadPoolExecutor
from dynfact.kernels import are_available
from dynfact.models.products import int8_product

torch.set_num_threads(1)
assert are_available() and torch.get_num_threads() == 1
product, states = int8_product(torch.randn(300, 200), None), torch.randn(40, 9, 200)
expected = product(states).tolist()
torch.set_num_threads(2)
with ThreadPoolExecutor(2) as threads:
    assert [own.tolist() for own in threads.map(product, states)] == expected
if not (child := os.fork()):
    os._exit(product(states).tolist() != expected)
assert os.waitpid(child, 0)[1] == 0
"""


@on_x86
@pytest.mark.slow
def test_they_keep_torchs_number_of_threads_and_serve_several_callers_and_a_forked_process():
    result = spawn(sys.executable, "-c", THREADED, env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("width", [1, 5, 64, 1003])
def test_the_norm(width):
    from dynfact.kernels.rows import rms_norm

    states, weight = torch.randn(20, width) * 30 + 5, torch.randn(width)
    torch.testing.assert_close(rms_norm(states, weight, 1e-5), F.rms_norm(states, [width], weight, 1e-5))


@pytest.mark.parametrize("width", [8, 64])
@pytest.mark.parametrize("by_slot", [False, True])
def test_attention(width, by_slot):
    from dynfact.kernels.attention import attend

    queries = torch.randn(4, 3, 5, width) * 3
    keys, values = (
        torch.randn(2, 37, 4, 3, width).permute(0, 2, 3, 1, 4) if by_slot else torch.randn(2, 4, 3, 37, width)
    )
    allowed, places = torch.rand(4, 1, 5, 37) < 0.6, torch.tensor([0, 1, 7, *range(10, 20)])
    bias = mask_to_bias(allowed, torch.float32) + torch.randn(3, 5, 37)
    expected, weights = (queries @ keys.mT * 0.3 + bias).softmax(-1), torch.zeros_like(bias)

    def packed(padded):
        return padded.transpose(1, 2).flatten(0, 1)[places]

    found = attend(packed(queries), places, keys, values, bias, 0.3, weights)
    torch.testing.assert_close(found, packed(expected @ values), atol=2e-5, rtol=0)
    torch.testing.assert_close(packed(weights), packed(expected), atol=1e-5, rtol=0)
    keys[2, 1] = math.nan
    damaged = attend(packed(queries), places, keys, values, bias, 0.3, None).isnan().all(2)
    assert torch.equal(damaged, (places // 5 == 2)[:, None] & (torch.arange(3) == 1))


@on_x86
def test_the_shortlist_is_exact_for_likely_tokens_and_rules_out_none():
    transformer = Transformer(TransformerConfig(10, 9000, width=32, output_bias=True))
    transformer.output_bias.normal_()
    features = torch.randn(6, 32) * 4
    exact = transformer.logits(features)
    transformer.freeze(shortlist=True)
    error, behind = (transformer.logits(features) - exact).abs(), exact.amax(1, keepdim=True) - exact
    assert error[behind < 5.5].max() < 1e-4
    assert 1e-2 < error.max() < 0.5
    worst = error.argmax(1)
    mended = transformer.make_exact(transformer.logits(features), features, worst)
    assert (mended - exact).gather(1, worst[:, None]).abs().max() < 1e-4


@pytest.mark.parametrize("blended", [False, True])
@pytest.mark.parametrize("variant", {name: (name, options) for name, options in VARIANTS}.values(), ids=variant_id)
def test_the_search_is_the_same_with_the_kernels(variant, blended, monkeypatch):
    search = SearchSettings(beam=3, max_length_a=0, max_length_b=24, min_length=20, attention=True)
    model = tiny_model(variant, blended)
    without = best_hypotheses(model, [random_sentences(2)], search)
    for module in ("attention", "layers"):
        monkeypatch.setattr(f"dynfact.models.{module}.WORTH_KERNELS", 0)
    for found, expected in zip(best_hypotheses(model, [random_sentences(2)], search), without, strict=True):
        assert found.tokens == expected.tokens
        assert found.log_probs == pytest.approx(expected.log_probs, abs=1e-4)
        assert found.attention == pytest.approx(expected.attention, abs=1e-4)
