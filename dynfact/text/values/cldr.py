"""Reading the values of a language of which only Unicode's CLDR is known."""

import re
from collections.abc import Iterator
from functools import cache

import regex

from dynfact.languages.units import PERCENT
from dynfact.text.values.numbers import DIGITS, amount_of, other_meanings, pieces_of, rounded
from dynfact.text.values.value import Meaning, Value, any_of, decimal_mark, folded, locale_of
from dynfact.text.words import UNSPACED

_NUMBER = re.compile(DIGITS)
_CLOCK = re.compile(r"(?<![0-9.,:])(2[0-4]|[01]?[0-9]):([0-5][0-9])(?![0-9])")
_NO_LETTER_BEFORE = rf"(?<!(?!{UNSPACED.pattern})[\p{{L}}\p{{N}}])"
_STEM = 3  # letters at least; an ending may take the place of two more
_HALF_DAY = 12 * 60


def find_clock_times(text: str, language: str) -> Iterator[Value]:
    """`text` is folded. The words for the halves of the day are not known, so it may be in either."""
    for found in _CLOCK.finditer(text):
        hour, minute = int(found[1]), int(found[2])
        others: set[Meaning] = {("number", hour), ("number", minute), ("number", float(f"{hour}.{found[2]}"))}
        if hour <= 12:
            others.add(("time", (hour * 60 + minute + _HALF_DAY) % (2 * _HALF_DAY)))
        yield Value("time", hour % 24 * 60 + minute, found.span(), others=frozenset(others))


def find_numbers_in_digits(text: str, language: str) -> Iterator[Value]:
    """`text` is folded. A number may be multiplied by a word after it, as in "1,5 millones" and "1万2000"."""
    total, done = 0.0, -1
    for found in _NUMBER.finditer(text):
        start, end = found.span()
        if (amount := amount_of(found[0], decimal_mark(language))) is None:
            yield from pieces_of(text, start, end)
            continue
        others = set(other_meanings(text, start, end, amount))
        others.update([("month", amount)] if 1 <= amount <= 12 else [])
        scale = _scale_pattern(language).match(text, end)
        scaled = amount * (_scales(language)[scale[1]] if scale else 1)
        total, done = scaled + (total if start == done else 0), scale.end() if scale else -1
        others.update(("number", rounded(it)) for it in (scaled, total))
        is_percent = text[end : end + 2].lstrip().startswith("%") or text[:start].endswith("%")
        goes_on = bool(_NUMBER.match(text, done)) if scale else False
        unit = PERCENT if is_percent else None
        yield Value("number", amount, (start, end), "hinted" if goes_on else "stated", frozenset(others), unit)


@cache
def _scales(language: str) -> dict[str, int]:
    """CLDR has a pattern such as "00 millones" for each power of ten."""
    scales = {}
    for formats in locale_of(language).compact_decimal_formats.values():
        for patterns in formats.values():
            for size, form in patterns.items():
                word = folded(re.sub(r"[0'.]", "", form.pattern.partition(";")[0])).strip()
                if word and "0" in form.pattern:
                    scales[word] = int(size) // 10 ** (form.pattern.partition(";")[0].count("0") - 1)
    # Chinese and Japanese also count in thousands and millions, which their patterns pass over.
    return scales | ({"千": 10**3, "百万": 10**6, "千万": 10**7, "十亿": 10**9} if "万" in scales else {})


@cache
def _scale_pattern(language: str) -> re.Pattern[str]:
    return re.compile(rf" ?[多余]?({any_of(_scales(language))})")


def find_calendar_names(text: str, language: str) -> Iterator[Value]:
    """`text` is folded. A word that only begins like a name may be a form of it that CLDR does not list."""
    names, stems = _calendar(language)
    for found in _calendar_pattern(language).finditer(text):
        if found["name"]:
            kind, amount = names[found["name"]]
            as_number = frozenset[Meaning]([("number", amount)] if kind == "month" else [])
            yield Value(kind, amount, found.span(), "worded", as_number)
        else:
            yield from (Value(*meaning, found.span(), "hinted", is_part=True) for meaning in stems[found["stem"]])


@cache
def _calendar(language: str) -> tuple[dict[str, Meaning], dict[str, set[Meaning]]]:
    """The names of months and weekdays, and what the beginning of each may stand for."""
    locale, names, stems = locale_of(language), dict[str, Meaning](), dict[str, set[Meaning]]()
    for context in ("format", "stand-alone"):
        for width in ("abbreviated", "wide"):
            listed: dict[Meaning, str] = {("month", n): name for n, name in locale.months[context][width].items()}
            listed.update((("weekday", n), name) for n, name in locale.days[context][width].items())
            for meaning, written in listed.items():
                name = folded(written).rstrip(".")
                if (width == "wide" and not name.isdigit()) or UNSPACED.search(name):
                    names[name] = meaning
                if width == "wide" and name[0].isalpha() and not regex.search(rf"\d|{UNSPACED.pattern}", name):
                    stems.setdefault(name[: max(_STEM, len(name) - 2)], set()).add(meaning)
    return names, stems


@cache
def _calendar_pattern(language: str) -> regex.Pattern[str]:
    by_name, by_stem = _calendar(language)
    names, stems = any_of(by_name), any_of(by_stem)
    # Korean joins its particles to a word.
    end = rf"(?!(?!{UNSPACED.pattern}|\p{{Hangul}})[\p{{L}}\p{{M}}])(?<=\D|\d(?!\d))"
    return regex.compile(rf"{_NO_LETTER_BEFORE}(?:(?P<name>{names}){end}|(?P<stem>{stems}))")
