"""The metrics that there are, and what each is given to score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from dynfact.metrics.alignments import Aligned, read_pharaoh
from dynfact.metrics.metric import Corpus, Tally
from dynfact.metrics.scoring import Scoring
from dynfact.terms.glossary import Glossary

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
        corpus, scoring = self.corpus, self.scoring
        sources = corpus.source or []
        if not scoring.alignments:
            from dynfact.metrics.aligner import Aligner

            pair = corpus.source_lang, corpus.target_lang
            return Aligner(scoring.aligner, scoring.device).align(sources, self.with_reference, pair)
        files = filter(None, [*scoring.alignments, scoring.reference_alignments])
        return [
            read_pharaoh(Path(file), sources, texts) for file, texts in zip(files, self.with_reference, strict=False)
        ]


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
