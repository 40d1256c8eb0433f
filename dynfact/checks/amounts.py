"""Checking that sums of money come through."""

import re

import regex

from dynfact.languages import LANGUAGES
from dynfact.text.values.numbers import DIGITS, amount_of
from dynfact.text.values.value import folded

_SIGN = regex.compile(r"\p{Sc}")
_AMOUNT = regex.compile(
    rf"(?P<sign>\p{{Sc}})\s?(?P<number>{DIGITS})|(?<![\d.,])(?P<number>{DIGITS})\s?(?P<sign>\p{{Sc}})"
)


def lost_amounts(source: str, translation: str) -> list[str]:
    """The source's amounts whose number or currency is not in the translation."""
    amounts = list(_AMOUNT.finditer(folded(source))) if _SIGN.search(source) else []
    if not amounts:
        return []
    # A space between digits may also stand between two numbers.
    numbers = {
        _value(it)
        for pattern in (DIGITS, r"[0-9]+(?:[.,][0-9]+)*")
        for it in regex.findall(pattern, folded(translation))
    }
    return [
        source[slice(*amount.span())]
        for amount in amounts
        if _value(amount["number"]) not in numbers or not _has_currency(translation, amount["sign"])
    ]


def _value(digits: str) -> float:
    """In any language: three digits after the last mark are a group, and one or two are cents."""
    amount = amount_of(digits, "," if re.search(r",\d\d?$|\.\d{3}$", digits) else ".")
    return float(re.sub(r"\D", "", digits)) if amount is None else amount


def _has_currency(text: str, sign: str) -> bool:
    """Its name counts in any language, since most languages borrow it."""
    names = filter(None, (language.currency_names.get(sign) for language in LANGUAGES.values()))
    return sign in text or any(regex.search(name, text, regex.IGNORECASE) for name in names)
