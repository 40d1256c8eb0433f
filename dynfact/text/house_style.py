"""Marks that a client's translators write in their own way. Many models cannot tell `…` from three dots."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

_ELLIPSIS = regex.compile(r"…|(?<!\.)\.\.\.")
_QUOTATION = regex.compile(r"(?<!\w)([„“”«»])\w[^„“”«»\n]*(?<=\S)([“”«»])(?!\w)")
_FEWEST, _CLEAR_MAJORITY = 3, 0.8


class HouseStyle(NamedTuple):
    """A field is empty where the translations show no clear habit."""

    ellipsis: str = ""
    marks: str = ""
    """The opening and the closing quotation mark."""

    @classmethod
    def of(cls, translations: Iterable[str]) -> "HouseStyle":
        text = "\n".join(translations)
        return cls(_habit(_ELLIPSIS.findall(text)), _habit(map("".join, _QUOTATION.findall(text))))

    @classmethod
    def first_of(cls, styles: Iterable["HouseStyle"]) -> "HouseStyle":
        """Each mark as the first with a habit writes it."""
        return cls(*(next(filter(None, habits), "") for habits in zip(*styles, strict=True)))


def _habit(found: Iterable[str]) -> str:
    counts = Counter(found)
    return next((own for own, count in counts.items() if count >= max(_FEWEST, _CLEAR_MAJORITY * counts.total())), "")
