"""The text of an Android string, whose escapes and quotes apply once the XML has been read."""

import re
from collections.abc import Iterator

from dynfact.documents.document import Builder
from dynfact.documents.markup import Code, Parts, merged, spell
from dynfact.documents.xml import Element, escape

# The quotes of an HTML tag are meant for the tag.
_TAG = r"""<\w+(?: [\w-]+="[^\\"<>\n]*")+ ?/?>"""
_PIECE = re.compile(rf'{_TAG}|\\u[\dA-Fa-f]{{4}}|\\.?|["<]|[ \t\n\r]+|[^\\"< \t\n\r]+', re.DOTALL)
_ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"}
_UNESCAPED = {escaped: sign for sign, escaped in _ESCAPES.items()}
_NEEDS_ESCAPE = re.compile("[\\\\'\"\0-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]|(?<= ) ")


def read_content(builder: Builder, element: Element) -> Parts:
    """Outside double quotes, a run of spaces is one space, and those at the ends do not count."""
    parts: list[str | Code] = []
    is_quoted = is_space_due = False
    for piece in _pieces(builder.text, element):
        if piece == '"':
            is_quoted = not is_quoted
        elif isinstance(piece, str) and piece[0] in " \t\n\r" and not is_quoted:
            is_space_due = bool(parts)
        elif piece == "\\u":
            raise builder.error(element.start, "\\u must be followed by four hexadecimal digits")
        else:
            parts += [" " if is_space_due else "", _unescaped(piece) if isinstance(piece, str) else piece]
            is_space_due = False
    return [_with_pairs_joined(part) if isinstance(part, str) else part for part in merged(parts)]


def write_content(parts: Parts, is_cdata: bool) -> str:
    spelt = spell(parts, _escaped if is_cdata else lambda text: escape(_escaped(text)))
    spelt = re.sub(r"\A | \Z", r"\\u0020", spelt)
    spelt = re.sub(r"\A(?=[@?])", r"\\", spelt)
    return f"<![CDATA[{spelt.replace(']]>', ']]]]><![CDATA[>')}]]>" if is_cdata else spelt


def _pieces(text: str, element: Element) -> Iterator[str | Code]:
    for child in element.children:
        if isinstance(child, str):
            yield from _PIECE.findall(child)
        elif child.name == "g":  # xliff:g, around what must not be translated
            yield Code(text[child.start : child.end])
        elif child.is_empty_tag:
            yield Code(text[child.start : child.end], "break" if child.name == "br" else "mark")
        else:
            yield Code(text[child.start : child.inner_start], "open", child.name)
            yield from _pieces(text, child)
            yield Code(text[child.inner_end : child.end], "close", child.name)


def _unescaped(piece: str) -> str:
    if not piece.startswith("\\"):
        return piece
    return chr(int(piece[2:], 16)) if len(piece) > 2 else _UNESCAPED.get(piece, piece[1:])


def _with_pairs_joined(text: str) -> str:
    """Two escapes may spell one character, as in UTF-16."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda sign: _ESCAPES.get(sign[0], f"\\u{ord(sign[0]):04x}"), text)
