"""One file under review, and its segments as the page sees them. Each change goes to the database first."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import chain
from threading import RLock
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from dynfact import DynfactError, Translator, Worksheet
from dynfact.server.database import Database
from dynfact.server.lanes import Turn, turn_of

DELETED = "there is no such review: it may have been deleted. Choose one from the list, or open its file again"

Runs = list[tuple[str, str]]


@dataclass
class Progress:
    """What a review knows of a segment besides what its worksheet does."""

    revision: int = 0
    has_draft: bool = False
    previous: str | None = None
    """Its draft before a confirmation changed that."""
    is_stale: bool = False
    """True if a confirmation bears on it, and it has not been translated since."""
    is_news: bool = False
    """True if it was confirmed or that was taken back, and the segments that it bears on have not been found yet."""
    edited: int = 0
    """The revision at which a person last changed it."""


class Match(BaseModel):
    source: str
    translation: str
    percent: int
    differences: Runs = Field(description="From its source to ours, as runs of text that are same, removed or added.")


class SegmentView(BaseModel):
    index: int
    revision: int
    edited: int = Field(description="The revision at which a person last changed it, or 0.")
    line: int
    key: str = Field(description="What a catalogue calls its string.")
    state: Literal["waiting", "draft", "edited", "confirmed"]
    source: str
    text: str
    draft: str | None = Field(description="The model's text, also where a person's has taken its place.")
    earlier_draft: str | None = Field(description="What a draft can be put back to.")
    problem: str | None = Field(description="Why a download has the draft in the place of a person's text.")
    tags: dict[str, str] = Field(description="What a translation must hold, each with how the file spells it.")
    source_terms: list[tuple[int, int, str]] = Field(description="Start, end, and term or missed, in code points.")
    text_terms: list[tuple[int, int, str]]
    missed_terms: list[str]
    flags: list[str]
    confidence: int | None = Field(description="Of a draft.")
    is_from_memory: bool
    is_exact: bool = Field(description="True for an exact match that has no flag, and that nobody has edited.")
    matches: list[Match]
    is_stale: bool = Field(description="True if it is about to be translated again.")
    changes: Runs | None = Field(description="What a confirmation changed in it, as same, removed and added text.")


def keys_of(sheet: Worksheet) -> list[str]:
    """By source, and not by place, so that work survives a release that cuts the file a little differently."""
    seen: Counter[str] = Counter()
    keys = []
    for row in sheet.rows:
        source = row.source + "\0" * bool(row.slot.draft)  # a fuzzy entry takes no number from work that is saved
        seen[source] += 1
        keys.append(f"{hashlib.sha256(source.encode()).hexdigest()[:20]}-{seen[source]}")
    return keys


def _problem(sheet: Worksheet, index: int) -> str | None:
    try:
        return sheet.rows[index].check(sheet.rows[index].text or "")
    except DynfactError as error:
        return str(error)


def view_of(sheet: Worksheet, index: int, progress: Progress) -> SegmentView:
    row = sheet.rows[index]
    draft, terms = row.draft if row.edit is None else None, row.terms()
    missed = terms.missed or list(draft.missed_terms if draft else ())  # or one that a correction has taught
    is_changed = draft and progress.previous not in (None, draft.text)
    is_exact = bool(draft and draft.is_from_memory and not (row.flags or missed or progress.is_stale))
    return SegmentView(
        index=index,
        revision=progress.revision,
        edited=progress.edited,
        line=row.line,
        key=row.key,
        state="confirmed" if row.is_confirmed else "draft" if draft else "waiting" if row.text is None else "edited",
        source=row.source,
        text=row.text or "",
        draft=row.draft.text if row.draft else None,
        earlier_draft=row.earlier_draft.text if draft and row.earlier_draft else None,
        problem=None if row.edit is None or row.is_confirmed else _problem(sheet, index),
        tags=row.tags,
        source_terms=terms.in_source,
        text_terms=terms.in_text,
        missed_terms=missed,
        flags=[flag for flag in row.flags if flag != "term" or not missed],
        confidence=draft.confidence if draft else None,
        is_from_memory=bool(draft and draft.is_from_memory),
        is_exact=is_exact and not _problem(sheet, index),
        matches=[Match(**vars(it)) for it in row.draft.matches] if row.draft and not row.is_confirmed else [],
        is_stale=bool(draft and progress.is_stale),
        changes=row.differences_from(progress.previous or "") if is_changed else None,
    )


_NEXT_REVISION = """
    UPDATE reviews SET revision = revision + 1, changed = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE id = ?
    RETURNING revision"""
_DRAFTED = """draft = :draft, is_stale = 0,
    previous = iif(json_extract(draft, '$.text') != :text, json_extract(draft, '$.text'), previous)"""
_EDITED = "edit = :edit, is_confirmed = :confirm, edited = :revision, previous = NULL"
_SPREADING = "is_news = is_news OR is_confirmed OR :confirm"


class Review:
    """It is a task, which wants a turn whenever a segment lacks a draft or has a stale one."""

    def __init__(self, id: str, name: str, translator: Translator | None, sheet: Worksheet, database: Database) -> None:
        """There is no translator if the server no longer has the review's languages."""
        self.id, self.name, self.translator, self.sheet, self._database = id, name, translator, sheet, database
        self.warnings: list[str] = []
        self.resources: dict[str, str] = {}
        """The names of its `glossary` and its `memory`."""
        self.error: str | None = None
        """Why its translation has stopped."""
        self.is_closed = False
        self.place = 0
        """The segment at which a person is working."""
        self._keys = keys_of(sheet)
        self._indices = {key: index for index, key in enumerate(self._keys)}
        self._progress = [Progress() for _ in sheet.rows]
        self._revision, self._lock = 0, RLock()
        self._catch_up()

    @property
    def is_busy(self) -> bool:
        if self.translator is None:
            return False
        return any(progress.is_news for progress in self._progress) or any(True for _ in self._unfinished())

    def changes(self, since: int) -> tuple[int, bool, list[SegmentView]]:
        """The latest revision, whether more is to come, and the segments that changed after revision `since`."""
        with self._lock:
            self._catch_up()
            changed = ((index, it) for index, it in enumerate(self._progress) if it.revision > since)
            return self._revision, self.is_busy, [view_of(self.sheet, index, it) for index, it in changed]

    def edit(self, index: int, text: str | None, confirm: bool, seen: int | None = None) -> SegmentView:
        """`seen` is the revision that the text was made from. Another text that was saved since is not replaced."""
        with self._lock:
            with self._writing() as connection:
                row = self.sheet.rows[index]
                is_outdated = seen is not None and self._progress[index].edited > seen
                if is_outdated and row.edit != (text and row.labels.tidy(text)):
                    raise HTTPException(412, "this segment was changed elsewhere: read it again, and choose a text")
                if not is_outdated or (confirm and not row.is_confirmed):
                    self._update(connection, f"{_EDITED}, {_SPREADING}", {index: {"edit": text, "confirm": confirm}})
            return view_of(self.sheet, index, self._progress[index])

    def confirm_exact(self, seen: int) -> int:
        """Those that have not changed since revision `seen`. They teach nothing that the memory does not know."""
        with self._writing() as connection:
            remembered = (index for index, row in enumerate(self.sheet.rows) if row.draft and row.draft.is_from_memory)
            views = (view_of(self.sheet, index, self._progress[index]) for index in remembered)
            changes = {
                it.index: {"edit": it.text, "confirm": True} for it in views if it.is_exact and it.revision <= seen
            }
            self._update(connection, _EDITED, changes)
        return len(changes)

    def put_back(self, index: int, seen: int) -> SegmentView:
        with self._lock:
            with self._writing() as connection:
                row, progress = self.sheet.rows[index], self._progress[index]
                if progress.revision > seen or progress.is_stale:
                    raise HTTPException(412, "this segment has changed meanwhile: read it, and try again")
                row = copy(row)  # the row itself follows the database
                row.put_back()
                self._update(
                    connection, "draft = :draft, previous = NULL", {index: {"draft": json.dumps(row.saved_draft())}}
                )
            return view_of(self.sheet, index, self._progress[index])

    def next_turn(self) -> Turn:
        if self.is_closed or self.translator is None:
            return {}
        for index, progress in enumerate(self._progress):
            if progress.is_news:
                self._spread(index, progress.edited)
        with self._lock:
            stale = [index for index in self._unfinished() if self._progress[index].is_stale]
            return turn_of((self.sheet, index) for index in stale or self._unfinished())

    def after_turn(self, turn: Turn) -> bool:
        if turn:
            drafts = {index: self.sheet.rows[index].saved_draft() for index in turn[self.sheet]}
            self._write(
                _DRAFTED, {index: {"draft": json.dumps(it), "text": it["text"]} for index, it in drafts.items()}
            )
        return bool(turn)

    def fail(self, error: Exception) -> None:
        self.error = str(error)

    def _spread(self, index: int, edited: int) -> None:
        """A segment that was confirmed again meanwhile stays news."""
        affected = [other for other in self.sheet.affected_by(index) if self._progress[other].has_draft]
        changes = {other: {"stale": True, "spread": -1} for other in affected}
        changes[index] = {"stale": False, "spread": edited}
        self._write("is_stale = is_stale OR :stale, is_news = is_news AND edited != :spread", changes)

    def _unfinished(self) -> Iterable[int]:
        """From where the person is working, and then from the top."""
        rows, place = self.sheet.rows, self.place
        for index in chain(range(place, len(rows)), range(place)):
            if rows[index].edit is None and (self._progress[index].is_stale or not self._progress[index].has_draft):
                yield index

    def _write(self, assignments: str, changes: dict[int, dict[str, Any]]) -> None:
        with self._writing() as connection:
            self._update(connection, assignments, changes)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """Inside it, the rows are as the database has them, whatever another process has written."""
        with self._lock:
            with self._database.writing() as connection:
                self._catch_up()
                yield connection
            self._catch_up()

    def _update(self, connection: sqlite3.Connection, assignments: str, changes: dict[int, dict[str, Any]]) -> None:
        if not (found := connection.execute(_NEXT_REVISION, (self.id,)).fetchall()):
            raise HTTPException(404, DELETED)
        common = {"review": self.id, "revision": found[0][0]}
        rows = [{**common, "key": self._keys[index], **values} for index, values in changes.items()]
        connection.executemany("INSERT OR IGNORE INTO segments (review, key) VALUES (:review, :key)", rows)
        update = f"UPDATE segments SET revision = :revision, {assignments} WHERE review = :review AND key = :key"
        connection.executemany(update, rows)

    def _catch_up(self) -> None:
        """In the order of the edits, so that the later of two confirmations wins after a restart too."""
        query = "SELECT *, draft NOT NULL AS has_draft FROM segments WHERE review = ? AND revision > ? ORDER BY edited"
        for saved in self._database.read(query, self.id, self._revision):
            self._revision = max(self._revision, saved["revision"])
            if (index := self._indices.get(saved["key"])) is None:
                continue
            if saved["draft"]:
                self.sheet.rows[index].restore_draft(json.loads(saved["draft"]))
            if saved["edited"] != self._progress[index].edited:
                self.sheet.edit(index, saved["edit"], bool(saved["is_confirmed"]))
            self._progress[index] = Progress(**{name: saved[name] for name in vars(Progress())})
