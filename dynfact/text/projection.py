"""Projecting a source's spans and tags onto its translation, by word alignment."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

import numpy as np
import regex

from dynfact.text.markup import Code, CodedText, Placed, by_offset, partners
from dynfact.text.spans import Span
from dynfact.text.stand_ins import Masked
from dynfact.text.words import LETTER, SPACED_WORD

# Finding the words of a translation that correspond to some of its source's.

Aligner = Callable[[str, str], np.ndarray]
"""From a source and its translation to target characters × source characters: where each comes from."""

_UNITS = regex.compile(rf"{LETTER}+|\X(?<!\s)")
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
        word = SPACED_WORD.match(self.source, start)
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
        """The best span that is `within` another and overlaps none of those `taken`, if any word is left."""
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
        """The target's place for a place in the source: beside the translation of the word that it touches."""
        if place in (0, len(self.source)):
            return len(self.target) if place else 0
        left = regex.search(rf"(?r)(?:{LETTER}+|\S)\s*$", self.source[:place])
        right = regex.match(rf"\s*(?:{LETTER}+|\S)", self.source, pos=place)
        if left and (binds_left or not right):
            return self.span(left.start(), place)[1]
        return self.span(place, right.end())[0] if right else 0


# Putting codes into a translation: tags go around the words that correspond to theirs.

_Places = dict[Code, int]
_PAUSES = (",", ";", ":")


def with_codes(masked: Masked, translation: str, align: Aligner) -> list[str | Code]:
    """The translation of a masked text, with all of that text's codes in it."""
    source, target = masked.original, masked.unmask(translation)[0]
    if translation == masked.text:
        return source.parts()
    if len(target.words) < len(source.words):
        target = _restore_words(source, target, align)
    return _place_anchors(source, target, align).parts()


def _restore_words(source: CodedText, target: CodedText, align: Aligner) -> CodedText:
    """Insert the word codes that the model dropped, near where they would have been."""
    present = {code for _, code in target.words}
    projection = Projection(source.text, target.text, align)
    missing = [
        (projection.point(offset, binds_left=True), code) for offset, code in source.words if code not in present
    ]
    holders = {Code("", "mark"): (offset, code) for offset, code in sorted(missing, key=by_offset)}
    parts: list[str | Code] = []
    for part in CodedText(
        target.text, target.words, [(offset, holder) for holder, (offset, _) in holders.items()]
    ).parts():
        if isinstance(part, Code) and part in holders:
            offset, code = holders[part]
            parts += [" ", code] if offset else [code, " "]
        else:
            parts.append(part)
    return CodedText.of(parts)


def _place_anchors(source: CodedText, target: CodedText, align: Aligner) -> CodedText:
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
    _part_pairs(places, origin, pairs, projection)
    # An anchor that touches a placed one stays beside it.
    beside = {origin[code]: place for code, place in places.items()}
    for place, code in source.anchors:
        if code not in places:
            binds_left = code.kind != "open" and not source.text[place - 1 : place].isspace()
            is_edge = place in (0, len(source.text)) and code.kind != "mark"
            if place in beside and not is_edge:
                places[code] = beside[place]
            elif code.kind == "mark" and place < len(source.text) and _follows_pause(source.text, place):
                places[code] = _after_pause(projection, place)
            else:
                places[code] = projection.point(place, binds_left)
    _keep_marks_outside(places, origin, pairs)
    anchors: Placed = sorted(((places[code], code) for code in origin), key=by_offset)
    if _nesting(anchors, pairs) != _nesting(source.anchors, pairs):
        anchors = list(zip(accumulate((places[code] for code in origin), max), origin, strict=True))
    return CodedText(target.text, target.words, anchors)


def _follows_pause(text: str, place: int) -> bool:
    return place > 1 and text[place - 1] in _PAUSES and text[place - 2].isalnum()


def _after_pause(projection: Projection, place: int) -> int:
    """A footnote's mark after a comma belongs to the word before the comma, which the translation may not have."""
    after_word = projection.point(place - 1, binds_left=True)
    return after_word + 1 if projection.target.startswith(_PAUSES, after_word) else after_word


def _part_pairs(places: _Places, origin: _Places, pairs: dict[Code, Code], projection: Projection) -> None:
    """A pair that has left its parent, or overlaps one beside it, gets the best words that are still free."""
    families: list[tuple[Code | None, Span, list[Span]]] = [(None, (0, len(projection.target)), [])]
    for code in origin:
        closer, within, taken = families[-1]
        if code is closer:
            families.pop()
        elif code in pairs and code in places:
            low, high = span = places[code], places[pairs[code]]
            if low < within[0] or within[1] < high or any(low < end and start < high for start, end in taken):
                span = projection.span_apart(origin[code], origin[pairs[code]], within, taken) or span
            places[code], places[pairs[code]] = span
            taken.append(span)
            families.append((pairs[code], span, []))


def _keep_marks_outside(places: _Places, origin: _Places, pairs: dict[Code, Code]) -> None:
    """A footnote's mark that has landed inside another's link goes after the link."""
    marks = [code for code in origin if code.kind == "mark"]
    for opener, closer in pairs.items():
        for mark in marks:
            was_outside = origin[mark] <= origin[opener] or origin[closer] <= origin[mark]
            if was_outside and places[opener] < places[mark] < places[closer]:
                places[mark] = places[closer]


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
