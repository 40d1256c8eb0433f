"""The ways in which a translator can be given its memory."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.jobs.setup import describe
from dynfact.languages.codes import LanguagePair
from dynfact.memory.previous import Previous
from dynfact.memory.translation_memory import Memory, MemorySource, open_memory

Memories = MemorySource | Sequence[MemorySource]
"""A path, pairs of texts, or a list of several of those."""


def as_sources(memory: Memories | None) -> list[Any]:
    """Each is a path or a list of pairs."""
    if memory is None or memory == "":
        return []
    if isinstance(memory, str | PathLike):
        return [memory]
    items: list[Any] = list(memory.items() if isinstance(memory, Mapping) else memory)
    if all(isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str) for item in items):
        return [items]
    return [source for item in items for source in as_sources(item)]


def open_memories(sources: list[Any], previous: Sequence[str | Path] | None, pair: LanguagePair) -> Memory | None:
    """A previous version of the file comes first, so that its approved text wins."""
    if previous:
        if isinstance(previous, str) or len(previous) not in (2, 3):
            raise DynfactError("previous must be two files: the old source and its translation")
        old_source, old_translation, *format = previous
        return open_memory(sources, pair, Previous(Path(old_source), Path(old_translation), pair, *map(str, format)))
    return open_memory(sources, pair) if sources else None


def describe_memories(sources: list[Any]) -> str | list[str] | None:
    names = [describe(source, source) or "empty" for source in sources]
    return names[0] if len(names) == 1 else names or None
