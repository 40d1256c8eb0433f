"""Text inside a code, such as the description of an image that stands in a sentence."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from dynfact.formats.document import Builder
from dynfact.text.markup import Code, Parts, merged

Kind = Literal["word", "open", "close", "mark", "break"]


@dataclass(eq=False)
class InnerText:
    """It is a segment of its own, but the segment around it decides where its translation goes."""

    raw: str
    parts: Parts
    write: Callable[[Parts], str]
    written: str = field(init=False)

    def __post_init__(self) -> None:
        self.parts, self.written = merged(self.parts), self.raw

    def keep(self, translation: Parts) -> str:
        """Its slot's `write`, which leaves the writing to the segment around it."""
        self.written = self.raw if merged(translation) == self.parts else self.write(translation)
        return ""


@dataclass(frozen=True)
class Replacement:
    """A change that needs no translator, such as that of a language tag."""

    raw: str
    written: str


Piece = str | InnerText | Replacement


@dataclass(frozen=True, eq=False)
class ChangingCode(Code):
    pieces: tuple[Piece, ...] = ()


def code_of(items: Iterable[Piece | Code], kind: Kind, name: str = "") -> Code:
    """One code that is spelt as all the items in a row."""
    pieces = tuple(_pieces(items))
    raw = "".join(piece if isinstance(piece, str) else piece.raw for piece in pieces)
    if all(isinstance(piece, str) for piece in pieces):
        return Code(raw, kind, name)
    return ChangingCode(raw, kind, name, pieces)


def _pieces(items: Iterable[Piece | Code]) -> Iterator[Piece]:
    for item in items:
        if isinstance(item, ChangingCode):
            yield from item.pieces
        else:
            yield item.raw if isinstance(item, Code) else item


def spelling(code: Code) -> str:
    """With the translations of its inner texts."""
    return "".join(piece if isinstance(piece, str) else piece.written for piece in _pieces([code]))


def add_segment(builder: Builder, start: int, end: int, parts: Parts, write: Callable[[Parts], str]) -> None:
    """A segment, after its inner texts: a document's slots are written in order, so it finds them translated."""
    parts, raw = merged(parts), builder.text[start:end]
    changing = [part for part in parts if isinstance(part, ChangingCode)]
    for piece in _pieces(changing):
        if isinstance(piece, InnerText):
            builder.slot(start, start, piece.parts, piece.keep)

    def write_if_changed(translation: Parts) -> str:
        is_same = merged(translation) == parts and all(spelling(code) == code.raw for code in changing)
        return raw if is_same else write(translation)

    builder.slot(start, end, parts, write_if_changed)


def add_in_place(builder: Builder, start: int, pieces: Iterable[Piece]) -> None:
    """The pieces of markup that is in no segment, and so does not move."""
    for piece in pieces:
        end = start + len(piece if isinstance(piece, str) else piece.raw)
        if isinstance(piece, InnerText):
            builder.segment(start, end, piece.parts, piece.write)
        elif isinstance(piece, Replacement):
            builder.replace(start, end, piece.written)
        start = end
