"""Markdown and MDX. Headings, paragraphs and table cells are segments; code, link targets and keywords stay."""

import json
import re
import tomllib
from dataclasses import dataclass
from functools import partial

import regex
import yaml

from dynfact.formats.document import Builder
from dynfact.formats.html.elements import Element
from dynfact.formats.html.inner_text import add_in_place, add_segment
from dynfact.formats.html.menus import with_labels_apart
from dynfact.formats.html.reader import HtmlReader
from dynfact.formats.html.spaces import one_line, spell_no_break_spaces, with_spaces_back
from dynfact.formats.html.superscripts import with_raised_text_as_codes
from dynfact.formats.markdown import jsx, mdx, shortcodes
from dynfact.formats.markdown.blocks import read_blocks
from dynfact.formats.markdown.headings import Headings
from dynfact.formats.markdown.inline import Surroundings, parse_inline
from dynfact.formats.markdown.leaves import Kind, Leaf, without_quote_signs
from dynfact.formats.markdown.writing import emphasis_count, escape_text, with_emphasis_as_html, write_plain, write_text
from dynfact.formats.registry import register
from dynfact.limits import MAX_MARKUP_SIGNS
from dynfact.text.markup import Parts, plain_text


@register("markdown", ".md", ".markdown")
def read(builder: Builder) -> None:
    _MarkdownReader(builder, is_mdx=False).add_all()


@register("mdx", ".mdx")
def read_mdx(builder: Builder) -> None:
    _MarkdownReader(builder, is_mdx=True).add_all()


_CHECKBOX = re.compile(r"\[[ xX]\][ \t]+")
_ENDING = regex.compile(
    r"""(?r)[ \t]*(?:<a (?:id|name)="[^"]*"></a>)*[ \t]*(?:(?<![:`*_)\]])\{(?::| ?[#.]| ?[\w-]+=)[^{}]*\})?\s*"""
)
# The ways in which builders of MDX sites give a heading its id
_MDX_ENDING = regex.compile(r"(?r)[ \t]*(?:\\?\{#[^{}]*\}|\{/\*[^{}]*\*/\}|\[#[\w-]+\])\s*")


class _MarkdownReader:
    def __init__(self, builder: Builder, is_mdx: bool) -> None:
        self._builder, self._html, self._is_mdx = builder, HtmlReader(builder), is_mdx
        self._elements = [Element()]  # those of JSX that are open
        self._leaves, self._labels = read_blocks(builder, _add_front_matter(builder), is_mdx)
        self._headings = Headings(builder.text, sum(leaf.kind == "heading" for leaf in self._leaves))

    def add_all(self) -> None:
        text, done = self._builder.text, 0
        for leaf in self._leaves:
            if not self._html.is_translating:  # inside an element such as `<div translate="no">`, which may have ended
                self._html.pass_over(text[done : leaf.start], done)
            if leaf.kind == "jsx":
                self._add_tags(leaf)
            elif not self._elements[-1].translates_text:
                continue
            elif leaf.kind == "html":
                self._html.add(without_quote_signs(text, leaf.lines), leaf.start)
            elif leaf.kind == "plain" and self._html.is_translating:
                self._add_plain(leaf)
            elif self._html.is_translating:
                self._add_markdown(leaf)
            else:
                self._html.pass_over(text[leaf.start : leaf.end], leaf.start)
            done = leaf.end

    def _add_tags(self, leaf: Leaf) -> None:
        text, elements = without_quote_signs(self._builder.text, leaf.lines), self._elements
        for tag in (tag for _, tag in mdx.items_in(text, 0) if tag):
            element = jsx.element_of(text, tag, elements[-1], self._builder.options.language)
            add_in_place(self._builder, leaf.start + tag.start, jsx.pieces_of(text, tag, element))
            if tag.depth_change > 0:
                elements.append(element)
            elif tag.closes and len(elements) > 1:
                elements.pop()

    def _add_plain(self, leaf: Leaf) -> None:
        text = self._builder.text
        forbidden = '"\\' if text[leaf.start - 1] == '"' else "<>"
        parts = [shortcodes.unquoted(text[leaf.start : leaf.end])]
        self._builder.segment(*leaf.lines[0], parts, partial(write_plain, forbidden=forbidden))

    def _add_markdown(self, leaf: Leaf) -> None:
        builder, text = self._builder, self._builder.text
        content = "\n".join(text[start:end] for start, end in leaf.lines)
        if sum(map(content.count, "*_[<`~${\\")) > MAX_MARKUP_SIGNS:
            raise builder.error(leaf.start, f"a paragraph has more than {MAX_MARKUP_SIGNS} markup signs: split it")
        checkbox = _CHECKBOX.match(content) if leaf.kind == "paragraph" else None
        beginning, last_line = checkbox[0] if checkbox else "", text[slice(*leaf.lines[-1])]
        own_id = _MDX_ENDING.match(last_line) if self._is_mdx and leaf.kind == "heading" else None
        ending = own_id[0] if own_id else ""
        ending = _ending(leaf, last_line.removesuffix(ending)) + ending
        content = content[len(beginning) : len(content) - len(ending)]
        line_start = text[leaf.lines[0][1] + 1 : leaf.lines[1][0]] if len(leaf.lines) > 1 else ""
        surroundings = Surroundings(builder.options, self._labels, line_start, self._is_mdx)
        try:
            parts = parse_inline(content, surroundings)
        except jsx.JavaScriptError as error:
            raise builder.error(leaf.start, f"not valid MDX: {error}") from error
        start, end = leaf.start + len(beginning), leaf.end - len(ending)
        source = with_labels_apart(with_raised_text_as_codes(parts, partial(escape_text, also=surroundings.special)))
        writer = _MarkdownWriter(leaf.kind, content, source, surroundings, text[start - 1] == '"')
        if leaf.kind == "heading" and content:
            start, write = self._headings.keeping_id(start, parts, ending, writer.write)
            add_segment(builder, start, end, writer.source, write)
        elif content:
            add_segment(builder, start, end, writer.source, writer.write)


def _ending(leaf: Leaf, last_line: str) -> str:
    """Spaces, and a heading's or a cell's attributes, are no part of the text."""
    found = _ENDING.match(last_line)
    assert found is not None
    is_own = leaf.kind == "heading" or (leaf.kind == "cell" and found[0].startswith(" {"))
    return found[0] if is_own else last_line[len(last_line.rstrip(" \t")) :]


# From a translation to the Markdown of its heading, paragraph or cell.

_LIKE_A_STATEMENT = re.compile(r"\A(?=(?:import|export)[ {*]).")
_CLOSING_SIGNS = re.compile(r"(?<= )#(?=#*\s*\Z)")


@dataclass(frozen=True, slots=True)
class _MarkdownWriter:
    kind: Kind
    raw: str
    source: Parts
    surroundings: Surroundings
    is_in_quotes: bool

    def write(self, translation: Parts) -> str:
        parts = with_spaces_back(self.source, translation)
        written, wanted = self._spell(parts), emphasis_count(parts)
        if wanted and emphasis_count(parse_inline(written, self.surroundings)) < wanted:
            written = self._spell(with_emphasis_as_html(parts))
        return _CLOSING_SIGNS.sub(r"\\#", written) if self.kind == "heading" else written

    def _spell(self, parts: Parts) -> str:
        is_special = {"|": self.kind == "cell", '"': self.is_in_quotes, "$": "\\$" in self.raw}
        also = "".join(sign for sign in is_special if is_special[sign]) + self.surroundings.special
        written = write_text(parts, also, opens_block=self.kind in ("paragraph", "heading"))
        if self.surroundings.is_mdx:
            written = _LIKE_A_STATEMENT.sub(lambda letter: f"&#{ord(letter[0])};", written)
        return spell_no_break_spaces(written, self.raw)


# The settings at the top of a Markdown page. Its title and description are translated.

_KEYS = "title|description|sidebar_label"
_YAML = re.compile(r"---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+[^\s:][^\n:]*:\s)((?:.*\n)*?)(?:---|\.\.\.)[ \t]*$", re.M)
_TOML = re.compile(r"\+\+\+[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+(?:\[|[\w.-]+ *=))((?:.*\n)*?)\+\+\+[ \t]*$", re.M)
_TOML_TEXT = re.compile(rf"""^(?:{_KEYS}) *= *("(?:\\.|[^"\\\n])+"|'[^'\n]+')|^\[""", re.M)
# MkDocs also reads settings that have no lines around them.
_BARE = re.compile(rf"(?=(?:[a-z_-]+: .*\n)*?(?:{_KEYS}): )(?:[a-z_-]+: .*\n(?: {{4}}.*\n)*)++(?=\n)")
_BARE_TEXT = re.compile(rf"^(?:{_KEYS}): +(\S(?:.*\S)?)", re.M)


def _add_front_matter(builder: Builder) -> int:
    """Returns where it ends."""
    if found := _YAML.match(builder.text):
        _add_yaml(builder, *found.span(1))
    elif found := _TOML.match(builder.text):
        _add_toml(builder, *found.span(1))
    elif found := _BARE.match(builder.text):
        for setting in _BARE_TEXT.finditer(builder.text, 0, found.end()):
            builder.segment(*setting.span(1), [setting[1]], lambda parts: one_line(plain_text(parts)))
    return found.end() if found else 0


def _add_yaml(builder: Builder, start: int, end: int) -> None:
    text = builder.text[start:end]
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it cannot be read")
        cause = f"the front matter is not valid YAML: {problem}"
        raise builder.error(start + (mark.index if mark else 0), cause) from error
    for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
        raw = text[value.start_mark.index : value.end_mark.index].rstrip()
        is_text = value.tag.endswith(":str") and not raw.startswith(("&", "!"))  # an anchor's text is used elsewhere
        if is_text and re.fullmatch(_KEYS, str(key.value), re.IGNORECASE):
            place, parts = start + value.start_mark.index, [one_line(value.value).strip()]
            builder.segment(place, place + len(raw), parts, partial(_write_yaml, is_plain=value.style is None))


def _write_yaml(parts: Parts, is_plain: bool) -> str:
    """Without quotes if the source had none, and the translation needs none."""
    text = plain_text(parts)
    if is_plain and yaml.safe_dump(text, allow_unicode=True, width=float("inf")).removesuffix("\n...\n") == text:
        return text
    return yaml.safe_dump(text, allow_unicode=True, width=float("inf"), default_style='"').rstrip("\n")


def _add_toml(builder: Builder, start: int, end: int) -> None:
    try:
        settings = tomllib.loads(builder.text[start:end])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise builder.error(start, f"the front matter that begins here is not valid TOML: {error}") from error
    for setting in _TOML_TEXT.finditer(builder.text, start, end):
        if not setting[1]:  # a table begins, and its keys are not the page's
            break
        if isinstance(text := settings.get(setting[0].partition("=")[0].strip()), str):
            builder.segment(*setting.span(1), [text], lambda parts: json.dumps(plain_text(parts), ensure_ascii=False))
