"""What a decoder keeps from one step to the next."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from dynfact.models.attention import Memory
from dynfact.models.ragged import Ragged

_ANCESTORS = "dynfact ancestors"
_STEPS_AHEAD = 6


class Past:
    """One layer's keys and values (slots × width) for the tokens that the hypotheses have read.

    Nothing moves when hypotheses are reordered or die: each lists the slots of its own ancestors.
    """

    def __init__(self, keys: Tensor, values: Tensor) -> None:
        self.keys, self.values = keys, values

    def put(self, slots: Tensor, keys: Tensor, values: Tensor, capacity: int) -> None:
        if capacity > len(self.keys):
            self.keys, self.values = _grown(self.keys, capacity), _grown(self.values, capacity)
        self.keys.index_copy_(0, slots, keys)
        self.values.index_copy_(0, slots, values)


def _grown(old: Tensor, capacity: int) -> Tensor:
    new = old.new_empty(capacity, old.shape[1])
    new[: len(old)] = old
    return new


@dataclass
class DecoderState:
    """Each sentence has the same number of hypotheses, in consecutive rows. One that is dead reads only padding."""

    sentences: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each sentence, shared by its hypotheses."""
    hypotheses: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each hypothesis."""
    constants: dict[Hashable, Any] = field(default_factory=dict)
    """Anything that a search need not reorder."""
    past: dict[Hashable, Past] = field(default_factory=dict)
    """By layer."""
    capacity: int = 0
    free: Tensor = field(default_factory=lambda: torch.empty(0))
    """How many slots each layer's past has, and some of those that are not in use."""
    source_queries: dict[Hashable, Ragged] = field(default_factory=dict)
    """By layer, the states that attended to the source in the latest step."""
    attended: Ragged | None = None
    """The last layer's states in the latest step, before its feed-forward network."""

    def append(self, name: Hashable, memory: Memory) -> Memory:
        """Add to a key-value cache that has a row for each hypothesis, and return all of it."""
        if name in self.hypotheses:
            memory = self.hypotheses[name].extend(memory)
        self.hypotheses[name] = memory
        return memory

    @property
    def ancestors(self) -> Tensor:
        """hypotheses × length: the slot in the past of each token that a hypothesis has read. Padding is -1."""
        return self.hypotheses[_ANCESTORS]

    def add_tokens(self, tokens: Ragged) -> Tensor:
        """Give each token a slot in the past, and return those slots."""
        count, is_first = len(tokens.values), not self.capacity
        if is_first:
            self.capacity, self.free = count, torch.arange(count, device=tokens.mask.device)
        elif len(self.free) < count:
            self._find_free_slots(count)
        slots, self.free = self.free[:count], self.free[count:]
        added = tokens.like(slots + 1).padded() - 1
        self.hypotheses[_ANCESTORS] = added if is_first else torch.cat([self.ancestors, added], 1)
        return slots

    def _find_free_slots(self, each_step: int) -> None:
        """Most tokens are soon nobody's ancestor. A GPU is waited for here, so enough is found for several steps."""
        is_free = self.ancestors.new_ones(self.capacity + 1, dtype=torch.bool)
        self.free = is_free.index_fill_(0, self.ancestors.flatten() + 1, False)[1:].nonzero()[:, 0]
        if len(self.free) < _STEPS_AHEAD * each_step:
            larger = self.capacity + max(2 * _STEPS_AHEAD * each_step, self.capacity // 4)
            self.free = torch.cat([self.free, torch.arange(self.capacity, larger, device=self.free.device)])
            self.capacity = larger

    def copy(self) -> "DecoderState":
        """A state to go back to after one step. No tensor is copied, since a step writes only to free slots."""
        past = {layer: copy(own) for layer, own in self.past.items()}
        return DecoderState(dict(self.sentences), dict(self.hypotheses), self.constants, past, self.capacity, self.free)

    def keep_hypotheses(self, rows: Tensor) -> None:
        _keep(self.hypotheses, rows)

    def keep_sentences(self, rows: Tensor) -> None:
        _keep(self.sentences, rows)


def _keep(entries: dict[Hashable, Any], rows: Tensor) -> None:
    for name, entry in entries.items():
        entries[name] = entry.index_select(0, rows) if torch.is_tensor(entry) else entry.select(rows)
