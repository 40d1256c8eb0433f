"""Markdown's blocks. The parser knows only their lines, so its rules are wrapped to note where the text stands."""

import re
from collections.abc import Callable
from functools import cache

import regex
from markdown_it import MarkdownIt, rules_block
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.rules_block import StateBlock

from dynfact.formats.document import Builder
from dynfact.formats.markdown import mdx
from dynfact.formats.markdown.extensions import extension, shortcode
from dynfact.formats.markdown.leaves import Leaf, line_span, match_line, note, note_group
from dynfact.limits import MAX_NESTING

_DEEPEST = 2 * MAX_NESTING  # a list and its item are a level each
_HEADING_SIGNS = re.compile(r"#+[ \t]*")
_CELL = regex.compile(r"(?:\\.|(`{1,3}+)[^`]{1,200}\1|[^|])++")
_ROW = re.compile(r"\|.*\|[ \t]*$|\+[-=:+]+\+[ \t]*$")
_LINK_TITLE = re.compile(r'\[[^\]]+\]:[ \t]*\S+[ \t]+"(?P<title>[^"\\]+)"[ \t]*$')


def read_blocks(builder: Builder, start: int, is_mdx: bool) -> tuple[list[Leaf], set[str]]:
    """The leaves from `start` on, in order, and the labels that links can refer to."""
    leaves: list[Leaf] = []
    references: dict[str, object] = {}
    parser, text = _parser(is_mdx), "\n" * start + builder.text[start:]
    parser.block.parse(text, parser, {"builder": builder, "leaves": leaves, "references": references}, [])
    return leaves, set(references)


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST}).enable("table")
    rules, interrupts = parser.block.ruler, ["paragraph", "reference", "blockquote"]
    rules.before("table", "depth", _check_depth)
    if is_mdx:
        rules.before("table", "javascript", mdx.javascript, {"alt": interrupts})
    else:
        rules.before("table", "shortcode", shortcode, {"alt": interrupts})
    rules.before("table", "extension", extension, {"alt": interrupts})
    rules.at("table", _noting(rules_block.table, _note_rows), {"alt": ["paragraph", "reference"]})
    rules.at("reference", _noting(rules_block.reference, _note_link_title))
    rules.at("html_block", _noting(rules_block.html_block, _note_html), {"alt": interrupts})
    rules.at("heading", _noting(rules_block.heading, _note_heading), {"alt": interrupts})
    rules.before("lheading", "row", _noting(_loose_row, _note_rows))
    rules.at("lheading", _noting(rules_block.lheading, _note_underlined_heading))
    rules.at("paragraph", _noting(rules_block.paragraph, _note_paragraph))
    if is_mdx:
        rules.at("paragraph", mdx.paragraph)
        rules.disable(["code", "html_block", "lheading"])
    return parser


def _noting(rule: RuleFuncBlockType, note_lines: Callable[[StateBlock, range], None]) -> RuleFuncBlockType:
    def noting_rule(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
        applies = rule(state, first, end, only_look)
        if applies and not only_look:
            note_lines(state, range(first, state.line))
        return applies

    return noting_rule


def _check_depth(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    if state.level > _DEEPEST:
        cause = f"lists or quotes are nested more than {MAX_NESTING} deep"
        raise state.env["builder"].error(state.bMarks[first], cause)
    return False


def _loose_row(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    """Other dialects take more for a table than GitHub does, and its rows must not be joined as a paragraph's are."""
    if not match_line(_ROW, state, first):
        return False
    state.line = first + 1
    return True


def _note_rows(state: StateBlock, lines: range) -> None:
    for line in lines:
        for cell in _CELL.finditer(state.src, *line_span(state, line)):
            if cell[0].strip(" \t-:=+"):
                note(state, "cell", (cell.end() - len(cell[0].lstrip(" \t")), cell.end()))


def _note_link_title(state: StateBlock, lines: range) -> None:
    if found := match_line(_LINK_TITLE, state, lines[0]):
        note_group(state, "plain", found, "title")


def _note_html(state: StateBlock, lines: range) -> None:
    note(state, "html", *(line_span(state, line) for line in lines))


def _note_heading(state: StateBlock, lines: range) -> None:
    signs = match_line(_HEADING_SIGNS, state, lines[0])
    assert signs is not None
    text = state.src[signs.end() : state.eMarks[lines[0]]].rstrip(" \t")
    unclosed = text.rstrip("#")
    kept = unclosed if unclosed[-1:] in ("", " ", "\t") else text
    note(state, "heading", (signs.end(), signs.end() + len(kept)))


def _note_underlined_heading(state: StateBlock, lines: range) -> None:
    note(state, "heading", *(line_span(state, line) for line in lines[:-1]))


def _note_paragraph(state: StateBlock, lines: range) -> None:
    note(state, "paragraph", *(line_span(state, line) for line in lines))
