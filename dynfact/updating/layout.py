"""A file as a row of units, each with the text that leads up to it. Joined, they give the file again."""

import hashlib
import re
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from dynfact.formats.document import ParsedFile, ReadOptions, Slot
from dynfact.formats.reading import parse_text
from dynfact.text.diff import changes
from dynfact.text.markup import Parts, spell

_Span = tuple[int, int]

_STRINGS = r'(?:\s*"(?:[^"\\\n]+|\\.)*+")++'
# In a file with both languages, a unit is the whole entry, with its source, its comments and its state.
_ENTRIES = {
    "po": re.compile(
        rf"^(?:[ \t]*#(?!~).*\n)*+(?:\s*?msg(?:ctxt|id_plural|id){_STRINGS}){{1,3}}(?:\s*msgstr[\s\[\]\d]*{_STRINGS})+",
        re.MULTILINE,
    ),
    "xliff": re.compile(r"<((?:\w+:)?(?:trans-unit|segment))(?=[\s>]).*?</\1\s*>", re.DOTALL),
}
_ANCHORS = re.compile(r'(?:<a id="[^"]*"></a>)*')
_BEFORE_A_HEADING = re.compile(
    r'\n?(?:(?:<a id="[^"]*"></a>)+\n\n)?(?:(?:\([^()\n]+\)=|\{[^{}\n]+\})\n+)*#+[ \t]+(?=\S)'
)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def line_digests(text: str) -> str:
    """A digest of a lead, from which `changed_lines` can tell later what a person has done to it."""
    return ".".join(f"{zlib.crc32(line.encode()) >> 8:06x}" if line else "-" for line in text.split("\n"))


def changed_lines(digests: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """The digests of each run of lines that was replaced, and what replaced it. New lines go with the one above."""
    old, lines = digests.split("."), text.split("\n")
    for gone, come in changes(old, line_digests(text).split(".")):
        above = int(gone.start == gone.stop and gone.start > 0)
        yield ".".join(old[gone.start - above : gone.stop]), lines[come.start - above : come.stop]


def wording(contents: Sequence[Parts], is_catalogue: bool) -> str:
    """What is compared to tell a change. In a running text, new line breaks are none."""
    text = "\0".join(map(spell, contents))
    return text if is_catalogue else " ".join(text.split())


@dataclass(eq=False, slots=True)
class Unit:
    """A segment, or several that cannot be written apart: a paragraph and its pictures, or the plurals of PO."""

    number: int
    key: str
    """Empty in a file whose segments are known by their order."""
    slots: list[Slot]
    lead: str
    """All that stands between the unit before it and this one."""
    spelling: str
    start: int
    contents: list[Parts]
    wording: str
    is_marked_draft: bool = False

    @property
    def digest(self) -> str:
        return digest(self.wording + "\0draft" * self.is_marked_draft)

    @property
    def is_blank(self) -> bool:
        return not self.wording.replace("\0", "").strip()


@dataclass
class Layout:
    file: ParsedFile
    units: list[Unit]
    end: str
    is_catalogue: bool

    @property
    def has_keys(self) -> bool:
        return bool(self.units and self.units[0].key)

    def lead_of(self, number: int) -> str:
        """The end of the file counts as the lead of a unit after the last."""
        return self.units[number].lead if number < len(self.units) else self.end


def layout_of_translation(file: ParsedFile, options: ReadOptions) -> Layout:
    layout = _layout(file, file.text, [(slot.span, slot) for slot in file.slots])
    if file.format in _ENTRIES:  # read as a reference, such a file leaves out what it marks as a draft
        approved = parse_text(file.text, replace(options, side="reference"), file.format)
        drafts = {slot for slot, other in zip(file.slots, approved.slots, strict=True) if slot.text != other.text}
        for unit in layout.units:
            unit.is_marked_draft = not drafts.isdisjoint(unit.slots)
    return layout


def layout_of_source(file: ParsedFile, written: Mapping[Slot, str] | None = None) -> Layout:
    """As its translation would be, with that language's header and plural forms, and `written` in these slots."""
    texts, placed, length = [], [], 0
    for chunk in file.chunks:
        if isinstance(chunk, str):
            text = chunk
        else:
            text = written[chunk] if written and chunk in written else file.text[slice(*chunk.span)]
            placed.append(((length, length + len(text)), chunk))
        texts.append(text)
        length += len(text)
    return _layout(file, "".join(texts), placed)


def _layout(file: ParsedFile, text: str, placed: list[tuple[_Span, Slot]]) -> Layout:
    is_catalogue = any(slot.key for _, slot in placed)
    groups = [it for it in _groups(file.format, text, placed) if is_catalogue or any(s.text.strip() for s in it[1])]
    # XLIFF names a unit's segments apart only while they are at different stages.
    keys = [own.key or (own.name.rpartition("#")[0] if others else own.name) for _, (own, *others) in groups]
    has_keys = is_catalogue or len(set(keys) - {""}) == len(keys)
    seen: Counter[str] = Counter()
    units, done = [], 0
    for number, (((start, end), slots), key) in enumerate(zip(groups, keys, strict=True)):
        seen[key] += 1
        key = "" if not has_keys else key if seen[key] == 1 else f"{key}\0{seen[key]}"
        contents = [slot.message.content if slot.message else slot.parts for slot in slots]
        spelling, words = text[start:end], wording(contents, is_catalogue)
        units.append(Unit(number, key, slots, text[done:start], spelling, start, contents, words))
        done = end
    return Layout(file, units, text[done:], is_catalogue)


def _groups(format: str, text: str, placed: list[tuple[_Span, Slot]]) -> Iterator[tuple[_Span, list[Slot]]]:
    entries = [found.span() for found in _ENTRIES[format].finditer(text)] if format in _ENTRIES else []
    slots: list[Slot] = []
    for index, ((start, end), slot) in enumerate(placed):
        slots.append(slot)
        following = placed[index + 1][0][0] if index + 1 < len(placed) else None
        if entries:
            start, end = entries[bisect_right(entries, (start, len(text))) - 1]
            if following is not None and following <= end and not (following == end and format == "xliff"):
                continue
        elif not slot.key and start == end == following:  # the next segment writes it, as it does a picture's text
            continue
        elif format in ("markdown", "mdx"):
            heading, anchors = _BEFORE_A_HEADING.match(text, start, end), _ANCHORS.match(text, end)
            start, end = heading.end() if heading else start, anchors.end() if anchors else end
        yield (start, end), slots
        slots = []
