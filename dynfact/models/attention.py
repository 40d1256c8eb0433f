"""Multi-head attention over ragged sequences, in groups of rows of like length where that is faster."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import operations
from dynfact.kernels.library import can_compute
from dynfact.models.devices import without_cudnn_attention
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged

# Attention over rows of very unequal length, as a batch of documents has them. Padded to the longest sentence,
# attention would be half of a training step on a CPU. So rows of like length are padded together, and each such group
# is computed alone.

_Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""Takes queries, keys and values (rows × heads × length × head width) and a bias."""

_GROUP_COST = 2000  # a further group takes about as long as this many pairs of a query and a key


def length_groups(query_mask: Tensor, key_mask: Tensor) -> list[tuple[Tensor, int, int]]:
    """The rows of each group, and how many columns of queries and of keys they need. True marks a real token."""
    queries, keys = _columns_needed(query_mask), _columns_needed(key_mask)
    waiting, groups = [(queries * keys).argsort(stable=True)], []
    while waiting:
        rows = waiting.pop()
        before = _padded_pairs(queries[rows], keys[rows])
        after = _padded_pairs(queries[rows].flip(0), keys[rows].flip(0)).flip(0)
        if len(rows) > 1 and (best := (before[:-1] + after[1:]).min(0)).values + _GROUP_COST < before[-1]:
            waiting += rows.tensor_split([int(best.indices) + 1])
        else:
            groups.append((rows, int(queries[rows].max()), int(keys[rows].max())))
    return groups


def _columns_needed(mask: Tensor) -> Tensor:
    return (mask * torch.arange(1, mask.shape[1] + 1)).amax(1).clamp(min=1)


def _padded_pairs(queries: Tensor, keys: Tensor) -> Tensor:
    """Count the pairs of a query and a key in the first row, in the first two padded together, and so on."""
    return queries.cummax(0).values * keys.cummax(0).values * torch.arange(1, len(keys) + 1)


def _token_at(mask: Tensor) -> Tensor:
    """Return rows × length, the index of each place's token.

    Padding repeats a real token, which the bias hides as a key and which is dropped as a query.
    """
    return (mask.flatten().cumsum(0) - 1).clamp(min=0).view_as(mask)


class _Groups:
    """Where each group's queries and keys are, and how its results go back into the order of the tokens."""

    def __init__(self, query_mask: Tensor, key_mask: Tensor, keys_are_padded: bool) -> None:
        self.groups = length_groups(query_mask, key_mask)
        query_at, key_at = _token_at(query_mask), _token_at(key_mask | keys_are_padded)
        self.query_places = [query_at[rows, :columns] for rows, columns, _ in self.groups]
        self.key_places = [key_at[rows, :columns] for rows, _, columns in self.groups]
        real = _end_to_end([query_mask[rows, :columns] for rows, columns, _ in self.groups]).nonzero()[:, 0]
        self.result_places = real[_end_to_end(self.query_places)[real].argsort()]

    def attend(self, attend: _Attend, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        """From tokens × heads × head width to tokens × all heads' width. `bias` is rows × ... × queries × keys."""
        inputs = zip(
            _by_group(queries, self.query_places),
            _by_group(keys, self.key_places),
            _by_group(values, self.key_places),
            [bias[:, :, :query_columns, :key_columns][rows] for rows, query_columns, key_columns in self.groups],
            strict=True,
        )
        mixed = torch.cat([attend(*group).transpose(1, 2).flatten(2).flatten(0, 1) for group in inputs])
        return mixed.index_select(0, self.result_places)


@lru_cache(maxsize=8)
def _groups_of(query_mask: Tensor, key_mask: Tensor, keys_are_padded: bool) -> _Groups:
    """All layers are given the very same masks, so they share the groups. True marks a real token."""
    return _Groups(query_mask, key_mask, keys_are_padded)


def _end_to_end(parts: list[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def _by_group(tokens: Tensor, places: list[Tensor]) -> list[Tensor]:
    """For each group, rows × heads × length × head width."""
    parts = tokens.index_select(0, _end_to_end(places)).split([where.numel() for where in places])
    return [part.unflatten(0, where.shape).transpose(1, 2) for part, where in zip(parts, places, strict=True)]


# Finite, also in fp16, so that a row with no key at all gives numbers and not NaN.
MASKED = -3e4


def mask_to_bias(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    """What to add to attention scores: 0 where `allowed` is true."""
    return torch.zeros_like(allowed, dtype=dtype).masked_fill_(~allowed, MASKED)


def _is_worth_grouping(states: Ragged) -> bool:
    """Without gradients the kernels skip padding, and on a GPU finding the groups would wait for the device."""
    return torch.is_grad_enabled() and states.values.is_cpu and len(states.mask) > 1


class Memory(NamedTuple):
    """What queries attend to."""

    keys: Tensor
    """rows × heads × length × head width."""
    values: Tensor
    mask: Tensor
    """rows × length, true where a key is real."""

    def extend(self, later: "Memory") -> "Memory":
        return Memory(
            torch.cat([self.keys, later.keys], 2),
            torch.cat([self.values, later.values], 2),
            torch.cat([self.mask, later.mask], 1),
        )

    def select(self, rows: Tensor) -> "Memory":
        return Memory(*(part.index_select(0, rows) for part in self))


class Attention(nn.Module):
    def __init__(
        self,
        width: int,
        heads: int,
        head_width: int | None = None,
        bias: bool = True,
        scaled: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = head_width or width // heads
        self.scale = self.head_width**-0.5 if scaled else 1.0
        self.dropout = dropout
        inner = heads * self.head_width
        self.q_proj = Linear(width, inner, bias, gain=0.5**0.5)
        self.k_proj = Linear(width, inner, bias, gain=0.5**0.5)
        self.v_proj = Linear(width, inner, bias, gain=0.5**0.5)
        self.out_proj = Linear(inner, width, bias)

    def split_heads(self, states: Ragged, rows: int | None = None) -> Tensor:
        """rows × heads × length × head width. Fewer `rows` lays consecutive rows end to end."""
        return states.padded().view(rows or len(states.mask), -1, self.heads, self.head_width).transpose(1, 2)

    def memorise(self, states: Ragged) -> Memory:
        keys = self.split_heads(states.like(self.k_proj(states.values)))
        values = self.split_heads(states.like(self.v_proj(states.values)))
        if torch.is_grad_enabled():  # it is read once, where a search reads it at every step
            return Memory(keys, values, states.mask)
        return Memory(keys.contiguous(), values.contiguous(), states.mask)

    def forward(self, states: Ragged, memory: Memory, bias: Tensor | None = None) -> Tensor:
        """Return tokens × width. The hypotheses of one sentence share one row of `memory`.

        `bias` broadcasts to rows × heads × queries × keys and stands in for the memory's own mask.
        """
        queries = states.like(self.q_proj(states.values))
        if bias is None:
            bias = mask_to_bias(memory.mask[:, None, None], queries.values.dtype)
        if self._is_for_kernel(queries.values, memory.keys):
            return self._by_kernel(queries, memory.keys, memory.values, bias)
        if _is_worth_grouping(states) and len(states.mask) == len(memory.mask):
            keys, values = (part.transpose(1, 2).flatten(0, 1) for part in (memory.keys, memory.values))
            groups = _groups_of(states.mask, memory.mask, keys_are_padded=True)
            return self._by_groups(groups, queries, keys, values, bias)
        return self.attend(states, self.split_heads(queries, len(memory.mask)), memory, bias)

    def attend_to_own(self, states: Ragged, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        """Attend to the same tokens' `keys` and `values`, which are tokens × all heads' width."""
        if not _is_worth_grouping(states):
            keys, values = (self.split_heads(states.like(part)) for part in (keys, values))
            return self(states, Memory(keys, values, states.mask), bias)
        queries = states.like(self.q_proj(states.values))
        return self._by_groups(_groups_of(states.mask, states.mask, keys_are_padded=False), queries, keys, values, bias)

    def attend_to_past(self, states: Ragged, keys: Tensor, values: Tensor, columns: Tensor, bias: Tensor) -> Tensor:
        """`keys` and `values` are tokens × all heads' width. Each row reads those in its `columns` (rows × length)."""
        keys, values = (part.view(-1, self.heads, self.head_width) for part in (keys, values))
        if not self._is_for_kernel(states.values, keys):
            keys, values = (part[columns.clamp(min=0)].transpose(1, 2) for part in (keys, values))
            return self(states, Memory(keys, values, columns >= 0), bias)
        keys, values = (part.transpose(0, 1).expand(len(columns), -1, -1, -1) for part in (keys, values))
        return self._by_kernel(states.like(self.q_proj(states.values)), keys, values, bias, columns)

    def _is_for_kernel(self, *tensors: Tensor) -> bool:
        return can_compute(*tensors) and not (self.training and self.dropout)

    def _by_kernel(
        self, queries: Ragged, keys: Tensor, values: Tensor, bias: Tensor, columns: Tensor | None = None
    ) -> Tensor:
        row_queries = queries.mask.numel() // len(keys)
        return self.out_proj(
            operations.attend(
                queries.values, queries.places, row_queries, keys, values, bias.float(), self.scale, columns
            )
        )

    def _by_groups(self, groups: _Groups, queries: Ragged, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        asking, keys, values = (it.reshape(-1, self.heads, self.head_width) for it in (queries.values, keys, values))
        return self.out_proj(groups.attend(self._mix, asking, keys, values, bias.expand(len(queries.mask), -1, -1, -1)))

    def attend(self, states: Ragged, queries: Tensor, memory: Memory, bias: Tensor) -> Tensor:
        """Do what `forward` does, with queries that are projected already."""
        mixed = self._mix(queries, memory.keys, memory.values, bias)
        return self.out_proj(states.pack(mixed.transpose(1, 2).reshape(*states.mask.shape, -1)))

    @without_cudnn_attention()
    def _mix(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        return F.scaled_dot_product_attention(queries, keys, values, bias.to(queries.dtype), dropout, scale=self.scale)
