"""What a paragraph holds, in order: text in some style, and codes for everything else."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dynfact.documents.markup import Code
from dynfact.documents.xml import Element, escape

Kind = Literal["word", "open", "close", "mark", "break"]

CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt", "fldSimple"}
_RANGES = {"bookmark", "commentRange", "perm", "moveFromRange", "moveToRange"}
_DROPPED = {"proofErr", "lastRenderedPageBreak", "softHyphen"}  # they are about the source's words
_BREAKS = {"tab", "ptab", "br", "cr"}
_WORDS = {"sym", "object", "drawing", "pict", "ruby", "oMath", "oMathPara", "pgNum", "AlternateContent"}
# Word cuts a word into runs that differ only in these.
_UNSEEN = {"lang", "noProof", "bCs", "iCs", "szCs", "kern", "spacing", "snapToGrid", "webHidden"}
CODE_STYLES = set(
    """Code CodeChar HTMLCode HTMLKeyboard HTMLPreformatted HTMLSample HTMLTypewriter MacroText PreformattedText
    SourceCode SourceText Teletype VerbatimChar""".split()
)
_FIELDS_OF_TEXT = {"HYPERLINK", "REF", "TOC", "STYLEREF"}


@dataclass(frozen=True, eq=False)
class Fragment(Code):
    """A code that is written as `xml`. Its `raw` is only what a reader sees of it."""

    xml: str = ""


@dataclass(frozen=True)
class Style:
    """Two styles are equal if they look the same."""

    properties: frozenset[tuple[str, str]] = frozenset()
    """The name of each, and its XML."""
    xml: str = field(default="", compare=False)


class Text(NamedTuple):
    text: str
    style: Style
    xml: str
    """A run that holds only this."""


class FieldSign(NamedTuple):
    """Word spreads a field over runs: `begin`, its `instruction`, `separate`, its result as text, and `end`."""

    role: str
    instruction: str
    xml: str


Piece = Text | Fragment | FieldSign


def value_of(element: Element, attribute: str = "val") -> str:
    return element.attributes.get(element.prefix + attribute, "")


def run_of(text: str, style: Style, prefix: str) -> str:
    return f'<{prefix}r>{style.xml}<{prefix}t xml:space="preserve">{escape(text)}</{prefix}t></{prefix}r>'


def shows_text(instruction: str, result: str) -> bool:
    """Whether a field's result is to be translated. Word computes the others, such as a page number, by itself."""
    keyword = "".join(instruction.upper().split()[:1])
    return keyword in _FIELDS_OF_TEXT and any(map(str.isalpha, result))


def pieces_of(xml: str, elements: list[Element]) -> Iterator[Piece]:
    for element in elements:
        name, whole = element.name, xml[element.start : element.end]
        range_name = name.removesuffix("Start").removesuffix("End")
        if name == "r":
            yield from _run(xml, element)
        elif name in CONTAINERS and _visible(element).strip():
            yield from _container(xml, element)
        elif range_name in _RANGES:
            kind: Kind = "open" if name.endswith("Start") else "close"
            yield Fragment("", kind, f"{range_name} {value_of(element, 'id')}", whole)
        elif name not in _DROPPED:
            is_word = name in _WORDS or name == "fldSimple"
            yield _word(_visible(element), whole) if is_word else Fragment("", "mark", xml=whole)


def _visible(element: Element) -> str:
    return "".join(text.text for text in element.find("t"))


def _word(visible: str, xml: str) -> Fragment:
    return Fragment(visible or "\ufffc", "word", xml=xml)


def _container(xml: str, element: Element) -> Iterator[Piece]:
    if element.name == "fldSimple" and not shows_text(value_of(element, "instr"), _visible(element)):
        yield _word(_visible(element), xml[element.start : element.end])
        return
    holder = next(iter(element.elements("sdtContent")), element)
    content = [child for child in holder.elements() if not child.name.endswith("Pr")]
    start, end = (content[0].start, content[-1].end) if content else (holder.inner_end, holder.inner_end)
    yield Fragment("", "open", element.name, xml[element.start : start])
    yield from pieces_of(xml, content)
    yield Fragment("", "close", element.name, xml[end : element.end])


def _run(xml: str, run: Element) -> Iterator[Piece]:
    properties = next(iter(run.elements("rPr")), None)
    style = _style(xml, properties) if properties else Style()
    settings = {setting.name: value_of(setting) for setting in properties.elements()} if properties else {}
    is_hidden = settings.get("vanish", "0") not in ("0", "false", "off")
    for child in run.elements():
        if child is properties or child.name in _DROPPED:
            continue
        alone = f"<{run.tag}>{style.xml}{xml[child.start : child.end]}</{run.tag}>"
        text = {"t": child.text, "noBreakHyphen": "-"}.get(child.name)
        if child.name == "fldChar":
            yield FieldSign(value_of(child, "fldCharType"), "", alone)
        elif child.name == "instrText":
            yield FieldSign("instruction", child.text, alone)
        elif is_hidden:
            yield Fragment("", "mark", xml=alone)
        elif text and settings.get("rStyle") in CODE_STYLES:
            yield Fragment(text, "word", "code", alone)
        elif text:
            yield Text(text, style, alone)
        elif child.name in _BREAKS:
            yield Fragment(" ", "break", xml=alone)
        elif child.name in _WORDS and not _floats(xml, child):
            yield _word(_visible(child), alone)
        elif text is None:
            yield Fragment("", "mark", xml=alone)


def _floats(xml: str, picture: Element) -> bool:
    """Whether it is only anchored in the text, and takes no room there."""
    return any(picture.find("anchor")) or "position:absolute" in xml[picture.start : picture.end]


def _style(xml: str, properties: Element) -> Style:
    seen = [
        (setting.name, xml[setting.start : setting.end])
        for setting in properties.elements()
        if setting.name not in _UNSEEN and list(setting.attributes) != [setting.prefix + "hint"]
    ]
    return Style(frozenset(seen), xml[properties.start : properties.end])
