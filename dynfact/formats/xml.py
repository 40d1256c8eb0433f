"""Parsing and escaping XML. A file's tree remembers where each element stands, so that the rest can stay untouched."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder
from dynfact.limits import MAX_NESTING

_START_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_ENCODING = re.compile(r"""\A\s*<\?xml[^>]*?encoding=["'](?!utf-8["'])([^"']*)""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(eq=False)
class Element:
    tag: str
    """As written, with any prefix."""
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    children: list["Element | str"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    @property
    def prefix(self) -> str:
        """With its colon."""
        return self.tag.removesuffix(self.name)

    @property
    def is_empty_tag(self) -> bool:
        return self.inner_start == self.end

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def elements(self, *names: str) -> list["Element"]:
        return [it for it in self.children if isinstance(it, Element) and (not names or it.name in names)]

    def find(self, name: str) -> Iterator["Element"]:
        """The outermost descendants of that name."""
        for child in self.elements():
            yield from [child] if child.name == name else child.find(name)


def escape(text: str) -> str:
    """Characters that XML cannot hold in any spelling become spaces."""
    return _FORBIDDEN.sub(" ", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def quoted(value: str) -> str:
    """As the value of an attribute."""
    return '"' + escape(value).replace('"', "&quot;") + '"'


def with_attributes(start_tag: str, values: Mapping[str, str]) -> str:
    """The tag with these attributes set. Its others stay as they were written."""
    waiting = {name: f" {name}={quoted(value)}" for name, value in values.items()}
    tag = _ATTRIBUTE.sub(lambda found: waiting.pop(found[1], found[0]), start_tag)
    end = len(tag) - (2 if tag.endswith("/>") else 1)
    return tag[:end] + "".join(waiting.values()) + tag[end:]


def without_attributes(start_tag: str, *names: str) -> str:
    return _ATTRIBUTE.sub(lambda found: "" if found[1] in names else found[0], start_tag)


def declare_utf8(builder: Builder) -> None:
    """Output is UTF-8, whatever the input was."""
    if declared := _ENCODING.match(builder.text):
        builder.replace(*declared.span(1), "UTF-8")


def parse_element(xml: str) -> ElementTree.Element:
    """One element, without places and without a DTD, so no entity is ever expanded or fetched.

    This tree is built in C, several times faster than `parse_xml`'s, which matters for a memory's millions of units.
    """
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(xml, True)
    return builder.close()


def parse_xml(builder: Builder) -> Element:
    """The root element. Nothing outside the text is ever read, and entities are not expanded."""
    text, path = builder.text, builder.options.path
    position, offset = len(text) - len(text.lstrip()), 0
    data, parser = text[position:].encode(), expat.ParserCreate("utf-8")
    skipped_lines = text.count("\n", 0, position)
    stack = [Element("", {}, 0, 0)]

    def here() -> int:
        nonlocal position, offset
        position += len(data[offset : parser.CurrentByteIndex].decode())
        offset = parser.CurrentByteIndex
        return position

    def begin(tag: str, attributes: dict[str, str]) -> None:
        written = _START_TAG.match(text, here())
        assert written is not None
        if len(stack) > MAX_NESTING:
            raise builder.error(position, f"elements are nested more than {MAX_NESTING} deep")
        element = Element(tag, attributes, *written.span())
        stack[-1].children.append(element)
        stack.append(element)

    def end(tag: str) -> None:
        element = stack.pop()
        if text[element.inner_start - 2] == "/":
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end, element.end = here(), text.index(">", here()) + 1

    def refuse_entity(name: str, *_: object) -> None:
        raise DynfactError(
            f"{path} uses the XML entity {name}, and entities are never resolved: replace it by its text"
        )

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = begin, end
    parser.CharacterDataHandler = lambda content: stack[-1].children.append(content)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = f"{expat.ErrorString(error.code)} in column {error.offset + 1}"
        raise DynfactError(f"{path}, line {error.lineno + skipped_lines}: not well-formed XML: {cause}") from error
    declare_utf8(builder)
    return stack[0].elements()[0]
