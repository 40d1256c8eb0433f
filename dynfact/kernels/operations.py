"""The kernels as functions of tensors. Ask `can_compute` first.

Shapes are checked here, since a kernel reads whatever memory it is pointed at.
"""

import math

import torch
from torch import Tensor

from dynfact.kernels.library import call

_BYTES_IN_A_RUN = 128  # as in byte_product.cpp


def multiply(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear`."""
    (rows, width), outputs = weight.shape, _outputs_for(states, weight.shape, bias)
    tokens = outputs.numel() // rows
    call("multiply_floats", states.contiguous(), weight.contiguous(), _dense(bias), outputs, tokens, width, rows)
    return outputs


class RoundedWeights:
    """A linear layer in 8-bit integers. Each token has its own scale, so no token's result depends on the batch."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        rows, width = self._shape = weight.shape
        self._bias = None if bias is None else bias.clone(memory_format=torch.contiguous_format)
        self._bytes = torch.zeros(rows, width + -width % 4, dtype=torch.int8)
        runs = math.ceil(width / _BYTES_IN_A_RUN)
        self._scales, self._sums = weight.new_empty(rows), torch.zeros(rows, runs, 2, dtype=torch.int16)
        call("round_weights", weight.contiguous(), self._bytes, self._scales, self._sums, width, rows)

    def __call__(self, states: Tensor) -> Tensor:
        (rows, width), inputs = self._shape, states.float().contiguous()
        outputs = _outputs_for(inputs, self._shape, self._bias)
        weights = self._bytes, self._scales, self._sums, self._bias
        call("multiply_bytes", inputs, *weights, outputs, outputs.numel() // rows, width, rows)
        return outputs


def sharpen(scores: Tensor, states: Tensor, weight: Tensor, bias: Tensor | None, reach: float) -> Tensor:
    """Make exact, in place, those of a rough `F.linear`'s scores that are within `reach` of their row's best."""
    count, width = weight.shape
    assert scores.is_contiguous() and scores.shape == (*states.shape[:-1], count) and states.shape[-1] == width
    tensors = scores, states.contiguous(), weight.contiguous(), _dense(bias)
    call("sharpen", *tensors, scores.numel() // count, count, width, float(reach))
    return scores


def log_softmax(scores: Tensor) -> Tensor:
    """Over the last dimension, in place if the scores are contiguous."""
    scores = scores.contiguous()
    call("log_softmax", scores, scores.numel() // scores.shape[-1], scores.shape[-1])
    return scores


def normalise(states: Tensor, weight: Tensor, bias: Tensor | None, epsilon: float) -> Tensor:
    """`F.layer_norm`, or `F.rms_norm` if there is no bias."""
    width = weight.shape[0]
    outputs = _outputs_for(states, (width, width), bias)
    tensors = states.contiguous(), weight.contiguous(), _dense(bias), outputs
    call("normalise", *tensors, states.numel() // width, width, float(epsilon))
    return outputs


def attend(
    queries: Tensor,
    places: Tensor,
    row_queries: int,
    keys: Tensor,
    values: Tensor,
    bias: Tensor,
    scale: float,
    columns: Tensor | None = None,
) -> Tensor:
    """Returns tokens × all heads' width, like `queries`. `places` has each token's index in rows × `row_queries`.

    `keys` and `values` are rows × heads × keys × head width, and `bias` broadcasts to rows × heads × `row_queries` ×
    keys. With `columns` (rows × length), each row reads just the keys listed there, and `bias` is for those.
    """
    if keys.stride() != values.stride() or keys.stride(3) != 1:
        keys, values = keys.contiguous(), values.contiguous()
    (rows, heads, length, width), tokens = keys.shape, places.shape[0]
    assert keys.shape == values.shape and queries.shape == (tokens, heads * width) and places.dtype == torch.long
    assert queries.dtype == keys.dtype == values.dtype == bias.dtype == torch.float32
    if columns is not None:
        assert columns.shape[0] == rows and columns.dtype == torch.long
        length = columns.shape[1]
    bias, outputs = bias.expand(rows, heads, row_queries, length), queries.new_empty(queries.shape)
    tensors = queries.contiguous(), places.contiguous(), keys, values, _dense(columns), bias, outputs
    call(
        "attend", *tensors, tokens, row_queries, heads, width, length, *keys.stride()[:3], *bias.stride(), float(scale)
    )
    return outputs


def _outputs_for(states: Tensor, weight_shape: tuple[int, ...], bias: Tensor | None) -> Tensor:
    rows, width = weight_shape
    if states.shape[-1] != width or (bias is not None and (bias.shape != (rows,) or bias.dtype != torch.float32)):
        raise ValueError(f"states of shape {tuple(states.shape)}, or the bias, do not fit {rows} × {width} weights")
    return states.new_empty(*states.shape[:-1], rows)


def _dense(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.contiguous()
