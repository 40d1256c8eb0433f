"""What raised or lowered text is, in any format: part of a formula, an ordinal's ending, a note's sign, or prose.

A model would read H₂O or long¹ as one word, so a formula is kept whole, and a note's sign is taken out of the sentence.
"""

import regex

_LETTERS = r"[\p{Latin}\p{Greek}\d]"
_WORD_BEFORE = regex.compile(rf"(?r){_LETTERS}+(?:(?<=\d)[.,]\d+)?\Z")
_WORD_AFTER = regex.compile(rf"{_LETTERS}+")
# What has an exponent rather than a footnote: a number that is no year, a variable or a unit.
_SYMBOL = regex.compile(r"\d{1,3}(?:[.,]\d+)?|\d*(?:[^\W\daAI]|[^\W\daeiouyAEIOUY]{2,3})")
_ORDINAL_ENDING = regex.compile(r"st|nd|rd|th|e|er|re|ère|ème|[oaºª]")
_PROSE = regex.compile(r"\p{L}{2}\s+\p{L}{2}|\p{L}{9}")


def is_prose(raised: str) -> bool:
    """Several words, or a long one. Such text is translated like any other."""
    return bool(_PROSE.search(raised))


def is_ordinal_ending(before: str, raised: str) -> bool:
    """It is translated with its number, since other languages write 1st in another way."""
    return before[-1:].isdigit() and bool(_ORDINAL_ENDING.fullmatch(raised))


def formula_around(before: str, raised: str, after: str, is_lowered: bool) -> tuple[str, str]:
    """The text on either side that makes one formula with the raised text. A note's sign has none."""
    if raised.startswith("["):
        return "", ""
    left, right = (found[0] if found else "" for found in (_WORD_BEFORE.search(before), _WORD_AFTER.match(after)))
    if is_lowered:
        return left, right
    return left if _SYMBOL.fullmatch(left) else "", right if _SYMBOL.fullmatch(right) else ""
