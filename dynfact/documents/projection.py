"""Finding the words of a translation that correspond to some of its source's."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

import numpy as np
import regex

from dynfact.documents.spans import LETTER, Span

Aligner = Callable[[str, str], np.ndarray]
"""From a source and its translation to target characters × source characters: where each comes from."""

_UNITS = regex.compile(rf"{LETTER}+|\X(?<!\s)")
_WORD = regex.compile(rf"{LETTER}+")
_NUMBER = regex.compile(r"(?r)\d+")
_BELONGS = 0.35  # a word goes inside a tag if more of its attention than this falls inside the source's


class Projection:
    """From places in a source sentence to places in its translation. The model is asked only when need be."""

    def __init__(self, source: str, target: str, align: Aligner) -> None:
        self.source, self.target, self._align = source, target, align
        self._units = [unit.span() for unit in _UNITS.finditer(target)]

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = self._align(self.source, self.target)
        return np.stack([weights[start:end].mean(0) for start, end in self._units])

    def span(self, start: int, end: int) -> Span:
        words = self.source[start:end].strip()
        if part := self._part_of_word(start, end):
            return part
        if not regex.search(r"\w", self.source[:start] + self.source[end:]):  # all but punctuation
            inner = regex.search(r"\w(.*\w)?", self.target)
            low = inner.start() if inner and start else 0
            return low, inner.end() if inner and end < len(self.source) else len(self.target)
        copies = [
            copy.span() for copy in regex.finditer(rf"(?<!{LETTER}){regex.escape(words)}(?!{LETTER})", self.target)
        ]
        if len(copies) == 1 and (len(words) > 2 or words.isdigit()) and self.source.count(words) == 1:
            return copies[0]
        return self._best_span(start, end, np.ones(len(self._units), bool))

    def _part_of_word(self, start: int, end: int) -> Span | None:
        """A word's initial stays an initial, and the ending of "19th" is whatever follows the number, if anything."""
        word = _WORD.match(self.source, start)
        number = _NUMBER.match(self.source, 0, start)
        if word and number and word.end() == end and word[0].isalpha():
            copy = regex.search(rf"(?<!\d){number[0]}(?!\d)(?:\.(?=\s))?(?P<ending>{LETTER}*)", self.target)
            return copy.span("ending") if copy else None
        is_initial = word and end == start + 1 < word.end() and not self.source[start - 1 : start].isalnum()
        if word and is_initial and word[0].isalpha():
            low = self.span(start, word.end())[0] if start else 0
            return low, min(low + 1, len(self.target))
        return None

    def span_apart(self, start: int, end: int, within: Span, taken: list[Span]) -> Span | None:
        """The best one that is `within` a span and overlaps none of those `taken`, if any word is left."""
        is_free = [
            within[0] <= low and high <= within[1] and not any(low < b and a < high for a, b in taken)
            for low, high in self._units
        ]
        return self._best_span(start, end, np.array(is_free)) if any(is_free) else None

    def _best_span(self, start: int, end: int, is_free: np.ndarray) -> Span:
        words, shares = self.source[start:end].strip(), self._weights[:, start:end].sum(1) * is_free
        scores = shares - min(_BELONGS, 0.8 * shares.max())
        for index, (low, high) in enumerate(self._units):
            if not self.target[low].isalnum() and self.target[low:high] not in words:
                scores[index] = -0.05  # punctuation is inside a tag only between two words that are
        scores[~is_free] = -len(scores)
        totals = np.array([0, *accumulate(scores)])
        last = int((totals[1:] - np.minimum.accumulate(totals)[:-1]).argmax())
        first = int(totals[: last + 1].argmin())
        return self._units[first][0], self._units[last][1]

    def point(self, place: int, binds_left: bool) -> int:
        """Next to the translation of the word that a place is next to."""
        if place in (0, len(self.source)):
            return len(self.target) if place else 0
        left = regex.search(rf"(?r)(?:{LETTER}+|\S)\s*$", self.source[:place])
        right = regex.match(rf"\s*(?:{LETTER}+|\S)", self.source, pos=place)
        if left and (binds_left or not right):
            return self.span(left.start(), place)[1]
        return self.span(place, right.end())[0] if right else 0
