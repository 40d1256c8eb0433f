"""Whether a translation fits the size that its XLIFF unit allows."""

import re
from functools import partial
from html import unescape

from dynfact.documents.document import Check
from dynfact.documents.formats.xliff.units import Unit
from dynfact.documents.markup import Code, Parts

_IN_CHARACTERS = ("char", "glyph", "col")
_LOCKED_TEXT = re.compile(r"<(?:\w+:)?mrk\b[^>]*>([^<]*)")


def can_measure(unit: Unit) -> bool:
    return "maxwidth" not in unit.settings or _size_unit(unit) in (*_IN_CHARACTERS, "byte")


def size_check(unit: Unit) -> Check | None:
    """None if it has no limit that can be measured."""
    settings = unit.settings
    in_characters = [settings.get("sizeRestriction", "").rpartition(",")[2]]  # it may begin with a minimum
    in_bytes = [settings.get("maxbytes", "")]
    if _size_unit(unit) in _IN_CHARACTERS:
        in_characters.append(settings.get("maxwidth", ""))
    elif _size_unit(unit) == "byte":
        in_bytes.append(settings.get("maxwidth", ""))
    most_characters, most_bytes = _strictest(in_characters), _strictest(in_bytes)
    if most_characters == most_bytes == float("inf"):
        return None
    return partial(_check, most_characters, most_bytes)


def _size_unit(unit: Unit) -> str:
    """The standard's default is pixels, but many files mean characters. Too many of those are too many pixels too."""
    return unit.settings.get("size-unit", "char")


def _strictest(limits: list[str]) -> float:
    return min((float(limit) for limit in limits if limit.strip().isdecimal()), default=float("inf"))


def _check(most_characters: float, most_bytes: float, translation: Parts) -> list[str]:
    text = "".join(part if isinstance(part, str) else _shown(part) for part in translation)
    return ["too-long"] if len(text) > most_characters or len(text.encode()) > most_bytes else []


def _shown(code: Code) -> str:
    """Nobody knows how long a placeholder will be, so only locked text counts."""
    locked = _LOCKED_TEXT.match(code.raw)
    return unescape(locked[1]) if locked else ""
