"""METEOR as Lavie and Agarwal (2007) define it, with exact and stem matches only, pooled over the corpus."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dynfact.metrics.registry import Corpus, Outputs, Tally, register
from dynfact.text.words import find_words, fold, stemmer

_ALPHA, _BETA, _GAMMA = 0.9, 3, 0.5
_SIGNATURE = f"variant:2007|match:exact+snowball|synonyms:no|alpha:{_ALPHA}|beta:{_BETA}|gamma:{_GAMMA}|case:lc"


@register(4, {"meteor": "METEOR"})
def measure_meteor(outputs: Outputs) -> list[dict[str, Tally]]:
    return [{"meteor": meteor(outputs.corpus, segments)} for segments in outputs.systems]


def meteor(corpus: Corpus, hypotheses: list[str]) -> Tally:
    def best(hypothesis: str, *references: str) -> tuple[int, ...]:
        words, *others = (
            [it.text for it in find_words(text, corpus.target_lang)] for text in (hypothesis, *references)
        )
        return max((_count(words, other, corpus.target_lang) for other in others), key=lambda it: _formula(it) or 0)

    return Tally(np.array(list(map(best, hypotheses, *corpus.references))), _formula, _SIGNATURE)


def _formula(counts: Sequence[float]) -> float | None:
    matches, chunks, hypothesis, reference = counts
    if not matches:
        return 0.0 if reference else None
    mean = matches / (_ALPHA * reference + (1 - _ALPHA) * hypothesis)
    return 100 * mean * (1 - _GAMMA * (chunks / matches) ** _BETA)


def _count(hypothesis: list[str], reference: list[str], language: str) -> tuple[int, ...]:
    """Matches, chunks and both lengths. Of equal words, take the one that continues a chunk, or else starts one."""
    links: dict[int, int] = {}
    for form in (fold, stemmer(language)):
        ours, theirs, taken = list(map(form, hypothesis)), list(map(form, reference)), set(links.values())
        free: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(theirs):
            free[word] += [place] * (place not in taken)
        for index, word in enumerate(ours):
            if index not in links and free[word]:
                after = links.get(index - 1, -2) + 1
                starting = (it for it in free[word][:50] if theirs[it + 1 : it + 2] == ours[index + 1 : index + 2])
                links[index] = after if after in free[word][:50] else next(starting, free[word][0])
                free[word].remove(links[index])
    joins = sum((a + 1, b + 1) == later for (a, b), later in pairwise(sorted(links.items())))
    return len(links), len(links) - joins, len(hypothesis), len(reference)
