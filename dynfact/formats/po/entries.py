"""The entries of a PO file, with their places in its text. gettext's libraries for Python keep no places."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from dynfact.formats.catalogues.catalogue import check_size
from dynfact.formats.document import Builder

_COMMENTS = re.compile(r"(?:\s+|#.*)*+")
_STRING = r'"((?:[^"\\\n]+|\\.)*+)"'
_FIELD = re.compile(rf"\s*(msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d+\s*\])?)(?:\s*{_STRING})++")
_FLAGS = re.compile(r"^[ \t]*#,(.*)\n?", re.MULTILINE)
_PREVIOUS = re.compile(r"^[ \t]*#\|", re.MULTILINE)
_OBSOLETE = re.compile(r"^[ \t]*#~.*", re.MULTILINE)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([\dA-Fa-f]{1,2})|(.))")
_ESCAPED = dict(zip(b'abfnrtv\\"', b'\a\b\f\n\r\t\v\\"', strict=True))
_WIDTH = 78
_LONGEST_WRAPPED = 500  # characters without a space; Babel's wrapping takes the square of that


@dataclass(frozen=True, slots=True)
class Field:
    keyword: str
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class PoEntry:
    context: str | None
    singular: str
    plural: str | None
    translations: list[Field]
    flags: list[str]
    flags_span: tuple[int, int]
    """Of the line that has its flags, or of the place where that would stand."""

    @property
    def key(self) -> str:
        """The key by which gettext looks the entry up."""
        return self.singular if self.context is None else f"{self.context}\x04{self.singular}"


def read_entries(builder: Builder) -> list[PoEntry]:
    entries: dict[str, PoEntry] = {}
    place = 0
    while (start := _after_comments(builder.text, place)) < len(builder.text):
        fields = list(_fields(builder, start))
        entry = _entry(builder, place, start, fields)
        if entry.key in entries:
            raise builder.error(start, "this message is defined twice: merge the two, as msguniq does")
        entries[entry.key] = entry
        check_size(builder, start, len(entries))
        place = fields[-1].end
    return list(entries.values())


def spell_field(keyword: str, text: str, wraps: bool = True) -> str:
    from babel.messages.pofile import normalize

    wraps = wraps and max(map(len, text.split()), default=0) <= _LONGEST_WRAPPED
    spelt = normalize(text, width=_WIDTH if wraps else 0)
    return f"{keyword} " + re.sub(r"[\0-\t\v-\x1f]", lambda control: f"\\{ord(control[0]):03o}", spelt)


def _after_comments(text: str, place: int) -> int:
    comments = _COMMENTS.match(text, place)
    return comments.end() if comments else place


def _fields(builder: Builder, place: int) -> Iterator[Field]:
    """The fields of one entry."""
    has_translation = False
    while found := _FIELD.match(builder.text, place):
        keyword = "".join(found[1].split())
        if has_translation and not keyword.startswith("msgstr"):
            return
        has_translation, place = keyword.startswith("msgstr"), found.end()
        yield Field(keyword, _unescaped(builder, found), found.start(1), place)


def _unescaped(builder: Builder, field: re.Match[str]) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, letter = escape.groups()
        return bytes([_ESCAPED[letter[0]] if letter else int(octal, 8) if octal else int(hexadecimal, 16)])

    strings = re.findall(_STRING, field[0])
    try:
        return b"".join(_ESCAPE.sub(byte, string.encode()) for string in strings).decode()
    except (KeyError, ValueError) as error:
        raise builder.error(field.start(1), "not valid PO: a backslash begins no known escape") from error


def _entry(builder: Builder, comments_start: int, start: int, fields: list[Field]) -> PoEntry:
    text, texts = builder.text, {field.keyword: field.text for field in fields}
    translations = [field for field in fields if field.keyword.startswith("msgstr")]
    expected = ["msgctxt"] * ("msgctxt" in texts) + ["msgid"]
    if "msgid_plural" in texts:
        expected += ["msgid_plural", *(f"msgstr[{index}]" for index in range(max(1, len(translations))))]
    else:
        expected.append("msgstr")
    for index, keyword in enumerate([*expected, "msgid"]):
        if index < len(fields) and fields[index].keyword != keyword:
            raise builder.error(fields[index].start, f"not valid PO: expected {keyword}, not {fields[index].keyword}")
        if index == len(fields) < len(expected):
            place = min(_after_comments(text, fields[-1].end), len(text) - 1) if fields else start
            raise builder.error(place, f"not valid PO: expected {keyword} and a string in double quotes")

    for obsolete in _OBSOLETE.finditer(text, comments_start, start):  # the flags before it are its own
        comments_start = obsolete.end()
    lines = list(_FLAGS.finditer(text, comments_start, start))
    flags = [flag for line in lines for flag in line[1].replace(",", " ").split()]
    previous = _PREVIOUS.search(text, comments_start, start)
    place = previous.start() if previous else start
    span = lines[-1].span() if lines else (place, place)
    return PoEntry(texts.get("msgctxt"), texts["msgid"], texts.get("msgid_plural"), translations, flags, span)
