"""What a decoder keeps from one step to the next."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from dynfact.models.attention import Memory
from dynfact.models.ragged import Ragged


class TreeCache:
    """The keys and values of every token that any hypothesis of a sentence has read, in the order of reading.

    Nothing moves when hypotheses are reordered: each has a mask that picks out its own ancestors.
    """

    def __init__(self, keys: Tensor, values: Tensor, length: int) -> None:
        self._keys, self._values, self._length = keys, values, length

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Add sentences × heads × tokens × head width, and return all there is."""
        start, end = self._length, self._length + keys.shape[2]
        if end > self._keys.shape[2]:
            self._keys, self._values = (self._grown(it, end + max(64, end // 2)) for it in (self._keys, self._values))
        self._keys[:, :, start:end], self._values[:, :, start:end], self._length = keys, values, end
        return self._keys[:, :, :end], self._values[:, :, :end]

    def _grown(self, old: Tensor, capacity: int) -> Tensor:
        new = old.new_empty(*old.shape[:2], capacity, old.shape[3])
        new[:, :, : self._length] = old[:, :, : self._length]
        return new

    def select(self, rows: Tensor) -> "TreeCache":
        return TreeCache(self._keys.index_select(0, rows), self._values.index_select(0, rows), self._length)


@dataclass
class DecoderState:
    """Each sentence has the same number of hypotheses, in consecutive rows. One that is dead reads only padding."""

    sentences: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each sentence, shared by its hypotheses."""
    hypotheses: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each hypothesis."""
    constants: dict[Hashable, Any] = field(default_factory=dict)
    """Anything that a search need not reorder."""
    columns: Tensor | None = None
    """For each column of the tree caches, the step at which it was read."""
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

    def grow_tree(self, name: Hashable, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if name in self.sentences:
            return self.sentences[name].extend(keys, values)
        self.sentences[name] = TreeCache(keys, values, keys.shape[2])
        return keys, values

    def copy(self) -> "DecoderState":
        """A state to go back to. No tensor is copied, since a step only appends."""
        sentences = {
            name: copy(entry) if isinstance(entry, TreeCache) else entry for name, entry in self.sentences.items()
        }
        return DecoderState(sentences, dict(self.hypotheses), self.constants, self.columns)

    def keep_hypotheses(self, rows: Tensor) -> None:
        _keep(self.hypotheses, rows)

    def keep_sentences(self, rows: Tensor) -> None:
        _keep(self.sentences, rows)


def _keep(entries: dict[Hashable, Any], rows: Tensor) -> None:
    for name, entry in entries.items():
        entries[name] = entry.index_select(0, rows) if torch.is_tensor(entry) else entry.select(rows)
