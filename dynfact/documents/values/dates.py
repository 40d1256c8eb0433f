"""Reading dates. A date is its month, and numbers for its day and year, so that every way of writing it compares."""

import re
from collections.abc import Iterator
from functools import cache

from dynfact.documents.values.names import any_of, calendar_names, locale_of
from dynfact.documents.values.value import Meaning, Value
from dynfact.languages.codes import is_bare

_IN_DIGITS = re.compile(
    r"(?<![\w./-])(?:(?P<a>[0-3]?\d)(?P<mark>[./-])(?P<b>[0-3]?\d)(?P=mark)(?P<year>[12]\d{3}|(?<=/)\d\d)"
    r"|(?P<iso>[12]\d{3})-(?P<month>[01]\d)-(?P<day>[0-3]\d))(?![./-]?\d)",
    re.ASCII,
)
_DAY_BEFORE = re.compile(r"\b[0-3]?\d(?:\.|st|nd|rd|th|er)? ?(?:of )?$")
_NUMBER_AFTER = re.compile(r"\.? (?:the )?(?:[0-3]?\d(?:st|nd|rd|th)?|[12]\d{3})\b(?![.,]\d)")


def find_dates_in_digits(text: str, language: str) -> Iterator[Value]:
    for found in _IN_DIGITS.finditer(text):
        day, month, year = ("day", "month", "iso") if found["iso"] else ("a", "b", "year")
        is_open = False
        if not found["iso"]:
            if int(found["b"]) > 12 or (int(found["a"]) <= 12 and _has_month_first(language)):
                day, month = month, day
            # English without a region may have either order.
            is_open = _has_month_first(language) and is_bare(language) and int(found[day]) <= 12
        days, months, years = (int(found[name]) for name in (day, month, year))
        if 1 <= months <= 12:
            yield _part(("number", days), found.span(day), [("month", days)] * is_open)
            yield _part(("month", months), found.span(month), [("number", months)] * is_open)
            yield _part(("number", years), found.span(year), [("number", years % 100)])


def find_calendar_names(written: str, text: str, language: str) -> Iterator[Value]:
    """`text` is `written`, folded. "May" and "mars" are surely months only beside a number."""
    for found in _name_pattern(language).finditer(text):
        (kind, amount), is_short = calendar_names(language)[found["name"]]
        start, end = found.span("name")
        is_whole = found.end() == end
        is_dated = _DAY_BEFORE.search(text, max(0, start - 10), start) or _NUMBER_AFTER.match(text, end)
        has_own_case = written[start].isupper() or locale_of(language).months["format"]["wide"][1].islower()
        if kind == "month" and is_dated and is_whole and has_own_case:
            yield Value(kind, amount, (start, end))
        elif not is_short or (is_whole and has_own_case):
            is_sure = is_whole and has_own_case and not is_short
            yield Value(kind, amount, (start, end), "worded" if is_sure else "hinted", is_part=not is_whole)


def written_calendar_name(value: Value, language: str) -> str:
    names = locale_of(language).months if value.kind == "month" else locale_of(language).days
    return str(names["format"]["wide"][value.amount])


@cache
def _name_pattern(language: str) -> re.Pattern[str]:
    """A name may begin a compound, as in "Montagabend"."""
    return re.compile(rf"\b(?P<name>{any_of(calendar_names(language))})[^\W\d]*")


def _has_month_first(language: str) -> bool:
    return bool(locale_of(language).date_formats["short"].pattern.startswith("M"))


def _part(meaning: Meaning, span: tuple[int, int], others: list[Meaning]) -> Value:
    return Value(*meaning, span, others=frozenset(others), is_part=True)
