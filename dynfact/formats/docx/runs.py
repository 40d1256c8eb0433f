"""What a paragraph holds, in order: text in some style, and codes for everything else."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dynfact.formats.xml import Element, escape
from dynfact.limits import MAX_NESTING
from dynfact.text.markup import Code

Kind = Literal["word", "open", "close", "mark", "break"]

_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt", "fldSimple"}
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


def _shows_text(instruction: str, result: str) -> bool:
    """Whether a field's result is to be translated. Word computes the others, such as a page number, by itself."""
    keyword = "".join(instruction.upper().split()[:1])
    return keyword in _FIELDS_OF_TEXT and any(map(str.isalpha, result))


def pieces_of(xml: str, elements: list[Element]) -> Iterator[Piece]:
    for element in elements:
        name, whole = element.name, xml[element.start : element.end]
        range_name = name.removesuffix("Start").removesuffix("End")
        if name == "r":
            yield from _run(xml, element)
        elif name in _CONTAINERS and _visible(element).strip():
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
    if element.name == "fldSimple" and not _shows_text(value_of(element, "instr"), _visible(element)):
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


# Making one code of what belongs together, so that translation cannot take it apart.


def with_whole_fields(pieces: Iterable[Piece]) -> list[Text | Fragment]:
    """A field becomes one word, or a pair of codes around its text.

    Where only part of one is in this paragraph, as of a table of contents, nothing may move across its signs.
    """
    result: list[Piece] = []
    begun: list[int] = []
    for piece in pieces:
        result.append(piece)
        if isinstance(piece, FieldSign) and piece.role == "begin" and len(begun) < MAX_NESTING:
            begun.append(len(result) - 1)
        elif isinstance(piece, FieldSign) and piece.role == "end" and begun:
            start = begun.pop()
            result[start:] = _field(result[start:])
    return list(_joined(map(_fixed, result)))


def _field(pieces: list[Piece]) -> list[Piece]:
    roles = [piece.role if isinstance(piece, FieldSign) else "" for piece in pieces]
    start = roles.index("separate") + 1 if "separate" in roles else len(pieces) - 1
    instruction = "".join(piece.instruction for piece in pieces[:start] if isinstance(piece, FieldSign))
    result = pieces[start:-1]
    visible = "".join(map(shown_text, result))
    if not _is_closed(pieces[:start]) or not _is_closed(result):  # it begins or ends inside a link, say
        return list(map(_fixed, pieces))
    if _shows_text(instruction, visible):
        opening, closing = _xml(pieces[:start]), _xml(pieces[-1:])
        return [Fragment("", "open", "field", opening), *result, Fragment("", "close", "field", closing)]
    if instruction.split()[:1] in (["XE"], ["TC"], ["TA"]):  # an entry for an index shows nothing
        return [Fragment("", "mark", xml=_xml(pieces))]
    return [Fragment(visible or "\ufffc", "word", xml=_xml(pieces))]


def _is_closed(pieces: list[Piece]) -> bool:
    """Whether every element that opens among them closes there."""
    depth = 0
    for piece in pieces:
        if isinstance(piece, Fragment) and piece.name in _CONTAINERS:
            depth += {"open": 1, "close": -1}.get(piece.kind, 0)
            if depth < 0:
                return False
    return depth == 0


def _fixed(piece: Piece) -> Text | Fragment:
    return Fragment("", "break", xml=piece.xml) if isinstance(piece, FieldSign) else piece


def shown_text(piece: Piece) -> str:
    return piece.text if isinstance(piece, Text) else piece.raw if isinstance(piece, Fragment) else ""


def _xml(pieces: list[Piece]) -> str:
    return "".join(piece.xml for piece in pieces)


def _joined(pieces: Iterable[Text | Fragment]) -> Iterator[Text | Fragment]:
    """Code that is cut into runs is one word. An empty bookmark, which Word leaves inside words, is one mark."""
    waiting: list[Fragment] = []
    for piece in pieces:
        if waiting and not (isinstance(piece, Fragment) and _continues(waiting[-1], piece)):
            yield _as_one(waiting)
            waiting = []
        if isinstance(piece, Fragment):
            waiting.append(piece)
        else:
            yield piece
    if waiting:
        yield _as_one(waiting)


def _continues(earlier: Fragment, piece: Fragment) -> bool:
    kinds = (earlier.kind, piece.kind)
    return earlier.name == piece.name and (piece.name == "code" or kinds in [("open", "close"), ("mark", "mark")])


def _as_one(fragments: list[Fragment]) -> Fragment:
    if len(fragments) == 1:
        return fragments[0]
    raw = "".join(fragment.raw for fragment in fragments)
    return Fragment(raw, "word" if raw else "mark", xml="".join(fragment.xml for fragment in fragments))
