"""Attention over rows of very unequal length, as a batch of documents has them.

Padded to the longest sentence, attention would be half of a training step on a CPU. So rows of like length are
padded together, and each such group is computed alone.
"""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor

Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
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
    """What the first row costs, the first two rows padded together, and so on."""
    return queries.cummax(0).values * keys.cummax(0).values * torch.arange(1, len(keys) + 1)


def _token_at(mask: Tensor) -> Tensor:
    """rows × length. Padding repeats a real token, which the bias hides as a key and which is dropped as a query."""
    return (mask.flatten().cumsum(0) - 1).clamp(min=0).view_as(mask)


class Groups:
    """Where each group's queries and keys are, and how its results go back into the order of the tokens."""

    def __init__(self, query_mask: Tensor, key_mask: Tensor, keys_are_padded: bool) -> None:
        self.groups = length_groups(query_mask, key_mask)
        query_at, key_at = _token_at(query_mask), _token_at(key_mask | keys_are_padded)
        self.query_places = [query_at[rows, :columns] for rows, columns, _ in self.groups]
        self.key_places = [key_at[rows, :columns] for rows, _, columns in self.groups]
        real = _end_to_end([query_mask[rows, :columns] for rows, columns, _ in self.groups]).nonzero()[:, 0]
        self.result_places = real[_end_to_end(self.query_places)[real].argsort()]

    def attend(self, attend: Attend, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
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
def groups_of(query_mask: Tensor, key_mask: Tensor, keys_are_padded: bool) -> Groups:
    """All layers are given the very same masks, so they share the groups. True marks a real token."""
    return Groups(query_mask, key_mask, keys_are_padded)


def _end_to_end(parts: list[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def _by_group(tokens: Tensor, places: list[Tensor]) -> list[Tensor]:
    """For each group, rows × heads × length × head width."""
    parts = tokens.index_select(0, _end_to_end(places)).split([where.numel() for where in places])
    return [part.unflatten(0, where.shape).transpose(1, 2) for part, where in zip(parts, places, strict=True)]
