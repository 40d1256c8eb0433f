"""What changes inside a start tag (readable text, language, direction, encoding), and template instructions."""

import re
from collections.abc import Iterator
from functools import partial
from html import unescape

from dynfact.formats.document import ReadOptions
from dynfact.formats.html.elements import Attributes, Element, marked_language
from dynfact.formats.html.inner_text import InnerText, Piece, Replacement
from dynfact.formats.html.spaces import BLANKS, one_line, spell_no_break_spaces, with_spaces_back
from dynfact.formats.xml import escape
from dynfact.languages.codes import primary_language, script_of
from dynfact.text.markup import Code, Parts, merged, spell

_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s/>=]+)(?:\s*=\s*(?P<value>"[^"]*"|'[^']*'|[^\s>]*))?""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?(?!utf-8)([\w-]+)""", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp|avif|pdf)", re.IGNORECASE)

_TEXTS = set("alt title placeholder aria-label aria-description aria-placeholder aria-roledescription".split())
READABLE = {*_TEXTS, *"label caption description summary subtitle heading header text tooltip".split()}
"""The settings of a site's own components that hold wording, by custom."""
_TEXTS_OF = {"th": "abbr", "option": "label", "optgroup": "label", "track": "label", "table": "summary"}
_META_TEXTS = re.compile(r"description|keywords|(?:og|twitter):(?:title|description|image:alt)", re.IGNORECASE)
_RIGHT_TO_LEFT = {"Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg", "Mand", "Samr"}


def attributes_of(tag: str) -> Attributes:
    return {found["name"].lower(): unescape(_unquoted(found["value"] or "")) for found in _find_attributes(tag)}


def tag_pieces(tag: str, element: Element, options: ReadOptions) -> list[Piece]:
    """The start tag of an element, cut around what changes in it."""
    if element.name == "meta" and (charset := _CHARSET.search(tag)):
        return [tag[: charset.start(1)], Replacement(charset[1], "utf-8"), tag[charset.end(1) :]]
    attributes = attributes_of(tag)
    new_values = _new_values(element, attributes, options)
    pieces: list[Piece] = []
    done = 0
    for found in _find_attributes(tag):
        name, raw = found["name"].lower(), found["value"]
        if not raw:
            continue
        piece: Piece
        if name in new_values:
            quote = raw[0] if raw != _unquoted(raw) else ""
            piece = Replacement(raw, quote + new_values[name] + quote)
        elif element.translates_attributes and _is_text(element.name, name, attributes):
            parts = text_parts(_unquoted(raw).strip(BLANKS))
            piece = InnerText(raw, parts, partial(write_value, raw, parts))
        else:
            continue
        pieces += [tag[done : found.start("value")], piece]
        done = found.end()
    if missing := [f' {name}="{value}"' for name, value in new_values.items() if name not in attributes]:
        end = len(tag.rstrip(">").rstrip())
        pieces += [tag[done:end], Replacement("", "".join(missing))]
        done = end
    return [*pieces, tag[done:]]


def root_tag(options: ReadOptions) -> str:
    """An `<html>` tag for a page that has none."""
    values = _new_values(Element("html"), {}, options)
    return "<html" + "".join(f' {name}="{value}"' for name, value in values.items()) + ">"


def is_wording(value: str) -> bool:
    """Editors fill in an image's file name where its description is missing."""
    return any(map(str.isalpha, value)) and not _FILE_NAME.fullmatch(value)


def _find_attributes(tag: str) -> Iterator[re.Match[str]]:
    name = _NAME.match(tag)
    return _ATTRIBUTE.finditer(tag, name.end() if name else 0)


def _unquoted(value: str) -> str:
    return value[1:-1] if value.startswith(('"', "'")) else value


def _is_text(element: str, name: str, attributes: Attributes) -> bool:
    if element in ("link", "style") or not is_wording(attributes[name]):
        return False
    if (element, name) == ("meta", "content"):
        return any(_META_TEXTS.fullmatch(attributes.get(key, "")) for key in ("name", "property", "itemprop"))
    if (element, name) == ("input", "value"):
        kind = attributes.get("type", "").lower()
        # The value of a button with a name is sent to the server, which may depend on it.
        return kind in ("button", "reset") or (kind == "submit" and "name" not in attributes)
    return name in _TEXTS or name == _TEXTS_OF.get(element)


def write_value(raw: str, source: Parts, translation: Parts) -> str:
    """A bar would end a cell of a Markdown table."""
    quote, reference = ("'", "&#39;") if raw.startswith("'") else ('"', "&quot;")

    def spell_text(text: str) -> str:
        text = escape(one_line(text)).replace(quote, reference)
        return spell_no_break_spaces(text if "|" in raw else text.replace("|", "&#124;"), raw)

    return quote + spell(with_spaces_back(source, translation), spell_text) + quote


def _new_values(element: Element, attributes: Attributes, options: ReadOptions) -> Attributes:
    """Whatever spoke of the source language now speaks of the target language."""
    is_root = element.name == "html"
    values: Attributes = {}
    if not (is_root or (element.translates_text and attributes.keys() & {"lang", "xml:lang", "dir"})):
        return {}
    if is_root or element.name == "body" or marked_language(attributes) == primary_language(options.source_lang):
        names = [name for name in ("lang", "xml:lang") if name in attributes or (is_root and name == "lang")]
        values = dict.fromkeys(names, options.target_lang.replace("_", "-"))
    old, new = _direction(options.source_lang), _direction(options.target_lang)
    stated = attributes.get("dir", "ltr" if is_root else "").lower()
    if stated != new and (stated == old or (is_root and stated != "auto")):
        values["dir"] = new
    return values


def _direction(language: str) -> str:
    return "rtl" if script_of(language) in _RIGHT_TO_LEFT else "ltr"


# A site's HTML is often a template, whose instructions stand in the text.

_INSTRUCTION = re.compile(r"(\{\{[^{}]*\}\}|\{%[^{}]*%\}|\{#[^{}]*#\})")


def text_parts(raw: str) -> Parts:
    """A `{{ value }}` is a word of its sentence, and nothing moves across a `{% statement %}`."""
    return merged(
        Code(text, "word" if text.startswith("{{") else "break") if index % 2 else one_line(unescape(text))
        for index, text in enumerate(_INSTRUCTION.split(raw))
    )
