"""A translated document as JSON: what the report says of it, and under `FOR_THE_FILE` what its file gets."""

from dataclasses import asdict, replace
from typing import Any

from dynfact.documents.document import Document, Outcome, Slot
from dynfact.documents.markup import Parts, plain_text
from dynfact.translation.chapters import TranslatedDocument
from dynfact.translation.confidence import with_flags
from dynfact.translation.results import Segment
from dynfact.translation.segments import Restored

Record = dict[str, Any]

FOR_THE_FILE = ("written", "approved")


def record_of(document: Document, translated: TranslatedDocument) -> Record:
    translation, parts = translated.translation, [it.parts for it in translated.restored]
    segments = list(map(_checked, document.slots, translation.segments, parts))
    return {
        "id": document.name,
        "adaptation": translation.adaptation and asdict(translation.adaptation),
        "learning": translation.learning and asdict(translation.learning),
        "segments": list(map(_entry, document.slots, segments, parts)),
        "written": list(map(_written, document.slots, segments, translated.restored)),
        "approved": [
            slot.key
            for slot, it in zip(document.slots, segments, strict=True)
            if slot.key and it.is_approved and not it.flags
        ],
    }


def _checked(slot: Slot, segment: Segment, parts: Parts) -> Segment:
    if slot.check is None or slot.finished:
        return segment
    flags = tuple(dict.fromkeys([*segment.flags, *slot.check(parts)]))
    confidence = with_flags(segment.confidence) if flags and not segment.flags else segment.confidence
    return replace(segment, flags=flags, confidence=confidence)


def _written(slot: Slot, segment: Segment, restored: Restored) -> str:
    text = slot.write(restored.parts) if restored.written is None else restored.written
    return slot.stamp(text, Outcome(segment.flags, segment.match, segment.is_from_memory)) if slot.stamp else text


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
