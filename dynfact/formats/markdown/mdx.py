"""The blocks of MDX: imports and exports, lines of tags and expressions, and paragraphs at any indentation."""

import re
from collections.abc import Iterator

from markdown_it.rules_block import StateBlock

from dynfact.formats.markdown.jsx import JavaScriptError, Tag, expression_end, statements_end, tag_at
from dynfact.formats.markdown.leaves import line_after, line_span, match_line, note, without_quote_signs

_STATEMENT = re.compile(r"(?:import|export)[ {*]")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)  # Docusaurus allows it
_LONGEST_QUOTED = 200  # lines of one tag or expression
_SPACE = re.compile(r"[ \t]*")
_UNDERLINE = re.compile(r"(?:-+|=+)[ \t]*$")


def items_in(text: str, place: int) -> Iterator[tuple[int, Tag | None]]:
    """For each tag, expression or comment in a row: where the space after it ends, and the tag if it is one."""
    while True:
        tag = None
        if text.startswith("{", place):
            place = expression_end(text, place)
        elif comment := _COMMENT.match(text, place):
            place = comment.end()
        elif tag := tag_at(text, place):
            place = tag.end
        else:
            return
        space = _SPACE.match(text, place)
        yield (place := space.end() if space else place), tag


def javascript(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    """A block rule. A line that has words beside its tags is a paragraph."""
    start = line_span(state, first)[0]
    is_at_margin = state.src[start - 1 : start] in ("", "\n") and not state.level
    try:
        if is_at_margin and not only_look and _STATEMENT.match(state.src, start):
            state.line = line_after(state, first, len(state.src[: statements_end(state.src, start)].rstrip()))
            return True
        stop = _end_of_tags(state, first, end) if state.src.startswith(("<", "{"), start) else None
    except JavaScriptError as error:
        raise state.env["builder"].error(start, f"not valid MDX: {error}") from error
    if stop is not None and not only_look:
        state.line = line_after(state, first, stop)
        note(state, "jsx", *(line_span(state, line) for line in range(first, state.line)))
    return stop is not None


def _end_of_tags(state: StateBlock, first: int, end: int) -> int | None:
    text, offset, start = state.src, 0, line_span(state, first)[0]
    if state.bMarks[first] and text[state.bMarks[first] - 1] != "\n":  # in a quote, whose signs would end a tag
        lines = [line_span(state, line) for line in range(first, min(end, first + _LONGEST_QUOTED))]
        text, offset = without_quote_signs(text, lines), start
    stop = max((stop for stop, _ in items_in(text, start - offset)), default=None)
    return stop + offset if stop is not None and text[stop : stop + 1] in ("", "\n") else None


def paragraph(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    """Or an underlined heading. The parser's own rules let no deeply indented line end a paragraph."""
    enders, outer = state.md.block.ruler.getRules("paragraph"), state.parentType
    state.parentType, line, is_heading = "paragraph", first + 1, False
    while line < state.lineMax and not state.isEmpty(line):
        is_heading = state.sCount[line] >= state.blkIndent and bool(match_line(_UNDERLINE, state, line))
        is_lazy = state.sCount[line] < 0  # the quote around it has looked at it
        if is_heading or (not is_lazy and any(ends(state, line, state.lineMax, True) for ends in enders)):
            break
        line += 1
    note(state, "heading" if is_heading else "paragraph", *(line_span(state, own) for own in range(first, line)))
    state.parentType, state.line = outer, line + is_heading
    return True
