"""A client's texts or file, translated once from start to end."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from dynfact import Worksheet
from dynfact.server.lanes import Turn, turn_of


class Order:
    """A task whose `result` is each worksheet as it is written. Cancelling that ends the work."""

    def __init__(self, sheets: Sequence[Worksheet]) -> None:
        self.sheets = sheets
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
        return {} if self.result.cancelled() else turn_of(self._rows)

    def after_turn(self, turn: Turn) -> bool:
        self._left -= sum(len(sheet.rows[index].source) for sheet in turn for index in turn[sheet])
        if not self._left:
            with suppress(InvalidStateError):
                self.result.set_result([sheet.write() for sheet in self.sheets])
        return not self.result.done()

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.result.set_exception(error)
