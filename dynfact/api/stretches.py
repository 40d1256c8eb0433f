"""Putting some rows of worksheets through the loop, with what comes before them as their context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from dynfact.api.rows import Row
from dynfact.backends.protocol import Settled
from dynfact.documents.markup import Parts
from dynfact.documents.sentences import sentence_starts
from dynfact.memory.translation_memory import Memory
from dynfact.models.batch import pack
from dynfact.translation.address import Address
from dynfact.translation.document_state import DocumentState, FromFile
from dynfact.translation.loop import translate_segments
from dynfact.translation.resources import Resources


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
