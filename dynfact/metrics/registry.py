"""The registry of metrics, what each is given to score, and the counts that it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dynfact.metrics.alignments import Aligned, read_pharaoh
from dynfact.metrics.settings import Scoring
from dynfact.terms.glossary import Glossary

# What every score has in common: counts that add up, and a formula over their sums.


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


# The registry.

Need = Literal["source", "glossary", "alignments", "reference alignments", "program"]


@dataclass(frozen=True)
class Outputs:
    """The systems' translations of a corpus, and all that a metric may use to score them."""

    corpus: Corpus
    systems: list[list[str]]
    scoring: Scoring
    glossary: Glossary | None = None

    @property
    def with_reference(self) -> list[list[str]]:
        return [*self.systems, self.corpus.references[0]]

    @cached_property
    def alignments(self) -> list[list[Aligned]]:
        """For each system and then the reference, unless there are files and the reference has none."""
        scoring, sources = self.scoring, self.corpus.source or []
        if not scoring.alignments:
            return self._align(self.with_reference)
        files = filter(None, [*scoring.alignments, scoring.reference_alignments])
        return [
            read_pharaoh(Path(file), sources, texts) for file, texts in zip(files, self.with_reference, strict=False)
        ]

    @cached_property
    def reference_alignments(self) -> list[list[Aligned]]:
        """For each reference, or only for the first if the alignments come from files."""
        further = [] if self.scoring.alignments else self.corpus.references[1:]
        return [self.alignments[-1], *(self._align(further) if further else [])]

    def _align(self, sides: list[list[str]]) -> list[list[Aligned]]:
        from dynfact.metrics.aligner import Aligner

        pair = self.corpus.source_lang, self.corpus.target_lang
        return Aligner(self.scoring.aligner, self.scoring.device).align(self.corpus.source or [], sides, pair)


Measure = Callable[[Outputs], list[dict[str, Tally]]]
"""Gives each system's tallies by row. A further entry, if there is one, is the first reference's."""


class Suspicion(NamedTuple):
    """A row of a metric that shows when its score was got cheaply."""

    row: str
    gap: float
    """How far above the reference's value is suspect, or below it if negative."""
    without_reference: float
    """Stands for the reference's value where there is none."""
    cause: str


@dataclass(frozen=True)
class Metric:
    name: str
    measure: Measure
    rank: int
    """Its place in a table."""
    labels: Mapping[str, str]
    """For each of its rows. The first has the metric's name."""
    needs: Sequence[Need]
    suspicions: Sequence[Suspicion]


METRICS: dict[str, Metric] = {}


def register(
    rank: int, labels: Mapping[str, str], needs: Sequence[Need] = (), suspicions: Sequence[Suspicion] = ()
) -> Callable[[Measure], Measure]:
    def add(measure: Measure) -> Measure:
        name = next(iter(labels))
        METRICS[name] = Metric(name, measure, rank, labels, needs, suspicions)
        return measure

    return add


def all_metrics() -> list[Metric]:
    return sorted(METRICS.values(), key=lambda metric: metric.rank)


def label_of(row: str) -> str:
    return next(metric.labels[row] for metric in METRICS.values() if row in metric.labels)
