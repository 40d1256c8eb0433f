"""From gradients to the direction of a step. Unlike torch's optimisers, these can be differentiated through."""

from collections.abc import Sequence

import torch
from torch import Tensor


def clipped(gradients: Sequence[Tensor]) -> list[Tensor]:
    """Plain SGD, with a norm of at most 1."""
    norm = (torch.stack([gradient.square().sum() for gradient in gradients]).sum() + 1e-20).sqrt()
    return [gradient / norm.clamp(min=1) for gradient in gradients]


class Adam:
    """Its epsilon follows each tensor's own scale, which keeps second derivatives bounded."""

    def __init__(self) -> None:
        self._steps = 0
        self._moments: dict[int, tuple[Tensor, Tensor]] = {}

    def __call__(self, gradients: Sequence[Tensor]) -> list[Tensor]:
        self._steps += 1
        directions = []
        for index, gradient in enumerate(gradients):
            mean, square = self._moments.get(index, (0.0, 0.0))
            self._moments[index] = mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            size = ((square + 0.01 * square.mean()) / (1 - 0.999**self._steps) + 1e-12).sqrt()
            directions.append(mean / (1 - 0.9**self._steps) / size)
        return directions
