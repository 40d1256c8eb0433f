"""Making one code of what belongs together, so that translation cannot take it apart."""

from collections.abc import Iterable, Iterator

from dynfact.documents.formats.docx.pieces import CONTAINERS, FieldSign, Fragment, Piece, Text, shows_text
from dynfact.documents.limits import MAX_NESTING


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
    visible = "".join(map(_visible, result))
    if not _is_closed(pieces[:start]) or not _is_closed(result):  # it begins or ends inside a link, say
        return list(map(_fixed, pieces))
    if shows_text(instruction, visible):
        opening, closing = _xml(pieces[:start]), _xml(pieces[-1:])
        return [Fragment("", "open", "field", opening), *result, Fragment("", "close", "field", closing)]
    if instruction.split()[:1] in (["XE"], ["TC"], ["TA"]):  # an entry for an index shows nothing
        return [Fragment("", "mark", xml=_xml(pieces))]
    return [Fragment(visible or "\ufffc", "word", xml=_xml(pieces))]


def _is_closed(pieces: list[Piece]) -> bool:
    """Whether every element that opens among them closes there."""
    depth = 0
    for piece in pieces:
        if isinstance(piece, Fragment) and piece.name in CONTAINERS:
            depth += {"open": 1, "close": -1}.get(piece.kind, 0)
            if depth < 0:
                return False
    return depth == 0


def _fixed(piece: Piece) -> Text | Fragment:
    return Fragment("", "break", xml=piece.xml) if isinstance(piece, FieldSign) else piece


def _visible(piece: Piece) -> str:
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
