"""From the leaves of a Markdown file to its segments."""

import re
from dataclasses import dataclass
from functools import partial

import regex

from dynfact.documents.document import Builder
from dynfact.documents.limits import MAX_MARKUP_SIGNS
from dynfact.documents.markup import Parts
from dynfact.documents.web.front_matter import add_front_matter
from dynfact.documents.web.heading_ids import HeadingIds, OldIds
from dynfact.documents.web.html_reader import HtmlReader
from dynfact.documents.web.inner_text import add_segment
from dynfact.documents.web.labels import with_labels_apart
from dynfact.documents.web.markdown_blocks import read_blocks
from dynfact.documents.web.markdown_escaping import (
    emphasis_count,
    escape_text,
    with_emphasis_as_html,
    write_plain,
    write_text,
)
from dynfact.documents.web.markdown_inline import Surroundings, parse_inline
from dynfact.documents.web.markdown_leaves import Leaf
from dynfact.documents.web.raised_text import with_raised_text_as_codes
from dynfact.documents.web.spaces import spell_no_break_spaces, with_spaces_back

_CHECKBOX = re.compile(r"\[[ xX]\][ \t]+")
_ENDING = regex.compile(
    r"""(?r)[ \t]*(?:<a (?:id|name)="[^"]*"></a>)*[ \t]*(?:(?<![:`*_)\]])\{(?::| ?[#.]| ?[\w-]+=)[^{}]*\})?\s*"""
)
_OWN_ID = re.compile(r"\{(?:[^{}]*[:\s])?(?:#|id=)")


class MarkdownReader:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._html, self._ids = builder, HtmlReader(builder), HeadingIds()
        self._leaves, self._labels = read_blocks(builder, add_front_matter(builder))
        self._heading_count = sum(leaf.kind == "heading" for leaf in self._leaves)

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
        if sum(map(content.count, "*_[<`~${")) > MAX_MARKUP_SIGNS:
            raise builder.error(leaf.start, f"a paragraph has more than {MAX_MARKUP_SIGNS} markup signs: split it")
        checkbox = _CHECKBOX.match(content) if leaf.kind == "paragraph" else None
        beginning, ending = checkbox[0] if checkbox else "", _ending(leaf, text[slice(*leaf.lines[-1])])
        content = content[len(beginning) : len(content) - len(ending)]
        line_start = text[leaf.lines[0][1] + 1 : leaf.lines[1][0]] if len(leaf.lines) > 1 else ""
        surroundings = Surroundings(builder.reading, self._labels, line_start)
        parts = parse_inline(content, surroundings)
        has_own_id = leaf.kind != "heading" or _OWN_ID.search(ending) or self._is_only_a_title(leaf)
        old_ids = None if has_own_id else self._ids.add(parts)
        parts = with_labels_apart(with_raised_text_as_codes(parts, escape_text))
        also = {"cell": "|", "title": '"' * (text[leaf.start - 1] == '"')}.get(leaf.kind, "") + "$" * ("\\$" in content)
        writer = _Writer(leaf.kind, content, parts, surroundings, also, old_ids, ending)
        if content:
            add_segment(builder, leaf.start + len(beginning), leaf.end - len(ending), parts, writer.write)

    def _is_only_a_title(self, heading: Leaf) -> bool:
        """A file's only heading, on its first line. A link to it leads to the top, with an id or without."""
        text = self._builder.text
        return self._heading_count == 1 and "\n" not in text[: heading.start] and not re.search(r"\S#|: #", text)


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


@dataclass(frozen=True)
class _Writer:
    kind: str
    raw: str
    source: Parts
    surroundings: Surroundings
    also_escaped: str
    old_ids: OldIds | None
    ending: str

    def write(self, translation: Parts) -> str:
        parts = with_spaces_back(self.source, translation)
        written = self._spell(parts)
        if emphasis_count(parts) and emphasis_count(parse_inline(written, self.surroundings)) < emphasis_count(parts):
            written = self._spell(with_emphasis_as_html(parts))
        if self.kind == "heading":
            written = re.sub(r"(?<![\\&])#(?=#*\s*\Z)", r"\\#", written)
        return written + (self.old_ids.anchors(parts, self.ending) if self.old_ids else "")

    def _spell(self, parts: Parts) -> str:
        written = write_text(parts, self.also_escaped, opens_block=self.kind in ("paragraph", "heading"))
        return spell_no_break_spaces(written, self.raw)
