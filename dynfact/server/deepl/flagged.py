"""What went out with a flag. DeepL's answers have no place for that, so we add one, and the page lists the latest."""

from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import BaseModel

from dynfact import Worksheet
from dynfact.server import limits

DESCRIPTION = "The segments in which something is known to be wrong, if any. DeepL has no such field."


class Flagged(BaseModel):
    source: str
    text: str
    flags: list[str]


class Sent(Flagged):
    target_lang: str
    document: str | None
    time: datetime


def flagged_in(sheet: Worksheet) -> list[Flagged]:
    return [Flagged(source=row.source, text=row.text or "", flags=list(row.flags)) for row in sheet.rows if row.flags]


class FlaggedList:
    """It is kept in memory alone. Only the event loop uses it, so it needs no lock."""

    def __init__(self) -> None:
        self._sent: dict[tuple[str, str], Sent] = {}  # the latest last; tools often ask for a text again

    def add(self, segments: Iterable[Flagged], target_lang: str, document: str | None = None) -> None:
        for it in segments:
            self._sent.pop(key := (it.source, it.text), None)
            self._sent[key] = Sent(
                **vars(it), target_lang=target_lang.upper(), document=document, time=datetime.now(UTC)
            )
            if len(self._sent) > limits.FLAGGED:
                del self._sent[next(iter(self._sent))]

    def latest_first(self) -> list[Sent]:
        return list(reversed(self._sent.values()))

    def clear(self) -> None:
        self._sent.clear()
