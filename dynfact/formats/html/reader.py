"""HTML. Its text and the attributes that people read are translated; all else stays as it is."""

import logging
import re
from collections.abc import Iterator
from functools import partial

from dynfact.formats.document import Builder
from dynfact.formats.html.attributes import root_tag, tag_pieces, text_parts
from dynfact.formats.html.elements import (
    ANNOTATIONS,
    INLINE,
    Element,
    OpenElements,
    Token,
    marked_language,
    tokens_of,
)
from dynfact.formats.html.inner_text import Piece, add_in_place, add_segment, code_of, spelling
from dynfact.formats.html.menus import with_labels_apart
from dynfact.formats.html.spaces import BLANKS, spell_no_break_spaces, with_spaces_back
from dynfact.formats.html.superscripts import with_raised_text_as_codes
from dynfact.formats.registry import register
from dynfact.formats.xml import declare_utf8, escape
from dynfact.languages.codes import primary_language
from dynfact.limits import MAX_NESTING
from dynfact.text.markup import Code, Parts, merged

logger = logging.getLogger(__name__)


@register("html", ".html", ".htm", ".xhtml", opening=r"<!doctype\s+html|<html\b")
def read(builder: Builder) -> None:
    declare_utf8(builder)
    HtmlReader(builder).add_page()


# Each run of text and inline elements is one segment.

_Item = list[Token]
"""One token, or all of an inline element that is not translated."""


class HtmlReader:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._open = builder, OpenElements()

    @property
    def is_translating(self) -> bool:
        """False if what was read so far has left an element open whose text is not translated."""
        return self._open.innermost.translates_text

    def add_page(self) -> None:
        tokens = self.pass_over(self._builder.text, 0)
        tags = [token for token in tokens if token.kind in ("start", "void")]
        is_whole = any(token.kind == "doctype" or token.name in ("head", "body") for token in tokens)
        if is_whole and not any(tag.name == "html" for tag in tags):
            place = next((it.start for it in tokens if it.name or it.text.strip()), len(self._builder.text))
            self._builder.replace(place, place, root_tag(self._builder.options))
        self._add_tokens(tokens)

    def add(self, text: str, start: int) -> None:
        """Add the segments of some HTML, which stands at `start` in a file of another format."""
        self._add_tokens(self.pass_over(text, start))
        if self.is_translating:  # the end tags of what is open may be in text that is not read here
            self._open = OpenElements()

    def pass_over(self, text: str, start: int) -> list[Token]:
        """Follow which elements open and close."""
        tokens = tokens_of(self._builder, text, start)
        for token in tokens:
            token.element = self._open.innermost
            if token.kind == "end":
                self._open.close(token.name, token.start, token.end)
            elif token.kind in ("start", "void"):
                self._open.close_before(token.name, token.start)
                token.element = self._element(token)
            if token.kind == "start":
                self._open.open(token.element)
                if self._open.depth(token.name) > MAX_NESTING:
                    raise self._builder.error(token.start, f"<{token.name}> is nested more than {MAX_NESTING} deep")
        return tokens

    def _element(self, tag: Token) -> Element:
        options = self._builder.options
        element = self._open.innermost.child(tag.name, tag.attributes, options.language)
        if tag.name in ("html", "body") and element.is_foreign and marked_language(tag.attributes):
            # A page's template often names a wrong language, so only the target language is believed.
            element.is_foreign = marked_language(tag.attributes) == primary_language(options.target_lang)
            if element.is_foreign:
                message = "%s is marked as being in %s already, so only what is marked as %s is translated"
                logger.warning(message, options.path, options.target_lang, options.source_lang)
        return element

    def _add_tokens(self, tokens: list[Token]) -> None:
        run: list[_Item] = []
        for item in _items(tokens):
            if _is_in_run(item):
                run.append(item)
            else:
                self._add_run(run)
                run = []
                add_in_place(self._builder, item[0].start, self._pieces(item))
        self._add_run(run)

    def _add_run(self, run: list[_Item]) -> None:
        builder, tokens = self._builder, [token for item in run for token in item]
        if not any(item[0].text.strip() for item in run):
            add_in_place(builder, tokens[0].start if tokens else 0, self._pieces(tokens))
            return
        parts = merged(part for item in run for part in self._parts(item))
        for index, strip in [(0, str.lstrip), (-1, str.rstrip)]:
            if isinstance(part := parts[index], str):
                parts[index] = strip(part, " ")
        parts = with_labels_apart(with_raised_text_as_codes(parts, escape))
        start = tokens[0].end - len(tokens[0].raw.lstrip(BLANKS))
        end = tokens[-1].start + len(tokens[-1].raw.rstrip(BLANKS))
        add_segment(builder, start, end, parts, partial(_write, builder.text[start:end], parts))

    def _pieces(self, tokens: list[Token]) -> Iterator[Piece]:
        for token in tokens:
            raw = self._builder.text[token.start : token.end]
            if token.attributes or (token.kind, token.name) == ("start", "html"):
                yield from tag_pieces(raw, token.element, self._builder.options)
            else:
                yield raw

    def _parts(self, item: _Item) -> Parts:
        first = item[0]
        if first.kind == "text" and first.element.is_preformatted:
            lines = re.split(r"(\s*\n\s*)", first.text)
            return [Code(line, "break") if index % 2 else line for index, line in enumerate(lines)]
        if first.kind == "text":
            return text_parts(first.raw)
        if first.name in ANNOTATIONS:
            return [code_of(self._pieces(item), "mark", first.name)]
        if len(item) > 1:
            return [code_of(self._pieces(item), "word")]
        if first.kind in ("start", "end"):
            return [code_of(self._pieces(item), "open" if first.kind == "start" else "close", first.name)]
        return [code_of(self._pieces(item), "mark")]


def _items(tokens: list[Token]) -> Iterator[_Item]:
    index = 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        if token.kind == "start" and token.name in INLINE and not token.element.translates_text:
            limit = tokens[-1].end if token.element.end is None else token.element.end
            while end < len(tokens) and tokens[end].start < limit:
                end += 1
            if any(inner.text.strip() and inner.element.translates_text for inner in tokens[index:end]):
                end = index + 1
        yield tokens[index:end]
        index = end


def _is_in_run(item: _Item) -> bool:
    first = item[0]
    if len(item) > 1 or first.kind == "comment" or first.name in ("img", "wbr"):
        return True
    return first.element.translates_text and (first.kind == "text" or first.name in INLINE)


def _write(raw: str, source: Parts, translation: Parts) -> str:
    def spell_text(text: str) -> str:
        return spell_no_break_spaces(escape(re.sub("[\n\r]+", " ", text)), raw)

    parts = with_spaces_back(source, translation)
    return "".join(spell_text(part) if isinstance(part, str) else spelling(part) for part in parts)
