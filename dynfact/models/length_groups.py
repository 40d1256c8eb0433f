"""Attention over rows of very unequal length, as a batch of documents has them.

Padded to the longest sentence, attention would be half of a training step on a CPU. So rows of like length are padded
together, and each such group is computed alone. The groups are found on the CPU, so a GPU is never waited for.
"""

from functools import lru_cache

import torch
from torch import Tensor

from dynfact.models.ragged import send

# A further group takes about as long as this many pairs of a query and a key. On a GPU that is the time to launch it.
_GROUP_COST_ON_CPU, _GROUP_COST_ON_GPU = 2000, 500_000


def length_groups(query_mask: Tensor, key_mask: Tensor, cost: int) -> list[tuple[Tensor, int, int]]:
    """The rows of each group, and how many columns of queries and of keys they need. True marks a real token."""
    queries, keys = _columns_needed(query_mask), _columns_needed(key_mask)
    waiting, groups = [(queries * keys).argsort(stable=True)], []
    while waiting:
        rows = waiting.pop()
        before = _padded_pairs(queries[rows], keys[rows])
        after = _padded_pairs(queries[rows].flip(0), keys[rows].flip(0)).flip(0)
        if len(rows) > 1 and (best := (before[:-1] + after[1:]).min(0)).values + cost < before[-1]:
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


class Groups:
    """Where each group's queries and keys are, and how its results go back into the order of the tokens."""

    def __init__(
        self, groups: list[tuple[Tensor, int, int]], query_mask: Tensor, key_mask: Tensor, device: torch.device
    ) -> None:
        query_at, key_at = _token_at(query_mask), _token_at(key_mask)
        query_places = _end_to_end([query_at[rows, :columns] for rows, columns, _ in groups])
        key_places = _end_to_end([key_at[rows, :columns] for rows, _, columns in groups])
        real = _end_to_end([query_mask[rows, :columns] for rows, columns, _ in groups]).nonzero()[:, 0]
        self._query_places, self._key_places = send(query_places, device), send(key_places, device)
        self._result_places = send(real[query_places[real].argsort()], device)
        self._groups = [(send(rows, device), queries, keys) for rows, queries, keys in groups]

    def queries(self, tokens: Tensor) -> list[Tensor]:
        """From tokens × heads × ... to rows × heads × length × ..., for each group."""
        return _by_group(tokens, self._query_places, [(len(rows), length) for rows, length, _ in self._groups])

    def keys(self, tokens: Tensor) -> list[Tensor]:
        return _by_group(tokens, self._key_places, [(len(rows), length) for rows, _, length in self._groups])

    def biases(self, bias: Tensor) -> list[Tensor]:
        """Each group's part of rows × ... × queries × keys."""
        return [bias[:, :, :queries, :keys].index_select(0, rows) for rows, queries, keys in self._groups]

    def in_order(self, results: list[Tensor]) -> Tensor:
        """From each group's rows × heads × length × head width to tokens × all heads' width."""
        mixed = torch.cat([result.transpose(1, 2).flatten(2).flatten(0, 1) for result in results])
        return mixed.index_select(0, self._result_places)


def groups_of(
    query_mask: Tensor | None, key_mask: Tensor | None, device: torch.device, keys_are_padded: bool
) -> Groups | None:
    """The masks are on the CPU. None means that all rows are best padded together."""
    if query_mask is None or key_mask is None or not 1 < len(query_mask) == len(key_mask):
        return None
    return _groups_of(query_mask, key_mask, device, keys_are_padded)


@lru_cache(maxsize=8)
def _groups_of(query_mask: Tensor, key_mask: Tensor, device: torch.device, keys_are_padded: bool) -> Groups | None:
    """All layers are given the very same masks, so they share the groups."""
    groups = length_groups(query_mask, key_mask, _GROUP_COST_ON_CPU if device.type == "cpu" else _GROUP_COST_ON_GPU)
    return Groups(groups, query_mask, key_mask | keys_are_padded, device) if len(groups) > 1 else None


def _end_to_end(parts: list[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def _by_group(tokens: Tensor, places: Tensor, shapes: list[tuple[int, int]]) -> list[Tensor]:
    parts = tokens.index_select(0, places).split([rows * length for rows, length in shapes])
    return [part.unflatten(0, shape).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]
