"""Apple's `.strings` files, which are property lists in the old style. Only values change."""

import re
from functools import partial

from dynfact.formats.catalogues.catalogue import Catalogue, check_size, with_pairs_joined
from dynfact.formats.catalogues.placeholders import apple_dialect
from dynfact.formats.document import Builder
from dynfact.formats.registry import register
from dynfact.text.markup import Parts, spell

_GAP = r"(?:\s|//.*|/\*(?s:.*?)\*/)*+"
_STRING = r"""(?:"(?:\\[\s\S]|[^"\\])*+"|'(?:\\[\s\S]|[^'\\])*+'|[\w$/:.-]++)"""
_ENTRY = re.compile(rf"(?P<key>{_STRING}){_GAP}(?:={_GAP}(?P<value>{_STRING}){_GAP})?;{_GAP}")
_START = re.compile(rf"{_GAP}(?P<brace>\{{{_GAP})?")
_END_IN_BRACES = re.compile(rf"\}}{_GAP}\Z")
_ESCAPE = re.compile(r"\\(?:[Uu]([\dA-Fa-f]{1,4})|([01]?[0-7]{1,2})|([\s\S]))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_NEEDS_ESCAPE = re.compile('[\\\\"\0-\x1f\x7f-\x9f\u2028\u2029]')


@register("strings", ".strings")
def read(builder: Builder) -> None:
    catalogue, text, entries = Catalogue(builder), builder.text, []
    start = _START.match(text)
    assert start is not None
    place = start.end()
    while entry := _ENTRY.match(text, place):
        entries.append(entry)
        check_size(builder, place, len(entries))
        place = entry.end()
    if text.startswith(("<?xml", "<plist")):
        raise builder.error(0, "this file was compiled to XML: translate the one in the project")
    if not (_END_IN_BRACES.match(text, place) if start["brace"] else place == len(text)):
        raise builder.error(place, 'not a valid strings file: expected "key" = "value";')
    for entry in entries:
        key, has_value = _unescaped(entry["key"]), entry["value"] is not None
        value = _unescaped(entry["value"]) if has_value else key
        span = entry.span("value") if has_value else (entry.end("key"), entry.end("key"))
        write = partial(_write, "" if has_value else " = ")
        catalogue.add(key, span, [value], write, apple_dialect(value))


def _unescaped(spelt: str) -> str:
    def character(escape: re.Match[str]) -> str:
        hexadecimal, octal, sign = escape.groups()
        return _CONTROLS.get(sign, sign) if sign else chr(int(octal, 8) if octal else int(hexadecimal, 16))

    return with_pairs_joined(_ESCAPE.sub(character, spelt[1:-1])) if spelt[0] in "\"'" else spelt


def _write(before: str, parts: Parts) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda sign: _ESCAPES.get(sign[0], f"\\U{ord(sign[0]):04X}"), spell(parts))
    return f'{before}"{escaped}"'
