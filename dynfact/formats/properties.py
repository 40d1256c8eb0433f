"""Java's properties files. Only values change."""

import re
from functools import partial

from dynfact.formats.catalogues.catalogue import Catalogue, check_size
from dynfact.formats.catalogues.placeholders import GUESSED, JAVA
from dynfact.formats.document import Builder
from dynfact.formats.registry import register
from dynfact.text.markup import Parts, spell

# The library's own reader keeps no places, and takes the square of a value's lines.
_CONTINUATION = r"\\\n[ \t\f]*"
_SPACE = r"(?:[ \t\f]|\\\n)*+"
_LINE = re.compile(
    rf"[ \t\f]*[#!].*|{_SPACE}(?P<key>(?:{_CONTINUATION}|\\.|[^ \t\f\n=:\\])*+)"
    rf"{_SPACE}[=:]?{_SPACE}(?P<value>(?:\\[\s\S]|[^\\\n]+)*+)"
)


@register("properties", ".properties")
def read(builder: Builder) -> None:
    catalogue, entries = Catalogue(builder), []
    for line in _LINE.finditer(builder.text):
        if line["key"] or line["value"]:
            entries.append(line)
            check_size(builder, line.start(), len(entries))
    # Escapes can be read by every version of Java, so they are used unless the file does without them.
    write = partial(_write, builder.text.isascii())
    for entry in entries:
        key, value = (_unescaped(builder, entry, name) for name in ("key", "value"))
        # With a lone apostrophe, it cannot be meant for MessageFormat.
        dialect = JAVA if re.search(r"\{\d+\}", value) and "'" not in value else GUESSED
        catalogue.add(key, entry.span("value"), [value], write, dialect)


def _unescaped(builder: Builder, entry: re.Match[str], name: str) -> str:
    from javaproperties import InvalidUEscapeError, unescape

    try:
        return unescape(re.sub(rf"(\\\\)|{_CONTINUATION}", r"\1", entry[name]))
    except InvalidUEscapeError as error:
        raise builder.error(entry.start(name), f"not a valid escape: {error.escape}") from error


def _write(is_ascii: bool, parts: Parts) -> str:
    from javaproperties import join_key_value

    spelt = join_key_value("", spell(parts), separator="", ensure_ascii=is_ascii)
    # These signs need their backslash only at the start.
    return re.sub(r"(\A\\.|\\\\)|\\([:=#!])", r"\1\2", spelt)
