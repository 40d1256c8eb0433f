"""Pieces of documents, flattened to one row for each sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

from torch import Tensor

from dynfact.models.copies import ChangedWeights

Tokens = Sequence[int]
"""A sentence's ids, without the model's markers."""


class Batch:
    """Each row is a sentence. Context never passes between pieces, and `reach` narrows every window further."""

    def __init__(self, pieces: Sequence[Sequence[Tokens]], reach: int | None = None) -> None:
        self.sentences: list[Tokens] = list(chain.from_iterable(pieces))
        ends = accumulate(map(len, pieces))
        self.pieces = [range(end - len(piece), end) for piece, end in zip(pieces, ends, strict=True)]
        self.piece_of = [index for index, piece in enumerate(self.pieces) for _ in piece]
        self.rows = range(len(self.sentences))
        self._reach = len(self.sentences) if reach is None else reach

    def position(self, row: int) -> int:
        return row - self.pieces[self.piece_of[row]].start

    def previous(self, row: int, count: int) -> range:
        """Up to `count` rows before this one in its piece, oldest first."""
        return range(row - min(count, self._reach, self.position(row)), row)

    def steps(self) -> Iterator[list[int]]:
        """The first rows of all pieces, then their second rows, and so on."""
        for position in range(max(map(len, self.pieces))):
            yield [piece[position] for piece in self.pieces if position < len(piece)]


@dataclass
class Encoded:
    batch: Batch
    states: list[Tensor]
    """For each row, tokens × width: what the decoder attends to."""
    context: list[Tensor] = field(default_factory=list)
    """For each row, anything more that the architecture shows to its decoder."""
    changes: Sequence[ChangedWeights | None] = ()
    """For each row, its document's own weights. An architecture that encodes after `encode` must apply them."""


@dataclass
class History:
    """The translations so far, by row. A row whose translation failed is absent."""

    tokens: dict[int, Tokens] = field(default_factory=dict)
    states: dict[int, Tensor] = field(default_factory=dict)
    """What the architecture chose to remember: (tokens + 1) × ..., one for each prediction."""


def pack(sizes: Sequence[int], max_size: float, max_count: float = float("inf")) -> list[range]:
    """Cut consecutive items into the longest runs within both limits. An oversized item stands alone."""
    runs, start, total = [], 0, 0
    for index, size in enumerate(sizes):
        if index > start and (total + size > max_size or index - start >= max_count):
            runs.append(range(start, index))
            start, total = index, 0
        total += size
    return [*runs, range(start, len(sizes))] if len(sizes) else []
