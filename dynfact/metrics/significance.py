"""The paired bootstrap."""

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


def resampled_unit(corpus: Corpus) -> str:
    return "documents" if len(corpus.sizes) > 1 else "segments"


def compare(corpus: Corpus, baseline: Tally, system: Tally, samples: int) -> Comparison:
    """The p-value is sacreBLEU's, but 1 where the scores are equal."""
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
    sizes, (low, high) = np.abs(differences), np.percentile(differences, [2.5, 97.5])
    p = (1 + int((sizes - sizes.mean() > abs(observed)).sum())) / (len(sizes) + 1) if observed else 1.0
    return Comparison(observed, (float(low), float(high)), p)
