"""Linear layers, which are most of the time that training and translation take."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.models.products import CAPABILITY, HAS_ONEDNN, LARGE, Product, onednn_linear

# With nothing wider than AVX2 to use, oneDNN is no faster than the BLAS, and slower at a weight's gradient.
BLAS_TRAINS_FASTER = CAPABILITY == "AVX2"


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        needs = ctx.needs_input_grad
        ctx.save_for_backward(states if needs[1] else None, weight)
        return onednn_linear(states, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (states, weight), needs, rows = ctx.saved_tensors, ctx.needs_input_grad, upstream.flatten(0, -2)
        return (
            project(upstream, weight.T) if needs[0] else None,
            project(rows.T, states.flatten(0, -2).T) if needs[1] else None,
            rows.sum(0) if needs[2] else None,
        )


def project(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. On a CPU it goes to oneDNN, since the default BLAS is slow on AMD processors."""
    is_plain = weight.is_cpu and weight.dtype == states.dtype == torch.float32 and states.dim() > 1
    if not (HAS_ONEDNN and is_plain and weight.numel() >= LARGE and states.numel()) or torch.is_autocast_enabled("cpu"):
        return F.linear(states, weight, bias)
    if not torch.is_grad_enabled():
        return onednn_linear(states, weight, bias)
    return F.linear(states, weight, bias) if BLAS_TRAINS_FASTER else _OneDnnLinear.apply(states, weight, bias)


def joint_weights(layers: Sequence[nn.Linear]) -> tuple[Tensor, Tensor | None]:
    """The weight and the bias of one layer whose outputs are theirs, side by side."""
    if len(layers) == 1:
        return layers[0].weight, layers[0].bias
    bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
    return torch.cat([layer.weight for layer in layers]), bias


class Prepared:
    """The product of some layers that read the same inputs.

    It is made when it is first used, so weights that are never read cost nothing. Light copies share it.
    """

    def __init__(self, make: Callable[[Tensor, Tensor | None], Product], *layers: nn.Linear) -> None:
        self._make, self._layers = make, layers
        self._product: Product | None = None

    def __call__(self, states: Tensor) -> Tensor:
        return (self._product or self.make())(states)

    @torch.no_grad()
    def make(self) -> Product:
        self._product = self._make(*joint_weights(self._layers))
        return self._product


class Linear(nn.Linear):
    product: Product | None = None
    """Used in the place of the weights wherever no gradient is needed."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> None:
        super().__init__(inputs, outputs, bias)
        nn.init.xavier_uniform_(self.weight, gain)
        if bias:
            nn.init.zeros_(self.bias)
        else:  # fairseq would log every absent bias as a parameter shared with all the others
            del self._parameters["bias"]
            vars(self)["bias"] = None

    def forward(self, input: Tensor) -> Tensor:
        if self.product and input.numel() and not torch.is_grad_enabled():
            return self.product(input)
        return project(input, self.weight, self.bias)


def adopt_linears(network: nn.Module) -> None:
    """Give another library's model our products."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
