"""Checking that sums of money come through."""

import regex

from dynfact.languages import LANGUAGES

_NUMBER = r"\d+(?:[.,\u00a0\u202f ]\d{3})*(?:[.,]\d+)?"
_AMOUNT = regex.compile(
    rf"(?P<sign>\p{{Sc}})\s?(?P<number>{_NUMBER})|(?<![\d.,])(?P<number>{_NUMBER})\s?(?P<sign>\p{{Sc}})"
)


def _value(number: str) -> str:
    """The same for every way of grouping digits, and with or without zero cents."""
    parts = regex.fullmatch(r"(.*?)(?:([.,])(\d\d?))?", number)
    assert parts is not None
    if parts[2] and parts[2] in parts[1]:
        return number  # 1,250,50 is no number in any language
    return regex.sub(r"\D", "", parts[1]) + "." + (parts[3] or "").rstrip("0")


def lost_amounts(source: str, translation: str) -> list[str]:
    """The source's amounts whose number or currency is not in the translation."""
    amounts = list(_AMOUNT.finditer(source))
    if not amounts:
        return []
    numbers = {_value(found) for pattern in (_NUMBER, r"[\d.,]*\d") for found in regex.findall(pattern, translation)}

    return [
        amount[0]
        for amount in amounts
        if _value(amount["number"]) not in numbers or not _has_currency(translation, amount["sign"])
    ]


def _has_currency(text: str, sign: str) -> bool:
    """Its name counts in any language, since most languages borrow it."""
    names = filter(None, (language.currency_names.get(sign) for language in LANGUAGES.values()))
    return sign in text or any(regex.search(name, text, regex.IGNORECASE) for name in names)
