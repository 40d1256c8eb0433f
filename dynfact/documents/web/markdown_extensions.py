"""The blocks that GitHub, MkDocs, MyST, Docusaurus and others add to Markdown. Their keywords stay as they are."""

import re
from collections.abc import Callable

from markdown_it.rules_block import StateBlock

from dynfact.documents.web.markdown_directives import DIRECTIVE, read_directive
from dynfact.documents.web.markdown_leaves import line_span, match_line, note, note_group, read_inside

_Reader = Callable[[StateBlock, re.Match[str], int, int], None]
"""Gets the match of a block's first line, that line, and the line that it cannot pass. It moves `state.line` on."""

_SIGN = re.compile(r"\W|\w{1,4}[.)] ")
_OPTION = re.compile(r":?[\w-]+:(?:[ \t]|$)")


def extension(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    """A block rule for the parser. It is asked to `only_look` whether a line ends the paragraph before it."""
    if state.is_code_block(first) or not match_line(_SIGN, state, first):
        return False
    for pattern, read in _INTERRUPTING if only_look else _INTERRUPTING + _OTHERS:
        if found := match_line(pattern, state, first):
            if not only_look:
                read(state, found, first, end)
            return True
    return False


def _one_line(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    note_group(state, "title", found, "title")
    note_group(state, "plain", found, "plain")
    state.line = first + 1


def _html_line(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    note(state, "html", found.span())
    state.line = first + 1


def _fence_line(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    """What stands between two such lines is plain Markdown, apart from indented options at its top."""
    _one_line(state, found, first, end)
    if state.line < end and match_line(_OPTION, state, state.line):
        while state.line < end and not state.isEmpty(state.line) and state.sCount[state.line] > state.sCount[first]:
            state.line += 1


def _indented_body(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    note_group(state, "title", found, "title")
    read_inside(state, first + 1, end, state.sCount[first] + 4)


def _labelled_body(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    """The body begins after the label. The parser is made to see the label as indentation, as it does in a list."""
    outer = state.tShift[first], state.sCount[first]
    indent = state.sCount[first] + min(4, len(found[0].expandtabs(4)))
    state.tShift[first], state.sCount[first] = found.end() - state.bMarks[first], indent
    read_inside(state, first, end, indent)
    state.tShift[first], state.sCount[first] = outer


def _until(closing: str) -> _Reader:
    """For a block that is kept whole. `closing` may refer to the groups of its first line."""

    def read(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
        wanted, line = re.compile(closing.format(*map(re.escape, found.groups()))), first + 1
        is_closed = wanted.search(state.src, found.end(), state.eMarks[first])
        while not is_closed and line < end and (state.isEmpty(line) or state.sCount[line] >= state.blkIndent):
            is_closed = wanted.search(state.src, *line_span(state, line))
            line += 1
        state.line = line

    return read


def _table(*rows: tuple[str, _Reader]) -> list[tuple[re.Pattern[str], _Reader]]:
    return [(re.compile(pattern), read) for pattern, read in rows]


_TITLE = r"(?P<title>\S(?:.*\S)?)"
_END = r"[ \t]*$"
_INTERRUPTING = _table(
    # Footnotes and definition lists
    (r"\[\^[^\]\s]+\]:[ \t]*|:[ \t]+(?=\S)", _labelled_body),
    # Lists that are numbered with letters
    (r"(?:[a-z#]|[ivx]{2,4}|[A-Z](?=.  ))[.)] +", _labelled_body),
    # !!! note "Title", ??? note and === "Tab"
    (rf'(?:!!!|\?\?\?\+?) ?[\w-]+(?: +[\w-]+)*(?: +"(?P<title>.*)")?{_END}', _indented_body),
    (rf'(?:!!!|\?\?\?\+?|===[!+]{{0,2}}) +"(?P<title>.*)"{_END}', _indented_body),
    (DIRECTIVE, read_directive),
    # :::tip[Title], ::: tip Title, ::: {.tip title="Title"} and /// tip | Title
    (r":{3,}+ ?[\w-]+\[(?P<title>.*)\]", _fence_line),
    (r':{3,}+ ?\{[^{}]*?\btitle="(?P<plain>[^"]*)"', _fence_line),
    (rf":{{3,}}+ ?[\w-]++[ \t]+(?![{{:]){_TITLE}{_END}|:::", _fence_line),
    (rf"/{{3,}}+ ?(?:html|[\w-]*caption)\b|/{{3,}}+(?: ?[\w-]+(?: *\| *{_TITLE})?)?{_END}", _fence_line),
    # An abbreviation's meaning
    (r"\*\[[^\]]+\]:[ \t]*(?P<plain>\S(?:.*\S)?)?", _one_line),
    # MyST's labels and breaks, attributes, a table of contents, and what a template puts in
    (rf"(?:\([^()]+\)=|\+\+\+(?: +\{{.*\}})?|\^\^\^|\{{:? *[#.:][^{{}}]*\}}|\{{:[^{{}}]*\}}){_END}", _one_line),
    (rf"(?i:\[toc\]|\[\[_?toc_?\]\]){_END}|;?-+8<-+ +\S", _one_line),
    (rf"-+8<-+{_END}", _until("8<-")),
    (r"\{%-? *(highlight|comment)\b", _until(r"\{{%-? *end{0}")),
    (rf"(?:\{{%[^%]*%\}}|\{{\{{[<%][^{{}}]*\}}\}}|\{{![^{{}}]*\}}|\{{\*[^{{}}]*\*\}}){_END}", _one_line),
    # Formulas
    (rf"\$\${_END}", _until(r"\$\$")),
    (rf"\\\[{_END}", _until(r"\\\]")),
    (r"\\begin\{([\w*]+)\}", _until(r"\\end\{{{0}\}}")),
    # An element that says that it holds Markdown
    (rf"<[a-z]+(?=[^<>]*\smarkdown(?![\w-]|=.?0))[^<>]*>{_END}", _html_line),
)
_OTHERS = _table(
    # [!NOTE], which may have a title
    (rf"\[![\w-]+\](?![(\[])[+-]?(?:[ \t]+{_TITLE})?{_END}", _one_line),
    # MyST's comment, and its attributes without a class or an id
    (rf"%(?:[ \t%]|$)|\{{[\w-]+=[^{{}}]*\}}{_END}", _one_line),
)
