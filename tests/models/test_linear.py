"""The fast matrix products against torch's own."""

import platform

import pytest
import torch
import torch.nn.functional as F
from toy import best_hypotheses, random_sentences, tiny_model

from dynfact.decoding.settings import SearchSettings
from dynfact.models.batch import Batch
from dynfact.models.copies import light_copy
from dynfact.models.linear import project
from dynfact.models.lora import Lora
from dynfact.models.products import int8_product, largest, packed_product


@pytest.mark.parametrize("shape", [(300, 256), (3, 100, 256), (1, 256)])
def test_values_and_first_and_second_gradients_are_torchs(shape, monkeypatch):
    monkeypatch.setattr("dynfact.models.linear.BLAS_TRAINS_FASTER", False)
    torch.manual_seed(0)
    inputs = [torch.randn(size, requires_grad=True) for size in (shape, (320, 256), (320,))]

    def derivatives(linear):
        value = (linear(*inputs) / 16).tanh().sum()
        first = torch.autograd.grad(value, inputs, create_graph=True)
        return value, first, torch.autograd.grad(sum(it.square().sum() for it in first), inputs)

    torch.testing.assert_close(derivatives(project), derivatives(F.linear), atol=2e-3, rtol=1e-3)


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="int8 needs x86")
def test_int8_without_our_kernels_is_close_and_a_row_does_not_depend_on_the_others(monkeypatch):
    monkeypatch.setattr("dynfact.kernels.are_available", lambda: False)
    torch.manual_seed(0)
    weight, bias, states = torch.randn(40, 64), torch.randn(40), torch.randn(9, 64)
    states[0] *= 1000
    product = int8_product(weight, bias)
    torch.testing.assert_close(product(states)[1:], F.linear(states, weight, bias)[1:], atol=0.5, rtol=0)
    assert torch.equal(product(states)[4:5], product(states[4:5]))


@pytest.mark.parametrize("count", [5003, 20003])
def test_the_blockwise_top_k_is_torchs(count):
    torch.manual_seed(0)
    options = torch.randn(50, count)
    options[0, -1], options[1, 256:262] = 9, torch.arange(10.0, 16.0)
    assert all(map(torch.equal, largest(options, 6), options.topk(6)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("rows", [1, 7, 300])
def test_packed_weights_give_torchs_product(rows, dtype):
    torch.manual_seed(0)
    states, weight, bias = (torch.randn(size).to(dtype) for size in ((rows, 256), (320, 256), (320,)))
    torch.testing.assert_close(
        packed_product(weight, bias)(states), F.linear(states, weight, bias), atol=0.01, rtol=0.01
    )


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="int8 needs x86")
def test_a_few_large_inputs_cost_less_when_their_sizes_are_known():
    torch.manual_seed(0)
    sizes = torch.ones(256).index_fill(0, torch.tensor([3, 99]), 60)
    states, weight = torch.randn(30, 256) * sizes, torch.randn(80, 256)
    plain, told = ((int8_product(weight, None, own)(states) - states @ weight.T).std() for own in (None, sizes))
    assert told < 0.6 * plain


@pytest.mark.parametrize("blended", [False, True])
def test_a_frozen_model_translates_as_before(blended):
    model, documents, search = tiny_model(blended=blended), [random_sentences(4)], SearchSettings(max_length_a=1)
    expected = best_hypotheses(model, documents, search)
    model.transformer.freeze()
    for found, own in zip(best_hypotheses(model, documents, search), expected, strict=True):
        assert (found.tokens, found.log_probs) == (own.tokens, pytest.approx(own.log_probs, abs=1e-4))


@torch.no_grad()
@pytest.mark.parametrize("name", ["decoder.layers.0.self_attention.v_proj.weight", "output_embedding", "lora"])
def test_a_frozen_models_copy_follows_its_own_weights(name):
    plain, frozen, document = tiny_model(), tiny_model(), random_sentences(2)
    frozen.transformer.freeze()

    def logits(model):
        return model.logits(model(Batch([document]), document))

    def changed(model):
        if name != "lora":
            return light_copy(model, {f"transformer.{name}": -model.transformer.get_parameter(name)})
        layer, copy = "decoder.layers.0.self_attention.v_proj", light_copy(model)
        Lora({f"{layer}.A": torch.eye(16)[:2], f"{layer}.B": torch.eye(16)[:, :2]}, 3.0).attach_to(copy.transformer)
        return copy

    before = logits(frozen)
    torch.testing.assert_close(logits(changed(frozen)), logits(changed(plain)))
    assert not torch.allclose(logits(changed(frozen)), before, atol=0.01)
