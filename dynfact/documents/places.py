"""What tells a segment of a file from others with the same text."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from dynfact.documents.document import ParsedFile, Slot


class Place(NamedTuple):
    slot: Slot
    surroundings: tuple[Hashable, ...]
    """Its text with both neighbours, with either one, and alone. An edit nearby leaves some of them as they were."""
    takes_spelling: bool
    """Whether an earlier translation may be written as it was spelt, with codes that are not this file's."""

    @property
    def key(self) -> str:
        return self.slot.key or self.slot.name


def places_of(file: ParsedFile, takes_spelling: bool = True) -> dict[Slot, Place]:
    slots = [slot for slot in file.slots if slot.text.strip()]
    texts = ["", *(" ".join(slot.text.split()) for slot in slots), ""]
    seen: Counter[tuple[str, ...]] = Counter()
    places = {}
    for slot, before, text, after in zip(slots, texts, texts[1:], texts[2:], strict=False):
        seen[before, text, after] += 1
        surroundings = (before, text, after, seen[before, text, after]), (before, text, None), (None, text, after), text
        # The codes of a Word document refer to other parts of its own zip.
        places[slot] = Place(slot, surroundings, takes_spelling and not file.pack)
    return places
