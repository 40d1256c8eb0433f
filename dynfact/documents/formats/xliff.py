"""XLIFF 1.2 and 2.0. A unit gets a target unless it has one, or is marked as not to be translated."""

import logging
import re
from collections.abc import Iterator
from typing import Literal

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import Code, Parts, merged, spell
from dynfact.documents.xml import Element, escape, parse_xml
from dynfact.languages.codes import primary_language

logger = logging.getLogger(__name__)

_WRAPPERS = {"g", "mrk", "pc"}
_HALVES: dict[str, Literal["open", "close"]] = {
    **dict.fromkeys(["bpt", "bx", "sc", "sm"], "open"),
    **dict.fromkeys(["ept", "ex", "ec", "em"], "close"),
}


@register("xliff", ".xlf", ".xliff", ".sdlxliff", ".mxliff", opening=r"<(\w+:)?xliff\b", bilingual=True)
def read(builder: Builder) -> None:
    root = parse_xml(builder)
    if root.name != "xliff":
        raise builder.error(root.start, f"expected <xliff>, not <{root.tag}>")
    is_second = root.attributes.get("version", "1").startswith("2")
    if is_second:
        _declare_target_language(builder, root, "trgLang")
    for file in root.elements("file"):
        builder.begin_document(file.attributes.get("original", ""))
        if not is_second:
            _declare_target_language(builder, file, "target-language")
        for unit, keeps_lines in _units(file, True, False):
            for source in unit.elements("seg-source")[:1] or unit.elements("source")[:1]:
                _add(builder, unit, source, keeps_lines)


def _declare_target_language(builder: Builder, element: Element, attribute: str) -> None:
    reading, declared = builder.reading, element.attributes.get(attribute)
    if declared is None and not element.is_empty_tag:
        builder.replace(element.inner_start - 1, element.inner_start - 1, f' {attribute}="{reading.target_lang}"')
    elif declared and primary_language(declared) != primary_language(reading.target_lang) and reading.side == "source":
        logger.warning("%s declares the target language %s, not %s", reading.path, declared, reading.target_lang)


def _units(element: Element, translated: bool, keeps_lines: bool) -> Iterator[tuple[Element, bool]]:
    """Each element that holds a source to translate, and whether line breaks matter there. Both are inherited."""
    translated = element.attributes.get("translate", "yes" if translated else "no") != "no"
    keeps_lines = element.attributes.get("xml:space", "preserve" if keeps_lines else "") == "preserve"
    if element.name in ("trans-unit", "segment"):
        yield from [(element, keeps_lines)] if translated else []
    for child in element.elements("body", "group", "trans-unit", "unit", "segment"):
        yield from _units(child, translated, keeps_lines)


def _parts(text: str, element: Element, keeps_lines: bool) -> Iterator[str | Code]:
    for child in element.children:
        if isinstance(child, str):
            yield child if keeps_lines else re.sub(r"(?<![ \t\n])[ \t]*\n[ \t\n]*", " ", child)
            continue
        given = child.attributes
        is_locked = given.get("mtype") == "protected" or given.get("translate") == "no"
        if child.name in _WRAPPERS and not is_locked and not child.is_empty_tag:
            # Each `seg` of a segmented source is translated on its own.
            boundary = [Code("", "break")] if given.get("mtype") == "seg" else []
            yield from [*boundary, Code(text[child.start : child.inner_start], "open", child.name)]
            yield from _parts(text, child, keeps_lines)
            yield from [Code(text[child.inner_end : child.end], "close", child.name), *boundary]
        else:
            name = given.get("startRef") or given.get("rid") or given.get("id", "")
            kind = "mark" if child.name == "it" else _HALVES.get(child.name, "word")
            yield Code(text[child.start : child.end], kind, f"#{name}")  # type: ignore[arg-type]


def _add(builder: Builder, unit: Element, source: Element, keeps_lines: bool) -> None:
    text, target = builder.text, next(iter(unit.elements("target")), None)
    keeps_lines = keeps_lines or source.attributes.get("xml:space") == "preserve"
    if builder.reading.side != "source":
        builder.slot(source.end, source.end, list(_parts(text, target, keeps_lines)) if target else [], spell)
        return
    parts = merged(_parts(text, source, keeps_lines))
    if target and (target.text.strip() or any(it.name != "mrk" or it.elements() for it in target.elements())):
        builder.slot(source.end, source.end, parts, lambda _: "", finished=True)
        return

    tag = source.tag.removesuffix(source.name) + "target"
    if target:  # an empty one, whose attributes stay
        start, end = target.start, target.end
        opening = text[start : target.inner_start].removesuffix(">").removesuffix("/") + ">"
        opening = re.sub(r"""(?<=\sstate=["'])(new|needs-translation)\b""", "needs-review-translation", opening)
    else:
        before = text[unit.inner_start : source.start]
        start = end = source.end
        opening = f"{before[len(before.rstrip()) :]}<{tag}>"

    def write(translation: Parts) -> str:
        return f"{opening}{spell(translation, escape)}</{tag}>"

    builder.slot(start, end, parts, write)
