"""The blocks that GitHub, MkDocs, MyST, Docusaurus and others add to Markdown. Their keywords stay as they are."""

import re
from collections.abc import Callable

from markdown_it.rules_block import StateBlock

from dynfact.formats.markdown.leaves import line_after, line_span, match_line, note, note_group, read_inside
from dynfact.formats.markdown.shortcodes import SHORTCODE, closing_of, holds_code, wording_in

# MyST's directives, such as ```{note}. Only some hold prose; the others hold code, paths or settings.

_DIRECTIVE = r"(?P<fence>`{3,}+|~{3,}+|:{3,}+)[ \t]*\{(?P<name>[A-Za-z][\w:-]*)\}[ \t]*(?!.*```)"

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

_DIRECTIVE_TITLE = re.compile(r"(?P<title>\S(?:.*\S)?)")
_AFTER_VERSION = re.compile(r"\S+[ \t]+(?P<title>\S(?:.*\S)?)")
_DIRECTIVE_OPTION = re.compile(r":(?:(?:alt|caption):[ \t]+(?P<text>[^\s\"'|>](?:.*\S)?)|[\w-]+:(?:[ \t]|$))")
_DASHES = re.compile(r"---+[ \t]*$")
_ENTRY = re.compile(r"(?P<text>[^<>]*[^<>\s]) <[^<>]+>[ \t]*$")


def _read_directive(state: StateBlock, found: re.Match[str], first: int, end: int) -> None:
    name, fence = found["name"], found["fence"]
    closing = re.compile(rf"{fence}{fence[0]}*[ \t]*$")
    last = first + 1
    while last < end and (state.isEmpty(last) or state.sCount[last] >= state.blkIndent):
        if match_line(closing, state, last) and not state.is_code_block(last):
            break
        last += 1
    argument = _AFTER_VERSION if name in _WITH_VERSION else _DIRECTIVE_TITLE if name in _WITH_TITLE else None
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
    while line < end and (option := match_line(_DIRECTIVE_OPTION, state, line)):
        note_group(state, "plain", option, "text")
        line += 1
    return line


# The rules for the parser.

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


def shortcode(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    """A block rule for a shortcode on lines of its own. It takes a body of code with it."""
    opening = SHORTCODE.match(state.src, line_span(state, first)[0])
    if not opening or state.is_code_block(first):
        return False
    closing = closing_of(state.src, opening, len(state.src)) if holds_code(opening) else None
    stop = (closing or opening).end()
    after = line_after(state, first, stop)
    if state.src[stop : state.eMarks[after - 1]].strip() and after == line_after(state, first, opening.end()):
        return False
    if not only_look:
        for span in wording_in(opening):
            note(state, "plain", span)
        state.line = after
    return True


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
    (_DIRECTIVE, _read_directive),
    # :::tip[Title], ::: tip Title, ::: {.tip title="Title"} and /// tip | Title
    (r":{3,}+ ?[\w-]+\[(?P<title>.*)\]", _fence_line),
    (r':{3,}+ ?\{[^{}]*?\btitle="(?P<plain>[^"]*)"', _fence_line),
    (rf":{{3,}}+ ?[\w-]++[ \t]+(?![{{:]){_TITLE}{_END}|:::", _fence_line),
    (rf"/{{3,}}+ ?(?:html|[\w-]*caption)\b|/{{3,}}+(?: ?[\w-]+(?: *\| *{_TITLE})?)?{_END}", _fence_line),
    (r"::[a-z][\w-]*(?:\[(?P<title>.*)\])?(?:\{.*\})?[ \t]*$", _one_line),
    # A link's address that a template fills in
    (r"\[[^\]]+\]:[ \t]*\{[{%]", _one_line),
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
