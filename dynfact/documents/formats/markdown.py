"""Markdown. Headings, paragraphs and table cells are segments; code, link targets and front matter stay as they are."""

import re
from collections.abc import Iterator
from functools import partial
from html import unescape
from itertools import accumulate, pairwise

import tree_sitter_markdown
from tree_sitter import Language, Node, Parser

from dynfact.documents.document import Builder
from dynfact.documents.formats.html import add_html
from dynfact.documents.formats.registry import register
from dynfact.documents.limits import MAX_MARKUP_SIGNS, MAX_NESTING
from dynfact.documents.markup import Code, Parts, spell
from dynfact.documents.spans import tag_code

_TOO_DEEP = re.compile(
    rf"^(?:[ \t]{{0,3}}(?:>|(?:[-+*]|\d{{1,9}}[.)])[ \t])){{{MAX_NESTING + 1}}}|^[ \t>]{{{2 * MAX_NESTING},}}+[-+*\d]",
    re.M,
)
_OPAQUE = {"code_span", "uri_autolink", "email_autolink"}
_LINKS = {"inline_link", "full_reference_link", "collapsed_reference_link", "shortcut_link", "image"}
_EMPHASIS = {"emphasis": 1, "strong_emphasis": 2, "strikethrough": 1}
_SPECIAL = re.compile(r"[\\*`\[\]]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?])|&(?=#?\w+;)|~(?=~)")
_BLOCK_MARKER = re.compile(r"\A(\d+(?=[.)]\s)|(?=[-+]\s|#+\s|>|=+\Z|-+\Z))")


@register("markdown", ".md", ".markdown")
def read(builder: Builder) -> None:
    text = builder.text
    if too_deep := _TOO_DEEP.search(text):  # the parser itself would crash
        raise builder.error(too_deep.start(), f"lists or quotes are nested more than {MAX_NESTING} deep")
    data = text.encode() + b"\n"
    labels = {label.lower() for label in re.findall(r"^[ >]*\[([^\]\n]+)\]:", text, re.MULTILINE)}
    inline = _Inline(labels)
    leaves = list(_leaves(Parser(Language(tree_sitter_markdown.language())).parse(data).root_node))
    edges = [0, *(edge for node in leaves for edge in (node.start_byte, node.end_byte))]
    places = list(accumulate(len(data[start:end].decode()) for start, end in pairwise(edges)))
    for node, start, end in zip(leaves, places[::2], places[1::2], strict=True):
        if node.type == "html_block":
            if not any(child.end_byte > child.start_byte for child in node.named_children):  # not inside a quote
                add_html(builder, start, min(end, len(text)))
            continue
        cuts = [edge for child in node.named_children for edge in (child.start_byte, child.end_byte)]
        bounds = [node.start_byte, *cuts, node.end_byte]
        content = b"".join(data[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True)).decode()
        if sum(map(content.count, "*_[<`~$")) > MAX_MARKUP_SIGNS:
            raise builder.error(start, f"a paragraph has more than {MAX_MARKUP_SIGNS} markup signs: split it")
        is_heading = node.parent is not None and node.parent.type == "atx_heading"
        kept = re.sub(r"(?<![ \t])[ \t]+(#+|\{#[^{}]*\})$", "", content.rstrip()) if is_heading else content.rstrip()
        label = re.match(r"(\[\^[^\]]+\]:)?[ \t]*", kept)
        assert label is not None
        continuation = data[cuts[0] : cuts[1]].decode() if cuts else ""
        parts = inline.parse(kept[label.end() :], continuation)
        write = partial(_write, in_table=node.type == "pipe_table_cell", opens_block=not is_heading)
        builder.segment(start + label.end(), end - len(content) + len(kept), parts, write)


def _leaves(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type in ("inline", "pipe_table_cell", "html_block"):
            yield node
        else:
            stack += reversed(node.named_children)


def _write(parts: Parts, in_table: bool, opens_block: bool) -> str:
    """Escape whatever in a translation would be taken for markup."""

    def escape(text: str) -> str:
        text = _SPECIAL.sub(r"\\\g<0>", text)
        return text.replace("|", "\\|") if in_table else text

    written = spell(parts, escape)
    return _BLOCK_MARKER.sub(r"\1\\", written) if opens_block and not in_table else written


class _Inline:
    def __init__(self, labels: set[str]) -> None:
        self._parser, self._labels = Parser(Language(tree_sitter_markdown.inline_language())), labels

    def parse(self, content: str, continuation: str) -> list[str | Code]:
        """`continuation` is what each further line of the block begins with."""
        self._data, self._continuation = content.encode(), continuation
        return list(self._inside(self._parser.parse(self._data).root_node, 0, len(self._data), 0))

    def _raw(self, start: int, end: int) -> str:
        return self._data[start:end].decode().replace("\n", "\n" + self._continuation)

    def _text(self, start: int, end: int) -> str:
        return re.sub(r"(?<![ \t])[ \t]*\n[ \t]*", " ", self._data[start:end].decode())

    def _inside(self, node: Node, start: int, end: int, depth: int) -> Iterator[str | Code]:
        for child in node.named_children:
            if start <= child.start_byte and child.end_byte <= end:
                yield self._text(start, child.start_byte)
                yield from self._node(child, depth + 1)
                start = child.end_byte
        yield self._text(start, end)

    def _node(self, node: Node, depth: int) -> Iterator[str | Code]:
        start, end, kind = node.start_byte, node.end_byte, node.type
        raw = self._raw(start, end)
        # Between two prices is no formula.
        is_formula = kind == "latex_block" and not raw.rstrip("$")[-1:].isspace()
        if kind in _OPAQUE or is_formula or depth > MAX_NESTING:
            yield Code(raw)
        elif kind in _EMPHASIS:
            yield from self._pair(node, node, start + _EMPHASIS[kind], end - _EMPHASIS[kind], "", depth)
        elif kind in _LINKS:
            yield from self._link(node, raw, depth)
        elif kind == "html_tag":
            yield tag_code(raw)
        elif kind == "hard_line_break":
            yield Code(raw, "break")
        elif kind in ("entity_reference", "numeric_character_reference"):
            yield unescape(raw)
        else:
            yield raw[1:] if kind == "backslash_escape" else self._text(start, end)

    def _link(self, node: Node, raw: str, depth: int) -> Iterator[str | Code]:
        inner = next((child for child in node.named_children if child.type == "link_text"), None)
        is_note = node.type == "shortcut_link" and raw.startswith(("[^", "[!"))
        if inner is None or is_note:  # an image has no link text
            yield Code(raw, "mark")
        else:
            # Where the text is also the label, it has to be kept as the label.
            label = self._raw(inner.start_byte, inner.end_byte)
            by_text = node.type in ("shortcut_link", "collapsed_reference_link") and label.lower() in self._labels
            yield from self._pair(node, inner, inner.start_byte, inner.end_byte, f"][{label}]" * by_text, depth)

    def _pair(self, node: Node, inner: Node, start: int, end: int, closing: str, depth: int) -> Iterator[str | Code]:
        yield Code(self._raw(node.start_byte, start), "open", node.type)
        yield from self._inside(inner, start, end, depth)
        yield Code(closing or self._raw(end, node.end_byte), "close", node.type)
