"""What a decoder keeps from one step to the next."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from dynfact.models.attention import Memory


@dataclass
class DecoderState:
    """Each sentence has the same number of hypotheses, in consecutive rows."""

    sentences: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each sentence, shared by its hypotheses."""
    hypotheses: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each hypothesis."""
    constants: dict[Hashable, Any] = field(default_factory=dict)
    """Anything that a search need not reorder."""

    def append(self, name: Hashable, memory: Memory) -> Memory:
        """Add to a key-value cache, and return all of it."""
        if name in self.hypotheses:
            memory = self.hypotheses[name].extend(memory)
        self.hypotheses[name] = memory
        return memory

    def keep_hypotheses(self, rows: Tensor) -> None:
        _keep(self.hypotheses, rows)

    def keep_sentences(self, rows: Tensor) -> None:
        _keep(self.sentences, rows)


def _keep(entries: dict[Hashable, Any], rows: Tensor) -> None:
    for name, entry in entries.items():
        entries[name] = entry.select(rows) if isinstance(entry, Memory) else entry.index_select(0, rows)
