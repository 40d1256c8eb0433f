"""What every score has in common: counts that add up, and a formula over their sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np


@dataclass(frozen=True)
class Corpus:
    """All texts are lists of segments, document after document."""

    source_lang: str
    target_lang: str
    source: list[str] | None
    references: list[list[str]]
    names: list[str]
    sizes: list[int]

    @cached_property
    def documents(self) -> list[slice]:
        return [slice(*edges) for edges in pairwise(accumulate(self.sizes, initial=0))]


@dataclass(frozen=True)
class Tally:
    """One system under one metric."""

    counts: np.ndarray
    """segments × counts, or documents × counts."""
    formula: Callable[[Sequence[float]], float | None]
    """From summed counts to a score out of 100, or None where that is undefined."""
    signature: str
    by_document: bool = False

    @property
    def score(self) -> float | None:
        return self.formula(self.counts.sum(0).tolist())

    def document_counts(self, corpus: Corpus) -> np.ndarray:
        return self.counts if self.by_document else np.stack([self.counts[it].sum(0) for it in corpus.documents])


def share(counts: Sequence[Sequence[float]], signature: str, by_document: bool = False) -> Tally:
    """A score whose counts are a numerator and a denominator."""
    return Tally(np.array(counts, float), lambda it: 100 * it[0] / it[1] if it[1] else None, signature, by_document)
