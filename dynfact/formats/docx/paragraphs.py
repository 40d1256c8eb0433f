"""A paragraph as a segment, with codes around what is bold or otherwise differs from its plain text, and back."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from dynfact.formats.document import Builder
from dynfact.formats.docx.runs import (
    CODE_STYLES,
    Fragment,
    Kind,
    Style,
    Text,
    pieces_of,
    run_of,
    value_of,
    with_whole_fields,
)
from dynfact.formats.xml import Element
from dynfact.text.markup import Code, Parts, merged

_EMPHASIS = {"b", "i", "u", "strike", "dstrike", "vertAlign", "highlight", "rStyle", "smallCaps", "caps"}
_SEEN_ON_SPACES = {"u", "strike", "dstrike", "highlight", "shd", "rStyle"}


@dataclass(frozen=True, eq=False)
class StyleCode(Code):
    style: Style = field(default_factory=Style)


def add_paragraph(builder: Builder, paragraph: Element) -> None:
    styles = [value_of(style) for properties in paragraph.elements("pPr") for style in properties.elements("pStyle")]
    content = [child for child in paragraph.elements() if child.name != "pPr"]
    pieces = with_raised_text_kept(with_whole_fields(pieces_of(builder.text, content)), paragraph.prefix)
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


def _code(kind: Kind, style: Style) -> StyleCode:
    return StyleCode("", kind, "style", style)


def _runs(parts: Parts, plain: Style, prefix: str) -> Iterator[str]:
    opened = [plain]
    for part in merged(parts):
        if isinstance(part, str):
            yield run_of(part, opened[-1], prefix)
        elif isinstance(part, Fragment):
            yield part.xml
        elif isinstance(part, StyleCode) and part.kind == "open":
            opened.append(part.style)
        elif isinstance(part, StyleCode) and part.style in opened[1:]:
            del opened[opened.index(part.style, 1)]


# Short superscripts and subscripts. A model would read H₂O as one word, and all of it would end up lowered.

_SHORT = regex.compile(r"\S{1,8}")
_ORDINAL = regex.compile("st|nd|rd|th")
_LAST_WORD = regex.compile(r"(?r)\w+\Z")
_FIRST_WORD = regex.compile(r"\w*")
_LONGEST_SYMBOL = 2  # letters, as in km²; what is raised after a longer word refers to a note


def with_raised_text_kept(pieces: list[Text | Fragment], prefix: str) -> list[Text | Fragment]:
    """A formula becomes a word that is not translated, and the sign of a note a mark that follows its word."""

    def text(words: str, style: Style) -> Text:
        return Text(words, style, run_of(words, style, prefix))

    result: list[Text | Fragment] = []
    for piece in pieces:
        before = result[-1] if result else None
        if not isinstance(piece, Text):
            result.append(piece)
        elif isinstance(before, Fragment) and before.name == "formula" and (length := _length_in_formula(piece)):
            head, rest = text(piece.text[:length], piece.style), text(piece.text[length:], piece.style)
            result[-1] = Fragment(before.raw + head.text, "word", "formula", before.xml + head.xml)
            result += [rest] if rest.text else []
        elif not (isinstance(before, Text) and _is_raised(piece) and not _is_shifted(before.style)):
            result.append(piece)
        elif _ORDINAL.fullmatch(piece.text) and before.text[-1].isdigit():  # other languages write 1st otherwise
            result.append(text(piece.text, before.style))
        elif base := _base(before, piece):
            rest = text(before.text.removesuffix(base), before.style)
            formula = Fragment(base + piece.text, "word", "formula", text(base, before.style).xml + piece.xml)
            result[-1:] = [rest, formula] if rest.text else [formula]
        else:
            result.append(Fragment("", "mark", xml=piece.xml))
    return result


def _shift(style: Style) -> str:
    properties = dict(style.properties)
    return properties.get("vertAlign") or properties.get("position", "")


def _is_shifted(style: Style) -> bool:
    return bool(regex.search(r"script|[1-9]", _shift(style)))


def _is_raised(piece: Text) -> bool:
    """Or lowered."""
    return _is_shifted(piece.style) and bool(_SHORT.fullmatch(piece.text))


def _length_in_formula(piece: Text) -> int:
    return len(piece.text) if _is_raised(piece) else len(_FIRST_WORD.findall(piece.text)[0])


def _base(before: Text, raised: Text) -> str:
    """The symbol or number that the raised text makes a formula with, if any."""
    word = "".join(_LAST_WORD.findall(before.text))
    is_lowered = bool(regex.search("subscript|-", _shift(raised.style)))
    return word if is_lowered or word.isdigit() or len(word) <= _LONGEST_SYMBOL else ""
