"""One translated file: what is out of date in it, and its next version."""

import codecs
import logging
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile, ReadOptions, Slot
from dynfact.formats.files import read_bytes, unify_newlines
from dynfact.formats.reading import parse_bytes, parse_text
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair, is_same_language
from dynfact.memory.entry import MemoryEntry
from dynfact.text.markup import plain_text
from dynfact.text.words import is_in_source_language
from dynfact.updating.layout import Layout, layout_of_source, layout_of_translation, line_digests
from dynfact.updating.lock import Author, Lock, Record, Section
from dynfact.updating.merging import Arranged, Merger
from dynfact.updating.pairing import Row, rows_of

logger = logging.getLogger(__name__)

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Draft(NamedTuple):
    """A slot's new translation."""

    written: str
    flags: tuple[str, ...]
    is_from_memory: bool


class Target:
    def __init__(self, source: ParsedFile, path: Path, pair: LanguagePair, lock: Lock) -> None:
        self.path, self.pair, self.name = path, pair, lock.name_of(path)
        self._source_name, self._options = lock.name_of(source.path), ReadOptions(path, *pair, "hypothesis")
        self.content = read_bytes(path) if path.exists() else None
        self.source = layout_of_source(source)
        file = parse_bytes(self.content, self._options, source.format or None) if self.content else None
        self.layout = layout_of_translation(file or ParsedFile(path, [], []), self._options)
        section = self._section_in(lock)
        self.old_name = section.target if section else self.name
        self.rows = rows_of(self.source, self.layout, section.records if section else [])
        last = next((row.source for row in reversed(self.rows) if row.source and row.record), None)
        shares_end = last is (self.source.units[-1] if self.source.units else None) and self.content
        self._end = section.end if section else line_digests(self.source.end) if shares_end else ""

    def _section_in(self, lock: Lock) -> Section | None:
        """After a kill or a merge the lock may tell of two versions of the file, and after a move of another name."""
        sections = lock.sections.get(self.name, [])
        if len(sections) != 1:
            held = {(unit.key, unit.digest) for unit in self.layout.units}
            known = [(it, {(own.key, own.translation) for own in it.records}) for it in sections or lock.abandoned]
            if not sections:
                known = [
                    it for it in known if it[0].language == self.pair[1] and 2 * len(held & it[1]) >= len(it[1]) > 0
                ]
            sections = [min(known, key=lambda it: len(held ^ it[1]))[0]] if known else []
        if not (sections and self.content):
            return None
        (section,) = sections
        if not is_same_language(section.language, self.pair[1]):
            raise DynfactError(f"{lock.path} says that {self.path} is a translation into {section.language}")
        if (
            section.target == self.name
            and section.source != self._source_name
            and lock.path_of(section.source).exists()
        ):
            raise DynfactError(f"{lock.path} says that {self.path} is the translation of {section.source}")
        return section

    @cached_property
    def is_out_of_date(self) -> bool:
        if self.content is None or any(row.is_due or (row.is_removed and row.target) for row in self.rows):
            return True
        return _joined(next(Merger(self.source, self.layout, self.rows, self._end).arrangements()), self.source) != (
            self.layout.file.text
        )

    def approved(self) -> Iterator[MemoryEntry]:
        """Each with the source that it was made for, which may have changed or gone since."""
        for row in self.rows:
            if row.record and row.record.is_approved and row.target and len(row.record.source) == len(row.target.slots):
                for source, target in zip(row.record.source, row.target.contents, strict=True):
                    text = plain_text(target)
                    is_copy = text == plain_text(source) and is_in_source_language(text, self.pair)
                    if text.strip() and plain_text(source).strip() and not is_copy:
                        yield MemoryEntry(source, target)

    def as_it_is(self) -> Section:
        """With a person's edits noted. What is out of date stays so."""
        if self.is_out_of_date:
            return replace(self._section([row.record for row in self.rows if row.record]), end=self._end)
        return self._section([_with_lead(row, row.record) for row in self.rows if row.record and not row.is_removed])

    def updated(self, drafts: Mapping[Slot, Draft]) -> tuple[bytes, Section]:
        """The file is read again, since the lock must know its segments as the next run will find them."""
        fresh = layout_of_source(self.source.file, {slot: draft.written for slot, draft in drafts.items()})
        merger = Merger(self.source, self.layout, self.rows, self._end)
        for arranged in merger.arrangements():
            text = _joined(arranged, fresh)
            try:
                layout = layout_of_translation(parse_text(text, self._options, self.source.file.format), self._options)
            except DynfactError:
                continue
            keys = [unit.key for _, row in arranged if row and (unit := row.source or row.target)]
            if not self.source.is_catalogue or keys == [unit.key for unit in layout.units]:
                for line in merger.lost:
                    logger.warning("%s: the source has changed around this line, which goes: %s", self.path, line)
                joined = [row for row in self.rows if row.source and not (row.target or row.is_due)]
                records = [*_records(arranged, fresh, layout, drafts), *(row.record for row in joined if row.record)]
                return self._encoded(text), self._section(records)
        raise DynfactError(f"{self.path} cannot be updated in place: give it the structure of {self.source.file.path}")

    def _section(self, records: list[Record]) -> Section:
        return Section(self.name, self._source_name, self.pair[1], line_digests(self.source.end), records)

    def _encoded(self, text: str) -> bytes:
        """With the line ends, the encoding and the byte order mark that the file has."""
        if not self.content:
            return text.replace("\n", self.source.file.newline).encode()
        mark = next((mark for mark in _MARKS if self.content.startswith(mark)), b"")
        for encoding in [_MARKS[mark]] if mark else ["utf-8", language_of(self.pair[1]).code_page, "latin-1"]:
            if unify_newlines(self.content[len(mark) :].decode(encoding, "replace"))[0] == self.layout.file.text:
                try:
                    return mark + text.replace("\n", self.layout.file.newline).encode(encoding)
                except UnicodeEncodeError:
                    break
        raise DynfactError(f"the new text cannot be written in the encoding of {self.path}: save it as UTF-8")


def _spelling(row: Row | None, fresh: Layout) -> str:
    if row and row.source and row.is_due:
        new = fresh.units[row.source.number].spelling
        return _with_comments(row.target.spelling, new) if row.target and fresh.file.format == "po" else new
    return row.target.spelling if row and row.target else ""


def _with_comments(old: str, new: str) -> str:
    """A translator's comments on an entry of PO outlast its translation."""
    lines = old.splitlines(keepends=True)
    return "".join(line for line in lines if line.startswith("# ") and line not in new) + new


def _joined(arranged: Arranged, fresh: Layout) -> str:
    return "".join(lead + _spelling(row, fresh) for lead, row in arranged)


def _with_lead(row: Row, record: Record) -> Record:
    return record._replace(lead=line_digests(row.source.lead)) if row.source and (row.target or row.is_due) else record


def _records(arranged: Arranged, fresh: Layout, layout: Layout, drafts: Mapping[Slot, Draft]) -> Iterator[Record]:
    """`layout` is that of the new file."""
    starts, end = [unit.start for unit in layout.units], 0
    for lead, row in arranged:
        start = end + len(lead)
        end = start + len(_spelling(row, fresh))
        record = row and (_of_drafts(row, drafts) if row.is_due else row.record)
        if not (row and record):
            continue
        units = layout.units[bisect_left(starts, start) : bisect_left(starts, max(end, start + 1))]
        yield (
            _with_lead(row, record)._replace(translation=units[0].digest)
            if units
            else record._replace(translation="", lead="")
        )
        yield from (Record(unit.key, [], unit.digest, record.by) for unit in units[1:])


def _of_drafts(row: Row, drafts: Mapping[Slot, Draft]) -> Record:
    assert row.source is not None
    own = [drafts[slot] for slot in row.source.slots]
    by: Author = "memory" if all(draft.is_from_memory for draft in own) else "model"
    flags = tuple(dict.fromkeys(flag for draft in own for flag in draft.flags)) + ("unsure-pair",) * row.is_in_doubt
    return Record(row.source.key, row.source.contents, "", by, flags)
