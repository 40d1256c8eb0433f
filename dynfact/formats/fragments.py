"""A text that is no file, as a program sends it: plain, or a fragment of HTML or XML."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from html import unescape
from itertools import pairwise

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder, ParsedFile, ReadOptions
from dynfact.formats.reading import parse_text
from dynfact.formats.xml import escape
from dynfact.limits import MAX_NESTING
from dynfact.text.markup import Code, spell
from dynfact.text.sentences import sentence_starts

_LONGEST_SEGMENT = 2000  # characters; a longer line is taken sentence by sentence, so that other work fits between
_LOCK = ' translate="no" data-dynfact=""'
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<[?!][^<>]*>"
    r"""|<(?P<closes>/)?(?P<name>[^\W\d][\w:.-]*+)(?:[^<>"']|"[^"<]*"|'[^'<]*')*+>""",
    re.DOTALL,
)


@dataclass(frozen=True, kw_only=True)
class Markup:
    """How to read a text. Tags are named without their brackets."""

    kind: str | None = None
    """`html`, `xml`, or None for plain text."""
    joins_lines: bool = False
    """Whether a line end is only a space."""
    ignored: Collection[str] = ()
    """Elements that are kept as they are, and take the place of a word."""
    splitting: Collection[str] = ()
    """XML elements that no sentence runs into or out of."""
    inline: Collection[str] = ()
    """XML elements that are part of a sentence."""
    detects_outline: bool = True
    """Whether any other XML element is splitting if there is no text beside it."""

    def __post_init__(self) -> None:
        if self.kind not in (None, "html", "xml"):
            raise DynfactError(f"the kind of markup is html or xml, not {self.kind!r}")


def parse_fragment(text: str, options: ReadOptions, markup: Markup) -> ParsedFile:
    if markup.kind == "html":
        return _parse_html(text, options, markup.ignored)
    builder = Builder(text, options)
    if markup.kind == "xml":
        _add_content(builder, _tree(builder), markup)
    else:
        _add_lines(builder, markup)
    return builder.finish()


def _add_lines(builder: Builder, markup: Markup) -> None:
    for line in re.finditer(r"(?s).+" if markup.joins_lines else r"[^\r\n]+", builder.text):
        text = line[0]
        starts = sentence_starts(text, builder.options.source_lang) if len(text) > _LONGEST_SEGMENT else []
        for start, end in pairwise([0, *(start for start in starts if text[start - 1].isspace()), len(text)]):
            builder.segment(line.start() + start, line.start() + end, [_as_read(text[start:end], markup)])


def _as_read(text: str, markup: Markup) -> str:
    return re.sub(r"(?<=\S)[ \t]*[\r\n]\s*(?=\S)", " ", text) if markup.joins_lines else text


def _parse_html(text: str, options: ReadOptions, ignored: Collection[str]) -> ParsedFile:
    """The ignored elements are marked in HTML's own way for as long as the text is being translated."""
    if ignored:
        text = re.sub(rf"(?i)<(?:{'|'.join(map(re.escape, ignored))})(?=[\s/>])", lambda tag: tag[0] + _LOCK, text)
    parsed = parse_text(text, options, "html")
    parsed.pack = lambda written: written.replace(_LOCK, "").encode()
    return parsed


@dataclass
class _Node:
    """An element, a text or a comment. A tag that has no partner is an element without content."""

    start: int
    end: int
    name: str | None = None
    """None for text, and empty for a comment or the like."""
    inside: tuple[int, int] | None = None
    children: list["_Node"] = field(default_factory=list)


def _tree(builder: Builder) -> list[_Node]:
    """Programs send XML that is not well-formed, such as half of an element, and DeepL takes it."""
    nodes: list[_Node] = []
    opened: list[int] = []  # places in `nodes`
    done = 0
    for tag in _MARKUP.finditer(builder.text):
        nodes += [_Node(done, tag.start())] if done < tag.start() else []
        done, name = tag.end(), tag["name"] or ""
        names = [nodes[place].name for place in opened] if tag["closes"] else []
        if name in names:
            while nodes[place := opened.pop()].name != name:
                pass
            element, nodes, element.children = nodes[place], nodes[: place + 1], nodes[place + 1 :]
            element.inside, element.end = (element.end, tag.start()), tag.end()
            continue
        if name and not tag["closes"] and not tag[0].endswith("/>"):
            opened.append(len(nodes))
            if len(opened) > MAX_NESTING:
                raise builder.error(tag.start(), f"elements are nested more than {MAX_NESTING} deep")
        nodes.append(_Node(*tag.span(), name))
    return nodes + ([_Node(done, len(builder.text))] if done < len(builder.text) else [])


def _add_content(builder: Builder, nodes: list[_Node], markup: Markup) -> None:
    has_text = any(node.name is None and builder.text[node.start : node.end].strip() for node in nodes)
    is_outline = markup.detects_outline and not has_text

    def splits(node: _Node) -> bool:
        if not node.name or node.name in markup.ignored:
            return False
        is_inline = node.name in markup.inline or not (is_outline and node.inside)
        return node.name in markup.splitting or not is_inline or any(map(holds_splitting, node.children))

    def holds_splitting(node: _Node) -> bool:
        return node.name in markup.splitting or any(map(holds_splitting, node.children))

    edges = [-1, *(place for place, node in enumerate(nodes) if splits(node)), len(nodes)]
    for before, after in pairwise(edges):
        if run := nodes[before + 1 : after]:
            parts = list(_parts(builder.text, run, markup))
            builder.segment(run[0].start, run[-1].end, parts, partial(spell, escape=escape))
        if after < len(nodes):
            _add_content(builder, nodes[after].children, markup)


def _parts(text: str, nodes: list[_Node], markup: Markup) -> Iterator[str | Code]:
    for node in nodes:
        raw = text[node.start : node.end]
        if node.name is None:
            yield _as_read(unescape(raw), markup)
        elif node.name in markup.ignored:
            yield Code(raw)
        elif node.inside and node.children:
            yield Code(text[node.start : node.inside[0]], "open", node.name)
            yield from _parts(text, node.children, markup)
            yield Code(text[node.inside[1] : node.end], "close", node.name)
        elif node.name == "br":
            yield Code(raw, "break")
        else:  # an empty element that stands apart from the words is a placeholder
            is_apart = not (text[node.start - 1 : node.start].strip() or text[node.end : node.end + 1].isalnum())
            yield Code(raw, "word" if is_apart and node.name else "mark")
