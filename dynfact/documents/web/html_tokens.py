"""HTML as a row of tags and texts, each with its place in the file."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate
from typing import Literal

from dynfact.documents.document import Builder
from dynfact.documents.limits import MAX_MARKUP_SIGNS
from dynfact.documents.web.html_elements import VOID, Attributes, Element

Kind = Literal["start", "end", "void", "text", "comment", "doctype"]


@dataclass(slots=True)
class Token:
    kind: Kind
    start: int
    end: int = 0
    name: str = ""
    raw: str = ""
    text: str = ""
    attributes: Attributes = field(default_factory=dict)
    element: Element = field(default_factory=Element)
    """The one that a start tag opens, and otherwise the innermost. The reader fills it in."""


def tokens_of(builder: Builder, text: str, start: int) -> list[Token]:
    """`text` stands at `start` in the file."""
    for stretch in re.finditer("<[^>]*", text):
        if stretch[0].count("<") > MAX_MARKUP_SIGNS:
            raise builder.error(start + stretch.start(), f"more than {MAX_MARKUP_SIGNS} tags begin here and none ends")
    parser = _Parser(text, start)
    try:
        parser.feed(text)
        parser.close()
    except AssertionError as error:  # how the parser refuses a `<![` section that it does not know
        raise builder.error(parser.place, "not valid HTML: a section that begins with <![ is malformed") from error
    end = start + len(text)
    for token in reversed(parser.tokens):
        token.end, token.raw = end, text[token.start - start : end - start]
        end = token.start
    return parser.tokens


class _Parser(HTMLParser):
    def __init__(self, text: str, start: int) -> None:
        super().__init__()
        self._lines = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=start))
        self.tokens: list[Token] = []

    @property
    def place(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column

    def _add_tag(self, kind: Kind, name: str, attributes: list[tuple[str, str | None]]) -> None:
        first_of_each = {key: value or "" for key, value in reversed(attributes)}
        self.tokens.append(Token(kind, self.place, name=name, attributes=first_of_each))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add_tag("void" if tag in VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add_tag("void", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add_tag("end", tag, [])

    def handle_data(self, data: str) -> None:
        self.tokens.append(Token("text", self.place, text=data))

    def handle_decl(self, decl: str) -> None:
        self.tokens.append(Token("doctype", self.place))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(Token("comment", self.place))

    handle_pi = unknown_decl = handle_comment
