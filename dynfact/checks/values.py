"""Finding the source's values that a translation has wrong, and correcting them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dynfact.checks.places import Counterparts, swapped, with_other_sign
from dynfact.languages import can_compare, has_conventions
from dynfact.languages.codes import LanguagePair
from dynfact.languages.units import PERCENT
from dynfact.text.spans import Span
from dynfact.text.values.figures import with_marks_of
from dynfact.text.values.reading import read_values, written_calendar_name, written_time
from dynfact.text.values.value import Value, decimal_mark, folded, locale_of, percent_stem, unit_name

_ROUNDING = 0.12  # by this share, a converted measure may differ
_NEARBY = 0.4  # of a sentence's length
_SPELT_OUT = 20  # up to this, and with one digit before its zeros, a number is often written in words
_PERCENT = re.compile("%|per ?cent|pc\\b|pct|pour ?cent|la sută|百分|成|割")
_FLAGS = {"number": "number", "time": "time", "month": "date", "weekday": "date"}


class Mismatch(NamedTuple):
    flag: str
    wanted: Value | None
    """The source's. None if the translation has added a value."""
    found: Value | None
    """What the translation has in its place, if that is clear."""
    cause: str = ""
    """What became of the source's, if the translation does have it."""


def wrong_values(source: str, translation: str, pair: LanguagePair) -> list[Mismatch]:
    ours, theirs = read_values(source, pair[0]), read_values(translation, pair[1])
    if not can_compare(pair):
        ours, theirs = _without_units(ours, theirs)
    lost, spare = sorted(ours, key=_doubt), sorted(theirs, key=_doubt)
    alike = [own for fits in (_is_equal, _is_same, _is_converted) for own in _take_pairs(lost, spare, fits)]
    mismatches = _unmatched(source, translation, ours, theirs, lost, spare)
    spoilt = [(it, "has lost or gained a minus sign") for it in with_other_sign(source, translation, alike)]
    if can_compare(pair):  # other languages order their phrases too differently
        spoilt += ((it, "has changed places with another value") for it in swapped(source, translation, alike))
    else:
        mismatches = [it for it in mismatches if _is_sure(it, pair)]
    mismatches += (Mismatch(_FLAGS[value.kind], value, None, cause) for value, cause in spoilt)
    percentages = _lost_percentages(translation, alike, pair[1])
    return mismatches + [Mismatch("unit", it, None, "is no percentage in the translation") for it in percentages]


def _unmatched(
    source: str, translation: str, ours: Sequence[Value], theirs: Sequence[Value], lost: list[Value], spare: list[Value]
) -> list[Mismatch]:
    """`lost` and `spare` are those of `ours` and `theirs` that have no counterpart."""
    mismatches = [Mismatch("unit", *values) for values in _take_pairs(lost, spare, _is_unit_fault)]
    lost = [value for value in lost if value.certainty != "hinted"]
    strays = [other for other in spare if other.certainty != "hinted" and not _is_among(other, ours)]

    def is_in_its_place(value: Value, other: Value) -> bool:
        is_near = abs(value.span[0] / len(source) - other.span[0] / len(translation)) < _NEARBY
        return _could_replace(value, other) and (is_near or value.kind != "number")

    for values in _take_pairs(lost, strays, is_in_its_place):
        mismatches.append(Mismatch(_FLAGS[values[0].kind], *values))
    for value in lost:
        has_rival = any(other.kind == value.kind for other in spare if other.certainty != "hinted")
        if has_rival or (value.certainty == "stated" and not _is_among(value, theirs)):
            mismatches.append(Mismatch(_FLAGS[value.kind], value, None))
    added = (other for other in strays if other.certainty == "stated" and not other.is_part)
    return [*mismatches, *(Mismatch(_FLAGS[other.kind], None, other) for other in added)]


def _without_units(ours: Sequence[Value], theirs: Sequence[Value]) -> list[tuple[Value, ...]]:
    """For a pair in which one side's units are not read. A measure that seems to be converted is left out."""
    unmatched = (
        [it for it in own if not any(map(it.may_be, other))] for own, other in ((ours, theirs), (theirs, ours))
    )
    converted = {value for both in _take_pairs(next(unmatched), next(unmatched), _may_be_converted) for value in both}
    return [
        tuple(it if it.unit == PERCENT else replace(it, unit=None, unit_span=None) for it in own if it not in converted)
        for own in (ours, theirs)
    ]


def _may_be_converted(*values: Value) -> bool:
    return any(
        math.isclose(value.unit.to_metric(value.amount), other.amount * size, rel_tol=_ROUNDING)
        for value, other in (values, values[::-1])
        if value.unit and not value.unit.is_metric
        for size in (0.01, 1, 1000)
    )


def _is_sure(mismatch: Mismatch, pair: LanguagePair) -> bool:
    """Where a language's words for values are not known, one that seems to be missing may stand there in words."""
    wanted, found = mismatch.wanted, mismatch.found
    if not wanted:
        return False
    if found and wanted.kind != "number":
        return True
    is_short = wanted.amount <= _SPELT_OUT or len(f"{wanted.amount:f}".strip("0.")) == 1
    # Even English words may hide a one or a two, which Japanese writes in digits where English has "a" or "the pair".
    may_be_in_words = not found and (wanted.amount <= 2 if has_conventions(pair[1]) else is_short)
    return wanted.kind == "number" and wanted.certainty == "stated" and not may_be_in_words


def _lost_percentages(translation: str, alike: Counterparts, language: str) -> list[Value]:
    bare = [it for it, other in alike if it.unit == PERCENT and not other.unit and other.certainty == "stated"]
    text = folded(translation) if bare else ""
    return bare if bare and not (_PERCENT.search(text) or percent_stem(language) in text) else []


def _take_pairs(
    ours: list[Value], theirs: list[Value], fits: Callable[[Value, Value], bool]
) -> list[tuple[Value, Value]]:
    """Each of ours with the first of theirs that fits. Both leave their lists."""
    pairs = []
    for value in list(ours):
        if other := next((other for other in theirs if fits(value, other)), None):
            pairs.append((value, other))
            ours.remove(value)
            theirs.remove(other)
    return pairs


def _doubt(value: Value) -> int:
    return ("stated", "worded", "hinted").index(value.certainty)


def _is_equal(value: Value, other: Value) -> bool:
    return value.meaning == other.meaning and value.unit == other.unit and _doubt(value) // 2 == _doubt(other) // 2


def _is_same(value: Value, other: Value) -> bool:
    return value.may_be(other) and not _is_unit_fault(value, other)


def _is_unit_fault(value: Value, other: Value) -> bool:
    """A metric unit may be hidden in a compound, as in "dreijährig", or go without saying."""
    if value.unit is None or value.unit == other.unit or value.meaning != other.meaning:
        return False
    if other.unit is None:
        return not value.unit.is_metric and value.unit_span is not None and value.certainty != "hinted"
    if value.certainty == "hinted" and not value.is_rough:
        return not value.unit.is_metric and value.unit.measures == other.unit.measures
    return not (value.is_rough and _is_converted(value, other))


def _is_converted(value: Value, other: Value) -> bool:
    """30 feet are 9 metres, but 50 yards are not 50 metres."""
    if not (value.unit and other.unit) or value.unit == other.unit or value.unit.measures != other.unit.measures:
        return False
    if value.amount == other.amount and not value.is_rough:
        return False
    ours, theirs = value.unit.to_metric(value.amount), other.unit.to_metric(other.amount)
    return math.isclose(ours, theirs, rel_tol=_ROUNDING, abs_tol=value.unit.measures == "temperature")


def _is_among(value: Value, others: Sequence[Value]) -> bool:
    """One mention can serve for two."""
    return any(_is_same(value, other) or _is_converted(value, other) for other in others)


def _could_replace(value: Value, other: Value) -> bool:
    if other.kind != value.kind:
        return False
    is_like = value.unit and other.unit and value.unit.measures == other.unit.measures
    return other.unit == value.unit or (bool(is_like) and value.certainty == "stated")


# Writing a source's values for the target language: into a translation that has them wrong, or into the source.

Edit = tuple[Span, str]


def corrections(source: str, mismatches: Sequence[Mismatch], pair: LanguagePair) -> Iterator[Edit]:
    """For a translation: the right value in the place of each wrong one that can be told."""
    for flag, wanted, found, _ in mismatches:
        if wanted and found and _can_rewrite(wanted, found):
            yield from _edits(flag, wanted, found, source, pair)


def in_target_form(source: str, mismatches: Sequence[Mismatch], pair: LanguagePair) -> Iterator[Edit]:
    """For the source: these values as the target language writes them, since a model tends to copy those."""
    for flag, wanted, *_ in mismatches:
        if wanted and not wanted.is_part and can_compare(pair):
            yield from _edits(flag, wanted, wanted, source, pair)


def copied_marks(source: str, translation: str, mismatches: Sequence[Mismatch], pair: LanguagePair) -> Iterator[Edit]:
    """For a translation: the target's marks in each number that was copied, and so reads as another."""
    for _, wanted, found, _ in mismatches:
        if wanted and found and (digits := source[slice(*wanted.span)]) == translation[slice(*found.span)]:
            yield found.span, with_marks_of(digits, pair)


def edited(text: str, edits: Iterable[Edit]) -> str:
    for (start, end), new in sorted(edits, reverse=True):
        ends_sentence = end == len(text) and text.endswith(".")  # the full stop of "p.m." serves twice
        text = text[:start] + new + "." * ends_sentence + text[end:]
    return text


def _can_rewrite(wanted: Value, found: Value) -> bool:
    """An article would have to agree with a new unit, and a length may be only the first word of a speed."""
    if wanted.is_part or found.is_part or (found.certainty == "hinted" and not found.is_rough):
        return False
    return not (wanted.unit and found.unit) or found.unit.measures in (wanted.unit.measures, found.unit.name)


def _edits(flag: str, wanted: Value, found: Value, source: str, pair: LanguagePair) -> Iterator[Edit]:
    if flag != "unit":
        yield found.span, _written(wanted, source, pair)
    if wanted.unit and found.unit_span and (found.unit != wanted.unit or (found is wanted and flag == "unit")):
        is_attached = found.unit_span[0] == found.span[1]
        count = wanted.amount if wanted.certainty == "stated" else math.ceil(wanted.amount)
        yield found.unit_span, " " * is_attached + unit_name(wanted.unit, count, pair[1])


def _written(value: Value, source: str, pair: LanguagePair) -> str:
    from babel.numbers import format_compact_decimal, format_decimal

    if value.kind == "time":
        return written_time(value.amount, pair[1])
    if value.kind != "number":
        return written_calendar_name(value, pair[1])
    digits, locale = source[slice(*value.span)], locale_of(pair[1])
    if digits.isdigit():  # a year is not grouped
        return digits
    if digits[-1].isalpha() and value.amount >= 10**6:
        return format_compact_decimal(value.amount, format_type="long", locale=locale, fraction_digits=6)
    places = len(digits.partition(decimal_mark(pair[0]))[2]) if digits[-1].isdigit() else 0
    return format_decimal(value.amount, "#,##0." + "0" * places + "#", locale, decimal_quantization=False)
