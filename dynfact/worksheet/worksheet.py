"""A file or a text in memory, whose segments are translated in any order while a person corrects them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from threading import Lock

from dynfact.backends.protocol import Settled
from dynfact.errors import DynfactError
from dynfact.formats.document import Outcome, ParsedFile, Slot, places_of
from dynfact.formats.reading import check_limits
from dynfact.languages.address import forms_used
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.memory.upkeep import as_tmx
from dynfact.models.batch import pack
from dynfact.text.markup import Parts, merged
from dynfact.text.sentences import sentence_starts
from dynfact.text.typography import is_typeset
from dynfact.translation.address import Address
from dynfact.translation.document_state import DocumentState, FromFile
from dynfact.translation.loop import translate_segments
from dynfact.translation.resources import Resources
from dynfact.worksheet.corrections import Confirmations, Sources
from dynfact.worksheet.rows import Row

# Putting some rows of worksheets through the loop, with what comes before them as their context.


@dataclass(frozen=True)
class Stretch:
    """Rows that are translated as one document."""

    resources: Resources
    from_file: FromFile
    corrections: Memory | None
    address: Address
    is_typeset: bool
    """Both are of its whole document."""
    lead_in: str
    """Source text that comes first, and has no translation yet."""
    before: Sequence[Row]
    rows: list[Row]


def translate_stretches(stretches: Sequence[Stretch]) -> None:
    """Only those with the very same resources go through the loop together, since its checks use the first's."""
    groups: dict[int, list[Stretch]] = {}
    for stretch in stretches:
        groups.setdefault(id(stretch.resources), []).append(stretch)
    for group in groups.values():
        for run in pack([1] * len(group), group[0].resources.documents_at_once):
            together = group[run.start : run.stop]
            for stretch, restored in zip(together, translate_segments(dict(map(_begin, together))), strict=True):
                for row, (segment, parts, _) in zip(stretch.rows, restored[-len(stretch.rows) :], strict=True):
                    row.take_draft(segment, parts)


def _begin(stretch: Stretch) -> tuple[DocumentState, list[Parts]]:
    """The lead-in is translated too, if the model would read its translation."""
    from_file = replace(stretch.from_file, places=[row.place for row in stretch.rows])
    state, pair = DocumentState(stretch.resources, from_file=from_file), stretch.resources.pair
    state.address, state.is_typeset = stretch.address, stretch.is_typeset
    if stretch.corrections is not None:
        state.corrections, state.has_memory = stretch.corrections, True
        if state.recollection:
            state.recollection.note_correction("")
    state.history = [sentence for row in stretch.before for sentence in _as_context(row, pair)]
    lead_in = _sentences(stretch.lead_in, pair[0])
    lead_in = lead_in[state.backend.context_start(len(lead_in)) :]
    segments = [row.slot.parts for row in stretch.rows]
    if lead_in and state.backend.reads_translations(stretch.rows[0].slot.text):
        state.from_file = replace(state.from_file, places=())  # a text has no keys
        return state, [*([sentence] for sentence in lead_in), *segments]
    state.history += [Settled(sentence, None) for sentence in lead_in]
    return state, segments


def _as_context(row: Row, pair: tuple[str, str]) -> Iterator[Settled]:
    """A flagged draft lends only its source."""
    is_sound = row.is_confirmed or (row.edit is None and row.draft is not None and not row.draft.flags)
    source, translation = row.slot.text.strip(), row.plain(row.text or "") if is_sound else ""
    sources, translations = _sentences(source, pair[0]), _sentences(translation, pair[1])
    if not translations:
        yield from (Settled(sentence, None) for sentence in sources)
    elif len(sources) == len(translations):
        yield from map(Settled, sources, translations)
    else:
        yield Settled(source, translation)


def _sentences(text: str, language: str) -> list[str]:
    edges = [0, *sentence_starts(text, language), len(text)] if text.strip() else []
    return [" ".join(text[start:end].split()) for start, end in pairwise(edges)]


# A file or a text in memory, whose segments are translated in any order while a person corrects them.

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
        self._confirmations = Confirmations(resources)
        self._writing = Lock()  # a format may keep one segment's text for the next

    def translate(self, indices: Iterable[int] | None = None) -> None:
        """Give these rows a new draft, or all rows. Each reads the rows before it as they are now."""
        self.translate_together({self: range(len(self.rows)) if indices is None else indices})

    @staticmethod
    def translate_together(wanted: Mapping["Worksheet", Iterable[int]]) -> None:
        """The same as translating the rows of each worksheet alone, but faster."""
        translate_stretches([stretch for sheet, indices in wanted.items() for stretch in sheet._stretches(indices)])

    def edit(self, index: int, text: str | None, confirm: bool = False) -> None:
        """Take a person's text, or with None go back to the draft. What is confirmed guides later drafts."""
        row = self.rows[index]
        if confirm:
            row.check(text or "")
        row.edit, row.is_confirmed = None if text is None else row.labels.tidy(text), confirm
        self._confirmations.note(row)

    def affected_by(self, index: int) -> list[int]:
        """The rows that a confirmed one bears on, apart from those with a person's text.

        Those are its near matches and, if it departs from its draft, the next row, and those with the corrected
        words or the other form of address.
        """
        row, found = self.rows[index], self._sources.near(index)
        found = found.union(*map(self._sources.with_term, self._confirmations.terms_touched_by(row)))
        if row.draft is None or row.text != row.draft.text:
            found |= self._sources.with_telling(self._confirmations.correction(row).corrected_words())
            found |= self._in_other_form(row)
            if self._resources.backend.context_start(1) == 0 and self._continues(index + 1):
                found.add(index + 1)
        return sorted(other for other in found if self.rows[other].edit is None)

    def write(self) -> bytes:
        """The translated file. A row without a translation keeps its source."""
        rows, file, written = {row.slot: row for row in self.rows}, self._file, {}
        with self._writing:
            for slot in file.slots:
                parts, outcome = rows[slot].result() if slot in rows else (slot.parts, Outcome())
                text = slot.write(merged(parts))
                written[slot] = slot.stamp(text, outcome) if slot.stamp else text
        text = file.render(written, frozenset(row.slot.key for row in self.rows if row.is_approved))
        return file.pack(text) if file.pack else text.encode()

    def tmx(self) -> bytes:
        """The confirmed pairs, in the order of the file."""
        entries = self._confirmations.entries()
        return as_tmx([entries[row] for row in self.rows if row in entries], self._resources.pair)

    def entries(self) -> list[MemoryEntry]:
        """The confirmed pairs, the latest last."""
        return list(self._confirmations.entries().values())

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

    def _in_other_form(self, row: Row) -> set[int]:
        """If a person has changed how it addresses the reader, those that do so as its draft did."""

        def forms(it: Row, text: str | None) -> set:
            return forms_used(it.slot.text, it.plain(text or ""), self._resources.pair)

        chosen = forms(row, row.text)
        if self._resources.formality or len(chosen) != 1 or chosen == forms(row, row.draft.text if row.draft else None):
            return set()
        return {
            index for index, it in enumerate(self.rows) if it.document == row.document and forms(it, it.text) - chosen
        }

    def _stretches(self, indices: Iterable[int]) -> list[Stretch]:
        """Consecutive rows make one. So do any of a catalogue, since none is context for another."""
        stretches: list[Stretch] = []
        for previous, index in pairwise([-1, *sorted(set(indices))]):
            row = self.rows[index]
            is_in_same = previous >= 0 and self.rows[previous].document == row.document
            if not (is_in_same and (previous == index - 1 or self._file.documents[row.document].is_catalogue)):
                stretches.append(self._stretch_from(index))
            stretches[-1].rows.append(row)
        return stretches

    def _stretch_from(self, index: int) -> Stretch:
        first, document = index, self.rows[index].document
        while self._continues(first) and self._resources.backend.context_start(index - first + 1) == 0:
            first -= 1
        from_file = FromFile(self._file.documents[document].is_catalogue, self._own_memory)
        return Stretch(
            resources=self._confirmations.resources(),
            from_file=from_file,
            corrections=self._confirmations.memory(),
            address=self._confirmations.address(document, from_file),
            is_typeset=document in self._typeset_documents,
            lead_in=self._context if index == 0 else "",
            before=self.rows[first:index],
            rows=[],
        )


def _key_of(slot: Slot, format: str) -> str:
    """Of a PO entry, whose key is its own source, only the context tells anything."""
    return slot.key.rpartition("\x04")[0] if format == "po" else slot.key
