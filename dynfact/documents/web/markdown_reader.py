"""From the leaves of a Markdown file to its segments."""

import re
from functools import partial

import regex

from dynfact.documents.document import Builder
from dynfact.documents.limits import MAX_MARKUP_SIGNS
from dynfact.documents.markup import Parts
from dynfact.documents.web.front_matter import add_front_matter
from dynfact.documents.web.heading_ids import Headings
from dynfact.documents.web.html_reader import HtmlReader
from dynfact.documents.web.inner_text import add_segment
from dynfact.documents.web.labels import with_labels_apart
from dynfact.documents.web.markdown_blocks import read_blocks
from dynfact.documents.web.markdown_escaping import (
    escape_text,
    write_plain,
)
from dynfact.documents.web.markdown_inline import Surroundings, parse_inline
from dynfact.documents.web.markdown_leaves import Leaf
from dynfact.documents.web.markdown_writer import MarkdownWriter
from dynfact.documents.web.raised_text import with_raised_text_as_codes

_CHECKBOX = re.compile(r"\[[ xX]\][ \t]+")
_ENDING = regex.compile(
    r"""(?r)[ \t]*(?:<a (?:id|name)="[^"]*"></a>)*[ \t]*(?:(?<![:`*_)\]])\{(?::| ?[#.]| ?[\w-]+=)[^{}]*\})?\s*"""
)


class MarkdownReader:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._html = builder, HtmlReader(builder)
        self._leaves, self._labels = read_blocks(builder, add_front_matter(builder))
        self._headings = Headings(builder.text, sum(leaf.kind == "heading" for leaf in self._leaves))

    def add_all(self) -> None:
        text, done = self._builder.text, 0
        for leaf in self._leaves:
            if not self._html.is_translating:  # inside an element such as `<div translate="no">`, which may have ended
                self._html.pass_over(text[done : leaf.start], done)
            if leaf.kind == "html":
                self._html.add(_without_quote_signs(text, leaf), leaf.start)
            elif leaf.kind == "plain" and self._html.is_translating:
                self._add_plain(leaf)
            elif self._html.is_translating:
                self._add_markdown(leaf)
            else:
                self._html.pass_over(text[leaf.start : leaf.end], leaf.start)
            done = leaf.end

    def _add_plain(self, leaf: Leaf) -> None:
        text = self._builder.text
        forbidden = '"\\' if text[leaf.start - 1] == '"' else "<>"
        self._builder.segment(*leaf.lines[0], [text[leaf.start : leaf.end]], partial(write_plain, forbidden=forbidden))

    def _add_markdown(self, leaf: Leaf) -> None:
        builder, text = self._builder, self._builder.text
        content = "\n".join(text[start:end] for start, end in leaf.lines)
        if sum(map(content.count, "*_[<`~${\\")) > MAX_MARKUP_SIGNS:
            raise builder.error(leaf.start, f"a paragraph has more than {MAX_MARKUP_SIGNS} markup signs: split it")
        checkbox = _CHECKBOX.match(content) if leaf.kind == "paragraph" else None
        beginning, ending = checkbox[0] if checkbox else "", _ending(leaf, text[slice(*leaf.lines[-1])])
        content = content[len(beginning) : len(content) - len(ending)]
        line_start = text[leaf.lines[0][1] + 1 : leaf.lines[1][0]] if len(leaf.lines) > 1 else ""
        surroundings = Surroundings(builder.reading, self._labels, line_start)
        parts = parse_inline(content, surroundings)
        start, end = leaf.start + len(beginning), leaf.end - len(ending)
        writer = MarkdownWriter(leaf.kind, content, _with_web_codes(parts), surroundings, text[start - 1] == '"')
        if leaf.kind == "heading" and content:
            start, write = self._headings.keeping_id(start, parts, ending, writer.write)
            add_segment(builder, start, end, writer.source, write)
        elif content:
            add_segment(builder, start, end, writer.source, writer.write)


def _with_web_codes(parts: Parts) -> Parts:
    return with_labels_apart(with_raised_text_as_codes(parts, escape_text))


def _ending(leaf: Leaf, last_line: str) -> str:
    """Spaces, and a heading's or a cell's attributes, are no part of the text."""
    found = _ENDING.match(last_line)
    assert found is not None
    is_own = leaf.kind == "heading" or (leaf.kind == "cell" and found[0].startswith(" {"))
    return found[0] if is_own else last_line[len(last_line.rstrip(" \t")) :]


def _without_quote_signs(text: str, leaf: Leaf) -> str:
    """Its text, with spaces for whatever the blocks around it put before its lines."""
    pieces, done = [], leaf.start
    for start, end in leaf.lines:
        pieces += [text[done:start].replace(">", " "), text[start:end]]
        done = end
    return "".join(pieces)
