"""Matrix products with weights that no longer change, and so can be laid out, or rounded, for the device."""

import os
from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact import kernels

Product = Callable[[Tensor], Tensor]
"""From ... × inputs to ... × outputs."""
Rounding = Literal["bf16", "int8"]

CAPABILITY = torch.backends.cpu.get_cpu_capability()
HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
CAN_PACK = HAS_ONEDNN and CAPABILITY in ("AVX2", "AVX512")
LARGE = 2**16  # weights; below this, setting up oneDNN costs more than it saves

_USUAL_ROWS = 128
_EXACT_REACH = 6.0  # nats behind the best token; the beam's usual margin is 4

# oneDNN keeps a kernel for each number of rows. With its usual room for 1024, a long job grows by half a gigabyte.
for _variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_variable, "128")


def onednn_linear(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(states, weight, bias, "none", [], "")


def multiplies_bf16() -> bool:
    """Whether the processor has instructions for it."""
    return CAN_PACK and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def product_of(
    weight: Tensor, bias: Tensor | None, rounding: Rounding | None, sizes: Tensor | None, is_positive: bool = False
) -> Product:
    """`sizes` and `is_positive` are as for `int8_product`."""
    if rounding == "int8":
        return int8_product(weight, bias, sizes, is_positive)
    if rounding is None:
        return packed_product(weight, bias)
    halved = packed_product(weight.bfloat16(), None if bias is None else bias.bfloat16())
    return lambda states: halved(states.bfloat16()).float()


def packed_product(weight: Tensor, bias: Tensor | None) -> Product:
    """An exact product. On an x86 processor it has a copy of the weights, in the order in which oneDNN reads them."""
    is_known = weight.dtype == torch.float32 or (weight.dtype == torch.bfloat16 and multiplies_bf16())
    if not (CAN_PACK and weight.is_cpu and is_known and weight.numel() >= LARGE):
        return partial(F.linear, weight=weight, bias=bias)
    return partial(onednn_linear, weight=torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS), bias=bias)


@torch.no_grad()
def int8_product(
    weight: Tensor, bias: Tensor | None, sizes: Tensor | None = None, is_positive: bool = False
) -> Product:
    """A product in 8-bit integers. Each token has its own scale, so no token's result depends on the batch.

    `sizes` says how large each input tends to be. A few large inputs, or columns of weights, would leave the others
    only a few levels, so the two sides share their spread (Xiao et al. 2023). Inputs that are never below 0 get one
    more bit.
    """
    columns, zero = sum(rows.float().square().sum(0) for rows in weight.split(1024)), 0 if is_positive else 128
    factors = _at_least_usual(torch.as_tensor(columns).nan_to_num(1.0).sqrt(), 0.1).sqrt()
    if sizes is not None:
        factors /= _at_least_usual(sizes.float(), 1).sqrt()
    if has_int8_kernel():
        from dynfact.kernels.int8 import RoundedWeights

        return RoundedWeights(weight, bias, factors, zero)
    return _onednn_int8(weight, bias, factors, zero)


def _at_least_usual(sizes: Tensor, share: float) -> Tensor:
    """Each size as a multiple of their median, and no less than this `share` of it."""
    return (sizes / sizes.median().clamp(min=1e-12)).clamp(share, 1e4)


def has_int8_kernel() -> bool:
    if not kernels.are_available():
        return False
    from dynfact.kernels.int8 import IS_SUPPORTED

    return IS_SUPPORTED


def _onednn_int8(weight: Tensor, bias: Tensor | None, factors: Tensor, zero: int) -> Product:
    # Without VNNI instructions, sums of two products are kept in 16 bits, so the weights give up one.
    weight, most = weight / factors, 127 if torch.cpu._is_vnni_supported() else 63
    steps = weight.abs().amax(1).clamp(min=1e-12) / most
    packed = torch.ops.onednn.qlinear_prepack((weight / steps[:, None]).round().to(torch.int8), None)
    weights = packed, steps, torch.zeros(len(weight), dtype=torch.long), None

    def product(states: Tensor) -> Tensor:
        states = states * factors
        scale = states.abs().amax(-1, keepdim=True).clamp_(min=1e-12).div_(255 - zero)
        rounded = states.div_(scale).add_(zero + 0.5).to(torch.uint8)
        found = torch.ops.onednn.qlinear_pointwise(rounded, 1.0, zero, *weights, 1.0, 0, torch.float32, "none", [], "")
        return found.mul_(scale) if bias is None else found.mul_(scale).add_(bias)

    return product


def shortlist_product(weight: Tensor, bias: Tensor | None, sizes: Tensor) -> Product:
    """Scores for a vocabulary: all in 8 bits, and then exactly for those near the best of their row."""
    from dynfact.kernels.rows import sharpen

    rough, offsets = int8_product(weight, bias, sizes), torch.zeros(len(weight)) if bias is None else bias

    def product(features: Tensor) -> Tensor:
        scores = rough(features)
        sharpen(scores.view(-1, len(weight)), features.reshape(-1, weight.shape[1]), weight, offsets, _EXACT_REACH)
        return scores

    return product


def largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of rows × vocabulary. Searching only the blocks with the highest peaks is several times faster."""
    block = 128 if scores.shape[1] > 8192 else 16
    blocks, rest = divmod(scores.shape[1], block)
    if blocks < 4 * count:
        return scores.topk(count)
    peaks = scores[:, : blocks * block].unflatten(1, (blocks, block)).amax(2)
    inside = torch.arange(block, device=scores.device)
    places = (peaks.topk(count, sorted=False).indices[..., None] * block + inside).flatten(1)
    if rest:
        places = torch.cat([places, (blocks * block + inside[:rest]).expand(len(places), -1)], 1)
    found, picks = scores.gather(1, places).topk(count)
    return found, places.gather(1, picks)
