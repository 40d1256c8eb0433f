"""From translated segments to their file, for jobs and worksheets."""

from dataclasses import replace

from dynfact.formats.document import Outcome, ParsedFile, Slot
from dynfact.text.markup import merged
from dynfact.translation.confidence import lowers_confidence, with_flags
from dynfact.translation.segments import Restored


def checked_in(slot: Slot, restored: Restored) -> Restored:
    """With the flags that only the format can see."""
    segment = restored.segment
    if slot.check is None or slot.finished or not (seen := slot.check(restored.parts)):
        return restored
    confidence = segment.confidence if lowers_confidence(segment.flags) else with_flags(segment.confidence, seen)
    flags = tuple(dict.fromkeys([*segment.flags, *seen]))
    return restored._replace(segment=replace(segment, flags=flags, confidence=confidence))


def written_in(slot: Slot, restored: Restored, is_confirmed: bool = False) -> str:
    """What stands in the slot's place. A document's slots must be written in order."""
    segment = restored.segment
    text = slot.write(merged(restored.parts)) if restored.written is None else restored.written
    outcome = Outcome(segment.flags, segment.match, segment.is_from_memory, is_confirmed)
    return slot.stamp(text, outcome) if slot.stamp else text


def needs_no_review(restored: Restored) -> bool:
    return restored.segment.is_approved and not restored.segment.flags


def as_bytes(file: ParsedFile, text: str) -> bytes:
    return file.pack(text) if file.pack else text.encode()
