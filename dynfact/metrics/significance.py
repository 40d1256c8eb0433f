"""The paired bootstrap."""

import math
from dataclasses import dataclass

import numpy as np

from dynfact.metrics.metric import Corpus, Tally

SEED = 12345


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


def resampled_unit(corpus: Corpus) -> str:
    return "documents" if len(corpus.sizes) > 1 else "segments"


def compare(corpus: Corpus, baseline: Tally, system: Tally, samples: int) -> Comparison:
    if baseline.score is None or system.score is None:
        return Comparison(None)
    observed, tallies = system.score - baseline.score, (baseline, system)
    counts = [it.document_counts(corpus) if resampled_unit(corpus) == "documents" else it.counts for it in tallies]
    size = len(counts[0])
    if size < 2:
        return Comparison(observed)
    generator, both, differences = np.random.default_rng(SEED), np.hstack(counts).astype(float), []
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
    """But 1 where the scores are equal."""
    return (1 + int((sizes - sizes.mean() > abs(observed)).sum())) / (len(sizes) + 1) if observed else 1.0
