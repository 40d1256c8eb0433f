"""What a job has done so far. The resume file and the workers' messages both consist of its entries."""

from collections.abc import Callable, Iterable
from typing import Any

from dynfact.jobs.document_records import Record
from dynfact.translation.checkpoints import Stored

Entry = dict[str, Any]
"""Either finished `documents` by their number in the job, with the discourse `cache` after them, or one `document` and
some of its `sentences`."""


class Ledger:
    """`keep` is told of each new entry."""

    def __init__(self, earlier: Iterable[Entry] = (), keep: Callable[[Entry], None] = lambda entry: None) -> None:
        self.finished: dict[int, Record] = {}
        self.begun: dict[int, Stored] = {}
        """The sentences that are saved of each unfinished document."""
        self.cache: dict[str, Any] | None = None
        self._keep = keep
        for entry in earlier:
            self._note(entry)

    def add(self, entry: Entry) -> None:
        self._keep(entry)
        self._note(entry)

    def add_documents(self, records: dict[int, Record], cache: dict[str, Any] | None) -> None:
        self.add({"documents": records, "cache": cache})

    def add_sentences(self, number: int, sentences: Stored) -> None:
        self.add({"document": number, "sentences": sentences})

    def _note(self, entry: Entry) -> None:
        if "sentences" in entry:
            self.begun.setdefault(entry["document"], {}).update(entry["sentences"])
            return
        self.cache = entry["cache"]
        for number, record in entry["documents"].items():
            self.finished[int(number)] = record
            self.begun.pop(int(number), None)

    def entries(self) -> list[Entry]:
        """The fewest that give this ledger."""
        finished = [{"documents": self.finished, "cache": self.cache}] if self.finished else []
        return [*finished, *self.beginnings(self.begun)]

    def beginnings(self, numbers: Iterable[int]) -> list[Entry]:
        """The entries from which some documents can go on."""
        return [{"document": number, "sentences": self.begun[number]} for number in numbers if number in self.begun]

    def size_left(self, number: int, size: int) -> int:
        """Of a document with `size` characters."""
        if number in self.finished:
            return 0
        return max(0, size - sum(len(sentence["source"]) for sentence in self.begun.get(number, {}).values()))
