"""Writing a source's values for the target language: into a translation that has them wrong, or into the source."""

import math
from collections.abc import Iterable, Iterator, Sequence

from dynfact.documents.spans import Span
from dynfact.documents.values.comparing import Mismatch
from dynfact.documents.values.dates import written_calendar_name
from dynfact.documents.values.names import decimal_mark, locale_of, unit_name
from dynfact.documents.values.times import written_time
from dynfact.documents.values.value import Value
from dynfact.languages.codes import LanguagePair

Edit = tuple[Span, str]


def corrections(source: str, mismatches: Sequence[Mismatch], pair: LanguagePair) -> Iterator[Edit]:
    """For a translation: the right value in the place of each wrong one that can be told."""
    for flag, wanted, found in mismatches:
        if wanted and found and _can_rewrite(wanted, found):
            yield from _edits(flag, wanted, found, source, pair)


def in_target_form(source: str, mismatches: Sequence[Mismatch], pair: LanguagePair) -> Iterator[Edit]:
    """For the source: these values as the target language writes them, since a model tends to copy those."""
    for flag, wanted, _ in mismatches:
        if wanted and not wanted.is_part:
            yield from _edits(flag, wanted, wanted, source, pair)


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
