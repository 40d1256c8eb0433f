"""TBX, the translation industry's exchange format for terms."""

from collections.abc import Iterator
from pathlib import Path

from dynfact.documents.document import Builder, Reading
from dynfact.documents.text import read_text
from dynfact.documents.xml import Element, parse_xml
from dynfact.errors import DynfactError
from dynfact.languages.codes import closest_language
from dynfact.terms.notes import Termbase, gender_named
from dynfact.terms.spreadsheets import KEEP, NO, TRANSLATE, YES, Entry, Pair

_NATIVE_CODES = {"bpt", "ept", "it", "ph", "ut"}
_FORBIDDEN = ("deprec", "supersed", "notrecommended", "not recommended", "obsolete", "forbidden")


def _sides(path: Path, pair: Pair) -> Iterator[tuple[int, Element, Element]]:
    """The line of each entry that has both languages, and its part for each.

    One that needs no translation has its source for both.
    """
    builder = Builder(read_text(path, *pair), Reading(path, *pair))
    root, seen, is_empty = parse_xml(builder), set(), True
    for unit in (unit for name in ("termEntry", "conceptEntry") for unit in root.find(name)):
        sets = unit.elements("langSet", "langSec")
        parts = {it.attributes.get("xml:lang") or it.attributes.get("lang", ""): it for it in sets}
        source, target = (closest_language(language, list(parts)) for language in pair)
        seen |= {language.lower() for language in parts}
        others = [part for language, part in parts.items() if language not in (source, target)]
        if source and _stays(unit, others):
            is_empty = False
            yield builder.line_at(unit.start), parts[source], parts[source]
        elif source and target and source != target:
            is_empty = False
            yield builder.line_at(unit.start), parts[source], parts[target]
    if is_empty:
        languages = ", ".join(sorted(seen)) or "none"
        raise DynfactError(f"{path} has no entry in both {pair[0]} and {pair[1]}; its languages are {languages}")


def _stays(element: Element, other_languages: list[Element]) -> bool:
    """Whether a note in it says that it is not to be translated. Each tool has its own."""
    kind, value = element.attributes.get("type", element.name).removeprefix("x-"), element.text.strip().casefold()
    if element.name == "term" or element in other_languages:
        return False
    if KEEP.fullmatch(value) or (KEEP.fullmatch(kind) and value in YES) or (TRANSLATE.fullmatch(kind) and value in NO):
        return True
    return element.attributes.get("translate") == "no" or any(_stays(it, other_languages) for it in element.elements())


def read_tbx(path: Path, pair: Pair) -> Termbase:
    """Any source synonym is found. Of the targets, the preferred one comes first, and deprecated ones are forbidden."""
    found = Termbase([], [], {})
    for line, source, target in _sides(path, pair):
        if target is source:
            found.allowed.extend(Entry(line, text, text) for text in map(_text, source.find("term")) if text)
            continue
        sections = sorted(target.elements("tig", "ntig", "termSec"), key=lambda it: not _has_status(it, "preferred"))
        for section in sections:
            entries = found.forbidden if _has_status(section, *_FORBIDDEN) else found.allowed
            targets = [text for text in map(_text, section.find("term")) if text]
            entries += [Entry(line, _text(term), text) for term in source.find("term") for text in targets]
            found.genders.update(dict.fromkeys(targets, _gender(section)))
    return found


def _gender(section: Element) -> str:
    notes = [note for note in section.find("termNote") if note.attributes.get("type") == "grammaticalGender"]
    return next((gender_named(note.text) for note in [*notes, *section.find("grammaticalGender")]), "")


def _has_status(section: Element, *prefixes: str) -> bool:
    notes = [*section.find("termNote"), *section.find("administrativeStatus")]
    return any(note.text.strip().lower().startswith(prefixes) for note in notes)


def _text(element: Element) -> str:
    def visible(node: Element | str) -> str:
        return (
            node
            if isinstance(node, str)
            else ""
            if node.name in _NATIVE_CODES
            else "".join(map(visible, node.children))
        )

    return " ".join(visible(element).split())
