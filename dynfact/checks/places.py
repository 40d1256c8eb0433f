"""Telling when a translation has all the right values, but without a sign or in each other's places."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from dynfact.text.values.value import Value, folded
from dynfact.text.words import ANY_WORD

Counterparts = Sequence[tuple[Value, Value]]
"""Each of the source's values with the same one in the translation."""

_DASH_BEFORE = re.compile(r"[-−–] ?[$€£]?$")
# After a number, a dash makes a range, and after a Latin letter it is a hyphen.
_SIGN_BEFORE = re.compile(r"(?:−|(?<![0-9%°] )(?<![0-9a-zà-ž%°.)/+_–-])[-–])[$€£]?$|\bminus $")
# CLDR has no words for a negative number. One of these anywhere in a sentence may stand for a sign.
_MINUS = re.compile(
    r"min[uú]s|m[ií]nusz?|negat|négat|moins|\bmenos?\b|\bmin\b|\beksi\b|\bz[eé]ro\b|\bcero\b|\bnull?\b|freezing|frost"
    r"|м[иі]нус|нуля|мороз|零下|[负負]|マイナス|氷点下|영하|마이너스"
)
_SAME_PLACE = 0.12  # of a sentence's length
_REACH = 30  # characters in which a value's neighbours are looked for
_ALIKE = 4  # letters with which a word and its translation begin
_YEARS = range(1500, 2200)
_TURNS_ORDER = re.compile(r"\b(?:from|von|gegenüber|de|contre|față)\b")  # "to 20 from 10" is "from 10 to 20"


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
    """The first of two like values that have changed places. A translation may also move one with its phrase."""
    stated = [own for own in counterparts if all(it.certainty != "hinted" and not it.is_part for it in own)]
    stated = [own for own in stated if sum(own[0].meaning == it.meaning for it, _ in counterparts) == 1]
    for (first, its), (second, other) in combinations(sorted(stated, key=lambda own: own[0].span), 2):
        if its.span < other.span or _sort(first) != _sort(second):
            continue
        ours = [_neighbours(source, it) for it in (first, second)]
        theirs = [_neighbours(translation, it) for it in (its, other)]
        kept = len(ours[0] & theirs[0]) + len(ours[1] & theirs[1])
        crossed = len(ours[0] & theirs[1]) + len(ours[1] & theirs[0])
        gaps = source[first.span[1] : second.span[0]], translation[other.span[1] : its.span[0]]
        is_turned = any(_TURNS_ORDER.search(gap) for gap in gaps)
        moves = (_place(first, source) - _place(other, translation), _place(second, source) - _place(its, translation))
        is_in_place = max(map(abs, moves)) < _SAME_PLACE or all(len(gap.split()) <= 1 for gap in gaps)
        if not is_turned and (crossed > kept or (crossed == kept and is_in_place)):
            yield first


def _sort(value: Value) -> tuple[object, ...]:
    return value.kind, value.unit, value.amount % 1 == 0 and int(value.amount) in _YEARS


def _place(value: Value, text: str) -> float:
    return sum(value.span) / 2 / len(text)


def _neighbours(text: str, value: Value) -> set[str]:
    """The beginnings of the two words before it and the one after. Names and borrowed words are alike on both sides."""
    start, end = value.span
    before, after = ANY_WORD.findall(text[max(0, start - _REACH) : start]), ANY_WORD.findall(text[end : end + _REACH])
    return {word[:_ALIKE].lower() for word in [*before[-2:], *after[:1]] if word.isalpha() and len(word) > 2}
