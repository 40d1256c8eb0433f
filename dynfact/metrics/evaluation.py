"""Scoring systems, comparing each with the first by the paired bootstrap, and showing the result as a table."""

import math
import re
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from tabulate import tabulate

from dynfact.errors import DynfactError
from dynfact.metrics.registry import METRICS, Corpus, Metric, Outputs, Tally, all_metrics, label_of
from dynfact.metrics.settings import Scoring
from dynfact.terms.glossary import Glossary

# The paired bootstrap.

_SEED = 12345


@dataclass(frozen=True)
class Comparison:
    """None stands for undefined."""

    difference: float | None
    interval: tuple[float, float] | None = None
    """95% of the resampled differences lie in it."""
    p: float | None = None
    """Two-sided."""
    sacrebleu_p: float | None = None
    """By sacreBLEU's formula, for comparing with papers. It calls equal systems different too often."""


def _resampled_unit(corpus: Corpus) -> str:
    return "documents" if len(corpus.sizes) > 1 else "segments"


def compare(corpus: Corpus, baseline: Tally, system: Tally, samples: int) -> Comparison:
    if baseline.score is None or system.score is None:
        return Comparison(None)
    observed, tallies = system.score - baseline.score, (baseline, system)
    counts = [it.document_counts(corpus) if _resampled_unit(corpus) == "documents" else it.counts for it in tallies]
    size = len(counts[0])
    if size < 2:
        return Comparison(observed)
    generator, both, differences = np.random.default_rng(_SEED), np.hstack(counts).astype(float), []
    for _ in range(samples):
        sums = (np.bincount(generator.integers(size, size=size), minlength=size) @ both).reshape(2, -1).tolist()
        first, second = baseline.formula(sums[0]), system.formula(sums[1])
        if first is not None and second is not None:
            differences.append(second - first)
    if not differences:
        return Comparison(observed)
    return Comparison(observed, *_interval_and_p(np.sort(differences)), _sacrebleu_p(observed, np.abs(differences)))


def _interval_and_p(ordered: np.ndarray) -> tuple[tuple[float, float], float]:
    """Both count the samples in a tail, so the interval leaves out 0 just when p is under 0.05."""
    beyond_zero = min(int((ordered <= 0).sum()), int((ordered >= 0).sum()))
    left_out = max(0, math.ceil((len(ordered) + 1) / 40) - 2)
    interval = float(ordered[left_out]), float(ordered[-1 - left_out])
    return interval, min(1.0, 2 * (beyond_zero + 1) / (len(ordered) + 1))


def _sacrebleu_p(observed: float, sizes: np.ndarray) -> float:
    """The p-value as sacrebleu computes it, except that it is 1 where the scores are equal."""
    return (1 + int((sizes - sizes.mean() > abs(observed)).sum())) / (len(sizes) + 1) if observed else 1.0


# The evaluation itself.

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
        """The scores by name, out of 100. None stands for undefined."""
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
        unit, count = _resampled_unit(self.corpus), len(self.corpus.sizes)
        line = f"paired bootstrap against the first system: {self.samples} samples of {unit}, seed {_SEED}"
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


# An evaluation as a table: for a terminal, Markdown or LaTeX.


def number(value: float | None, sign: str = "") -> str:
    return "undefined" if value is None else f"{value:{sign}.2f}"


def _describe(comparison: Comparison) -> str:
    if comparison.interval is None:
        return number(comparison.difference, "+")
    low, high = comparison.interval
    return f"{number(comparison.difference, '+')} [{low:+.2f}, {high:+.2f}] p={comparison.p:.3f}"


def score_rows(evaluation: Evaluation) -> list[list[str]]:
    """A header, and a row for each score, since there are more scores than systems."""
    columns = [*evaluation.systems, *[evaluation.reference] * bool(evaluation.reference.tallies)]

    def cells(system: System, name: str) -> list[str]:
        score = number(system.tallies[name].score) if name in system.tallies else ""
        change = _describe(system.comparisons[name]) if name in system.comparisons else ""
        return [score, change] if system.comparisons else [score]

    header = [it for system in columns for it in [system.name, *["difference [95%]"] * bool(system.comparisons)]]
    names = evaluation.systems[0].tallies
    return [
        ["Score", *header],
        *([label_of(it), *(c for system in columns for c in cells(system, it))] for it in names),
    ]


def notes(evaluation: Evaluation) -> list[str]:
    lines = [f"Warning: {system.name}: {warning}" for system in evaluation.systems for warning in system.warnings]
    lines += [f"{name}: {tally.signature}" for name, tally in evaluation.systems[0].tallies.items()]
    return lines + [evaluation.method] * (len(evaluation.systems) > 1)


def format_table(evaluation: Evaluation, style: str) -> str:
    rows, lines = score_rows(evaluation), notes(evaluation)
    rows[0] = [" ".join(cell.split()) for cell in rows[0]]
    lines = [" ".join(line.split()) for line in lines]
    if style == "markdown":
        rows[0], lines = list(map(_markdown, rows[0])), [f"- {_markdown(line)}" for line in lines]
    elif style == "latex":
        rows, lines = [[cell.replace("…", "...") for cell in row] for row in rows], [f"% {line}" for line in lines]
    form = {"text": "simple", "markdown": "pipe", "latex": "latex_booktabs"}[style]
    alignment = ["left", *["right"] * (len(rows[0]) - 1)]
    return "\n".join([tabulate(rows[1:], rows[0], form, disable_numparse=True, colalign=alignment), "", *lines])


def _markdown(text: str) -> str:
    return re.sub(r"[\\|*`<>&]|\](?=\()|\b_|_\b", r"\\\g<0>", text)
