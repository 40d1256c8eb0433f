"""Translating the segments that are due. This is the only part of an update that needs a model."""

from collections.abc import Iterator, Sequence

from dynfact.decoding.settings import scaled
from dynfact.formats.document import Slot, places_of
from dynfact.jobs.translating import progress_bar
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.translation_memory import open_memory
from dynfact.translation.document_state import FromFile
from dynfact.translation.documents import translate_documents
from dynfact.translation.resources import Resources
from dynfact.translation.writing import checked_in, written_in
from dynfact.updating.target import Draft, Target

_CONTEXT = 2  # segments before one that is due, for a model that reads them


class Drafter:
    """For one language. `approved` is its memory, which comes before the user's."""

    def __init__(self, resources: Resources, approved: Sequence[MemoryEntry]) -> None:
        self._resources = resources
        self._memory = open_memory([approved], resources.pair) if approved else None

    def drafts(self, target: Target) -> dict[Slot, Draft]:
        due = {slot for row in target.rows if row.is_due and row.source for slot in row.source.slots}
        places, drafts = places_of(target.source.file), {}
        reads_context = self._resources.backend.context_start(1) == 0
        with progress_bar(len(due), len(due)) as bar:

            def advance(segments: float) -> None:
                bar.update(min(segments, bar.total - bar.n))

            for document in target.source.file.documents:
                slots = list(
                    _with_context(document.slots, due, _CONTEXT * (reads_context and not document.is_catalogue))
                )
                if not slots:
                    continue
                own_places = [None if slot.finished else places.get(slot) for slot in slots]
                (translated,) = translate_documents(
                    self._resources,
                    [[[] if slot.finished else slot.parts for slot in slots]],
                    [document.name],
                    progress=scaled(advance, len(due.intersection(slots))),
                    from_files=[FromFile(document.is_catalogue, self._memory, None, own_places)],
                )
                for slot, restored in zip(slots, translated.restored, strict=True):
                    if slot in due:
                        segment = (restored := checked_in(slot, restored)).segment
                        is_from_memory = segment.is_from_memory or slot.finished
                        drafts[slot] = Draft(written_in(slot, restored), segment.flags, is_from_memory)
        return drafts


def _with_context(slots: Sequence[Slot], due: set[Slot], context: int) -> Iterator[Slot]:
    return (slot for at, slot in enumerate(slots) if not due.isdisjoint(slots[at : at + context + 1]))
