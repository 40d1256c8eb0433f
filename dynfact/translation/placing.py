"""Putting tags into a translation, around the words that correspond to theirs."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

import numpy as np
import regex

from dynfact.documents.markup import Code, partners
from dynfact.documents.spans import LETTER
from dynfact.translation.sentence import Placed, Sentence

Span = tuple[int, int]
Aligner = Callable[[str, str], np.ndarray]

_UNITS = regex.compile(rf"{LETTER}+|\X(?<!\s)")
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
        if not regex.search(r"\w", self.source[:start] + self.source[end:]):  # all but punctuation
            inner = regex.search(r"\w(.*\w)?", self.target)
            return (inner.start() if inner and start else 0), (
                inner.end() if inner and end < len(self.source) else len(self.target)
            )
        copies = [it.span() for it in regex.finditer(rf"(?<!{LETTER}){regex.escape(words)}(?!{LETTER})", self.target)]
        if len(copies) == 1 and len(words) > 2 and self.source.count(words) == 1:
            return copies[0]
        shares = self._weights[:, start:end].sum(1)
        scores = shares - min(_BELONGS, 0.8 * shares.max())
        for index, (low, high) in enumerate(self._units):
            if not self.target[low].isalnum() and self.target[low:high] not in words:
                scores[index] = -0.05  # punctuation is inside a tag only between two words that are
        totals = np.array([0, *accumulate(scores)])
        last = int((totals[1:] - np.minimum.accumulate(totals)[:-1]).argmax())
        first = int(totals[: last + 1].argmin())
        return self._units[first][0], self._units[last][1]

    def point(self, place: int, binds_left: bool) -> int:
        """Next to the translation of the word that a place is next to."""
        if place in (0, len(self.source)):
            return place and len(self.target)
        left = regex.search(rf"(?r)(?:{LETTER}+|\S)\s*$", self.source[:place])
        right = regex.match(rf"\s*(?:{LETTER}+|\S)", self.source, pos=place)
        if left and (binds_left or not right):
            return self.span(left.start(), place)[1]
        return self.span(place, right.end())[0] if right else 0


def restore_words(source: Sentence, target: Sentence, align: Aligner) -> Sentence:
    """Insert the word codes that the model dropped, near where they would have been."""
    present = {code for _, code in target.words}
    projection = Projection(source.text, target.text, align)
    missing = [(projection.point(at, binds_left=True), code) for at, code in source.words if code not in present]
    holders = {Code("", "mark"): (at, code) for at, code in sorted(missing, key=lambda it: it[0])}
    parts: list[str | Code] = []
    for part in Sentence(target.text, target.words, [(at, holder) for holder, (at, _) in holders.items()]).parts():
        if isinstance(part, Code) and part in holders:
            at, code = holders[part]
            parts += [" ", code] if at else [code, " "]
        else:
            parts.append(part)
    return Sentence.of(parts)


def place_anchors(source: Sentence, target: Sentence, align: Aligner) -> Sentence:
    """Each anchor comes back once, and those that nested still do."""
    if not source.anchors:
        return target
    projection = Projection(source.text, target.text, align)
    origin = {code: place for place, code in source.anchors}
    pairs = partners(origin)
    words = {code: place for place, code in target.words}
    word_at = dict(source.words)
    places: dict[Code, int] = {}
    for opener, closer in pairs.items():
        start, end = origin[opener], origin[closer]
        if end == start + 1 and start in word_at:
            places[opener], places[closer] = words[word_at[start]], words[word_at[start]] + 1
        elif source.text[start:end].strip():
            places[opener], places[closer] = projection.span(start, end)
    # An anchor that touches a placed one stays beside it.
    beside = {origin[code]: place for code, place in places.items()}
    for place, code in source.anchors:
        if code not in places:
            binds_left = code.kind != "open" and not source.text[place - 1 : place].isspace()
            is_edge = place in (0, len(source.text)) and code.kind != "mark"
            places[code] = beside[place] if place in beside and not is_edge else projection.point(place, binds_left)
    anchors: Placed = sorted(((places[code], code) for code in origin), key=lambda it: it[0])
    if _nesting(anchors, pairs) != _nesting(source.anchors, pairs):
        anchors = list(zip(accumulate((places[code] for code in origin), max), origin, strict=True))
    return Sentence(target.text, target.words, anchors)


def _nesting(anchors: Placed, pairs: dict[Code, Code]) -> object:
    """What must not change: the pair around each anchor, and the order of tags whose partner is elsewhere."""
    stack: list[Code] = []
    closers, around, loose = set(pairs.values()), {}, []
    for _, code in anchors:
        if code in closers and (not stack or pairs[stack.pop()] is not code):
            return None
        if code.kind in ("open", "close") and code not in pairs and code not in closers:
            loose.append(code)
        around[code] = stack[-1:], len(loose)
        if code in pairs:
            stack.append(code)
    return around, loose
