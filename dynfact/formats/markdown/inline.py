"""The text of one Markdown block as parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import regex
from markdown_it import MarkdownIt
from markdown_it.common import html_re
from markdown_it.common.utils import normalizeReference
from markdown_it.helpers import parseLinkLabel
from markdown_it.rules_inline import StateInline

from dynfact.formats.document import ReadOptions
from dynfact.formats.html.attributes import attributes_of, is_wording, tag_pieces
from dynfact.formats.html.elements import ANNOTATIONS, INLINE, VOID, Element
from dynfact.formats.html.inner_text import InnerText, Kind, Piece, code_of
from dynfact.formats.markdown import jsx, shortcodes
from dynfact.formats.markdown.writing import write_plain, write_text
from dynfact.text.markup import Code, Parts, merged

# Attributes, as in `[text](address){ .button }`, count only straight after what they belong to.
_ATTRIBUTES = r"(?:\{(?::| ?[#.]| ?[\w-]+=)[^{}\n]*\})?"
_CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?s:.+?)(?<!`)(?P=ticks)(?!`)"
_KEPT = regex.compile(
    rf"(?P<word>(?:\{{[A-Za-z][\w:+-]*\}})?{_CODE_SPAN}{_ATTRIBUTES}"  # with a MyST role
    r"|<[A-Za-z][\w+.-]{1,31}:[^\s<>]*>|<[\w.+-]+@[\w.-]+>"
    r"|\$\$[^$]+\$\$|(?<![\w$])\$(?![\s$])[^$]*(?<![\s\\])\$(?!\d)"  # between two prices is no formula
    r"|\\\((?=(?:[^\\]|\\(?!\))){0,500}?(?:[\^_=]|\\\w))[^\n]{1,500}?\\\)"
    r"|\{\{[^{}]*\}\}|\{%[^%]*%\}|\[\[[^\[\]\n]+\]\](?![(\[])"
    r"|(?<![\w+])\+\+(?:[\w+-]|\"[^\"]*\"){1,80}?\+\+(?![\w+]))"
    rf"|(?P<emoji>(?<![\w:]):(?:[a-z][\w-]*|[+-]1):(?![\w:]){_ATTRIBUTES})"
    rf"|(?P<mark>\[\^[^\]\s]+\]|{html_re.comment}|{html_re.processing}|(?<=[*_^~=])(?=\{{){_ATTRIBUTES}(?<=\}}))"
    r"|(?P<break>\\\n)"
)
_ROLE_WITH_TITLE = regex.compile(r"(\{(?:[\w:+-]*:)?(?:ref|doc|term|any|download)\}`)([^`<>]*[^`<>\s])(\s*<[^`<>]+>`)")
_TAG = regex.compile(f"(?={html_re.open_tag}|{html_re.close_tag})</?(?P<name>[\\w-]+)(?:[^>\"']|\"[^\"]*\"|'[^']*')*>")
_SIGNED = regex.compile(
    r"(?<![\w=^])(?P<sign>==|\^\^)(?P<inner>[^\s=^][^=^]{0,500})(?<!\s)(?P=sign)"
    r"|(?<=\w)(?P<sign>~)(?P<inner>[\w+-]{1,20})~(?!~)"
    r"|(?<![\^\[])(?P<sign>\^)(?P<inner>[^\s^`]{1,200})(?<!\[)\^(?!\^)"
)
_TARGET = regex.compile(
    r"""\(\s*+(?:<[^<>\n]*>|(?P<address>(?:\{\{[^{}\n]*\}\}|\{%[^%\n]*%\}"""
    r"""|\\.|[^()\s\\]| (?![\s"'])|\((?&address)\))*+))"""
    r"""(?:\s+(?:"(?P<title>[^"\\]*)"|"(?:\\.|[^"\\])*"|'(?P<title>[^'\\]*)'|'(?:\\.|[^'\\])*'))?\s*\)"""
    r"|\[(?P<label>[^\[\]]*)\]"
    rf"|(?=\{{){_ATTRIBUTES}(?<=\}})"  # a span that has only attributes
)
# Pandoc's citations. A key takes its locator with it, since that is known only in its own words.
_KEY = r"(?<![\w@/])-?@(?:\{[^{}\s]+\}|\w+(?:[:.#$%&+?<>~/-]\w+)*)"
_LOCATOR = r"(?:(?:\p{L}{1,6}\.|§+|(?:page|chapter|section|figure|line|part|volume)s?)\s*)?(?:\d\w*|[ivxlc]+\b)"
_CITED = regex.compile(rf"({_KEY}(?:,?\s*\{{[^{{}}]*\}}|(?:,?\s*{_LOCATOR}(?:(?:[-–.:]+|,\s*)\d+)*)+(?:\s*ff?\.)?)?)")
_CITED_IN_TEXT = regex.compile(rf"{_KEY}(?: \[{_LOCATOR}[^\[\]]*\](?![(\[]))?")
_AFTER_LINK = regex.compile(_ATTRIBUTES)
_SCHEME = regex.compile(r"(?r)\b(?:https?|ftp)")
_ADDRESS = regex.compile(r"://(?:[^\s<>()\[\]\"`\p{Han}、。，]|\([^\s()]*\))*[\w/=#](?<![\p{Han}_])")


@dataclass(frozen=True)
class Surroundings:
    options: ReadOptions
    labels: set[str]
    """Those that the file defines for links."""
    line_start: str = ""
    """What each further line of the block begins with."""
    is_mdx: bool = False

    @property
    def special(self) -> str:
        """The signs that text must escape, beyond those of Markdown."""
        return "{}<" if self.is_mdx else ""


def parse_inline(text: str, surroundings: Surroundings) -> list[str | Code]:
    return merged(_parts(text, surroundings))


def _parts(text: str, surroundings: Surroundings) -> Iterator[str | Code]:
    parser = _parser(surroundings.is_mdx)
    for token in parser.inline.parse(text, parser, {"surroundings": surroundings}, []):
        if token.meta:
            yield token.meta["code"]
        elif token.nesting:
            yield Code(token.markup, "open" if token.nesting > 0 else "close", token.tag)
        elif token.type == "hardbreak":
            yield Code("  \n" + surroundings.line_start, "break")
        else:
            yield " " if token.type == "softbreak" else token.content


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough").disable(["link", "image", "autolink", "html_inline"])
    own = [_expression, _jsx_tag, _between_elements] if is_mdx else [_shortcode]
    for rule in (*own, _kept, _link, _citation, _note, _tag, _signed, _bare_address):
        parser.inline.ruler.before("newline", rule.__name__, rule)
    return parser


def _raw(state: StateInline, start: int, end: int) -> str:
    return state.src[start:end].replace("\n", "\n" + state.env["surroundings"].line_start)


def _push(state: StateInline, code: Code, nesting: int = 0) -> None:
    state.push("code", "", nesting).meta = {"code": code}  # type: ignore[arg-type]


def _push_pair(state: StateInline, opener: Code, start: int, end: int, closer: Code) -> None:
    _push(state, opener, 1)
    outer_end, state.pos, state.posMax = state.posMax, start, end
    state.md.inline.tokenize(state)
    state.posMax = outer_end
    _push(state, closer, -1)


def _kept(state: StateInline, only_look: bool) -> bool:
    found = _KEPT.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not only_look:
        raw = _raw(state, *found.span())
        if role := _ROLE_WITH_TITLE.fullmatch(found[0].replace("\n", " ")):
            _push(state, code_of([role[1], _plain(role[2], "`<>"), role[3]], "word"))
        elif found["emoji"]:
            _push(state, Code(raw, "mark", "emoji"))
        else:
            _push(state, Code(raw, "word" if found["word"] else "mark" if found["mark"] else "break"))
    state.pos = found.end()
    return True


def _plain(text: str, forbidden: str) -> InnerText:
    return InnerText(text, [text], lambda parts: write_plain(parts, forbidden))


def _link(state: StateInline, only_look: bool) -> bool:
    """A label that the file does not define counts too, since a site's builder may define it."""
    start, is_image = state.pos, state.src.startswith("![", state.pos)
    if not (is_image or state.src[start] == "["):
        return False
    inner_start, inner_end = start + is_image + 1, parseLinkLabel(state, start + is_image)
    if inner_end < 0:
        return False
    inner, surroundings = state.src[inner_start:inner_end], state.env["surroundings"]
    target = _TARGET.match(state.src, inner_end + 1, state.posMax)
    if not (target or normalizeReference(inner) in surroundings.labels):
        return False
    is_unknown = target and target["label"] and normalizeReference(target["label"]) not in surroundings.labels
    if is_unknown and state.src[start - 1 : start].isalnum():  # table[row][column]
        return False
    target_end = target.end() if target else inner_end + 1
    end = _AFTER_LINK.match(state.src, target_end, state.posMax).end()
    if not only_look:
        closing: list[Piece] = [_raw(state, inner_end, end)]
        if target is None or target["label"] == "":  # the text is also the label, and has to be kept as that
            closing = [f"][{' '.join(inner.split())}]", _raw(state, target_end, end)]
        elif target["title"] and "\n" not in target["title"]:
            low, high = target.span("title")
            title = _plain(target["title"], state.src[high] + "\\|")
            closing = [_raw(state, inner_end, low), title, _raw(state, high, end)]
        if is_image:
            _push(state, _image(_raw(state, start, end), inner, closing, surroundings))
        elif regex.fullmatch(_CODE_SPAN, inner) and not (target and target["title"]):
            _push(state, Code(_raw(state, start, end), "word", "link"))
        else:
            _push_pair(state, Code("[", "open", "link"), inner_start, inner_end, code_of(closing, "close", "link"))
    state.pos = end
    return True


def _image(raw: str, description: str, closing: list[Piece], surroundings: Surroundings) -> Code:
    if not is_wording(description) or "![" in description:
        return Code(raw, "mark")
    return code_of(["![", _inner(description, surroundings), *closing], "mark")


def _inner(text: str, surroundings: Surroundings) -> InnerText:
    text = text.replace("\n", " ")
    parts: Parts = parse_inline(text, replace(surroundings, line_start=""))
    return InnerText(text, parts, partial(write_text, also="|" + surroundings.special))


def _citation(state: StateInline, only_look: bool) -> bool:
    """`@key`, or `[see @key, p. 3; @other]`. The words around a key are translated inside the brackets."""
    if found := _CITED_IN_TEXT.match(state.src, state.pos, state.posMax):
        code, end = Code(_raw(state, *found.span())), found.end()
    else:
        end = parseLinkLabel(state, state.pos) + 1 if state.src[state.pos] == "[" else 0
        inner = state.src[state.pos + 1 : end - 1].replace("\n", " ") if end else ""
        if not _CITED.search(inner):
            return False
        items = regex.split(r"((?<!&#?\w+);\s*)", inner)
        code = code_of(["[", *(_cited(item, state.env["surroundings"]) for item in items), "]"], "word")
    if not only_look:
        _push(state, code)
    state.pos = end
    return True


def _cited(item: str, surroundings: Surroundings) -> Piece:
    texts = _CITED.split(item)
    if not any(map(str.isalpha, "".join(texts[::2]))):
        return item
    pieces = ([Code(text)] if index % 2 else parse_inline(text, surroundings) for index, text in enumerate(texts))
    parts = [part for piece in pieces for part in piece]
    return InnerText(item, parts, partial(write_text, also="|;" + surroundings.special))


def _note(state: StateInline, only_look: bool) -> bool:
    """Pandoc's ^[footnote in the text]"""
    end = parseLinkLabel(state, state.pos + 1) if state.src.startswith("^[", state.pos) else -1
    if end < 0 or state.src.startswith(("(", "[", "^"), end + 1):
        return False
    if not only_look:
        _push(state, code_of(["^[", _inner(state.src[state.pos + 2 : end], state.env["surroundings"]), "]"], "mark"))
    state.pos = end + 1
    return True


def _shortcode(state: StateInline, only_look: bool) -> bool:
    found = shortcodes.SHORTCODE.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    closing, done = shortcodes.closing_of(state.src, found, state.posMax), state.pos
    is_code = closing is not None and shortcodes.holds_code(found)
    end = closing.end() if closing and is_code else found.end()
    if not only_look:
        pieces: list[Piece] = []
        for low, high in shortcodes.wording_in(found):
            raw = state.src[low:high]
            write = partial(write_plain, forbidden='"\\|')
            pieces += [_raw(state, done, low), InnerText(raw, [shortcodes.unquoted(raw)], write)]
            done = high
        kind: Kind = "close" if found["closes"] else "open" if closing and not is_code else "word"
        _push(state, code_of([*pieces, _raw(state, done, end)], kind, "{{" + found["name"]))
    state.pos = end
    return True


# What MDX has in the place of HTML.

_COMMENT = re.compile(r"\{\s*(?:/\*(?:(?!\*/).)*\*/\s*)?\}", re.DOTALL)
_SPACE = re.compile(r"""\{\s*(["'`]) +\1\s*\}""")
_NEXT_ELEMENT = re.compile(r"(?<=>)\n[ \t]*(?=<\w)")


def _expression(state: StateInline, only_look: bool) -> bool:
    if state.src[state.pos] != "{":
        return False
    start, end = state.pos, jsx.expression_end(state.src, state.pos)
    if not only_look:
        raw, is_apart = (
            _raw(state, start, end),
            not (state.src[start - 1 : start].strip() and state.src[end : end + 1].strip()),
        )
        if _SPACE.fullmatch(raw):
            _push(state, Code(raw, "mark" if is_apart else "break"))
        else:
            _push(state, Code(raw, "mark" if _COMMENT.fullmatch(raw) else "word"))
    state.pos = end
    return True


def _jsx_tag(state: StateInline, only_look: bool) -> bool:
    if not (tag := jsx.tag_at(state.src, state.pos)):
        return False
    element = jsx.element_of(state.src, tag, Element(), state.env["surroundings"].options.language)
    line_end, end = "\n" + state.env["surroundings"].line_start, tag.end
    pieces = [
        it.replace("\n", line_end) if isinstance(it, str) else it for it in jsx.pieces_of(state.src, tag, element)
    ]
    kind: Kind = "close" if tag.closes else "open"
    if tag.depth_change > 0 and not element.translates_text and (element_end := _end_of_element(state, tag.name, end)):
        pieces, end = [*pieces, _raw(state, end, element_end)], element_end
        kind = "mark" if tag.name in ANNOTATIONS else "word"
    elif tag.name in ("img", "wbr"):
        kind = "mark"
    elif tag.name.islower() and tag.name.isalnum() and tag.name not in INLINE:
        kind = "break"
    elif tag.is_empty:  # between words it stands for one
        kind = "word" if state.src[: tag.start].strip() and state.src[end:].strip() else "mark"
    if not only_look:
        _push(state, code_of(pieces, kind, tag.name))
    state.pos = end
    return True


def _between_elements(state: StateInline, only_look: bool) -> bool:
    """Elements on a line each, such as cards, are one paragraph to MDX, and no sentence."""
    found = _NEXT_ELEMENT.match(state.src, state.pos, state.posMax) if state.src.startswith("<") else None
    if not found:
        return False
    if not only_look:
        _push(state, Code(_raw(state, *found.span()), "break"))
    state.pos = found.end()
    return True


def _tag(state: StateInline, only_look: bool) -> bool:
    found = _TAG.match(state.src, state.pos, state.posMax) if state.src[state.pos] == "<" else None
    if not found:
        return False
    name, raw, options = found["name"].lower(), _raw(state, *found.span()), state.env["surroundings"].options
    end = found.end()
    if raw.startswith("</"):
        code = Code(raw, "close", name)
    else:
        element = Element().child(name, attributes_of(raw), options.language)
        pieces = tag_pieces(raw, element, options)
        if name in VOID or raw.endswith("/>"):
            code = code_of(pieces, "break" if name == "br" else "mark")
        elif not element.translates_text and (element_end := _end_of_element(state, name, end)):
            pieces, end = [*pieces, _raw(state, end, element_end)], element_end
            code = code_of(pieces, "mark", name) if name in ANNOTATIONS else code_of(pieces, "word")
        else:
            code = code_of(pieces, "open", name)
    if not only_look:
        _push(state, code)
    state.pos = end
    return True


def _end_of_element(state: StateInline, name: str, start: int) -> int | None:
    depth = 1
    for tag in regex.finditer(rf"(?i)<(/?){name}(?:\s[^<>]*)?>", state.src, pos=start, endpos=state.posMax):
        depth += -1 if tag[1] else not tag[0].endswith("/>")
        if not depth:
            return tag.end()
    return None


def _signed(state: StateInline, only_look: bool) -> bool:
    """==marked==, ^^inserted^^, H~2~O and x^2^"""
    found = _SIGNED.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not only_look:
        name = {"==": "mark", "^^": "ins", "~": "sub", "^": "sup"}[found["sign"]]
        start, end = found.span("inner")
        _push_pair(state, Code(found["sign"], "open", name), start, end, Code(found["sign"], "close", name))
    state.pos = found.end()
    return True


def _bare_address(state: StateInline, only_look: bool) -> bool:
    """The parser stops only at its colon, and has taken what is before that for text."""
    brace = state.src.find("{", state.pos, state.posMax) if state.env["surroundings"].is_mdx else -1
    found = None if only_look else _ADDRESS.match(state.src, state.pos, state.posMax if brace < 0 else brace)
    scheme = found and _SCHEME.match(state.pending)
    if not (found and scheme):
        return False
    state.pending = state.pending.removesuffix(scheme[0])
    _push(state, Code(scheme[0] + found[0]))
    state.pos = found.end()
    return True
