"""Attention for real queries over the keys that they may see."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import prange
from numpy import float32, int32, uint64
from torch import Tensor

from dynfact.kernels.compiling import compiled, inlined

_HIDDEN = -1e4  # a bias below this masks its key
_NO_WEIGHTS = np.empty((0, 0, 0, 0), float32)


def attend(
    queries: Tensor, places: Tensor, keys: Tensor, values: Tensor, bias: Tensor, scale: float, weights: Tensor | None
) -> Tensor:
    """Attention in which padding, dead hypotheses and masked keys cost nothing, and change no rounding.

    `queries` and the result are tokens × heads × head width. `keys` and `values` are rows × heads × length × head
    width, and `bias` is rows × heads × queries × length. `places` has each token's index in rows × queries. `weights`
    is shaped like the bias, and gets the attention where that is not 0.
    """
    if keys.stride() != values.stride() or keys.stride(3) != 1:
        keys, values = keys.contiguous(), values.contiguous()
    assert keys.shape == values.shape == (*bias.shape[:2], bias.shape[3], queries.shape[2])
    assert queries.shape[:2] == (len(places), keys.shape[1]) and (weights is None or weights.shape == bias.shape)
    outputs, layout = queries.new_empty(queries.shape), (*bias.shape[2:], *keys.stride()[:3], *bias.stride())
    tensors = queries.contiguous(), places.contiguous(), _flat(keys), _flat(values), _flat(bias), outputs
    arrays = *(own.numpy() for own in tensors), _NO_WEIGHTS if weights is None else weights.numpy()
    _attention(keys.shape[3])(*arrays, layout, float32(scale))
    return outputs


def _flat(tensor: Tensor) -> Tensor:
    """All the memory from its first entry to its last."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.as_strided([last + 1], [1])


@inlined
def _exp(exponent: Any) -> Any:
    """For exponents up to 0, to a float's precision. Unlike the C library's, it can be vectorised."""
    twos = float32(max(exponent, float32(-87)) * float32(1.442695041))
    whole = np.floor(twos + float32(0.5))
    rest, series = float32((twos - whole) * float32(0.693147181)), float32(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * rest + float32(coefficient)
    return series * int32((int32(whole) + 127) << 23).view(float32)


@cache
def _attention(width: int) -> Callable[..., None]:
    """With a fixed width, the innermost loops are a few vector instructions. They take four keys at a time.

    Indices are unsigned, since Numba would check a signed one for being negative.
    """

    def attention(
        queries: Any,
        places: Any,
        keys: Any,
        values: Any,
        bias: Any,
        outputs: Any,
        weights: Any,
        layout: Any,
        scale: Any,
    ) -> None:
        row_queries, length, by_row, by_head, by_key, bias_by_row, bias_by_head, bias_by_query, bias_by_key = layout
        heads = queries.shape[1]
        for token in prange(len(places)):
            row, query = places[token] // row_queries, places[token] % row_queries
            biases, seen, count = row * bias_by_row + query * bias_by_query, np.zeros(length + 4, np.int64), 0
            for key in range(length):
                seen[count] = key
                count += not bias[biases + key * bias_by_key] < _HIDDEN
            seen[count : count + 4] = seen[0]
            scores = np.zeros((heads, (count + 3) // 4 * 4), float32)

            def four_keys(head: int, first: int, row: int = row, seen: Any = seen) -> tuple[Any, Any, Any, Any]:
                start = row * by_row + head * by_head
                a, b = uint64(start + seen[first] * by_key), uint64(start + seen[first + 1] * by_key)
                return a, b, uint64(start + seen[first + 2] * by_key), uint64(start + seen[first + 3] * by_key)

            for first in range(0, count, 4):
                for head in range(heads):
                    a, b, c, d = four_keys(head, first, row, seen)
                    of_a = of_b = of_c = of_d = float32(0)
                    for i in range(uint64(width)):
                        of_a += queries[token, head, i] * keys[a + i]
                        of_b += queries[token, head, i] * keys[b + i]
                        of_c += queries[token, head, i] * keys[c + i]
                        of_d += queries[token, head, i] * keys[d + i]
                    scores[head, first], scores[head, first + 1] = of_a, of_b
                    scores[head, first + 2], scores[head, first + 3] = of_c, of_d
            for head in range(heads):
                most, total = float32(-np.inf), float32(0)
                for number in range(count):
                    added = bias[uint64(biases + head * bias_by_head + seen[number] * bias_by_key)]
                    score = scores[head, number] = scores[head, number] * scale + added
                    most = score if score > most else most
                for number in range(count):
                    scores[head, number] = _exp(scores[head, number] - most)
                    total += scores[head, number]
                for number in range(count):
                    scores[head, number] /= total
                for number in range(count, scores.shape[1]):
                    scores[head, number] = 0
                for number in range(count if len(weights) else 0):
                    weights[row, head, query, uint64(seen[number])] = scores[head, number]
                for i in range(uint64(width)):
                    outputs[token, head, i] = 0
            for first in range(0, count, 4):
                for head in range(heads):
                    a, b, c, d = four_keys(head, first, row, seen)
                    of_a, of_b = scores[head, first], scores[head, first + 1]
                    of_c, of_d = scores[head, first + 2], scores[head, first + 3]
                    for i in range(uint64(width)):
                        pair = of_a * values[a + i] + of_b * values[b + i]
                        outputs[token, head, i] += pair + of_c * values[c + i] + of_d * values[d + i]

    return compiled(attention)
