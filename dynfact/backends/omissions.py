"""How likely it is that a translation leaves something out, by the words of the source that it never attends to."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dynfact.documents.words import is_content
from dynfact.models.vocabulary import Tokenizer

LIKELY = 0.78
"""From this chance on, a translation is flagged."""

_COVERED = (
    0.2  # of one token's attention; a word that gets less counts towards a gap, and one that gets more against it
)
_ANCHORED = 0.35  # a token that gives no source token so much is a sign of free wording, not of an omission
_FUNCTION_WORD = 0.4  # the weight of its letters, beside those of a content word
# A logistic regression, fitted to references with and without a seeded omission. See scripts/benchmarks/omissions.py.
_CONSTANT, _PER_GAP, _PER_FREE_TOKEN = -3.05, 3.28, -0.36


def omission_chance(attention: np.ndarray, source: Sequence[int], tokenizer: Tokenizer) -> float:
    """`attention` is target tokens × source tokens, with rows that add up to 1."""
    return chance_from_signs(*omission_signs(attention, source, tokenizer)) if attention.size else 0.0


def chance_from_signs(gap: float, freedom: float) -> float:
    log_odds = _CONSTANT + _PER_GAP * gap + _PER_FREE_TOKEN * freedom
    return (1 + math.tanh(log_odds / 2)) / 2


def omission_signs(attention: np.ndarray, source: Sequence[int], tokenizer: Tokenizer) -> tuple[float, float]:
    """The size of the worst run of neglected words, and how many tokens of the translation have no clear origin."""
    peaks, gap, worst = attention.max(0).tolist(), 0.0, 0.0
    for word, span in _words(source, tokenizer):
        weight = len(word) / 4 * (1 if is_content(word, tokenizer.language) else _FUNCTION_WORD)
        gap = max(0.0, gap + weight * math.log(_COVERED / (max(peaks[span]) + 1e-3)))
        worst = max(worst, gap)
    return math.log1p(worst), float((_ANCHORED - attention.max(1)).clip(min=0).sum())


def _words(tokens: Sequence[int], tokenizer: Tokenizer) -> list[tuple[str, slice]]:
    """Without punctuation, each with the place of its tokens."""
    pieces = [tokenizer.pieces[token].strip("▁@") for token in tokens]
    starts = [
        place
        for place in range(1, len(tokens))
        if tokenizer.starts_word(tokens[place - 1], tokens[place]) or not pieces[place].isalnum()
    ]
    words = [("".join(pieces[start:end]), slice(start, end)) for start, end in pairwise([0, *starts, len(tokens)])]
    return [(word, span) for word, span in words if word.isalnum()]
