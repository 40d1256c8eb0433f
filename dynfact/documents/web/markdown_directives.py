"""MyST's directives, such as ```{note}. Only some hold prose; the others hold code, paths or settings."""

import re

from markdown_it.rules_block import StateBlock

from dynfact.documents.web.markdown_leaves import match_line, note_group, read_inside

DIRECTIVE = r"(?P<fence>`{3,}+|~{3,}+|:{3,}+)[ \t]*\{(?P<name>[A-Za-z][\w:-]*)\}[ \t]*(?!.*```)"

_WITH_TITLE = set(
    """admonition attention caution danger error hint important note seealso tip todo warning topic sidebar margin
    rubric centered contents table list-table csv-table dropdown card grid-item-card tab-item tab toggle""".split()
)
_WITH_VERSION = {"versionadded", "versionchanged", "versionremoved", "deprecated"}
_WITH_PROSE = {
    *(_WITH_TITLE - {"csv-table"}),
    *_WITH_VERSION,
    *"figure figure-md epigraph highlights pull-quote compound container div only hlist".split(),
    *"grid grid-item card-carousel tab-set tabs button-link button-ref".split(),
}
# Authors choose a fence of colons for prose, so with one of those an unknown directive is taken to hold prose.
_NEVER_PROSE = re.compile(
    r".*(?:code|include|auto|eval|toctree|math|raw|csv|glossary|mermaid|graph|test|index|literal)"
)

_TITLE = re.compile(r"(?P<title>\S(?:.*\S)?)")
_AFTER_VERSION = re.compile(r"\S+[ \t]+(?P<title>\S(?:.*\S)?)")
_OPTION = re.compile(r":(?:(?:alt|caption):[ \t]+(?P<text>[^\s\"'|>](?:.*\S)?)|[\w-]+:(?:[ \t]|$))")
_DASHES = re.compile(r"---+[ \t]*$")
_ENTRY = re.compile(r"(?P<text>[^<>]*[^<>\s]) <[^<>]+>[ \t]*$")


def read_directive(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    name, fence = found["name"], found["fence"]
    closing = re.compile(rf"{fence}{fence[0]}*[ \t]*$")
    last = first + 1
    while last < end and (state.isEmpty(last) or state.sCount[last] >= state.blkIndent):
        if match_line(closing, state, last) and not state.is_code_block(last):
            break
        last += 1
    argument = _AFTER_VERSION if name in _WITH_VERSION else _TITLE if name in _WITH_TITLE else None
    if argument and (title := argument.match(state.src, found.end(), state.eMarks[first])):
        note_group(state, "title", title, "title")
    line = _read_options(state, first + 1, last)
    if name in _WITH_PROSE or (fence[0] == ":" and not _NEVER_PROSE.match(name)):
        read_inside(state, line, last, state.blkIndent)
    elif name == "glossary":
        _read_definitions(state, line, last, state.sCount[first])
    elif name == "toctree":
        for entry in filter(None, (match_line(_ENTRY, state, own) for own in range(line, last))):
            note_group(state, "plain", entry, "text")
    state.line = last + 1 if last < end and match_line(closing, state, last) else last


def _read_definitions(state: StateBlock, line: int, end: int, term_indent: int) -> None:
    """The terms stay, since other pages refer to them by their words."""
    while line < end:
        if state.isEmpty(line) or state.sCount[line] <= term_indent:
            line += 1
        else:
            read_inside(state, line, end, state.sCount[line])
            line = state.line


def _read_options(state: StateBlock, line: int, end: int) -> int:
    """Returns the first line after them."""
    if line < end and match_line(_DASHES, state, line):
        return next((own + 1 for own in range(line + 1, end) if match_line(_DASHES, state, own)), line)
    while line < end and (option := match_line(_OPTION, state, line)):
        note_group(state, "plain", option, "text")
        line += 1
    return line
