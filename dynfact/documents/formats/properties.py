"""Java's properties files. Only values change."""

import re
from functools import partial

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import Parts, spell
from dynfact.documents.messages.catalogue import Catalogue, check_size
from dynfact.documents.messages.placeholders import GUESSED, JAVA

_SPACE = r"(?:[ \t\f]|\\\n)*+"
_KEY = re.compile(rf"{_SPACE}(?:\\\n[ \t\f]*|\\.|[^ \t\f\n=:\\])*+{_SPACE}[=:]?{_SPACE}")


@register("properties", ".properties")
def read(builder: Builder) -> None:
    import javaproperties

    catalogue, entries, place = Catalogue(builder), [], 0
    try:
        for element in javaproperties.parse(builder.text):
            if isinstance(element, javaproperties.KeyValue):
                entries.append((place, element))
                check_size(builder, place, len(entries))
            place += len(element.source)
    except javaproperties.InvalidUEscapeError as error:
        raise builder.error(place, f"not a valid escape: {error.escape}") from error
    # Escapes can be read by every version of Java, so they are used unless the file does without them.
    write = partial(_write, builder.text.isascii())
    for place, entry in entries:
        key = _KEY.match(entry.source)
        assert key is not None
        end = place + len(entry.source.rstrip("\r\n"))
        # With a lone apostrophe, it cannot be meant for MessageFormat.
        dialect = JAVA if re.search(r"\{\d+\}", entry.value) and "'" not in entry.value else GUESSED
        catalogue.add(entry.key, (min(place + key.end(), end), end), [entry.value], write, dialect)


def _write(is_ascii: bool, parts: Parts) -> str:
    from javaproperties import join_key_value

    spelt = join_key_value("", spell(parts), separator="", ensure_ascii=is_ascii)
    # These signs need their backslash only at the start.
    return re.sub(r"(\A\\.|\\\\)|\\([:=#!])", r"\1\2", spelt)
