"""The lock file: what each segment of each target was translated from, who wrote it, and its flags.

It is JSON Lines, made for git: a line says nothing of any other, and a blank one keeps neighbours from conflicting.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dynfact.errors import DynfactError
from dynfact.formats.files import read_bytes
from dynfact.storage import StoredFormat, atomic_file
from dynfact.text.markup import Code, Parts

LOCK = StoredFormat("dynfact lock file", 1)
NAME = "dynfact.lock"

Author = Literal["person", "memory", "model"]

_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
_MOST_BYTES = 2**30


class Record(NamedTuple):
    key: str
    source: Sequence[Parts]
    """One for each slot of the unit. Empty for text that a person has added to the translation."""
    translation: str
    """A digest. Empty if it has no unit of its own, as when a person has joined two paragraphs."""
    by: Author = "person"
    flags: tuple[str, ...] = ()
    lead: str = ""
    """A digest of what stands before it in the source. If it is joined, of the source of the unit before it."""

    @property
    def is_approved(self) -> bool:
        return self.by != "model" and not self.flags


@dataclass
class Section:
    """The records of one target, in its order. Paths are relative to the lock."""

    target: str
    source: str
    language: str
    end: str
    """A digest of what follows the source's last segment."""
    records: list[Record] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        heading = {"target": self.target, "source": self.source, "language": self.language, "end": self.end}
        return "".join(map(_line, [heading, *map(_stored, self.records)]))


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections: dict[str, list[Section]] = {}
        """By target. There are two while a target is being replaced, since a kill may leave either version of it."""
        self.has_conflicts = False
        if path.exists():
            self._read()

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self.path.resolve().parent)).as_posix()

    def path_of(self, name: str) -> Path:
        return (self.path.resolve().parent / name).resolve()

    @cached_property
    def abandoned(self) -> list[Section]:
        """Those whose targets are gone, and may have been moved."""
        return [it for name, own in self.sections.items() if not self.path_of(name).exists() for it in own]

    def save(self, sources: Sequence[Path]) -> None:
        texts = [section.text for target in sorted(self.sections) for section in self.sections[target]]
        with atomic_file(self.path, sources) as staging:
            staging.write_bytes((_line(LOCK.stamp({})) + "".join(texts)).removesuffix("\n").encode())

    def _read(self) -> None:
        """Both sides of a conflict are read. What the target holds tells later which of two records is true."""
        is_checked, section = False, None
        for number, line in enumerate(read_bytes(self.path, _MOST_BYTES).split(b"\n"), start=1):
            if line.startswith(_CONFLICT_MARKS):
                self.has_conflicts = True
            elif line.strip():
                try:
                    content = json.loads(line)
                    if not is_checked or "format" in content:
                        is_checked = bool(LOCK.check(content, self.path))
                    elif "target" in content:
                        section = self._begin(content)
                    elif section is None:
                        raise KeyError("target")
                    else:
                        section.records.append(_record(content))
                except (ValueError, KeyError, TypeError) as error:
                    raise DynfactError(f"{self.path}, line {number}: this is no line of a {LOCK.name}") from error

    def _begin(self, content: dict[str, Any]) -> Section:
        section = Section(str(content["target"]), str(content["source"]), str(content["language"]), str(content["end"]))
        self.sections.setdefault(section.target, []).append(section)
        return section


def find_lock(source: Path) -> Path:
    """The nearest one above the source. A new one goes to the top of the repository, or to the current folder."""
    folders = source.resolve().parents
    for folder in [source.resolve(), *folders]:
        if (folder / NAME).is_file() or (folder / ".git").exists():
            return folder / NAME
    return (Path.cwd() if Path.cwd() in [source.resolve(), *folders] else folders[0]) / NAME


def _line(content: dict[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False) + "\n\n"


def _stored(record: Record) -> dict[str, Any]:
    slots = [[it if isinstance(it, str) else [it.raw, it.kind, it.name] for it in parts] for parts in record.source]
    is_plain = len(slots) == 1 and len(slots[0]) == 1 and isinstance(slots[0][0], str)
    content = record._asdict() | {"source": slots[0][0] if is_plain else slots}
    return {name: value for name, value in content.items() if value}


def _record(content: dict[str, Any]) -> Record:
    stored = content.get("source", [])
    if isinstance(stored, str):
        source: list[Parts] = [[stored]]
    else:
        source = [[it if isinstance(it, str) else Code(*it) for it in parts] for parts in stored]
    if content["by"] not in ("person", "memory", "model"):
        raise ValueError(content["by"])
    key, translation, lead = (str(content.get(name, "")) for name in ("key", "translation", "lead"))
    return Record(key, source, translation, content["by"], tuple(map(str, content.get("flags", ()))), lead)
