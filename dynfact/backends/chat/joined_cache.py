"""Several conversations' caches as the rows of one, padded on the left as transformers expects."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import cache_utils
from transformers.cache_utils import DynamicCache, DynamicLayer

_KNOWN_LAYERS = (
    DynamicLayer,
    cache_utils.DynamicSlidingWindowLayer,
    cache_utils.LinearAttentionLayer,
    cache_utils.LinearAttentionAndFullAttentionLayer,
    cache_utils.LinearAttentionAndSlidingWindowAttentionLayer,
    cache_utils.DummyLayer,
)
_SPARE_TOKENS = 64


def can_join(cache: Any) -> bool:
    """Any other kind may hold state that we would not move."""
    return type(cache) is DynamicCache and all(type(layer) in _KNOWN_LAYERS for layer in cache.layers)


def join(caches: Sequence[Any]) -> Any:
    """The caches are emptied layer by layer, so that they are never held twice."""
    joined = copy(caches[0])
    joined.layers = []
    while caches[0].layers:
        layers = [cache.layers.pop(0) for cache in caches]
        layer = _made_of(layers, _stacked, torch.cat)
        if type(layer) is DynamicLayer:
            layer.__class__ = _GrowingLayer
        joined.layers.append(layer)
    return joined


def take_row(joined: Any, row: int, length: int) -> Any:
    """Take out a row that has read `length` tokens, as a cache of its own. The last row moves into its place."""

    def without_row(tensors: list[Tensor]) -> Tensor:
        tensors[0][row] = tensors[0][-1]
        return tensors[0][:-1]

    own = copy(joined)
    own.layers = []
    for number, layer in enumerate(joined.layers):
        taken = _made_of([layer], lambda it: it[0][row, None, :, -length:].clone(), lambda it: it[0][row, None].clone())
        if type(taken) is _GrowingLayer:
            taken.__dict__.pop("room", None)
            taken.__class__ = DynamicLayer
        own.layers.append(taken)
        joined.layers[number] = _made_of([layer], without_row, without_row)
    set_length(own, length)
    return own


def set_length(cache: Any, length: int) -> None:
    """A sliding window and a recurrent state count the tokens that they have read."""
    for layer in cache.layers:
        if hasattr(layer, "cumulative_length"):
            layer.cumulative_length = length
        if hasattr(layer, "cumulative_length_linear"):
            layer.cumulative_length_linear = torch.full_like(layer.cumulative_length_linear, length)


Combine = Callable[[list[Tensor]], Tensor]


def _made_of(layers: Sequence[Any], of_tokens: Combine, of_states: Combine) -> Any:
    """A layer like the first. Keys and values are rows × heads × tokens × width, and states begin with the rows."""
    made = copy(layers[0])
    for name, value in vars(layers[0]).items():
        theirs = [getattr(layer, name) for layer in layers]
        if name in ("keys", "values") and value is not None:
            setattr(made, name, of_tokens(theirs))
        elif name in ("conv_states", "recurrent_states"):
            states = {key: None if value[key] is None else of_states([it[key] for it in theirs]) for key in value}
            setattr(made, name, states)
        elif isinstance(value, dict):
            setattr(made, name, dict(value))
    return made


def _stacked(rows: list[Tensor]) -> Tensor:
    _, heads, _, width = rows[0].shape
    stacked = rows[0].new_zeros(len(rows), heads, max(row.shape[2] for row in rows), width)
    for number, row in enumerate(rows):
        stacked[number, :, -row.shape[2] :] = row[0]
    return stacked


class _GrowingLayer(DynamicLayer):
    """It has room for more tokens, where transformers' own layer copies all that it holds at every step."""

    keys: Tensor
    values: Tensor
    room: Sequence[Tensor] = ()
    """The keys and values are views of these."""

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        rows, start = len(key_states), self.get_seq_length()
        end = start + key_states.shape[2]
        if not self.room or end > self.room[0].shape[2]:
            self.room = [F.pad(it, (0, 0, 0, end - start + _SPARE_TOKENS)) for it in (self.keys, self.values)]
        keys, values = (it[:rows, :, :end] for it in self.room)
        keys[:, :, start:], values[:, :, start:] = key_states, value_states
        self.keys, self.values = keys, values
        return keys, values
