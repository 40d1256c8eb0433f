"""Scoring systems by the chosen metrics, and comparing each with the first."""

from dataclasses import asdict, dataclass, field
from typing import Any

from dynfact.errors import DynfactError
from dynfact.metrics.catalogue import METRICS, Metric, Outputs, all_metrics
from dynfact.metrics.metric import Corpus, Tally
from dynfact.metrics.scoring import Scoring
from dynfact.metrics.significance import SEED, Comparison, compare, resampled_unit
from dynfact.terms.glossary import Glossary

_FEW_DOCUMENTS = 10


@dataclass
class System:
    name: str
    segments: list[str]
    tallies: dict[str, Tally] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def scores(self) -> dict[str, float | None]:
        """Out of 100, by name. None stands for undefined."""
        return {name: tally.score for name, tally in self.tallies.items()}


@dataclass
class Evaluation:
    corpus: Corpus
    systems: list[System]
    reference: System
    """The first reference, under the metrics that need none."""
    glossary: Glossary | None
    samples: int

    @property
    def method(self) -> str:
        unit, count = resampled_unit(self.corpus), len(self.corpus.sizes)
        line = f"paired bootstrap against the first system: {self.samples} samples of {unit}, seed {SEED}"
        if unit == "segments":
            return f"{line}; there is one document, so document scores have no interval"
        return f"{line}; with only {count} documents it is unreliable" if count < _FEW_DOCUMENTS else line

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "system": system.name,
                **system.scores,
                "reference": self.reference.scores,
                "signatures": {name: tally.signature for name, tally in system.tallies.items()},
                "comparison": {name: asdict(comparison) for name, comparison in system.comparisons.items()},
                "bootstrap": self.method if system.comparisons else None,
                "warnings": system.warnings,
            }
            for system in self.systems
        ]


def evaluate(corpus: Corpus, systems: list[System], scoring: Scoring, glossary: Glossary | None = None) -> Evaluation:
    if scoring.alignments and len(scoring.alignments) != len(systems):
        raise DynfactError(f"there are {len(systems)} systems but {len(scoring.alignments)} alignment files")
    outputs = Outputs(corpus, [system.segments for system in systems], scoring, glossary)
    metrics, reference = _choose_metrics(outputs), System("reference", corpus.references[0])
    # A program that is missing should be noticed before the slow metrics have run.
    in_turn = sorted(metrics, key=lambda metric: "program" not in metric.needs)
    measured = {metric.name: metric.measure(outputs) for metric in in_turn}
    for metric in metrics:
        for system, tallies in zip([*systems, reference], measured[metric.name], strict=False):
            system.tallies |= tallies
    for system in systems:
        system.warnings = _warnings(corpus, metrics, system, reference)
    for system in systems[1:]:
        system.comparisons = {
            name: compare(corpus, systems[0].tallies[name], system.tallies[name], scoring.samples)
            for name in (metric.name for metric in metrics)
        }
    return Evaluation(corpus, systems, reference, glossary, scoring.samples)


def _choose_metrics(outputs: Outputs) -> list[Metric]:
    scoring = outputs.scoring
    lacking = {}  # by need, the flag that would meet it
    if outputs.glossary is None:
        lacking["glossary"] = "--glossary"
    if scoring.alignments and not scoring.reference_alignments:
        lacking["reference alignments"] = "--reference-alignments beside --alignments"
    possible = [metric for metric in all_metrics() if not {*metric.needs} & {"program", *lacking}]
    usual = [metric for metric in possible if scoring.alignments or "alignments" not in metric.needs]
    spellings = {"all": possible, "bleu": [METRICS["s_bleu"], METRICS["d_bleu"]]}
    spellings |= {metric.name: [metric] for metric in all_metrics()}
    asked = [scoring.metrics] if isinstance(scoring.metrics, str) else scoring.metrics
    names = [name for words in asked for name in words.lower().replace("-", "_").split(",") if name]
    for name in names:
        if name not in spellings:
            raise DynfactError(f"--metrics takes {', '.join(spellings)}, not {name}")
    chosen = [metric for metric in all_metrics() if any(metric in spellings[name] for name in names)] or usual
    if outputs.corpus.source is None:
        lacking["source"] = "--source"
    for metric in chosen:
        for need in metric.needs:
            if need in lacking:
                raise DynfactError(f"{metric.name} needs {lacking[need]}")
    return chosen


def _warnings(corpus: Corpus, metrics: list[Metric], system: System, reference: System) -> list[str]:
    warnings = []
    for metric in metrics:
        for row, gap, without_reference, cause in metric.suspicions:
            ours, theirs = system.scores[row], reference.scores.get(row)
            usual = without_reference if theirs is None else theirs
            if ours is not None and (ours - usual) / gap > 1:
                beside = "" if theirs is None else f", and {theirs:.0f} in the reference"
                label = metric.labels[metric.name]
                warnings.append(f"its {label} may be high because it {cause}: {row} is {ours:.0f}{beside}")
    pairs = [
        (source, text) for source, text in zip(corpus.source or [], system.segments, strict=False) if source.strip()
    ]
    copies = sum(source.split() == text.split() for source, text in pairs)
    if copies > len(pairs) / 2:
        warnings.append(f"{copies} of its {len(pairs)} segments are copies of the source")
    return warnings
