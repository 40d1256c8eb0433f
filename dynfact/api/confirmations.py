"""What a worksheet learns from its confirmed rows: a memory, terms, and how to address the reader."""

from collections import defaultdict
from dataclasses import replace
from threading import Lock

from dynfact.api.assembly import extended
from dynfact.api.corrected_words import Correction
from dynfact.api.rows import Row
from dynfact.memory.entry import Entry
from dynfact.memory.store import Store
from dynfact.memory.store_file import in_memory
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.terms.occurrences import missing
from dynfact.translation.address import Address
from dynfact.translation.document_state import DocumentState, FromFile
from dynfact.translation.resources import Resources


class Confirmations:
    """Any thread may `note` a change. The one that translates does the learning, since that takes the model."""

    def __init__(self, resources: Resources) -> None:
        self._given = self._resources = resources
        self._entries: dict[Row, Entry] = {}  # the latest last
        self._unread: dict[Row, None] = {}
        self._store: Store | None = None  # made when it is first needed
        self._teachers: dict[Term, Row] = {}
        self._genders: dict[str, str] = {}
        self._learnt = Glossary([], *resources.pair)
        self._touched: dict[Row, set[str]] = defaultdict(set)
        self._addresses: dict[int, Address] = {}  # by document
        self._not_in_address: dict[int, list[Row]] = defaultdict(list)
        self._lock = Lock()

    def note(self, row: Row) -> None:
        with self._lock:
            if self._entries.pop(row, None):
                self._store, self._unread[row] = None, None
            if row.is_confirmed:
                self._entries[row] = row.as_entry()
                self._unread[row] = None
                if self._store:
                    self._store.add([self._entries[row]])

    def entries(self) -> dict[Row, Entry]:
        with self._lock:
            return dict(self._entries)

    def memory(self) -> Memory | None:
        with self._lock:
            if self._entries and self._store is None:
                self._store = Store(in_memory(self._given.pair))
                self._store.add(self._entries.values())
            return Memory(self._given.pair, [self._store]) if self._store else None

    def resources(self) -> Resources:
        """With the terms that have been learnt."""
        with self._lock:
            rows, self._unread = list(self._unread), {}
        before = self._learnt
        for row in rows:
            self._learn(row)
        if self._learnt is not before:
            self._resources = replace(self._given, glossary=extended(self._given.glossary, self._learnt))
        return self._resources

    def address(self, document: int, from_file: FromFile) -> Address:
        """It lasts from one of the document's stretches to the next."""
        if document not in self._addresses:
            self._addresses[document] = DocumentState(self._given, from_file=from_file).address
        for row in self._not_in_address.pop(document, ()):
            self._addresses[document].note_correction(row.slot.text, row.plain(row.text or ""))
        return self._addresses[document]

    def terms_touched_by(self, row: Row) -> set[str]:
        """The sources of all terms that it has ever taught or contradicted."""
        self.resources()
        return self._touched[row]

    def correction(self, row: Row) -> Correction:
        draft, text = row.plain(row.draft.text if row.draft else ""), row.plain(row.text or "")
        return Correction(row.slot.text.strip(), draft, text, self._given.pair, self._given.backend.align)

    def _learn(self, row: Row) -> None:
        """Votes from the memory often get a new word only half right. A term holds until a person departs from it."""
        gone, new = {term for term, teacher in self._teachers.items() if teacher is row}, []
        if row.is_confirmed:
            self._not_in_address[row.document].append(row)
            lost = missing(self._learnt.find(row.slot.text), row.plain(row.text or ""), self._given.pair[1])
            correction = self.correction(row)
            new = [term for term in correction.replaced_nouns() if not self._given.glossary.find(term.source)]
            self._genders |= {term.targets[0]: gender for term in new if (gender := correction.gender_of(term))}
            sources = {term_key(term.source) for term in [*new, *(match.term for match in lost)]}
            gone |= {term for term in self._teachers if term_key(term.source) in sources}
        if gone or new:
            self._touched[row] |= {term.source for term in [*gone, *new]}
            self._teachers = {term: it for term, it in self._teachers.items() if term not in gone}
            self._teachers |= dict.fromkeys(new, row)
            self._learnt = Glossary(self._teachers, *self._given.pair)
            self._learnt.genders = self._genders
