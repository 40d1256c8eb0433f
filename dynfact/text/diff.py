"""Match scores, and the word diff."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from dynfact.text.spans import Span
from dynfact.text.words import TOKEN, fold, tokens_of

_CASE_COST = 0.25

NEAR_PERCENT = 50
"""From here on a match is near: it is always used, and is shown in reports."""


class NearMatch(NamedTuple):
    source: str
    target: str
    percent: int


@lru_cache(maxsize=2**13)  # a memory's sources come up for one sentence after another
def _folded_tokens(text: str) -> list[str]:
    return tokens_of(fold(text))


class Wording:
    """A text that others are compared with, for the match score that users see."""

    def __init__(self, text: str) -> None:
        self._text, self._tokens, self._folded = text, tokens_of(text), tokens_of(fold(text))

    def share(self, other: str) -> float:
        """1 − word edit distance / longer length. Only the same text gets more than 0.99."""
        if other == self._text:
            return 1.0
        with_case = Levenshtein.normalized_similarity(self._tokens, tokens_of(other))
        return min(0.99, _CASE_COST * with_case + (1 - _CASE_COST) * self._without_case(other))

    def _without_case(self, other: str) -> float:
        return Levenshtein.normalized_similarity(self._folded, _folded_tokens(other))

    def closest(self, others: Iterable[str], count: int) -> list[tuple[float, str]]:
        """The best of them with their shares. Of equals, the one nearer in length comes first."""
        best: list[tuple[float, str]] = []
        for bound, other in sorted(((self._without_case(other), other) for other in others), reverse=True):
            if len(best) == count and bound < best[-1][0] - 1e-9:
                break
            best.append((self.share(other), other))
            best.sort(key=lambda match: (-match[0], abs(len(match[1]) - len(self._text)), match[1]))
            del best[count:]
        return best


def word_shares(ours: Sequence[list[str]], theirs: Sequence[list[str]]) -> np.ndarray:
    """Ours × theirs: the same measure over `words_of` alone, which decides how far a match guides the model.

    Case and punctuation do not count here, or `Yes.` would be a near match of `No.`.
    """
    return process.cdist(ours, theirs, scorer=Levenshtein.normalized_similarity)


def as_percent(share: float) -> int:
    """Rounded down, as translation tools do, but not by a floating-point error."""
    return int(100 * share + 1e-6)


def changes(old: Sequence[str], new: Sequence[str]) -> list[tuple[slice, slice]]:
    """Each run of old words that is gone, with the new ones in its place. As many words as possible are kept."""
    found, old_done, new_done = [], 0, 0
    for kept in Indel.opcodes(old, new).as_matching_blocks():  # the last is empty, and stands at the end of both
        if (kept.a, kept.b) != (old_done, new_done):
            found.append((slice(old_done, kept.a), slice(new_done, kept.b)))
        old_done, new_done = kept.a + kept.size, kept.b + kept.size
    return found


def changed_spans(text: str, other: str) -> list[Span]:
    """The words and punctuation marks of `text` that `other` does not have there."""
    tokens = list(TOKEN.finditer(text))
    runs = (tokens[own] for own, _ in changes([token[0] for token in tokens], tokens_of(other)))
    return [(run[0].start(), run[-1].end()) for run in runs if run]


def differences(old: str, new: str) -> list[tuple[str, str]]:
    """Runs that are "same", "removed" or "added". Without the added they spell `old`, and without the removed `new`."""
    before, after = _with_spaces(old), _with_spaces(new)
    runs: list[tuple[str, str]] = []
    removed = added = ""
    for step in Indel.opcodes([word for word, _ in before], [word for word, _ in after]):
        gone, come = before[step.src_start : step.src_end], after[step.dest_start : step.dest_end]
        if step.tag != "equal":
            removed += "".join(space + word for word, space in gone)
            added += "".join(space + word for word, space in come)
            continue
        for (word, old_space), (_, new_space) in zip(gone, come, strict=True):
            if old_space != new_space:
                removed, added, old_space = removed + old_space, added + new_space, ""
            runs += [*_change(removed, added), ("same", old_space + word)]
            removed = added = ""
    return _joined(runs + _change(removed, added))


def _with_spaces(text: str) -> list[tuple[str, str]]:
    """Each token with what stands before it, and an empty one for what follows the last."""
    tokens, done = [], 0
    for token in TOKEN.finditer(text):
        tokens.append((token[0], text[done : token.start()]))
        done = token.end()
    return [*tokens, ("", text[done:])]


def _change(removed: str, added: str) -> list[tuple[str, str]]:
    if removed.startswith(" ") and added.startswith(" "):
        return [("same", " "), ("removed", removed[1:]), ("added", added[1:])]
    return [("removed", removed), ("added", added)]


def _joined(runs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    result: list[tuple[str, str]] = []
    for kind, text in runs:
        if result and result[-1][0] == kind:
            result[-1] = kind, result[-1][1] + text
        elif text:
            result.append((kind, text))
    return result
