"""Reading a memory's entries from a user's file or Python objects."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from itertools import chain
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile, Slot
from dynfact.formats.files import read_text, unify_newlines
from dynfact.formats.parallel import align, files_of, has_docids, read_sides
from dynfact.formats.reading import choose_format
from dynfact.formats.registry import suffix_of
from dynfact.formats.tables import entries_of, tables_in
from dynfact.languages.codes import LanguagePair
from dynfact.limits import MAX_CORPUS_BYTES, MAX_SEGMENT_CHARACTERS
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.store_file import is_store
from dynfact.memory.tmx import TmxReader
from dynfact.text.markup import Parts, merged, spell

logger = logging.getLogger(__name__)

_TABLES = (".tsv", ".tab", ".csv", ".txt", ".xlsx")
_MOST_NAMED = 10
_SURROGATE = re.compile("[\ud800-\udfff]")


class MemoryFile:
    """TMX, a table of two columns, or any parallel corpus, which may be named by one of its files."""

    def __init__(self, path: Path, pair: LanguagePair) -> None:
        self.path, self._pair = path, pair
        self.read = self.skipped = 0
        self.header = ""
        """Of a TMX file, once it has been read."""

    def __iter__(self) -> Iterator[MemoryEntry]:
        for place, entry in self.entries():
            fault = entry if isinstance(entry, str) else _fault(entry)
            if isinstance(entry, MemoryEntry) and not fault:
                self.read += 1
                yield entry
                continue
            self.skipped += 1
            if self.skipped <= _MOST_NAMED:
                logger.warning("%s, %s: skipping a unit that %s", self.path, place, fault)
        if self.skipped > _MOST_NAMED:
            logger.warning("%s: skipped %d units in all", self.path, self.skipped)
        if not self.read:
            logger.warning("%s holds no translation", self.path)

    @property
    def is_one_file(self) -> bool:
        """True for TMX or a table, and false for a corpus."""
        return suffix_of(self.path) == ".tmx" or (suffix_of(self.path) in _TABLES and self.path.is_file())

    def paths(self) -> list[Path]:
        """All that is read for it."""
        if self.is_one_file:
            return [self.path]
        corpus = self.corpus()
        return [*files_of([corpus], *self._pair), *[Path(f"{corpus}.docids")] * has_docids(corpus)]

    def corpus(self) -> str:
        is_side = self.path.suffix[1:] in self._pair and self.path.is_file()
        return str(self.path.with_suffix("") if is_side else self.path)

    def entries(self) -> Iterator[tuple[str, MemoryEntry | str]]:
        """Each with its place. In the place of a bad one stands what is wrong with it."""
        path, pair = self.path, self._pair
        if is_store(path):
            raise DynfactError(f"{path} is a store: export it as TMX, and add that")
        if suffix_of(path) == ".tmx":
            reader = TmxReader(path, pair)
            yield from reader
            self.header = reader.header
        elif suffix_of(path) in _TABLES and path.is_file():
            for table in tables_in(path, pair):
                rows, bad_rows = entries_of(table)
                yield from ((f"line {line}", cause) for line, cause in bad_rows)
                yield from ((f"line {line}", MemoryEntry([source], [target])) for line, source, target in rows)
        else:
            for place, entry in _parallel(self.corpus(), pair):
                if spell(entry.source).strip() or spell(entry.target).strip():
                    yield place, entry


def _parallel(corpus: str, pair: LanguagePair) -> Iterator[tuple[str, MemoryEntry]]:
    """Two files of bare lines are read side by side. As parsed documents they take several times the memory."""
    sides = [_bare_lines(Path(f"{corpus}.{language}"), language) for language in pair]
    if sides[0] and sides[1] and sides[0].count(b"\n") == sides[1].count(b"\n"):
        for number, lines in enumerate(zip(BytesIO(sides[0]), BytesIO(sides[1]), strict=True), start=1):
            yield f"line {number}", MemoryEntry([lines[0][:-1].decode()], [lines[1][:-1].decode()])
        return
    source, target = read_sides(corpus, *pair)
    texts = chain.from_iterable(align(source, target, lenient=has_docids(corpus)))
    strings = dict(pairs_by_key(source, target))
    for number, (slot, text) in enumerate(zip(source.slots, texts, strict=True), start=1):
        yield (
            f"segment {number}",
            entry_of_string(slot, strings[slot]) if slot in strings else MemoryEntry([slot.text], [text]),
        )


def pairs_by_key(source: ParsedFile, target: ParsedFile) -> list[tuple[Slot, Slot]]:
    """Empty unless each segment of the source has a key or a name of its own."""
    has_keys = all(slot.key for slot in source.slots)
    if not has_keys and len({slot.name for slot in source.slots} - {""}) < len(source.slots):
        return []
    theirs = {slot.key or slot.name: slot for slot in target.slots}
    return [(slot, theirs[key]) for slot in source.slots if (key := slot.key or slot.name) in theirs]


def entry_of_string(source: Slot, target: Slot) -> MemoryEntry:
    return MemoryEntry(
        source.message.content if source.message else source.parts, target.parts, key=source.key or source.name
    )


def _bare_lines(path: Path, language: str) -> bytes | None:
    """In UTF-8, each with its line end. None if the file is in another format, or marks documents."""
    if not path.is_file():
        return None
    text = unify_newlines(read_text(path, language, max_bytes=MAX_CORPUS_BYTES))[0]
    if choose_format(path, text, None).name != "lines" or "<d>" in text or "<D>" in text:
        return None
    return text.encode().removesuffix(b"\n") + b"\n"


def as_entries(items: Mapping[str, str] | Iterable[tuple[str, str] | MemoryEntry]) -> Iterator[MemoryEntry]:
    """A pair with an empty side is no translation, and is left out."""
    if not isinstance(items, Iterable):
        raise DynfactError(f"a memory is a path, a mapping or pairs of texts, not {type(items).__name__}")
    for number, item in enumerate(items.items() if isinstance(items, Mapping) else items, start=1):
        if isinstance(item, MemoryEntry):
            entry = replace(item, source=_as_parts(item.source), target=_as_parts(item.target))
        elif isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
            entry = MemoryEntry([item[0]], [item[1]])
        else:
            raise DynfactError(f"item {number} of the memory is not a source text and its translation: {item!r:.60}")
        texts = spell(entry.source), spell(entry.target)
        if not all(map(str.strip, texts)):
            continue
        if fault := _fault(entry):
            raise DynfactError(f"item {number} of the memory {fault}")
        yield entry


def _as_parts(text: Parts) -> Parts:
    return [text] if isinstance(text, str) else merged(text)


def _fault(entry: MemoryEntry) -> str | None:
    for side, parts in [("source", entry.source), ("translation", entry.target)]:
        text = parts[0] if len(parts) == 1 and isinstance(parts[0], str) else spell(parts)
        if not text.strip():
            return f"has no {side}"
        if len(text) > MAX_SEGMENT_CHARACTERS:
            return f"has a {side} of more than {MAX_SEGMENT_CHARACTERS} characters"
        if not text.isascii() and _SURROGATE.search(text):
            return f"has a {side} that is not valid Unicode"
    return None
