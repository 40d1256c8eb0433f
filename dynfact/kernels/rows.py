"""Work on each row of a matrix, done while that row is in the cache."""

from typing import Any

import numpy as np
from numba import prange
from numpy import float32, uint64
from torch import Tensor

from dynfact.kernels.compiling import compiled

_BLOCK = 128


def rms_norm(states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    """`F.rms_norm` of tokens × width, which torch computes in six passes."""
    assert states.shape[1:] == weight.shape
    outputs = states.new_empty(states.shape)
    _rms_norm(states.detach().contiguous().numpy(), weight.detach().numpy(), float32(epsilon), outputs.numpy())
    return outputs


@compiled
def _rms_norm(states: Any, weight: Any, epsilon: Any, outputs: Any) -> None:
    for token in prange(len(states)):
        squares = float32(0)
        for i in range(len(weight)):
            squares += states[token, i] * states[token, i]
        factor = float32(1) / np.sqrt(squares / float32(len(weight)) + epsilon)
        for i in range(len(weight)):
            outputs[token, i] = states[token, i] * factor * weight[i]


def sharpen(scores: Tensor, states: Tensor, weight: Tensor, bias: Tensor, reach: float) -> None:
    """Make exact, in place, those of a rough `F.linear`'s scores that are within `reach` of their row's best."""
    assert scores.shape == (len(states), len(bias)) and weight.shape == (len(bias), states.shape[1])
    _sharpen(*(own.detach().numpy() for own in (scores, states.contiguous(), weight, bias)), float32(reach))


@compiled
def _sharpen(scores: Any, states: Any, weight: Any, bias: Any, reach: Any) -> None:
    count = scores.shape[1]
    for row in prange(len(scores)):
        own, peaks = scores[row], scores[row, :_BLOCK].copy()
        for start in range(0, count, _BLOCK):
            for i in range(uint64(min(_BLOCK, count - start))):
                score = own[uint64(start) + i]
                peaks[i] = score if score > peaks[i] else peaks[i]
        least = peaks.max() - reach
        for start in range(0, count, _BLOCK):  # most blocks hold no such score, which is quick to tell
            is_near = False
            for i in range(uint64(min(_BLOCK, count - start))):
                is_near |= own[uint64(start) + i] >= least
            for token in range(start, min(start + _BLOCK, count) if is_near else 0):
                if own[token] >= least:
                    exact = bias[token]
                    for column in range(states.shape[1]):
                        exact += states[row, column] * weight[token, column]
                    own[token] = exact
