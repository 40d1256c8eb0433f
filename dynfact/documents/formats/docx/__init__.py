"""Word documents. Only paragraphs with text are written again, and every other part of the zip is copied."""

import logging
import re
from functools import partial
from pathlib import Path

from dynfact.documents.document import Builder, Document, ParsedFile, Reading
from dynfact.documents.formats.docx.package import Package
from dynfact.documents.formats.docx.stories import Stories
from dynfact.documents.formats.registry import register, suffix_of
from dynfact.documents.xml import declare_utf8
from dynfact.errors import DynfactError
from dynfact.languages.codes import primary_language

logger = logging.getLogger(__name__)

_SUFFIXES = (".docx", ".docm", ".dotx")
_WITH_TEXT = ("footnotes", "endnotes", "header", "footer")
_LANGUAGE = re.compile(r"""(<\w+:lang\s[^<>]*?\bval=["'])([\w-]+)""")
# By what they are called, the marks of texts that are no part of a story's paragraphs.
_UNTRANSLATED = {
    "comment": re.compile(r"<\w+:comment\s"),
    "alternative text": re.compile(
        r"""<(?:\w+:docPr|v:\w+)\s[^<>]*?\b(?:descr|title|alt)=["'][^"']|<\w+:tbl(?:Caption|Description)\s"""
    ),
    "WordArt text": re.compile(r"""<\w+:textpath\s[^<>]*?\bstring=["'][^"']"""),
    "drop-down choice": re.compile(r"<\w+:list(?:Item|Entry)\s"),
    "hidden text": re.compile(r"<\w+:vanish/>(?:(?!</\w+:r>|</\w+:pPr>).)*?<\w+:t[\s>]", re.DOTALL),
}
_FALLBACK = re.compile(r"<(\w+:Fallback)[\s>].*?</\1>", re.DOTALL)  # Word stores a drawing twice
_BINDING = re.compile(r"<\w+:dataBinding\s[^<>]*/>")


@register("docx", *_SUFFIXES)
def refuse_text(builder: Builder) -> None:
    """A document is read from its bytes by `read_docx`, so what comes here as text is none."""
    raise DynfactError(f"{builder.reading.path} is text, and not a DOCX document: name its format with --format")


def is_docx(path: Path, data: bytes) -> bool:
    return suffix_of(path) in _SUFFIXES or (data.startswith(b"PK\x03\x04") and b"word/document" in data)


def read_docx(data: bytes, reading: Reading) -> ParsedFile:
    """The file's text is its stories, one after another. `pack` puts them back into the zip."""
    package = Package(data, reading)
    main = package.main_part()
    related = package.related(main)
    names = list(dict.fromkeys([main, *(name for kind in _WITH_TEXT for name in related.get(kind, []))]))
    stories = Stories([(package.reading_of(name), _prepared(package.text(name), reading)) for name in names])
    if reading.to_translate and (left := _left_untranslated(package, names, related)):
        logger.warning("%s: these are not translated: %s", reading.path, left)
    styles = {name: _styles(package, name) for name in related.get("styles", [])}
    documents = [Document("1", stories.slots)] if stories.slots else []
    pack = partial(_pack, package, names, styles)
    return ParsedFile(reading.path, stories.chunks, documents, format="docx", pack=pack)


def _left_untranslated(package: Package, names: list[str], related: dict[str, list[str]]) -> str:
    xml = _FALLBACK.sub("", "".join(map(package.text, [*names, *related.get("comments", [])])))
    counts = {noun: len(mark.findall(xml)) for noun, mark in _UNTRANSLATED.items()}
    counts |= {"chart": len(related.get("chart", [])), "SmartArt diagram": len(related.get("diagramData", []))}
    return ", ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)


def _prepared(xml: str, reading: Reading) -> str:
    """With the target language in the place of the source's, so that Word checks and hyphenates in it."""
    source, target = primary_language(reading.source_lang), reading.target_lang.replace("_", "-")
    if source == primary_language(target):
        return xml
    xml = _BINDING.sub("", xml)  # Word would fill a bound control, such as a cover's title, with its old text
    return _LANGUAGE.sub(lambda found: found[1] + (target if primary_language(found[2]) == source else found[2]), xml)


def _styles(package: Package, name: str) -> str:
    builder = Builder(_prepared(package.text(name), package.reading), package.reading)
    declare_utf8(builder)
    return builder.finish().render({})


def _pack(package: Package, names: list[str], styles: dict[str, str], text: str) -> bytes:
    return package.with_parts(styles | dict(zip(names, Stories.parts_of(text), strict=False)))
