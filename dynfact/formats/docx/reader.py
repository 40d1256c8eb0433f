"""Word documents. Only paragraphs with text are written again, and every other part of the zip is copied."""

import logging
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder, Document, ParsedFile, ReadOptions, Slot
from dynfact.formats.docx.package import Package
from dynfact.formats.docx.paragraphs import add_paragraph
from dynfact.formats.registry import register, suffix_of
from dynfact.formats.xml import Element, declare_utf8, parse_xml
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
    raise DynfactError(f"{builder.options.path} is text, and not a DOCX document: name its format with --format")


def is_docx(path: Path, data: bytes) -> bool:
    return suffix_of(path) in _SUFFIXES or (data.startswith(b"PK\x03\x04") and b"word/document" in data)


def read_docx(data: bytes, options: ReadOptions) -> ParsedFile:
    """The file's text is its stories, one after another. `pack` puts them back into the zip."""
    package = Package(data, options)
    main = package.main_part()
    related = package.related(main)
    names = list(dict.fromkeys([main, *(name for kind in _WITH_TEXT for name in related.get(kind, []))]))
    stories = _Stories([(package.options_for(name), _prepared(package.text(name), options)) for name in names])
    if options.to_translate and (left := _left_untranslated(package, names, related)):
        logger.warning("%s: these are not translated: %s", options.path, left)
    styles = {name: _styles(package, name) for name in related.get("styles", [])}
    documents = [Document("1", stories.slots)] if stories.slots else []
    pack = partial(_pack, package, names, styles)
    return ParsedFile(options.path, stories.chunks, documents, format="docx", pack=pack)


def _left_untranslated(package: Package, names: list[str], related: dict[str, list[str]]) -> str:
    xml = _FALLBACK.sub("", "".join(map(package.text, [*names, *related.get("comments", [])])))
    counts = {noun: len(mark.findall(xml)) for noun, mark in _UNTRANSLATED.items()}
    counts |= {"chart": len(related.get("chart", [])), "SmartArt diagram": len(related.get("diagramData", []))}
    return ", ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)


def _prepared(xml: str, options: ReadOptions) -> str:
    """With the target language in the place of the source's, so that Word checks and hyphenates in it."""
    source, target = primary_language(options.source_lang), options.target_lang.replace("_", "-")
    if source == primary_language(target):
        return xml
    xml = _BINDING.sub("", xml)  # Word would fill a bound control, such as a cover's title, with its old text
    return _LANGUAGE.sub(lambda found: found[1] + (target if primary_language(found[2]) == source else found[2]), xml)


def _styles(package: Package, name: str) -> str:
    builder = Builder(_prepared(package.text(name), package.options), package.options)
    declare_utf8(builder)
    return builder.finish().render({})


def _pack(package: Package, names: list[str], styles: dict[str, str], text: str) -> bytes:
    return package.with_parts(styles | dict(zip(names, _Stories.parts_of(text), strict=False)))


# A story is a run of paragraphs: the body, the footnotes, a header or a text box.

_END = "\0"  # of a story; XML cannot hold it
_BOX = re.compile(r"<dynfact-box-(\d+)/>")
_ROOTS = ("document", "footnotes", "endnotes", "hdr", "ftr", "txbxContent")


class _Stories:
    """A text box stands inside a paragraph, and segments cannot nest. So it is cut out, and follows the parts."""

    def __init__(self, parts: list[tuple[ReadOptions, str]]) -> None:
        self.chunks: list[str | Slot] = []
        self.slots: list[Slot] = []
        self._stories = list(parts)
        self._numbers: dict[str, int] = {}  # Word stores each box twice, and both copies must say the same
        for options, xml in parts:
            if taken := _BOX.search(xml):
                raise Builder(xml, options).error(taken.start(), f"{taken[0]} is not an element of DOCX")
        for options, xml in self._stories:  # the list grows as boxes are found
            self._add(options, xml)

    @staticmethod
    def parts_of(text: str) -> list[str]:
        """From the written chunks to the stories, with their boxes back in them."""
        stories = text.split(_END)

        def whole(story: str) -> str:
            return _BOX.sub(lambda box: whole(stories[int(box[1])]), story)

        return list(map(whole, stories))

    def _add(self, options: ReadOptions, xml: str) -> None:
        root = parse_xml(builder := Builder(xml, options))
        if root.name not in _ROOTS:
            raise builder.error(root.start, f"<{root.tag}> is not part of a Word document")
        if boxes := list(root.find("txbxContent")):
            root = parse_xml(builder := Builder(self._without(boxes, builder), options))
        for paragraph in root.find("p"):
            add_paragraph(builder, paragraph)
        for chunk in builder.finish().chunks:
            if isinstance(chunk, Slot):  # lines of XML mean nothing to a user, so paragraphs are counted
                self.slots.append(chunk := replace(chunk, line=len(self.slots) + 1))
            self.chunks.append(chunk)
        self.chunks.append(_END)

    def _without(self, boxes: list[Element], builder: Builder) -> str:
        for box in boxes:
            xml = builder.text[box.start : box.end]
            if xml not in self._numbers:
                self._numbers[xml] = len(self._stories)
                self._stories.append((builder.options, xml))
            builder.replace(box.start, box.end, f"<dynfact-box-{self._numbers[xml]}/>")
        return builder.finish().render({})
