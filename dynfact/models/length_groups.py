"""Attention over rows of very unequal length, as a batch of documents has them.

Padded to the longest sentence, attention would be half of a training step on a CPU. So rows of like length are
padded together, and each such group is computed alone.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from dynfact.models.ragged import Ragged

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


def attend_in_groups(
    attend: Attend, queries: Ragged, keys: Tensor, values: Tensor, key_mask: Tensor, bias: Tensor
) -> Tensor:
    """tokens × all heads' width, like `queries`. `key_mask` (rows × length) is true where a key is real.

    `keys` and `values` are tokens × heads × head width, with or without their padding.
    `bias` broadcasts to rows × heads × queries × keys.
    """
    groups, (count, heads, head_width) = length_groups(queries.mask, key_mask), keys.shape
    query_at, key_at = _token_at(queries.mask), _token_at(key_mask | (count == key_mask.numel()))
    query_places = [query_at[rows, :columns] for rows, columns, _ in groups]
    key_places = [key_at[rows, :columns] for rows, _, columns in groups]

    def by_group(tokens: Tensor, places: list[Tensor]) -> list[Tensor]:
        taken = tokens.reshape(-1, heads, head_width).index_select(0, torch.cat([part.flatten() for part in places]))
        parts = taken.split([part.numel() for part in places])
        return [part.unflatten(0, where.shape).transpose(1, 2) for part, where in zip(parts, places, strict=True)]

    bias = bias.expand(len(key_mask), -1, -1, -1)
    inputs = zip(
        by_group(queries.values, query_places),
        by_group(keys, key_places),
        by_group(values, key_places),
        [bias[rows, :, :query_columns, :key_columns] for rows, query_columns, key_columns in groups],
        strict=True,
    )
    mixed = torch.cat([attend(*group).transpose(1, 2).reshape(-1, heads * head_width) for group in inputs])
    real = torch.cat([queries.mask[rows, :columns].flatten() for rows, columns, _ in groups]).nonzero()[:, 0]
    tokens = torch.cat([places.flatten() for places in query_places])[real]
    return mixed.index_select(0, real[tokens.argsort()])
