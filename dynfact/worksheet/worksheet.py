"""A file or a text in memory, whose segments are translated in any order while a person corrects them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import cast

from dynfact.backends.protocol import Backend
from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile, ReadOptions, Slot, places_of
from dynfact.formats.reading import check_limits, parse_bytes
from dynfact.languages.address import forms_used
from dynfact.languages.codes import LanguagePair
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.memory.upkeep import as_tmx
from dynfact.terms.glossary import Glossary
from dynfact.text.markup import Parts
from dynfact.text.typography import is_typeset
from dynfact.translation.corrections import ChangedWords, Correction, Corrections
from dynfact.translation.document_state import DocumentState, FromFile
from dynfact.translation.documents import as_context, translate_next
from dynfact.translation.resources import Resources
from dynfact.translation.writing import as_bytes, needs_no_review, written_in
from dynfact.worksheet.near_match import with_matches
from dynfact.worksheet.related import Sources
from dynfact.worksheet.rows import Row, as_in_file

_MOST_CONTEXT = 2000  # characters


class Worksheet:
    """Made by a translator's `open_file` or `open_text`. One thread may translate while another edits."""

    def __init__(self, resources: Resources, file: ParsedFile, context: str = "") -> None:
        if resources.denoiser:
            raise DynfactError("denoising needs the whole document at once: use another kind of adaptation")
        self._resources, self._file, self._context = resources, file, context[-_MOST_CONTEXT:]
        check_limits(self._file)
        slots = [(slot, number) for number, document in enumerate(self._file.documents) for slot in document.slots]
        places = places_of(file, takes_spelling=False)  # a row shows the file's own codes
        self.rows = [
            Row(places[slot], number, resources.glossary, _key_of(slot, self._file.format))
            for slot, number in slots
            if not slot.finished and any(isinstance(part, str) and any(map(str.isalnum, part)) for part in slot.parts)
        ]
        """The segments that have words to translate."""
        self.kept = sum(slot.finished for slot, _ in slots)
        """How many others the file has a translation for, or marks as not to be translated."""
        self._corrections = Corrections(resources)
        self._taken_back: dict[int, list[Correction]] = defaultdict(list)
        self._writing = Lock()  # a format may keep one segment's text for the next

    @classmethod
    def without_model(cls, content: bytes, name: str, pair: LanguagePair, format: str | None = None) -> "Worksheet":
        """Its rows take saved drafts and edits, and it can be written, but not translated."""
        file = parse_bytes(content, ReadOptions(Path(name), *pair, to_translate=True), format)
        return cls(Resources(cast(Backend, None), pair, Glossary([], *pair)), file)

    def translate(self, indices: Iterable[int] | None = None) -> None:
        """Give these rows a new draft, or all rows. Each reads the rows before it as they are now."""
        self.translate_together({self: range(len(self.rows)) if indices is None else indices})

    @staticmethod
    def translate_together(wanted: Mapping["Worksheet", Iterable[int]]) -> None:
        """The same as translating the rows of each worksheet alone, but faster."""
        runs = [(sheet, run) for sheet, indices in wanted.items() for run in sheet._runs(indices)]
        runs.sort(key=lambda it: id(it[0]._corrections.resources()))  # only neighbours are batched
        translated = translate_next(sheet._as_document(run) for sheet, run in runs)
        for (sheet, run), (_, restored) in zip(runs, translated, strict=True):
            for index, own in zip(run, restored[-len(run) :], strict=True):
                sheet.rows[index].take_draft(own)

    def edit(self, index: int, text: str | None, confirm: bool = False) -> None:
        """Take a person's text, or with None go back to the draft. What is confirmed guides later drafts.

        Any edit of a confirmed row takes its correction back, with all that was learnt from it.
        """
        row = self.rows[index]
        if confirm:
            row.check(text or "")
        if row.is_confirmed:
            self._taken_back[index].append(row.correction())
        row.edit, row.is_confirmed = None if text is None else row.labels.tidy(text), confirm
        self._corrections.note(row, row.correction() if confirm else None)

    def affected_by(self, index: int) -> list[int]:
        """The rows to translate again after a row was confirmed, or its correction was taken back.

        Those are its near matches and, if it departs from its draft, the next row, and those with the corrected
        words or the other form of address. So are all that its earlier corrections bore on, whose new drafts then
        lose what those had changed. Rows with a person's text are left out.
        """
        row, found = self.rows[index], self._sources.near(index)
        found = found.union(*map(self._sources.with_term, self._corrections.terms_touched_by(row)))
        current = [row.correction()] if row.edit is not None else []
        for correction in [*self._taken_back[index], *current]:
            if correction.text != correction.draft:
                found |= self._sources.with_telling(ChangedWords(correction, self._resources).corrected_words())
                found |= self._in_other_form(correction, is_taken_back=correction not in current)
                if self._resources.backend.context_start(1) == 0 and self._continues(index + 1):
                    found.add(index + 1)
        return sorted(other for other in found if self.rows[other].edit is None)

    def with_matches(self, index: int) -> str | None:
        """The translation of a row's near matches, with the row's tags in it. None if it has no match."""
        resources = self._resources
        stores = [store for memory in (self._own_memory, resources.memory) if memory for store in memory.stores]
        return with_matches(self.rows[index], self.entries(), stores, resources.pair, resources.backend.align)

    def write(self) -> bytes:
        """The translated file. A row without a translation keeps its source."""
        results, file = {row.slot: row.result() for row in self.rows}, self._file
        confirmed = {row.slot for row in self.rows if row.is_confirmed}
        with self._writing:
            written = {
                slot: written_in(slot, results.get(slot) or as_in_file(slot), slot in confirmed) for slot in file.slots
            }
        approved = frozenset(slot.key for slot, it in results.items() if slot in confirmed or needs_no_review(it))
        return as_bytes(file, file.render(written, approved))

    def tmx(self) -> bytes:
        """The confirmed pairs, in the order of the file."""
        entries = self._corrections.entries()
        return as_tmx([entries[row] for row in self.rows if row in entries], self._resources.pair)

    def entries(self) -> list[MemoryEntry]:
        """The confirmed pairs, the latest last."""
        return list(self._corrections.entries().values())

    @cached_property
    def _sources(self) -> Sources:
        return Sources([row.slot.text for row in self.rows], self._resources.pair[0])

    @cached_property
    def _typeset_documents(self) -> set[int]:
        return {row.document for row in self.rows if is_typeset(row.slot.parts)}

    @cached_property
    def _own_memory(self) -> Memory | None:
        return open_memory([self._file.translated], self._resources.pair) if self._file.translated else None

    def _continues(self, index: int) -> bool:
        """Whether the row before this one is context for it."""
        if not 0 < index < len(self.rows):
            return False
        number = self.rows[index].document
        return number == self.rows[index - 1].document and not self._file.documents[number].is_catalogue

    def _in_other_form(self, correction: Correction, is_taken_back: bool) -> set[int]:
        """If a person has changed how the reader is addressed, the rows in the form that no longer holds."""
        pair = self._resources.pair
        chosen, drafted = (forms_used(correction.source, text, pair) for text in (correction.text, correction.draft))
        if self._resources.formality or len(chosen) != 1 or chosen == drafted:
            return set()
        rows = ((index, row) for index, row in enumerate(self.rows) if row.document == correction.document)
        used = {index: forms_used(row.slot.text, row.plain(row.text or ""), pair) for index, row in rows}
        return {index for index, own in used.items() if (own & chosen if is_taken_back else own - chosen)}

    def _runs(self, indices: Iterable[int]) -> list[list[int]]:
        """Consecutive rows make one. So do any of a catalogue, since none is context for another."""
        runs: list[list[int]] = []
        for previous, index in pairwise([-1, *sorted(set(indices))]):
            row = self.rows[index]
            is_in_same = previous >= 0 and self.rows[previous].document == row.document
            if not (is_in_same and (previous == index - 1 or self._file.documents[row.document].is_catalogue)):
                runs.append([])
            runs[-1].append(index)
        return runs

    @cached_property
    def _shares(self) -> dict[int, float]:
        """Of a tuned model's change, by document."""
        if (subject := self._resources.subject) is None:
            return {}
        texts = ([slot.text for slot in own.slots if not slot.finished] for own in self._file.documents)
        return {number: subject.share(subject.count(own, self._resources.pair[0])) for number, own in enumerate(texts)}

    def _as_document(self, run: list[int]) -> tuple[DocumentState, list[Parts]]:
        """A run is translated as a document of its own, with the rows before it as its context."""
        rows, pair, first = [self.rows[index] for index in run], self._resources.pair, run[0]
        while self._continues(first) and self._resources.backend.context_start(run[0] - first + 1) == 0:
            first -= 1
        number = rows[0].document
        from_file = FromFile(
            self._file.documents[number].is_catalogue,
            self._own_memory,
            places=[it.place for it in rows],
            share=self._shares.get(number),
        )
        state = DocumentState(self._corrections.resources(), from_file=from_file)
        state.learn_from(self._corrections, number)
        state.is_typeset = number in self._typeset_documents
        state.history = [sentence for row in self.rows[first : run[0]] for sentence in row.context(pair)]
        lead_in = as_context(self._context, "", pair) if run[0] == 0 else []
        lead_in, segments = lead_in[state.backend.context_start(len(lead_in)) :], [row.slot.parts for row in rows]
        if lead_in and state.backend.reads_translations(rows[0].slot.text):  # so that is translated too
            state.from_file = replace(from_file, places=[*[None] * len(lead_in), *from_file.places])
            return state, [*([sentence.source] for sentence in lead_in), *segments]
        state.history += lead_in
        return state, segments


def _key_of(slot: Slot, format: str) -> str:
    """Of a PO entry, whose key is its own source, only the context tells anything."""
    return slot.key.rpartition("\x04")[0] if format == "po" else slot.key
