"""One file under review. The database has the truth: each change is written there first, and then read back."""

import json
from collections.abc import Iterable
from itertools import chain
from threading import RLock
from typing import Any

from starlette.exceptions import HTTPException

from dynfact import Translator, Worksheet
from dynfact.server.database import Database
from dynfact.server.lanes import Turn, turn_of
from dynfact.server.review.segments import Progress, SegmentView, keys_of, view_of

_NEXT_REVISION = """
    UPDATE reviews SET revision = revision + 1, changed = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE id = ?
    RETURNING revision"""
_DRAFTED = """draft = :draft, is_stale = 0,
    previous = iif(json_extract(draft, '$.text') != :text, json_extract(draft, '$.text'), previous)"""
_EDITED = "edit = :edit, is_confirmed = :confirm, is_news = :confirm, edited = :revision, previous = NULL"


class Review:
    """It is a task, which wants a turn whenever a segment lacks a draft or has a stale one."""

    def __init__(self, id: str, name: str, translator: Translator, sheet: Worksheet, database: Database) -> None:
        self.id, self.name, self.translator, self.sheet, self._database = id, name, translator, sheet, database
        self.warnings: list[str] = []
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
        return any(progress.is_news for progress in self._progress) or any(True for _ in self._unfinished())

    def changes(self, since: int) -> tuple[int, bool, list[SegmentView]]:
        """The latest revision, whether more is to come, and the segments that changed after revision `since`."""
        with self._lock:
            self._catch_up()
            changed = ((index, it) for index, it in enumerate(self._progress) if it.revision > since)
            return self._revision, self.is_busy, [view_of(self.sheet, index, it) for index, it in changed]

    def edit(self, index: int, text: str | None, confirm: bool) -> SegmentView:
        with self._lock:
            self._write(_EDITED, {index: {"edit": text, "confirm": confirm}})
            return view_of(self.sheet, index, self._progress[index])

    def next_turn(self) -> Turn:
        if self.is_closed:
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
        with self._lock:
            with self._database.writing() as connection:
                if not (found := connection.execute(_NEXT_REVISION, (self.id,)).fetchall()):
                    raise HTTPException(404, "this review has been deleted")
                common = {"review": self.id, "revision": found[0][0]}
                rows = [{**common, "key": self._keys[index], **values} for index, values in changes.items()]
                connection.executemany("INSERT OR IGNORE INTO segments (review, key) VALUES (:review, :key)", rows)
                update = (
                    f"UPDATE segments SET revision = :revision, {assignments} WHERE review = :review AND key = :key"
                )
                connection.executemany(update, rows)
            self._catch_up()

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
