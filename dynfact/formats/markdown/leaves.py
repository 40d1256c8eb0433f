"""The places in a Markdown file that hold text, as the block parser notes them."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

from markdown_it.rules_block import StateBlock

from dynfact.text.spans import Span

Kind = Literal["paragraph", "heading", "cell", "title", "plain", "html", "jsx"]
"""A `title` is Markdown in the line that opens a block. What is `plain` is not read as Markdown."""


@dataclass(frozen=True)
class Leaf:
    kind: Kind
    lines: list[Span]
    """Without the signs of the quotes and lists around them."""

    @property
    def start(self) -> int:
        return self.lines[0][0]

    @property
    def end(self) -> int:
        return self.lines[-1][1]


def line_span(state: StateBlock, line: int) -> Span:
    return state.bMarks[line] + state.tShift[line], state.eMarks[line]


def line_after(state: StateBlock, first: int, place: int) -> int:
    """The line after the one in which something that began in the line `first` ends."""
    return bisect_left(state.eMarks, place, first) + 1


def without_quote_signs(text: str, lines: list[Span]) -> str:
    """The text of these lines, with spaces for whatever the blocks around them put before them."""
    pieces, done = [], lines[0][0]
    for start, end in lines:
        pieces += [text[done:start].replace(">", " "), text[start:end]]
        done = end
    return "".join(pieces)


def match_line(pattern: re.Pattern[str], state: StateBlock, line: int) -> re.Match[str] | None:
    return pattern.match(state.src, *line_span(state, line))


def note(state: StateBlock, kind: Kind, *lines: Span) -> None:
    state.env["leaves"].append(Leaf(kind, list(lines)))


def note_group(state: StateBlock, kind: Kind, found: re.Match[str], group: str) -> None:
    if found.groupdict().get(group):
        note(state, kind, found.span(group))


def read_inside(state: StateBlock, first: int, end: int, indent: int) -> None:
    """Parse the body of a block, which lasts until the line `end` or one that is indented less."""
    outer = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax, state.line = indent, end, first
    state.level += 2  # as a list's item does
    state.md.block.tokenize(state, first, end)
    state.level -= 2
    state.blkIndent, state.lineMax = outer
