"""The fast matrix products against torch's own."""

import platform

import pytest
import torch
import torch.nn.functional as F

from dynfact.decoding.strategies import Strategy
from dynfact.kernels import library
from dynfact.models.linear import int8_product, project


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
    monkeypatch.setattr(library, "LIBRARY", None)
    torch.manual_seed(0)
    weight, bias, states = torch.randn(40, 64), torch.randn(40), torch.randn(9, 64)
    states[0] *= 1000
    product = int8_product(weight, bias)
    torch.testing.assert_close(product(states)[1:], F.linear(states, weight, bias)[1:], atol=0.5, rtol=0)
    assert torch.equal(product(states)[4:5], product(states[4:5]))


def test_the_blockwise_top_k_is_torchs():
    torch.manual_seed(0)
    options = torch.randn(50, 5003)
    options[0, -1], options[1, 256:262] = 9, torch.arange(10.0, 16.0)
    assert all(map(torch.equal, Strategy().propose(options, [], step=0, beam=5), options.topk(6)))
