"""Checking that sums of money come through."""

import regex

_NUMBER = r"\d+(?:[.,\u00a0\u202f ]\d{3})*(?:[.,]\d+)?"
_NAMES = {
    "€": "eur|евро|欧元|ユーロ",
    "$": "usd|dol+ar|dólar|доллар|美元|ドル",
    "£": "gbp|pfund|pound|livre|lir|libra|英镑",
    "¥": "jpy|yen|yuan|元|円",
}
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
    numbers = {_value(it) for pattern in (_NUMBER, r"[\d.,]*\d") for it in regex.findall(pattern, translation)}

    def has_currency(sign: str) -> bool:
        return sign in translation or bool(regex.search(_NAMES.get(sign, "(?!)"), translation, regex.IGNORECASE))

    return [it[0] for it in amounts if _value(it["number"]) not in numbers or not has_currency(it["sign"])]
