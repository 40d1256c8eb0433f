"""Reading all the values that a text states, and writing dates and times."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache

from dynfact.languages import conventions_of, has_conventions
from dynfact.languages.codes import is_bare
from dynfact.text.values import cldr
from dynfact.text.values.numbers import find_numbers
from dynfact.text.values.value import Meaning, Value, any_of, calendar_names, folded, locale_of, units_by_name

_SCALES = (10**3, 10**6, 10**9, 10**12)
_SIGN_BEFORE = re.compile(r"([$€£]) ?$")
_RUNS_ON = re.compile(r"/|(?!(?:st|nd|rd|th|e|ème)\b)[^\W\d_]")  # as in "1/2" and "1800s", but not in an ordinal


@lru_cache(maxsize=2048)
def read_values(written: str, language: str) -> tuple[Value, ...]:
    """In the order of the text."""
    text = folded(written)
    if not has_conventions(language):
        return _read_by_cldr(text, language)
    values = list(_find_calendar_names(written, text, language))
    for find in (_find_dates_in_digits, _find_times):
        found = list(find(text, language))
        values, text = values + found, _without(found, text) if found else text
    numbers = [_with_unit(number, text, language) for number in find_numbers(text, language)]
    numbers = [_as_numbering(number, written, language) for number in numbers]
    numbers.sort(key=lambda number: number.span)
    for index in reversed(range(len(numbers) - 1)):
        numbers[index] = _as_start_of_range(numbers[index], numbers[index + 1], text, language)
    return tuple(sorted(values + numbers, key=lambda value: value.span))


def _read_by_cldr(text: str, language: str) -> tuple[Value, ...]:
    values: list[Value] = []
    for find in (_find_dates_in_digits, cldr.find_clock_times, cldr.find_calendar_names, cldr.find_numbers_in_digits):
        found = list(find(text, language))
        values, text = values + found, _without(found, text)
    return tuple(sorted(values, key=lambda value: value.span))


def _without(values: Iterable[Value], text: str) -> str:
    characters = list(text)
    for start, end in (value.span for value in values):
        characters[start:end] = "\0" * (end - start)
    return "".join(characters)


@cache
def _unit_pattern(language: str) -> re.Pattern[str]:
    """A name may have an ending, as in "Metern", and hyphens for its spaces, as in "a 900-square-foot flat"."""
    names = any_of(units_by_name(language)).replace(r"\ ", "[ -]").replace("'", "['’]")
    joint = conventions_of(language).unit_joint
    return re.compile(rf"\.?[ -]?(?:{joint})?(?P<unit>(?P<name>{names})(?:(?<=\w{{4}})n)?)(?![^\W\d])")


def _with_unit(number: Value, text: str, language: str) -> Value:
    start, end = number.span
    units = units_by_name(language)
    if sign := _SIGN_BEFORE.search(text, max(0, start - 2), start):
        return replace(number, unit=units[sign[1]])
    found = _unit_pattern(language).match(text, end)
    if not found and _RUNS_ON.match(text, end):
        return replace(number, is_part=True)
    if not found or number.is_part or (text[end] == "." and text[end - 1].isdigit()):  # "der 3. Tag" is no duration
        return number
    if text[end] == " " and text.startswith("-", found.end()) and not text[end - 1].isdigit():  # "three foot-baths"
        return number
    name = found["name"].replace("’", "'")
    return replace(number, unit=units.get(name) or units.get(name.replace("-", " ")), unit_span=found.span("unit"))


def _as_numbering(number: Value, written: str, language: str) -> Value:
    """The numbers in "Section 2.105" and "version 3.100" have no decimal mark to change, and are copied."""
    start, end = number.span
    if number.unit or number.amount % 1 == 0 or not re.fullmatch(r"\d+\.\d{3}", written[start:end]):
        return number
    label = re.search(r"(\w+|§)\.? ?$", written[max(0, start - 20) : start])
    if not label or (label[1].islower() and label[1][:3] not in conventions_of(language).numbering_abbreviations):
        return number
    return replace(number, others=number.others | {("number", round(number.amount * 1000))})


def _as_start_of_range(number: Value, after: Value, text: str, language: str) -> Value:
    """In "3 to 5 million miles" it may share the end's scale and unit."""
    between = text[number.span[1] : after.span[0]]
    if not re.fullmatch(rf" ?(?:[-–x×]|{conventions_of(language).range_joint}) ?[$€£]?", between):
        return number
    scaled: set[Meaning] = {
        ("number", round(number.amount * scale)) for scale in _SCALES if number.amount < 1000 <= after.amount
    }
    unit = number.unit or (after.unit if number.amount <= after.amount else None)
    return replace(number, others=number.others | scaled, unit=unit)


# Reading dates. A date is its month, and numbers for its day and year, so that every way of writing it compares.

_IN_DIGITS = re.compile(
    r"(?<![\w./-])(?:(?P<a>[0-3]?\d)(?P<mark>[./-])(?P<b>[0-3]?\d)(?P=mark)(?P<year>[12]\d{3}|(?<=/)\d\d)"
    r"|(?P<iso>[12]\d{3})-(?P<month>[01]\d)-(?P<day>[0-3]\d))(?![./-]?\d)",
    re.ASCII,
)
_DIGIT = re.compile("[0-9]")
_DAY_BEFORE = re.compile(r"\b[0-3]?\d(?:\.|st|nd|rd|th|er)? ?(?:of )?$")
_NUMBER_AFTER = re.compile(r"\.? (?:the )?(?:[0-3]?\d(?:st|nd|rd|th)?|[12]\d{3})\b(?![.,]\d)")


def _find_dates_in_digits(text: str, language: str) -> Iterator[Value]:
    for found in _IN_DIGITS.finditer(text) if _DIGIT.search(text) else ():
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


def _find_calendar_names(written: str, text: str, language: str) -> Iterator[Value]:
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


# Reading and writing times of day.

_NOON, _DAY = 12 * 60, 24 * 60
_HOUR = r"2[0-4]|[01]?[0-9]"
_LAST_HOUR_OF_NIGHT = 5


def _find_times(text: str, language: str) -> Iterator[Value]:
    """`text` is folded."""
    conventions = conventions_of(language)
    for found in _pattern(language).finditer(text):
        half = next((name for name in ("morning", "evening", "night") if found[name]), "")
        is_marked = half or found["lead"] or found["clock"] or found["earlier"] or found["mark"] not in (None, ".")
        if not (is_marked or ":" in (found["first"] or "")):
            continue
        hour = int(conventions.numerals.get(found["hour"]) or found["hour"])
        spoken = _added(conventions.minutes_before_hour, found["earlier"])
        spoken += _added(conventions.minutes_after_hour, found["later"])
        minutes = (_in_half(hour, half) + int(found["minute"] or found["then"] or 0) + spoken) % _DAY
        others = _as_numbers(hour, minutes, found["minute"])
        is_loose = conventions.has_twelve_hours or spoken or re.search(conventions.late_words, text)
        if not half and is_loose and 1 <= hour <= 12 and not (hour == 12 and found["clock"] and not spoken):
            others.add(("time", (minutes + _NOON) % _DAY))
        if found["first"]:
            yield _start_of_range(found, minutes, is_loose=bool(is_loose and not half), has_half=bool(half))
        is_stated = found["hour"].isdigit() or half or spoken
        span = found.start("time"), found.end()
        yield Value("time", minutes, span, "stated" if is_stated else "worded", frozenset(others))
    named = [name for name in conventions.named_hours if name in text]
    for found in re.finditer(rf"\b(?:{'|'.join(named)})", text) if named else ():
        yield Value("time", conventions.named_hours[found[0]] * 60, found.span(), "hinted", is_part=True)


def written_time(minutes: float, language: str) -> str:
    hour, minute = divmod(int(minutes), 60)
    template = conventions_of(language).time_formats[bool(minute)]
    return template.format(hour=hour, minute=minute, hour12=hour % 12 or 12, half="pm" if hour >= 12 else "am")


@cache
def _pattern(language: str) -> re.Pattern[str]:
    own = conventions_of(language)
    hours = any_of(word for word, hour in own.numerals.items() if hour in range(1, 13) and len(word) > 2)
    earlier, later = ("|".join(patterns) or "(?!)" for patterns in (own.minutes_before_hour, own.minutes_after_hour))
    return re.compile(
        rf"(?<![\w.,:/$£€])(?P<lead>{own.clock_before})?"
        rf"(?:(?P<first>(?P<first_hour>{_HOUR})(?:[:.](?P<first_minute>[0-5][0-9]))?)"
        rf"(?: ?[-–] ?| (?:{own.range_joint}) ))?"
        rf"(?P<time>(?P<earlier>{earlier})?(?P<hour>{_HOUR}|{hours})"
        r"(?:(?P<mark>[:.]| ?h ?)(?P<minute>[0-5][0-9])(?::00)?)?(?![.,]?[0-9])"
        rf"(?: ?(?P<clock>{own.clock_after})(?: (?P<then>[0-5][0-9])\b(?![.,]\d))?)?(?P<later>{later})?"
        rf"(?: ?(?:(?P<morning>{own.morning})|(?P<evening>{own.evening})|(?P<night>{own.night})))?)(?!\w)"
    )


def _added(minutes: Mapping[str, int], words: str | None) -> int:
    return next((added for pattern, added in minutes.items() if words and re.fullmatch(pattern, words)), 0)


def _in_half(hour: int, half: str) -> int:
    """The hour in minutes since midnight."""
    if not half or hour > 12:
        return hour * 60
    is_late = half == "evening" or (half == "night" and _LAST_HOUR_OF_NIGHT < hour < 12)
    return hour % 12 * 60 + _NOON * is_late


def _as_numbers(hour: int, minutes: int, minute: str | None) -> set[Meaning]:
    """A translation may have a bare "at six", and what looks like a time may be a score or a duration."""
    if minutes % 60 == 0:
        return {("number", hour), ("number", minutes // 60), ("number", minutes // 60 % 12 or 12)}
    return {("number", hour), ("number", int(minute)), ("number", float(f"{hour}.{minute}"))} if minute else set()


def _start_of_range(found: re.Match[str], end: int, is_loose: bool, has_half: bool) -> Value:
    """In "7 to 10 pm" it shares the end's half of the day, and in "9 to 5 pm" it cannot."""
    hour = int(found["first_hour"])
    minutes = hour * 60 + int(found["first_minute"] or 0)
    if has_half and hour <= 12:
        minutes = min((minutes % _NOON, minutes % _NOON + _NOON), key=lambda start: (end - start - 1) % _DAY)
    others = _as_numbers(hour, minutes, found["first_minute"])
    if is_loose and hour <= 12:
        others.add(("time", (minutes + _NOON) % _DAY))
    return Value("time", minutes % _DAY, found.span("first"), others=frozenset(others))
