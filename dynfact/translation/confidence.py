"""How far a translation can be trusted, from 0 to 100. It orders segments for reading, and is no probability."""

import math
from collections.abc import Sequence
from statistics import fmean

from dynfact.translation.sentence import Sentence

WEIGHTS = {
    "constant": 49.2,
    "mean log-probability": 69.2,
    "the same, with a near match": 10.2,  # the memory's votes raise it, so what doubt is left counts for more
    "log of letters to a token": 20.9,  # rare words are cut into many tokens, and each of those is easy to guess
    "omission": -5.8,
}
"""The sum of a sentence's signs times these estimates its chrF. scripts/benchmarks/confidence.py fits them."""

_LOWEST_CHRF, _HIGHEST_CHRF = 35, 75  # the estimates that give the ends of the scale
_MOST_FOR_A_MODEL = 99  # 100 is for a person's translation
_MOST_IF_FLAGGED = 30


def signs(sentence: Sentence) -> list[float]:
    """In the order of `WEIGHTS`."""
    log_probs = [value for candidate in sentence.accepted for value in candidate.log_probs] or [0.0]
    letters = sum(len(candidate.text) for candidate in sentence.accepted)
    return [
        1.0,
        fmean(log_probs),
        fmean(log_probs) if sentence.matches and sentence.is_guided else 0.0,
        math.log(max(1, letters) / len(log_probs)),
        max((candidate.omission for candidate in sentence.accepted), default=0.0),
    ]


def sentence_confidence(sentence: Sentence) -> int:
    """Its flags are left to its segment."""
    if sentence.is_from_memory:
        return 100
    return on_scale(sum(weight * sign for weight, sign in zip(WEIGHTS.values(), signs(sentence), strict=True)))


def on_scale(chrf: float) -> int:
    return round(min(_MOST_FOR_A_MODEL, max(0, 100 * (chrf - _LOWEST_CHRF) / (_HIGHEST_CHRF - _LOWEST_CHRF))))


def segment_confidence(sentences: Sequence[Sentence], flags: Sequence[str]) -> int:
    """That of its worst sentence, since one wrong sentence is reason enough to read it."""
    least = min((sentence.confidence for sentence in sentences if sentence.confidence is not None), default=100)
    return with_flags(least) if flags else least


def with_flags(confidence: int) -> int:
    return confidence * _MOST_IF_FLAGGED // 100
