"""The formats, and telling which one a file is in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dynfact.documents.document import Builder
from dynfact.errors import DynfactError

Reader = Callable[[Builder], None]


@dataclass(frozen=True)
class Format:
    name: str
    read: Reader
    suffixes: tuple[str, ...]
    opening: str | None
    """A pattern for how such a file begins, after any XML prologue."""
    bilingual: bool


FORMATS: dict[str, Format] = {}

_PROLOGUE = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE\s(?!html)(?:[^>\[]|\[.*?\])*>)*+", re.DOTALL | re.IGNORECASE
)
# Read as lines, these would come back broken.
_STRUCTURED = {".xml", ".tmx", ".tbx", ".csv", ".tex", ".ass", ".ssa"}


def register(
    name: str, *suffixes: str, opening: str | None = None, bilingual: bool = False
) -> Callable[[Reader], Reader]:
    def add(read: Reader) -> Reader:
        FORMATS[name] = Format(name, read, suffixes, opening, bilingual)
        return read

    return add


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def choose_format(path: Path, text: str, name: str | None) -> Format:
    """By name if one is given, else by suffix, else by how the file begins. What is left is lines."""
    if name:
        return FORMATS[name]
    suffix, prologue = suffix_of(path), _PROLOGUE.match(text[:10_000])
    start = text[prologue.end() if prologue else 0 :][:10_000]
    by_suffix = (it for it in FORMATS.values() if suffix in it.suffixes)
    by_opening = (it for it in FORMATS.values() if it.opening and re.match(it.opening, start, re.IGNORECASE))
    found = next(by_suffix, None) or next(by_opening, None)
    if found is None and text.strip() and (suffix in _STRUCTURED or text.startswith("<?xml")):
        raise DynfactError(f"{path} is in none of the formats {', '.join(FORMATS)}: name one with --format")
    return found or FORMATS["lines"]
