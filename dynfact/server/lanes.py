"""Who translates what, and when. A lane is a thread that gives its tasks turns, and translates them together."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from threading import Condition, Thread
from typing import Protocol

from starlette.exceptions import HTTPException

from dynfact import DynfactError, Worksheet
from dynfact.server.problems import Failure

logger = logging.getLogger(__name__)

Turn = dict[Worksheet, list[int]]
"""The rows to translate next."""

TURN_CHARACTERS = 1000
_BATCH_CHARACTERS = 2000
_GATHERING_SECONDS = 0.02


class Task(Protocol):
    def next_turn(self) -> Turn:
        """Empty once there is no more to do."""

    def after_turn(self, turn: Turn) -> bool:
        """Returns whether it wants another."""

    def fail(self, error: Exception) -> None:
        """It gets no more turns."""


def turn_of(rows: Iterable[tuple[Worksheet, int]], scale: int = 1) -> Turn:
    """The first few rows. How many depends on nothing but the task, so neither does its translation."""
    turn: Turn = {}
    size = 0
    for sheet, index in rows:
        turn.setdefault(sheet, []).append(index)
        size += len(sheet.rows[index].source)
        if size >= scale * TURN_CHARACTERS:
            break
    return turn


class Lane:
    def __init__(self, name: str, most_tasks: int, scale: int = 1) -> None:
        """`scale` multiplies the text that is gathered for a batch."""
        self._name, self._most_tasks, self._batch_characters = name, most_tasks, scale * _BATCH_CHARACTERS
        self._waiting: deque[Task] = deque()
        self._running: list[Task] = []
        self._changed, self._is_open = Condition(), True
        self._thread = Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def add(self, task: Task) -> None:
        """One that is having its turn gets another afterwards."""
        with self._changed:
            if task in self._waiting:
                return
            if task not in self._running and len(self.tasks()) >= self._most_tasks:
                raise HTTPException(429, f"{self._most_tasks} {self._name} are being translated: try again")
            self._waiting.append(task)
            self._changed.notify()

    def tasks(self) -> list[Task]:
        """Those that are having their turn, and then those that wait."""
        with self._changed:
            return list(dict.fromkeys([*self._running, *self._waiting]))

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        expected = 0
        while self._wait(expected):
            turns = self._take_turns()
            self._translate(list(turns.items()))
            with self._changed:
                expected, self._running = len({*turns, *self._waiting}), []

    def _wait(self, expected: int) -> bool:
        """Clients that were just answered are likely to ask again at once. One alone is never kept waiting."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._is_open)
            while len(self._waiting) < expected and self._changed.wait(_GATHERING_SECONDS):
                pass
            return self._is_open

    def _take_turns(self) -> dict[Task, Turn]:
        turns: dict[Task, Turn] = {}
        size = 0
        while size < self._batch_characters:
            with self._changed:
                if not self._waiting or self._waiting[0] in turns:
                    break
                self._running.append(task := self._waiting.popleft())
            try:
                turns[task] = task.next_turn()
            except Exception as error:
                _fail(task, error)
                continue
            size += sum(len(sheet.rows[index].source) for sheet, indices in turns[task].items() for index in indices)
        return turns

    def _translate(self, turns: Sequence[tuple[Task, Turn]]) -> None:
        """If a batch fails, each task is tried alone, so that one client's trouble stays its own."""
        try:
            Worksheet.translate_together({sheet: rows for _, turn in turns for sheet, rows in turn.items()})
        except Exception as error:
            if len(turns) == 1:
                _fail(turns[0][0], error)
            for alone in turns if len(turns) > 1 else ():
                self._translate([alone])
            return
        for task, turn in turns:
            try:
                if task.after_turn(turn):
                    self.add(task)
            except Exception as error:
                _fail(task, error)


def _fail(task: Task, error: Exception) -> None:
    if not isinstance(error, DynfactError | HTTPException):
        logger.error("a translation failed", exc_info=error)
        error = Failure(str(error) or type(error).__name__)
    task.fail(error)


# A client's texts or file, translated once from start to end.


class TranslationTask:
    """A task whose `result` is each worksheet as it is written. Cancelling that ends the work."""

    def __init__(self, sheets: Sequence[Worksheet], scale: int) -> None:
        """Its turns are `scale` times as long as a review's, since nobody watches them and full batches are faster."""
        self.sheets, self._scale = sheets, scale
        self.result: Future[list[bytes]] = Future()
        self.characters = sum(len(row.source) for sheet in sheets for row in sheet.rows)
        self._rows = ((sheet, index) for sheet in sheets for index in range(len(sheet.rows)))
        self._left, self._began = self.characters, 0.0

    @property
    def has_begun(self) -> bool:
        return bool(self._began)

    @property
    def seconds_left(self) -> int | None:
        done = self.characters - self._left
        return round((time.monotonic() - self._began) * self._left / done) if done else None

    def next_turn(self) -> Turn:
        self._began = self._began or time.monotonic()
        return {} if self.result.cancelled() else turn_of(self._rows, self._scale)

    def after_turn(self, turn: Turn) -> bool:
        self._left -= sum(len(sheet.rows[index].source) for sheet in turn for index in turn[sheet])
        if not self._left:
            with suppress(InvalidStateError):
                self.result.set_result([sheet.write() for sheet in self.sheets])
        return not self.result.done()

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.result.set_exception(error)
