"""What a job has done so far: a record of each finished document, and the saved sentences of the others."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from dynfact.formats.document import Document, Slot
from dynfact.text.markup import Parts, plain_text
from dynfact.translation.checkpoints import Stored
from dynfact.translation.documents import TranslatedDocument
from dynfact.translation.results import Segment
from dynfact.translation.writing import checked_in, needs_no_review, written_in

Record = dict[str, Any]
"""A translated document: what the report says of it, and under `FOR_THE_FILE` what its file gets."""

FOR_THE_FILE = ("written", "approved")


def record_of(document: Document, translated: TranslatedDocument) -> Record:
    translation = translated.translation
    pairs = [(slot, checked_in(slot, it)) for slot, it in zip(document.slots, translated.restored, strict=True)]
    return {
        "id": document.name,
        "adaptation": translation.adaptation and asdict(translation.adaptation),
        "learning": translation.learning and asdict(translation.learning),
        "segments": [_entry(slot, it.segment, it.parts) for slot, it in pairs],
        "written": [written_in(slot, it) for slot, it in pairs],
        "approved": [slot.key for slot, it in pairs if slot.key and needs_no_review(it)],
    }


def _entry(slot: Slot, segment: Segment, parts: Parts) -> dict[str, Any]:
    return {
        "line": slot.line,
        "source": slot.text,
        "translation": None if slot.finished else plain_text(parts),
        "flags": list(segment.flags),
        "repairs": list(segment.repairs),
        "missed_terms": list(segment.missed_terms),
        "confidence": None if slot.finished else segment.confidence,
        "match": segment.match,
        "matches": list(map(asdict, segment.matches)),
    }


LedgerEntry = dict[str, Any]
"""Either finished `documents` by their number in the job, with the discourse `cache` after them, or one `document` and
some of its `sentences`."""


class Ledger:
    """The resume file and the workers' messages consist of its entries. `keep` is told of each new entry."""

    def __init__(
        self, earlier: Iterable[LedgerEntry] = (), keep: Callable[[LedgerEntry], None] = lambda entry: None
    ) -> None:
        self.finished: dict[int, Record] = {}
        self.begun: dict[int, Stored] = {}
        """The sentences that are saved of each unfinished document."""
        self.cache: dict[str, Any] | None = None
        self._keep = keep
        for entry in earlier:
            self._note(entry)

    def add(self, entry: LedgerEntry) -> None:
        self._keep(entry)
        self._note(entry)

    def add_documents(self, records: dict[int, Record], cache: dict[str, Any] | None) -> None:
        self.add({"documents": records, "cache": cache})

    def add_sentences(self, number: int, sentences: Stored) -> None:
        self.add({"document": number, "sentences": sentences})

    def _note(self, entry: LedgerEntry) -> None:
        if "sentences" in entry:
            self.begun.setdefault(entry["document"], {}).update(entry["sentences"])
            return
        self.cache = entry["cache"]
        for number, record in entry["documents"].items():
            self.finished[int(number)] = record
            self.begun.pop(int(number), None)

    def entries(self) -> list[LedgerEntry]:
        """The fewest that give this ledger."""
        finished = [{"documents": self.finished, "cache": self.cache}] if self.finished else []
        return [*finished, *self.beginnings(self.begun)]

    def beginnings(self, numbers: Iterable[int]) -> list[LedgerEntry]:
        """The entries from which some documents can go on."""
        return [{"document": number, "sentences": self.begun[number]} for number in numbers if number in self.begun]

    def size_left(self, number: int, size: int) -> int:
        """Of a document with `size` characters."""
        if number in self.finished:
            return 0
        return max(0, size - sum(len(sentence["source"]) for sentence in self.begun.get(number, {}).values()))
