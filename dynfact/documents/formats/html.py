"""HTML. Each run of text and inline elements is a segment; all else, attributes included, stays as it is."""

import re
from collections import Counter
from functools import partial
from html.parser import HTMLParser
from itertools import accumulate

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.limits import MAX_MARKUP_SIGNS, MAX_NESTING
from dynfact.documents.markup import Code, spell
from dynfact.documents.xml import declare_utf8, escape

_INLINE = set(
    "a abbr b bdi bdo big cite data del dfn em font i ins mark q s small span strike strong sub sup time u".split()
)
_VERBATIM_INLINE = {"code", "kbd", "samp", "tt", "var", "math", "svg"}
_VERBATIM = {"script", "style", "pre", "textarea", *_VERBATIM_INLINE}
_VOID = set("area base br col embed hr img input link meta source track wbr".split())
_END_IS_OPTIONAL = set("p li dt dd tr td th option optgroup thead tbody tfoot colgroup rt rp".split())
_CHARSET = re.compile(r"""charset\s*=\s*["']?(?!utf-8)([\w-]+)""", re.IGNORECASE)
_LANG = re.compile(r"""(\s(?:xml:)?lang\s*=\s*["']?)[\w-]+""", re.IGNORECASE)

_Event = tuple[int, str, str, dict[str, str | None]]
"""Place, kind, the tag's name or the text, and attributes."""


class _Events(HTMLParser):
    def __init__(self, text: str, offset: int) -> None:
        super().__init__()
        self._lines = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=offset))
        self.events: list[_Event] = []
        self.feed(text)
        self.close()

    def _add(self, kind: str, content: str = "", attributes: list[tuple[str, str | None]] | None = None) -> None:
        line, column = self.getpos()
        self.events.append((self._lines[line - 1] + column, kind, content, dict(attributes or ())))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("void" if tag in _VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("void", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        self._add("text", data)

    def handle_comment(self, data: str) -> None:
        self._add("comment")

    def handle_decl(self, decl: str) -> None:
        self._add("void")

    def handle_pi(self, data: str) -> None:
        self._add("comment")

    def unknown_decl(self, data: str) -> None:
        self._add("comment")


@register("html", ".html", ".htm", ".xhtml", opening=r"<!doctype\s+html|<html\b")
def read(builder: Builder) -> None:
    declare_utf8(builder)
    add_html(builder, 0, len(builder.text))


def add_html(builder: Builder, start: int, end: int) -> None:
    """Add the segments of a stretch of the file."""
    for stretch in re.finditer("<[^>]*", builder.text[start:end]):
        if stretch[0].count("<") > MAX_MARKUP_SIGNS:
            raise builder.error(start + stretch.start(), f"more than {MAX_MARKUP_SIGNS} tags begin here and none ends")
    text, events = builder.text, _Events(builder.text[start:end], start).events
    places = [*(event[0] for event in events), end]
    run: list[tuple[int, int, str | Code]] = []
    depths: Counter[str] = Counter()
    index = 0
    while index < len(events):
        place, kind, content, attributes = events[index]
        is_locked = attributes.get("translate") == "no" or "notranslate" in (attributes.get("class") or "").split()
        is_verbatim = kind == "start" and (content in _VERBATIM or is_locked)
        index = _after_element(events, index) if is_verbatim else index + 1
        stop = places[index]
        raw = text[place:stop]
        if kind in ("start", "end") and not is_verbatim and content not in _END_IS_OPTIONAL:
            depths[content] = depths[content] + 1 if kind == "start" else max(0, depths[content] - 1)
            if depths[content] > MAX_NESTING:
                raise builder.error(place, f"<{content}> is nested more than {MAX_NESTING} deep")
        if kind == "text":
            run.append((place, stop, re.sub(r"[ \t\n\r\f]+", " ", content)))
        elif is_verbatim and content in _INLINE | _VERBATIM_INLINE:
            run.append((place, stop, Code(raw)))
        elif content in _INLINE and kind != "void":
            run.append((place, stop, Code(raw, "open" if kind == "start" else "close", content)))
        elif kind == "comment" or content in ("img", "wbr"):
            run.append((place, stop, Code(raw, "mark")))
        else:
            _add_run(builder, run)
            run = []
            _update_declaration(builder, place, content, raw)
    _add_run(builder, run)


def _after_element(events: list[_Event], first: int) -> int:
    name, depth = events[first][2], 0
    for index in range(first, len(events)):
        if events[index][2] == name and events[index][1] in ("start", "end"):
            if events[index][1] == "start" and depth and name in _END_IS_OPTIONAL:
                return index
            depth += 1 if events[index][1] == "start" else -1
            if not depth:
                return index + 1
    return len(events)


def _add_run(builder: Builder, run: list[tuple[int, int, str | Code]]) -> None:
    if not any(isinstance(part, str) and part.strip(" ") for _, _, part in run):
        return
    parts, whole = [part for _, _, part in run], builder.text[run[0][0] : run[-1][1]]
    for index, strip in [(0, str.lstrip), (-1, str.rstrip)]:
        if isinstance(part := parts[index], str):
            parts[index] = strip(part, " ")
    start = run[-1][1] - len(whole.lstrip(" \t\n\r\f"))
    builder.segment(start, run[0][0] + len(whole.rstrip(" \t\n\r\f")), parts, partial(spell, escape=escape))


def _update_declaration(builder: Builder, place: int, tag: str, raw: str) -> None:
    """The page is now in UTF-8, and in another language."""
    if tag == "meta" and (charset := _CHARSET.search(raw)):
        builder.replace(place + charset.start(1), place + charset.end(1), "utf-8")
    elif tag == "html":
        builder.replace(place, place + len(raw), _LANG.sub(lambda it: it[1] + builder.reading.target_lang, raw))
