"""Reading and writing a paragraph as a segment, with codes for styles, formulas and the signs of notes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from dynfact.formats.document import Builder
from dynfact.formats.docx.runs import (
    CODE_STYLES,
    Fragment,
    Kind,
    Style,
    Text,
    pieces_of,
    run_of,
    shown_text,
    value_of,
    with_whole_fields,
)
from dynfact.formats.superscripts import formula_around, is_ordinal_ending, is_prose
from dynfact.formats.xml import Element
from dynfact.text.markup import Code, Parts, merged

_EMPHASIS = {"b", "i", "u", "strike", "dstrike", "vertAlign", "highlight", "rStyle", "smallCaps", "caps"}
_SEEN_ON_SPACES = {"u", "strike", "dstrike", "highlight", "shd", "rStyle"}


@dataclass(frozen=True, eq=False)
class _StyleCode(Code):
    style: Style = field(default_factory=Style)


def add_paragraph(builder: Builder, paragraph: Element) -> None:
    styles = [value_of(style) for properties in paragraph.elements("pPr") for style in properties.elements("pStyle")]
    content = [child for child in paragraph.elements() if child.name != "pPr"]
    pieces = _with_raised_text_kept(with_whole_fields(pieces_of(builder.text, content)), paragraph.prefix)
    texts = [piece for piece in pieces if isinstance(piece, Text) and piece.text.strip()]
    if not texts or CODE_STYLES.intersection(styles):
        return
    # What stands before the first word or after the last stays there, so a heading keeps its bookmark.
    before, after = _edge(pieces, closing="close"), _edge(pieces[::-1], closing="open")
    opening = "".join(piece.xml for piece in pieces[:before])
    closing = "".join(piece.xml for piece in pieces[len(pieces) - after :])
    plain = _plain_style(texts)

    def write(translation: Parts) -> str:
        return opening + "".join(_runs(translation, plain, paragraph.prefix)) + closing

    parts = list(_with_style_codes(pieces[before : len(pieces) - after], plain))
    builder.segment(content[0].start, content[-1].end, parts, write)


def _edge(pieces: list[Text | Fragment], closing: str) -> int:
    """How many of the first pieces are no part of the sentence. A link that ends among its words is."""
    takes_room = [isinstance(piece, Text) or piece.kind == "word" for piece in pieces]
    first, last = takes_room.index(True), len(pieces) - takes_room[::-1].index(True)
    inside = {piece.name for piece in pieces[first:last] if isinstance(piece, Fragment) and piece.kind == closing}
    names = (piece.name if isinstance(piece, Fragment) else "" for piece in pieces[:first])
    return next((index for index, name in enumerate(names) if name in inside), first)


def _plain_style(texts: list[Text]) -> Style:
    """The commonest without emphasis, if there is any. Words that translate nothing in particular get it."""
    lengths: Counter[Style] = Counter()
    for text in sorted(texts, key=lambda text: -len(text.text)):  # the longest run stands for those that look like it
        lengths[text.style] += len(text.text)
    return max(lengths, key=lambda style: (not _has(style, _EMPHASIS), lengths[style]))


def _has(style: Style, names: set[str]) -> bool:
    return any(name in names for name, _ in style.properties)


def _with_style_codes(pieces: list[Text | Fragment], plain: Style) -> Iterator[str | Code]:
    """A style that adds to another, as italics inside bold type, nests in it. No style reaches out of a link."""
    opened: list[Style] = []
    spaces = ""  # held back, so that they fall outside the codes of the words beside them
    for piece in pieces:
        if isinstance(piece, Text) and not piece.text.strip() and not _has(piece.style, _SEEN_ON_SPACES):
            spaces += piece.text
            continue
        if isinstance(piece, Text):
            while opened and (piece.style == plain or not opened[-1].properties <= piece.style.properties):
                yield _code("close", opened.pop())
        elif piece.kind not in ("mark", "word"):
            while opened:
                yield _code("close", opened.pop())
        yield spaces
        spaces = ""
        if isinstance(piece, Fragment):
            yield piece
            continue
        words = piece.text.strip(" ") if piece.text.strip() else piece.text
        start = piece.text.index(words)
        yield piece.text[:start]
        if piece.style != (opened[-1] if opened else plain):
            opened.append(piece.style)
            yield _code("open", piece.style)
        yield words
        spaces = piece.text[start + len(words) :]
    yield from (_code("close", style) for style in reversed(opened))
    yield spaces


def _code(kind: Kind, style: Style) -> _StyleCode:
    return _StyleCode("", kind, "style", style)


def _runs(parts: Parts, plain: Style, prefix: str) -> Iterator[str]:
    opened = [plain]
    for part in merged(parts):
        if isinstance(part, str):
            yield run_of(part, opened[-1], prefix)
        elif isinstance(part, Fragment):
            yield part.xml
        elif isinstance(part, _StyleCode) and part.kind == "open":
            opened.append(part.style)
        elif isinstance(part, _StyleCode) and part.style in opened[1:]:
            del opened[opened.index(part.style, 1)]


def _with_raised_text_kept(pieces: list[Text | Fragment], prefix: str) -> list[Text | Fragment]:
    """A formula becomes a word that is not translated, and the sign of a note a mark that follows its word."""

    def text(words: str, style: Style) -> list[Text]:
        return [Text(words, style, run_of(words, style, prefix))] if words else []

    result: list[Text | Fragment] = []
    waiting = pieces[::-1]
    while waiting:
        piece, before = waiting.pop(), result[-1] if result else None
        follows_formula = isinstance(before, Fragment) and before.name == "formula"
        follows_text = isinstance(before, Text) and not _is_shifted(before.style)
        if not (isinstance(piece, Text) and _is_raised(piece) and (follows_text or follows_formula)):
            result.append(piece)
            continue
        if isinstance(before, Text) and is_ordinal_ending(before.text, piece.text):
            result += text(piece.text, before.style)
            continue
        after = waiting[-1] if waiting else None
        is_lowered = bool(re.search("subscript|-", _shift(piece.style)))
        left, right = formula_around(_on_line(before), piece.text, _on_line(after), is_lowered)
        members: list[Text | Fragment] = [piece]
        if follows_formula:
            members.insert(0, result.pop())
        if left and isinstance(before, Text):
            result[-1:] = text(before.text.removesuffix(left), before.style)
            members[:0] = text(left, before.style)
        if right and isinstance(after, Text):
            waiting[-1:] = text(after.text.removeprefix(right), after.style)
            members += text(right, after.style)
        shown, xml = "".join(map(shown_text, members)), "".join(member.xml for member in members)
        result.append(Fragment(shown, "word", "formula", xml) if members[1:] else Fragment("", "mark", xml=xml))
    return result


def _shift(style: Style) -> str:
    properties = dict(style.properties)
    return properties.get("vertAlign") or properties.get("position", "")


def _is_shifted(style: Style) -> bool:
    return bool(re.search(r"script|[1-9]", _shift(style)))


def _is_raised(piece: Text) -> bool:
    """Whether it is short raised or lowered text. A space at its edge must stay in the sentence."""
    return _is_shifted(piece.style) and piece.text == piece.text.strip() and not is_prose(piece.text)


def _on_line(piece: Text | Fragment | None) -> str:
    return piece.text if isinstance(piece, Text) and not _is_shifted(piece.style) else ""
