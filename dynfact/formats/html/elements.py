"""HTML as tags and texts, which elements are open at each, and whether their text is to be translated."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate
from typing import Literal

from dynfact.formats.document import Builder
from dynfact.languages.codes import primary_language
from dynfact.limits import MAX_MARKUP_SIGNS, MAX_NESTING

Attributes = dict[str, str]

VOID = set("area base br col embed hr img input link meta source track wbr".split())
VERBATIM_INLINE = {"code", "kbd", "samp", "tt", "var", "math", "svg"}
ANNOTATIONS = {"rt", "rp", "rtc"}
"""What a `ruby` element says about its text."""
INLINE = {
    *"a abbr acronym b bdi bdo big button cite data del dfn em font i ins mark nobr q rb ruby s small span".split(),
    *"strike strong sub sup time u".split(),
    *VERBATIM_INLINE,
    *ANNOTATIONS,
}
_PROGRAMS = {"script", "style"}
_VERBATIM = {"pre", "textarea", *VERBATIM_INLINE, *ANNOTATIONS}

BLOCKS = """address article aside blockquote center dd details dialog div dl dt fieldset figcaption figure footer form
    h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search section summary table ul""".split()
_ROW_GROUPS = {"thead", "tbody", "tfoot"}
# By each element whose end tag may be omitted, the start tags that end it.
_ENDED_BY = {
    "p": set(BLOCKS),
    "head": {"body", *BLOCKS},
    "a": {"a"},
    "li": {"li"},
    "option": {"option", "optgroup", "hr"},
    "optgroup": {"optgroup", "hr"},
    "tr": {"tr", *_ROW_GROUPS},
    **{name: {"dt", "dd"} for name in ("dt", "dd")},
    **{name: {"rb", *ANNOTATIONS} for name in ("rb", "rt", "rp")},
    **{name: {"td", "th", "tr", *_ROW_GROUPS} for name in ("td", "th")},
    **{name: {"colgroup", "td", "th", "tr", *_ROW_GROUPS} for name in ("caption", "colgroup")},
    **dict.fromkeys(_ROW_GROUPS, _ROW_GROUPS),
}
# No start tag inside one of these ends an element outside it.
_CONTAINERS = {"ul", "ol", "menu", "dl", "table", "select", "ruby", "button", "template", "object"}
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_]\w+)*")


@dataclass(eq=False, slots=True)
class Element:
    name: str = ""
    is_locked: bool = False
    """By `translate="no"`."""
    is_foreign: bool = False
    """Marked as being in another language than the one that is read."""
    is_verbatim: bool = False
    is_preformatted: bool = False
    end: int | None = None
    """Where it ends in the file, once that is known."""

    @property
    def translates_attributes(self) -> bool:
        return not (self.is_locked or self.is_foreign)

    @property
    def translates_text(self) -> bool:
        return self.translates_attributes and not self.is_verbatim

    def child(self, name: str, attributes: Attributes, language: str) -> "Element":
        """It inherits whatever its own attributes do not say."""
        child = Element(name, self.is_locked, self.is_foreign, self.is_verbatim or name in _VERBATIM)
        child.is_preformatted = self.is_preformatted or name in ("pre", "textarea")
        translate = attributes.get("translate", "inherit").lower()
        if translate in ("yes", ""):
            child.is_locked = child.is_verbatim = False
        elif translate == "no" or "notranslate" in attributes.get("class", "").split():
            child.is_locked = True
        if marked := marked_language(attributes):
            child.is_foreign = marked != primary_language(language)
        child.is_verbatim = child.is_verbatim or name in _PROGRAMS
        return child


def marked_language(attributes: Attributes) -> str | None:
    tag = attributes.get("lang", attributes.get("xml:lang", "")).strip()
    return primary_language(tag) if _LANGUAGE_TAG.fullmatch(tag) else None


class OpenElements:
    def __init__(self) -> None:
        self._stack = [Element()]
        self._depths: Counter[str] = Counter()

    @property
    def innermost(self) -> Element:
        return self._stack[-1]

    def depth(self, name: str) -> int:
        return self._depths[name]

    def open(self, element: Element) -> None:
        self._stack.append(element)
        self._depths[element.name] += 1

    def close(self, name: str, start: int, end: int) -> None:
        """An end tag stands from `start` to `end`. It also ends whatever is still open inside its element."""
        while self._depths[name]:
            element = self._stack.pop()
            self._depths[element.name] -= 1
            element.end = end if element.name == name else start
            if element.name == name:
                break

    def close_before(self, name: str, place: int) -> None:
        """End the elements that a start tag of this name cannot be inside."""
        ended = []
        for element in reversed(self._stack[-MAX_NESTING:]):
            if element.name in _CONTAINERS:
                break
            if name in _ENDED_BY.get(element.name, ()):
                ended.append(element.name)
        for own in ended:
            self.close(own, place, place)


# HTML as a row of tags and texts, each with its place in the file.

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
    for unclosed in re.finditer("<[^>]*", text):
        if unclosed[0].count("<") > MAX_MARKUP_SIGNS:
            raise builder.error(start + unclosed.start(), f"more than {MAX_MARKUP_SIGNS} tags begin here and none ends")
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
