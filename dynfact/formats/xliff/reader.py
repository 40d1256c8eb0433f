"""XLIFF 1.2 and 2.0. A unit gets a target unless it has a translation, or is marked as not to be translated."""

import logging
import re
from dataclasses import replace
from functools import partial

from dynfact.formats.document import Builder, Outcome, Stamp
from dynfact.formats.registry import register
from dynfact.formats.xliff.segmented import Segment, segments_of, target_content, with_statuses
from dynfact.formats.xliff.units import Unit, can_measure, size_check, units_in
from dynfact.formats.xml import Element, escape, parse_xml, with_attributes
from dynfact.languages.codes import as_language_tag, is_same_language
from dynfact.text.markup import Parts, spell

logger = logging.getLogger(__name__)

_CATALOGUE_TYPES = {"po", "resx", "resources", "winres", "javapropertyresourcebundle", "javalistresourcebundle"}
_CATALOGUE_NAME = re.compile(
    r"(\.(pot?|resx|rc|properties|json|arb|ya?ml|strings|stringsdict|xcstrings|storyboard|xib)|strings\.xml"
    r"|^ng2?\.template)$"
)


@register("xliff", ".xlf", ".xliff", ".sdlxliff", ".mxliff", opening=r"<(\w+:)?xliff\b", bilingual=True)
def read(builder: Builder) -> None:
    root = parse_xml(builder)
    if root.name != "xliff":
        raise builder.error(root.start, f"expected <xliff>, not <{root.tag}>")
    is_second = root.attributes.get("version", "1").startswith("2")
    if is_second:
        _declare_target_language(builder, root, "trgLang")
    builder.is_catalogue = all(map(_is_catalogue, root.elements("file")))
    unmeasured = 0
    for file in root.elements("file"):
        builder.begin_document(file.attributes.get("original", ""))
        if not is_second:
            _declare_target_language(builder, file, "target-language")
        for unit in units_in(builder.text, file, {}):
            _add(builder, unit)
            unmeasured += not can_measure(unit)
    if unmeasured and builder.options.side == "source":
        logger.warning(
            "%s: maxwidth is checked only in characters or bytes, and %d units measure it otherwise",
            builder.options.path,
            unmeasured,
        )


def _is_catalogue(file: Element) -> bool:
    """Whether it was made from a program's strings, and not from a running text."""
    given = file.attributes
    return given.get("datatype") in _CATALOGUE_TYPES or bool(_CATALOGUE_NAME.search(given.get("original", "")))


def _declare_target_language(builder: Builder, element: Element, attribute: str) -> None:
    options, declared = builder.options, element.attributes.get(attribute)
    if declared is None and not element.is_empty_tag:
        language = as_language_tag(options.target_lang)
        builder.replace(element.inner_start - 1, element.inner_start - 1, f' {attribute}="{language}"')
    elif declared and not is_same_language(declared, options.target_lang):
        if options.side == "reference":
            raise builder.error(element.start, f"its target language is {declared}, not {options.target_lang}")
        if options.side == "source":
            logger.warning("%s declares the target language %s, not %s", options.path, declared, options.target_lang)


def _add(builder: Builder, unit: Unit) -> None:
    """A unit's segments count alone if they are at different stages."""
    segments = segments_of(builder.text, unit)
    stages = {(it.needs_translation, it.needs_translation or it.is_draft) for it in segments}
    if len(stages) > 1:
        _add_segments(builder, unit, segments)
        return
    needs_translation, is_draft = stages.pop() if stages else (unit.needs_translation, unit.is_draft)
    if builder.options.side != "source":
        is_filler = unit.is_marked_new and unit.has_copy_of_source
        _add_translation(builder, unit.source.end, [] if is_filler else unit.target_parts, is_draft, unit.name)
    elif needs_translation:
        start, end, stamp = _begin_target(builder, unit, segments)
        builder.slot(start, end, unit.source_parts, _spell_content, check=size_check(unit), stamp=stamp, name=unit.name)
    else:
        _keep(builder, unit.source.end, unit.source_parts, unit, unit.name)


def _keep(builder: Builder, place: int, source: Parts, unit: Unit, name: str) -> None:
    builder.slot(place, place, source, lambda _: "", finished=True, check=size_check(unit), name=name)


def _add_translation(builder: Builder, place: int, parts: Parts, is_draft: bool, name: str) -> None:
    """A draft can be scored, but is no reference."""
    is_usable = builder.options.side == "hypothesis" or not is_draft
    builder.slot(place, place, parts if is_usable else [], _spell_content, name=name)


def _add_segments(builder: Builder, unit: Unit, segments: list[Segment]) -> None:
    """Slots are written in order, so the last that is translated writes the whole target."""
    text, end = builder.text, unit.element.inner_end
    contents: dict[Segment, str] = {}
    outcomes: dict[Segment, Outcome] = {}
    waiting = [it for it in segments if it.needs_translation and builder.options.side == "source"]
    if waiting:  # it loses no words, so its old target need not be kept
        start, target_end, stamp_unit = _begin_target(builder, replace(unit, target_parts=[]), [])
        builder.replace(start, end, "")

    def stamp(segment: Segment, content: str, outcome: Outcome) -> str:
        contents[segment], outcomes[segment] = content, outcome
        if segment is not waiting[-1]:
            return ""
        target = stamp_unit(target_content(text, unit, segments, contents), _together(list(outcomes.values())))
        return target + with_statuses(text, target_end, end, outcomes)

    for segment in segments:
        name = unit.name and f"{unit.name}#{segment.source.attributes.get('mid', '')}"
        if builder.options.side != "source":
            _add_translation(builder, end, segment.target_parts, segment.is_draft, name)
        elif segment in waiting:
            details = {"check": size_check(unit), "stamp": partial(stamp, segment), "name": name}
            builder.slot(end, end, segment.source_parts, _spell_content, **details)
        else:
            _keep(builder, end, segment.source_parts, unit, name)


def _together(outcomes: list[Outcome]) -> Outcome:
    flags = tuple(dict.fromkeys(flag for it in outcomes for flag in it.flags))
    return Outcome(flags, None, all(it.is_from_memory for it in outcomes), all(it.is_confirmed for it in outcomes))


# Writing a unit's target, with its state, its origin, its match score and its flags.

_LEAST_MATCH = 50  # in per cent; less is no match, as in the reports


def _begin_target(builder: Builder, unit: Unit, segments: list[Segment]) -> tuple[int, int, Stamp]:
    """Where the slot of its target starts and ends, and what writes it."""
    text, element = builder.text, unit.element
    opening, end = _opening(builder, unit), (unit.target or unit.source).end
    if unit.is_segment:  # its state is in its own start tag, so the slot begins there
        start, stamp = element.start, partial(_stamp_segment, text, unit, opening)
    else:
        start, stamp = _target_start(unit), partial(_stamp_trans_unit, text, unit, opening)
        if element.attributes.get("approved") == "yes":  # nobody has approved what we write
            tag = with_attributes(text[element.start : element.inner_start], {"approved": "no"})
            builder.replace(element.start, element.inner_start, tag)
    if _target_start(unit) < unit.source.end:
        raise builder.error(element.start, "this unit has its <target> before its <source>")
    if not any(it.definition for it in segments):
        return start, end, stamp

    def stamp_for_trados(content: str, outcome: Outcome) -> str:
        return stamp(content, outcome) + with_statuses(text, end, element.inner_end, dict.fromkeys(segments, outcome))

    return start, element.inner_end, stamp_for_trados


def _spell_content(translation: Parts) -> str:
    return spell(translation, escape)


def _target_start(unit: Unit) -> int:
    return unit.target.start if unit.target else unit.source.end


def _opening(builder: Builder, unit: Unit) -> str:
    """The target's start tag. One that was there keeps its attributes."""
    if unit.target is None:
        space = {name: value for name, value in unit.source.attributes.items() if name == "xml:space"}
        return with_attributes(f"<{unit.source.prefix}target>", space if unit.is_segment else {})
    tag = builder.text[unit.target.start : unit.target.inner_start].removesuffix(">").removesuffix("/") + ">"
    language = as_language_tag(builder.options.target_lang)
    if not is_same_language(unit.target.attributes.get("xml:lang", language), language):
        return with_attributes(tag, {"xml:lang": language})  # it was copied from the source with the text
    return tag


def _indent(text: str, unit: Unit) -> str:
    before = text[unit.element.inner_start : unit.source.start]
    return before[len(before.rstrip()) :]


def _origin(outcome: Outcome) -> str:
    return "exact-match" if outcome.is_from_memory else "mt-suggestion"


def _stamp_trans_unit(text: str, unit: Unit, opening: str, content: str, outcome: Outcome) -> str:
    """Version 1.2 has a place for a score only in an `alt-trans`, and for flags only in a `note`."""
    prefix, indent = unit.source.prefix, _indent(text, unit)
    state = "translated" if outcome.is_from_memory and not outcome.flags else "needs-review-translation"
    marks = {"state": "translated"} if outcome.is_confirmed else {"state": state, "state-qualifier": _origin(outcome)}
    opening = with_attributes(opening, marks)
    elements = [f"{opening}{content}</{prefix}target>"]
    if outcome.flags:
        elements.append(f'<{prefix}note from="dynfact">Flagged: {", ".join(outcome.flags)}</{prefix}note>')
    if (outcome.match or 0) >= _LEAST_MATCH:
        about = f'origin="dynfact" match-quality="{outcome.match}"'
        elements.append(_alternative(text, unit, about, f"<{prefix}target>{content}</{prefix}target>"))
    if unit.target and unit.has_own_words:
        elements.append(_alternative(text, unit, 'alttranstype="previous-version"', _written(text, unit.target)))
    return ("" if unit.target else indent) + indent.join(elements)


def _alternative(text: str, unit: Unit, attributes: str, target: str) -> str:
    """The segments of its target must refer to a segmented source of its own."""
    source = _written(text, unit.source) if unit.source.name == "seg-source" else ""
    return f"<{unit.source.prefix}alt-trans {attributes}>{source}{target}</{unit.source.prefix}alt-trans>"


def _written(text: str, element: Element) -> str:
    return text[element.start : element.end]


def _stamp_segment(text: str, unit: Unit, opening: str, content: str, outcome: Outcome) -> str:
    """Version 2.0 leaves all but the state to `subState`, whose values each tool defines."""
    details = [_origin(outcome)]
    if (outcome.match or 0) >= _LEAST_MATCH:
        details.append(f"match={outcome.match}")
    if outcome.flags:
        details.append(f"flags={','.join(outcome.flags)}")
    state = {"state": "initial" if outcome.flags else "translated", "subState": f"dynfact:{';'.join(details)}"}
    if outcome.is_confirmed:
        state = {"state": "reviewed", "subState": "dynfact:confirmed"}
    segment = unit.element
    before = with_attributes(text[segment.start : segment.inner_start], state)
    before += text[segment.inner_start : _target_start(unit)] + ("" if unit.target else _indent(text, unit))
    return f"{before}{opening}{content}</{unit.source.prefix}target>"
