"""The segments of a unit in XLIFF 1.2, and what Trados records of each in its `sdl:seg-defs`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from dynfact.formats.document import Outcome
from dynfact.formats.xliff.units import Unit, parts_of, wording_of
from dynfact.formats.xml import Element, with_attributes, without_attributes
from dynfact.text.markup import Parts

_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")


@dataclass(frozen=True, eq=False)
class Segment:
    source: Element
    target: Element | None
    definition: Element | None
    source_parts: Parts
    target_parts: Parts
    needs_translation: bool
    is_draft: bool


def segments_of(text: str, unit: Unit) -> list[Segment]:
    """Empty if the unit is not segmented."""
    if unit.source.name != "seg-source":
        return []
    targets = {it.attributes.get("mid"): it for it in _marks(unit.target)} if unit.target else {}
    if unit.target and unit.has_own_words and not targets:  # it was translated in one piece
        return []
    definitions = {it.attributes.get("id"): it for own in unit.element.elements("seg-defs") for it in own.elements()}
    segments = []
    for source in _marks(unit.source):
        name = source.attributes.get("mid", "")
        target, definition = targets.get(name), definitions.get(name.replace("_x0020_", " "))
        ours, theirs = parts_of(text, source, unit.keeps_lines), parts_of(text, target, unit.keeps_lines)
        is_empty = not (wording_of(theirs) if wording_of(ours) else theirs)
        is_open, is_draft = is_empty or unit.needs_translation, unit.is_draft
        if definition:
            status, is_locked = definition.attributes.get("conf"), definition.attributes.get("locked") == "true"
            is_draft = status not in _CONFIRMED
            is_open = not is_locked and (is_empty or (status is None and wording_of(ours) == wording_of(theirs)))
        segments.append(Segment(source, target, definition, ours, theirs, is_open, is_draft))
    return segments


def _marks(element: Element) -> Iterator[Element]:
    for child in element.elements():
        yield from [child] if child.attributes.get("mtype") == "seg" else _marks(child)


def target_content(text: str, unit: Unit, segments: list[Segment], new: dict[Segment, str]) -> str:
    """With these segments filled. What stands between them is the target's, unless that lacks a segment."""
    is_complete = all(it.target for it in segments)
    frame = unit.target if unit.target and is_complete else unit.source
    changes = []
    for segment in segments:
        place = segment.target if segment.target and is_complete else segment.source
        if segment.target and segment not in new:
            changes.append((place, text[segment.target.start : segment.target.end]))
        else:
            opening = text[place.start : place.inner_start].removesuffix(">").removesuffix("/")
            changes.append((place, f"{opening}>{new.get(segment, '')}</{place.tag}>"))
    return _with_changes(text, frame.inner_start, frame.inner_end, changes)


def with_statuses(text: str, start: int, end: int, outcomes: dict[Segment, Outcome]) -> str:
    """The text after a target, in which Trados is told how each of these segments came about."""
    changes = []
    for segment, outcome in outcomes.items():
        if (place := segment.definition) and place.start >= start:
            tag = without_attributes(text[place.start : place.inner_start], "percent", "origin-system")
            changes.append((replace(place, end=place.inner_start), with_attributes(tag, _status(outcome))))
    return _with_changes(text, start, end, changes)


def _status(outcome: Outcome) -> dict[str, str]:
    if outcome.is_confirmed:
        return {"conf": "Translated", "origin": "interactive"}
    if outcome.is_from_memory:
        status = "Draft" if outcome.flags else "Translated"
        return {"conf": status, "origin": "tm", "origin-system": "dynfact", "percent": "100"}
    return {"conf": "Draft", "origin": "mt", "origin-system": "dynfact"}


def _with_changes(text: str, start: int, end: int, changes: list[tuple[Element, str]]) -> str:
    pieces = []
    for place, new in sorted(changes, key=lambda change: change[0].start):
        pieces += [text[start : place.start], new]
        start = place.end
    return "".join([*pieces, text[start:end]])
