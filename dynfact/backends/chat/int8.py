"""A chat model's linear layers in 8-bit integers.

A few channels of such a model's states are a hundred times as large as the rest. A token has one scale, so plain
rounding leaves the rest only a few levels. The states are therefore rotated first, which spreads each channel over its
neighbours. The weights are rotated alike, so the exact product is the same, and no sample text is needed.
"""

import math
from functools import cache

import torch
from torch import Tensor, nn

from dynfact.models.linear import Linear, project
from dynfact.models.products import int8_product

_BLOCK = 64  # channels that are mixed; a rotation costs as much as this many more outputs would in fp32


def use_int8(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, Linear):
            module.product = _RotatedProduct(module.weight, module.bias)


class _RotatedProduct:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._rotation = _hadamard(math.gcd(weight.shape[1], _BLOCK))
        self._product = int8_product(self._rotated(weight), bias)

    def __call__(self, states: Tensor) -> Tensor:
        return self._product(self._rotated(states))

    def _rotated(self, rows: Tensor) -> Tensor:
        return project(rows.reshape(-1, len(self._rotation)), self._rotation).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    """An orthogonal matrix whose entries differ only in sign. `size` is a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), _hadamard(size // 2)) / math.sqrt(2)
