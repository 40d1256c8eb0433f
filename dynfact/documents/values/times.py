"""Reading and writing times of day."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from dynfact.documents.values.names import any_of
from dynfact.documents.values.value import Meaning, Value
from dynfact.languages.conventions import conventions_of

_NOON, _DAY = 12 * 60, 24 * 60
_HOUR = r"2[0-4]|[01]?[0-9]"
_LAST_HOUR_OF_NIGHT = 5


def find_times(text: str, language: str) -> Iterator[Value]:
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
    for found in re.finditer(rf"\b(?:{'|'.join(conventions.named_hours)})", text):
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
