"""All the values that a text states."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache

from dynfact.documents.values.dates import find_calendar_names, find_dates_in_digits
from dynfact.documents.values.names import any_of, folded, units_by_name
from dynfact.documents.values.numbers import find_numbers
from dynfact.documents.values.times import find_times
from dynfact.documents.values.value import Meaning, Value
from dynfact.languages.conventions import conventions_of

_SCALES = (10**3, 10**6, 10**9, 10**12)
_RUNS_ON = re.compile(r"/|(?!(?:st|nd|rd|th|e|ème)\b)[^\W\d_]")  # as in "1/2" and "1800s", but not in an ordinal


@lru_cache(maxsize=2048)
def read_values(written: str, language: str) -> tuple[Value, ...]:
    """In the order of the text."""
    text = folded(written)
    values = list(find_calendar_names(written, text, language))
    for find in (find_dates_in_digits, find_times):
        found = list(find(text, language))
        values, text = values + found, _without(found, text)
    numbers = [_with_unit(number, text, language) for number in find_numbers(text, language)]
    numbers = [_as_numbering(number, written, language) for number in numbers]
    numbers.sort(key=lambda number: number.span)
    for index in reversed(range(len(numbers) - 1)):
        numbers[index] = _as_start_of_range(numbers[index], numbers[index + 1], text, language)
    return tuple(sorted(values + numbers, key=lambda value: value.span))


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
    if sign := re.search(r"([$€£]) ?$", text[max(0, start - 2) : start]):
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
    """Those in "Section 2.105" and "version 3.100" have no decimal mark to change, and are copied."""
    start, end = number.span
    label = re.search(r"(\w+|§)\.? ?$", written[max(0, start - 20) : start])
    if number.unit or not (label and re.fullmatch(r"\d+\.\d{3}", written[start:end])) or number.amount % 1 == 0:
        return number
    if label[1].islower() and label[1][:3] not in conventions_of(language).numbering_abbreviations:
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
