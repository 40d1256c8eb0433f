"""Telling when a translation has all the right values, but without a sign or in each other's places."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, takewhile

from dynfact.text.values.value import Value, folded
from dynfact.text.words import ANY_WORD

Counterparts = Sequence[tuple[Value, Value]]
"""Each of the source's values with the same one in the translation."""
_Nearness = dict[tuple[int, str], float]
"""By a word's side and its beginning."""

_DASH_BEFORE = re.compile(r"[-−–] ?[$€£]?$")
# After a number, a dash makes a range, and after a Latin letter it is a hyphen.
_SIGN_BEFORE = re.compile(r"(?:−|(?<![0-9%°] )(?<![0-9a-zà-ž%°.)/+_–-])[-–])[$€£]?$|\bminus $")
# CLDR has no words for a negative number. One of these anywhere in a sentence may stand for a sign.
_MINUS = re.compile(
    r"min[uú]s|m[ií]nusz?|negat|négat|moins|\bmenos?\b|\bmin\b|\beksi\b|\bz[eé]ro\b|\bcero\b|\bnull?\b|freezing|frost"
    r"|м[иі]нус|нуля|мороз|零下|[负負]|マイナス|氷点下|영하|마이너스"
)
_SAME_PLACE = 0.1  # of a sentence's length
_REACH = 40  # characters in which a value's neighbours are looked for
_NEIGHBOURS = 4  # words on each side
_ALIKE = 4  # letters with which a word and its translation begin
# Beside the neighbours, of which the nearest counts 1. They were chosen on other text than is reported.
_IN_PLACE, _YEAR_AND_NUMBER, _ENOUGH = 0.5, -0.5, 0.25
_YEARS = range(1500, 2200)
# "To 20 from 10" is "from 10 to 20", so these count as one word.
_FROM = {"from", "von", "gegenüber", "de", "contre", "față"}


def with_other_sign(source: str, translation: str, counterparts: Counterparts) -> Iterator[Value]:
    """The source's numbers that are negative on one side, while nothing on the other side says so."""
    texts = source, translation
    for values in counterparts:
        before = [folded(text[max(0, it.span[0] - 10) : it.span[0]]) for text, it in zip(texts, values, strict=True)]
        for signed, other in ((0, 1), (1, 0)):
            is_lost = _SIGN_BEFORE.search(before[signed]) and not _DASH_BEFORE.search(before[other])
            if is_lost and values[0].kind == "number" and not _MINUS.search(folded(texts[other])):
                yield values[0]


def swapped(source: str, translation: str, counterparts: Counterparts) -> Iterator[Value]:
    """The first of two values that have each other's units, or each other's places."""
    stated = [own for own in counterparts if all(it.certainty != "hinted" and not it.is_part for it in own)]
    stated = [own for own in stated if sum(own[0].meaning == it.meaning for it, _ in counterparts) == 1]
    for (first, its), (second, other) in combinations(sorted(stated, key=lambda own: own[0].span), 2):
        if first.unit != second.unit:
            is_swapped = (its.unit, other.unit) == (second.unit, first.unit)
        else:
            is_turned = other.span < its.span and first.kind == second.kind
            is_swapped = is_turned and _signs_of_swap(source, translation, (first, second), (its, other)) > _ENOUGH
        if is_swapped:
            yield first


def _signs_of_swap(source: str, translation: str, ours: Sequence[Value], theirs: Sequence[Value]) -> float:
    """For two values whose order has changed. A translation may also move one with its phrase."""
    (first, second), (its, other) = ours, theirs
    here, there = [_neighbours(source, it) for it in ours], [_neighbours(translation, it) for it in theirs]
    kept, crossed = sum(map(_likeness, here, there)), sum(map(_likeness, here, reversed(there)))
    gaps = source[first.span[1] : second.span[0]], translation[other.span[1] : its.span[0]]
    moves = _place(first, source) - _place(other, translation), _place(second, source) - _place(its, translation)
    is_in_place = max(map(abs, moves)) < _SAME_PLACE or all(len(gap.split()) <= 1 for gap in gaps)
    return crossed - kept + _IN_PLACE * is_in_place + _YEAR_AND_NUMBER * (_is_year(first) != _is_year(second))


def _is_year(value: Value) -> bool:
    return value.amount % 1 == 0 and int(value.amount) in _YEARS


def _place(value: Value, text: str) -> float:
    return sum(value.span) / 2 / len(text)


def _likeness(ours: _Nearness, theirs: _Nearness) -> float:
    return sum(min(ours[word], theirs[word]) for word in ours.keys() & theirs.keys())


def _neighbours(text: str, value: Value) -> _Nearness:
    """The words on each side of it, up to another number. Names and borrowed words begin alike in both languages."""
    start, end = value.span
    before, after = ANY_WORD.findall(text[max(0, start - _REACH) : start]), ANY_WORD.findall(text[end : end + _REACH])
    return {
        (side, "from" if word.lower() in _FROM else word[:_ALIKE].lower()): 1 / distance
        for side, words in enumerate((before[::-1], after))
        for distance, word in enumerate(takewhile(str.isalpha, words[:_NEIGHBOURS]), 1)
        if len(word) > 2 or word.lower() in _FROM
    }
