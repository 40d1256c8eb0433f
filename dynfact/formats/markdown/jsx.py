"""The JavaScript in an MDX page: where its expressions, tags and statements end, and which attributes hold wording."""

import re
from functools import partial
from html import unescape
from typing import NamedTuple

from dynfact.formats.html.attributes import READABLE, is_wording, write_value
from dynfact.formats.html.elements import Element
from dynfact.formats.html.inner_text import InnerText, Piece
from dynfact.formats.html.spaces import one_line
from dynfact.limits import MAX_NESTING
from dynfact.text.spans import Span


class JavaScriptError(Exception):
    """Its argument says what is wrong."""


class Tag(NamedTuple):
    name: str
    """Empty for a fragment."""
    start: int
    end: int
    closes: bool
    is_empty: bool
    strings: dict[str, Span]
    """The places of the attributes' values that are strings, with their quotes."""

    @property
    def depth_change(self) -> int:
        return -1 if self.closes else 0 if self.is_empty else 1


_TAG_NAME = re.compile(r"<(?P<closes>/\s*)?(?P<name>(?:[^\W\d]|\$)[\w$.:-]*|(?=>))")
_IN_TAG = re.compile(
    r"""\s*+(?:(?P<end>(?:/\s*)?>)|(?=\{)|//.*|/\*(?s:.*?)\*/"""
    r"""|(?P<name>[\w$:-]++)(?:\s*=\s*(?:(?P<string>"[^"]*"|'[^']*')|(?=\{)))?)"""
)
_TOKEN = re.compile(
    r"""(?P<blank>\n[ \t]*(?=\n))|(?P<skipped>\s|//.*|/\*(?s:.*?)(?:\*/|\Z))"""
    r"""|"(?:\\[\s\S]|[^"\\\n])*+"|'(?:\\[\s\S]|[^'\\\n])*+'|[\w$]+|\+\+|--|<<|\S"""
)
_PATTERN = re.compile(r"/(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\[\n])++/")
_IN_TEMPLATE = re.compile(r"(?:\\[\s\S]|\$(?!\{)|[^`\\$])*+(?:`|\$(?=\{))")
_IN_CHILDREN = re.compile(r"[<{]")
# After these, `<` begins a tag and `/` a regular expression, and a statement cannot end.
_BEFORE_A_VALUE = {*"([{,=:?&|!+-*%>", "return", "default", "yield", "await", "typeof", "case"}


def expression_end(text: str, start: int, depth: int = 0) -> int:
    """`start` is the place of its opening brace."""
    return _code_end(text, start + 1, "}", depth + 1)


def statements_end(text: str, start: int) -> int:
    """Imports and exports last until an empty line at which they are complete."""
    return _code_end(text, start, "", 0)


def _code_end(text: str, place: int, closer: str, depth: int) -> int:
    if depth > MAX_NESTING:
        raise JavaScriptError(f"JavaScript is nested more than {MAX_NESTING} deep")
    last = "("
    while token := _TOKEN.match(text, place):
        sign, place, wants_value = token[0], token.end(), last in _BEFORE_A_VALUE
        if sign == closer or (token["blank"] and not closer and not wants_value):
            return place
        if token["blank"] or token["skipped"]:
            continue
        if sign in ("(", "[", "{"):
            place, sign = _code_end(text, place, ")]}"["([{".index(sign)], depth + 1), ")"
        elif sign == "`":
            place = _template_end(text, place, depth)
        elif sign == "/" and wants_value and (pattern := _PATTERN.match(text, token.start())):
            place = pattern.end()
        elif sign == "<" and wants_value and (tag := tag_at(text, token.start(), depth)):
            place = _element_end(text, tag, depth)
        last = sign
    if closer:
        raise JavaScriptError(f"a {closer} is missing")
    return place


def _template_end(text: str, place: int, depth: int) -> int:
    while found := _IN_TEMPLATE.match(text, place):
        if found[0].endswith("`"):
            return found.end()
        place = expression_end(text, found.end(), depth)
    raise JavaScriptError("a ` is missing")


def _element_end(text: str, first: Tag, depth: int) -> int:
    """Between tags is text, in which an apostrophe begins no string."""
    place, opened = first.end, first.depth_change
    while opened > 0:
        if not (sign := _IN_CHILDREN.search(text, place)):
            raise JavaScriptError(f"<{first.name}> is never closed")
        if sign[0] == "{":
            place = expression_end(text, sign.start(), depth)
        elif tag := tag_at(text, sign.start(), depth):
            place, opened = tag.end, opened + tag.depth_change
        else:
            place = sign.end()
    return place


def tag_at(text: str, start: int, depth: int = 0) -> Tag | None:
    if not (opening := _TAG_NAME.match(text, start)):
        return None
    place = opening.end()
    strings: dict[str, Span] = {}
    while found := _IN_TAG.match(text, place):
        place = found.end()
        if found["end"]:
            return Tag(opening["name"], start, place, bool(opening["closes"]), found["end"] != ">", strings)
        if found["string"]:
            strings[found["name"]] = found.span("string")
        elif text.startswith("{", place):
            place = expression_end(text, place, depth)
    return None


# What a tag means for the translation.

_HOLDS_CODE = re.compile(r"Code|(?:Inline|Live)Code|CodeBlock|Kbd|Pre|Mermaid|(?:Inline|Block)?Math|FileTree|Head")
_NAME_OF_A_THING = re.compile(r"[^\sA-Z]\S*|\S*(?:[/_<(]|\.\w|[a-z][A-Z])\S*")


def element_of(text: str, tag: Tag, parent: Element, language: str) -> Element:
    """A component's `lang` is its own affair, and is mostly that of some code."""
    given = {name.replace("className", "class"): text[low + 1 : high - 1] for name, (low, high) in tag.strings.items()}
    if not tag.name.islower():
        given.pop("lang", None)
    return parent.child("code" if _HOLDS_CODE.fullmatch(tag.name) else tag.name, given, language)


def is_readable(name: str, value: str) -> bool:
    """Whether a setting of a component or a shortcode is shown as words. `npm` and `src/app.js` are names."""
    is_named = name in ("alt", "aria-label") or not _NAME_OF_A_THING.fullmatch(value)
    return name in READABLE and is_wording(value) and is_named


def pieces_of(text: str, tag: Tag, element: Element) -> list[Piece]:
    """The tag, cut around the attributes that are translated."""
    pieces: list[Piece] = []
    done = tag.start
    for name, (start, end) in sorted(tag.strings.items(), key=lambda it: it[1]):
        raw = text[start:end]
        parts = [one_line(unescape(raw[1:-1])).strip()]
        if element.translates_attributes and is_readable(name, parts[0]):
            pieces += [text[done:start], InnerText(raw, parts, partial(write_value, raw, parts))]
            done = end
    return [*pieces, text[done : tag.end]]
