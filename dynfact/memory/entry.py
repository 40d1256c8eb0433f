"""One translation in a memory, and how its text and codes are kept in a column."""

import json
from dataclasses import dataclass

from dynfact.text.markup import Code, Parts

_CODED = "\x01"


@dataclass(frozen=True, slots=True)
class MemoryEntry:
    source: Parts
    target: Parts
    date: str = ""
    """When it was last changed, as TMX writes it: 20240131T120000Z."""
    unit: str = ""
    """The `<tu>` element that it came from, which is exported as it was."""
    key: str = ""
    """What its catalogue calls it, with any `msgctxt` and plural form."""


def encode(parts: Parts) -> str:
    """Text without codes is kept as it is, so that a store can be read with any SQLite tool."""
    if len(parts) == 1 and isinstance(parts[0], str) and not parts[0].startswith(_CODED):
        return parts[0]
    items = [part if isinstance(part, str) else [part.raw, part.kind, part.name] for part in parts]
    return _CODED + json.dumps(items, ensure_ascii=False)


def decode(text: str) -> list[str | Code]:
    if not text.startswith(_CODED):
        return [text]
    return [item if isinstance(item, str) else Code(*item) for item in json.loads(text[1:])]
