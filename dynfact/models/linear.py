"""Linear layers, which are most of the time that training and translation take."""

import os
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import operations
from dynfact.kernels.library import can_compute

Product = Callable[[Tensor], Tensor]

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# With nothing wider than AVX2 to use, oneDNN is no faster than the BLAS, and slower at a weight's gradient.
BLAS_TRAINS_FASTER = torch.backends.cpu.get_cpu_capability() == "AVX2"
_LARGE = 2**16  # weights; below this, setting up oneDNN costs more than it saves

# oneDNN keeps a kernel for each number of rows. With its usual room for 1024, a long job grows by half a gigabyte.
for _variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_variable, "32")


def _onednn(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        needs = ctx.needs_input_grad
        ctx.save_for_backward(states if needs[1] else None, weight)
        return _onednn(states, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (states, weight), needs, rows = ctx.saved_tensors, ctx.needs_input_grad, upstream.flatten(0, -2)
        return (
            project(upstream, weight.T) if needs[0] else None,
            project(rows.T, states.flatten(0, -2).T) if needs[1] else None,
            rows.sum(0) if needs[2] else None,
        )


def project(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. On a CPU it goes to our kernels or oneDNN, since the default BLAS is slow on AMD processors."""
    if can_compute(states, weight) and weight.is_contiguous() and weight.numel():
        return operations.multiply(states, weight, bias)
    is_plain = weight.is_cpu and weight.dtype == states.dtype == torch.float32 and states.dim() > 1
    if not (_HAS_ONEDNN and is_plain and weight.numel() >= _LARGE and states.numel()):
        return F.linear(states, weight, bias)
    if not torch.is_grad_enabled():
        return _onednn(states, weight, bias)
    return F.linear(states, weight, bias) if BLAS_TRAINS_FASTER else _OneDnnLinear.apply(states, weight, bias)


@torch.no_grad()
def int8_product(weight: Tensor, bias: Tensor | None) -> Product:
    """A linear layer in 8-bit integers. Each row has its own scale, so no token's result depends on the batch."""
    return operations.RoundedWeights(weight, bias) if can_compute(weight) else _OneDnnInt8(weight, bias)


class _OneDnnInt8:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        # Without VNNI instructions, sums of two products are kept in 16 bits, so the weights give up one.
        largest = 127 if torch.cpu._is_vnni_supported() else 63
        self.scales = weight.detach().abs().amax(1).clamp(min=1e-12) / largest
        rounded = (weight.detach() / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.offsets, self.bias = torch.zeros(len(weight), dtype=torch.long), bias

    def __call__(self, states: Tensor) -> Tensor:
        scale = states.abs().amax(-1, keepdim=True).clamp_(min=1e-12).div_(127)
        rounded = (states / scale).add_(128.5).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self.packed, self.scales, self.offsets, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scale)
        return product if self.bias is None else product.add_(self.bias)


class Linear(nn.Linear):
    int8: Product | None = None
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
        if self.int8 and not torch.is_grad_enabled():
            return self.int8(input)
        return project(input, self.weight, self.bias)


def adopt_linears(network: nn.Module) -> None:
    """Give another library's model our products."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
