"""Reading numbers, in digits and in words."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from dynfact.languages import conventions_of
from dynfact.text.values.value import Meaning, Value, any_of, decimal_mark

DIGITS = r"[0-9]{1,3}(?:[ '’][0-9]{3})+(?![0-9])(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*|(?<!\S)\.[0-9]+"
"""A pattern for a number in digits, in folded text."""
_INDIAN = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_GROUPED = {mark: re.compile(rf"[1-9][0-9]{{0,2}}(?:[{mark} '’][0-9]{{3}})+|[0-9]+|{_INDIAN}") for mark in ".,"}
_MOST_DIGITS = 15  # that a float holds exactly
_SHORTEST_IN_COMPOUND = 3


class _Word(NamedTuple):
    amount: float
    start: int
    end: int
    is_scale: bool = False
    is_digits: bool = False


def find_numbers(text: str, language: str) -> Iterator[Value]:
    """`text` is folded."""
    conventions, run = conventions_of(language), list[_Word]()
    for found in _pattern(language).finditer(text):
        name, start, end = found["word"], found.start("word"), found.end()
        is_digits = name[-1].isdigit()
        amount = amount_of(name, decimal_mark(language)) if is_digits else conventions.numerals.get(name)
        is_joined = bool(run) and found["joint"] is not None and run[-1].end == found.start()
        word = _Word(conventions.scales.get(name, amount or 0), start, end, name in conventions.scales, is_digits)
        if word.is_scale and len(name) <= _SHORTEST_IN_COMPOUND and not _is_short_scale(word, run, is_joined, text):
            continue
        if run and not (is_joined and _goes_on(run, word, text)):
            yield from _values(run, text)
            run = []
        if word.is_digits and amount is None:  # such as a version, 1.2.3
            yield from pieces_of(text, start, end)
        else:
            run.append(word)
    yield from _values(run, text) if run else ()
    for found in _hint_pattern(language).finditer(text):
        if found["rough"]:
            yield Value("number", conventions.rough_numbers[found[0]], found.span(), "hinted", is_rough=True)
        else:
            yield Value("number", conventions.number_hints[found[0]], found.span(), "hinted", is_part=True)


@cache
def _pattern(language: str) -> regex.Pattern[str]:
    conventions = conventions_of(language)
    names = [*conventions.numerals, *conventions.scales]
    # A longer one may begin a compound, as in "dreijährig" and "fourth".
    long = any_of(name for name in names if len(name) >= _SHORTEST_IN_COMPOUND)
    short = any_of(name for name in names if len(name) < _SHORTEST_IN_COMPOUND)
    start = rf"\G(?P<joint>{conventions.numeral_joint})|(?<!\p{{L}})|(?=[0-9])"
    # "eine" is not the beginning of "eineinhalb", nor is "cent" that of "pour cent".
    word = rf"{DIGITS}|(?<!per |pour |la )(?:{long})|(?:{short})(?!\p{{L}})"
    return regex.compile(rf"(?:{start})(?P<word>{word})|\p{{L}}+(*SKIP)(*FAIL)")  # nothing begins inside a word


@cache
def _hint_pattern(language: str) -> re.Pattern[str]:
    conventions = conventions_of(language)
    return re.compile(rf"\b(?:(?P<rough>{any_of(conventions.rough_numbers)})\b|{any_of(conventions.number_hints)})")


def amount_of(digits: str, decimal: str) -> float | None:
    """Read with this decimal mark, or else with the other, as "Version 2.5" is in German. None if neither fits."""
    for mark in (decimal, "," if decimal == "." else "."):
        whole, _, fraction = digits.partition(mark)
        whole = whole or "0"
        if _GROUPED["," if mark == "." else "."].fullmatch(whole) and (fraction.isdigit() or not fraction):
            whole = re.sub(r"\D", "", whole)
            return float(f"{whole}.{fraction}") if len(whole + fraction) <= _MOST_DIGITS else None
    return None


def pieces_of(text: str, start: int, end: int) -> Iterator[Value]:
    for piece in re.compile(rf"[0-9]{{1,{_MOST_DIGITS}}}").finditer(text, start, end):
        yield Value("number", int(piece[0]), piece.span(), is_part=True)


def _is_short_scale(word: _Word, run: list[_Word], is_joined: bool, text: str) -> bool:
    """Short scales such as "bn" and "Mio" count only as whole words after a number."""
    return (is_joined or word.amount == 1000) and not text[word.end : word.end + 1].isalpha()


def _goes_on(run: list[_Word], word: _Word, text: str) -> bool:
    """Whether a word belongs to the number before it, as in "twenty-five" but not in "two three-room flats"."""
    last, is_one_word = run[-1], text[run[-1].end : word.start].isalpha() or run[-1].end == word.start
    if word.is_scale:
        return (word.amount > last.amount or not last.is_scale) and not (
            last.is_digits and text[word.end : word.end + 1].isalpha()  # "5 centimètres"
        )
    if word.is_digits or last.is_digits:
        return False
    if word.amount == 0.5 or is_one_word:
        return True
    is_article = word.end - word.start == 1 or text[word.start : word.end] == "an"
    return word.amount < last.amount and last.amount >= 20 and (last.is_scale or word.amount < 20) and not is_article


def _total(run: list[_Word]) -> float:
    scales = [index for index, word in enumerate(run) if word.is_scale]
    if not scales:
        return sum(word.amount for word in run)
    largest = max(scales, key=lambda index: run[index].amount)
    return (_total(run[:largest]) or 1) * run[largest].amount + _total(run[largest + 1 :])


def rounded(product: float) -> float:
    """Without the error that multiplying by a scale leaves."""
    return float(f"{product:.{_MOST_DIGITS}g}")


def _values(run: list[_Word], text: str) -> Iterator[Value]:
    start, end, amount = run[0].start, run[-1].end, rounded(_total(run))
    is_in_word = text[end : end + 1].isalpha()
    last = sum(word.end <= text.rfind(" ", start, end) for word in run)
    if is_in_word and last:  # "zwei Millionen Einwohner" does not end in a one
        yield from (*_values(run[:last], text), *_values(run[last:], text))
        return
    if not run[0].is_digits:
        is_hint = is_in_word or amount <= 1 or (len(run) == 1 and run[0].is_scale)
        parts = frozenset[Meaning](("number", word.amount) for word in run if is_hint)
        yield Value("number", amount, (start, end), "hinted" if is_hint else "worded", parts, is_part=is_in_word)
        return
    others = frozenset(other_meanings(text, start, end, amount))
    is_part = (before := text[start - 1 : start]).isalpha() or before == "/"
    yield Value("number", amount, (start, end), others=others, is_part=is_part)


def other_meanings(text: str, start: int, end: int, amount: float) -> Iterator[Meaning]:
    digits = text[start:end]
    if re.fullmatch(r"(?:19|20)[1-9]\d", digits):  # the 1990s are "die 90er"
        yield "number", amount % 100
    if re.fullmatch(r"1\d00", digits) and text.startswith("s", end):  # the 1800s are the 19th century
        yield "number", amount // 100 + 1
    if clock := re.fullmatch(r"([01]?\d|2[0-4])\.([0-5]\d)", digits):
        yield "time", int(clock[1]) * 60 + int(clock[2])
    if re.fullmatch(r"\d+ [1-9]\d\d", digits):  # two numbers in a row
        yield from (("number", int(piece)) for piece in digits.split())
    if letter := re.match(r" ?([km])\b", text[end : end + 3]):  # 5m may be metres or millions
        yield "number", round(amount * {"k": 10**3, "m": 10**6}[letter[1]])
