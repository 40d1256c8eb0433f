"""A parsed file: its documents of segments, the place of each segment, and all that is written back as it was."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dynfact.errors import DynfactError
from dynfact.text.markup import Parts, merged, plain_text, spell

Side = Literal["source", "reference", "hypothesis"]


@dataclass(frozen=True)
class ReadOptions:
    """What a reader needs to know besides the text."""

    path: Path
    source_lang: str
    target_lang: str
    side: Side = "source"
    """Which text to take from a file that holds several."""
    docids: Path | None = None
    field: str | None = None
    to_translate: bool = False
    """False for text that is only compared or learnt from. Two such files line up only cue by cue, so a sentence that
    runs over several subtitles is not joined, and they may have any suffix, such as `.hyp`."""
    confirmed: frozenset[str] = frozenset()
    """The keys of the strings whose translations a person has confirmed, so that they need no mark for review."""
    opens_drafts: bool = False
    """Whether a catalogue's translations that nobody has approved, such as fuzzy ones, wait for a translation too."""

    @property
    def pair(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @property
    def language(self) -> str:
        return self.source_lang if self.side == "source" else self.target_lang


@dataclass(frozen=True)
class Outcome:
    """What a file may record of how a translation came about."""

    flags: tuple[str, ...] = ()
    match: int | None = None
    """How well the memory matches the source, from 0 to 100."""
    is_from_memory: bool = False
    """True if all of it is a person's translation. A full match that contradicts the glossary is not used."""
    is_confirmed: bool = False
    """True if a person has confirmed it in this very file."""


Check = Callable[[Parts], Sequence[str]]
Stamp = Callable[[str, Outcome], str]


class Message(NamedTuple):
    """A catalogue's string as the file holds it, in which placeholders are text."""

    content: Parts
    write: Callable[[Parts], str]
    """For a person's translation, whose placeholders and escapes are theirs."""
    finish: Callable[[Parts], Parts]
    """From a translation of the slot's parts to content like this."""


@dataclass(frozen=True, eq=False, slots=True)
class Slot:
    """A segment, and its place in the file."""

    parts: Parts
    line: int
    write: Callable[[Parts], str]
    """From a translation to what the file should hold."""
    finished: bool = False
    """True if the file has a translation already, which stays."""
    check: Check | None = None
    """Gives the flags that only the format can see in a translation, such as that it is too long for its place."""
    stamp: Stamp | None = None
    """From what `write` gave to the same with the outcome recorded."""
    key: str = ""
    """In a catalogue, what its string is called in every language."""
    name: str = ""
    """What a unit is called in a file whose segments are otherwise known by their order."""
    message: Message | None = None
    draft: tuple[Parts, str] | None = None
    """A translation in the file that nobody has approved, and how the file spells it."""
    span: tuple[int, int] = (0, 0)
    """Where the file's text spells it."""

    @property
    def text(self) -> str:
        return plain_text(self.parts)


@dataclass
class Document:
    name: str
    slots: list[Slot] = field(default_factory=list)
    is_catalogue: bool = False
    """True if its segments are unrelated, and so are no context for each other."""


@dataclass
class ParsedFile:
    path: Path
    chunks: list[str | Slot]
    documents: list[Document]
    newline: str = "\n"
    format: str = ""
    marks_documents: bool = False
    """False if the file says nothing of where documents begin."""
    translated: list[tuple[str, str]] = field(default_factory=list)
    """Approved pairs that the file holds already, which serve as a memory for the rest of it."""
    pack: Callable[[str], bytes] | None = None
    """For a file that is not text: from what `render` gives to its bytes."""
    read_confirmed: Callable[[frozenset[str]], "ParsedFile"] | None = None
    """For a format that marks drafts as it reads: the file again, without a mark on the strings with these keys."""
    text: str = ""
    """As it was read, with LF line ends."""

    @property
    def slots(self) -> list[Slot]:
        return [slot for document in self.documents for slot in document.slots]

    def render(self, written: Mapping[Slot, str], confirmed: frozenset[str] = frozenset()) -> str:
        """The file with each slot filled from `written`, which holds what its `write` gave."""
        if confirmed and self.read_confirmed:
            again = self.read_confirmed(confirmed)
            return again.render({new: written[slot] for new, slot in zip(again.slots, self.slots, strict=True)})
        text = "".join(chunk if isinstance(chunk, str) else written[chunk] for chunk in self.chunks)
        return text.replace("\n", self.newline)


class Builder:
    """Walks through a file's text from start to end. Whatever a reader passes over is kept."""

    def __init__(self, text: str, options: ReadOptions) -> None:
        self.text, self.options = text, options
        self._chunks: list[str | Slot] = []
        self._documents = [Document("")]
        self._done = self._counted = 0
        self._line = 1
        self.is_catalogue = self.marks_drafts = False
        self.translated: list[tuple[str, str]] = []

    def begin_document(self, name: str = "") -> None:
        self._documents.append(Document(name))

    def replace(self, start: int, end: int, new: str) -> None:
        self._chunks += filter(None, [self.text[self._done : start], new])
        self._done = end

    def rewind(self, place: int) -> None:
        """Go on from another place, so that a part of the file can be written twice."""
        self._done = place

    def segment(
        self, start: int, end: int, parts: Parts, write: Callable[[Parts], str] = spell, **details: Any
    ) -> None:
        """A segment whose translation takes its place. If that equals the source, so does its spelling."""
        parts, text = merged(parts), self.text
        self.slot(start, end, parts, lambda new: text[start:end] if merged(new) == parts else write(new), **details)

    def slot(self, start: int, end: int, parts: Parts, write: Callable[[Parts], str], **details: Any) -> None:
        """`details` are further fields of the `Slot`."""
        self.replace(start, end, "")
        slot = Slot(merged(parts), self.line_at(start), write, **{"span": (start, end), **details})
        self._chunks.append(slot)
        self._documents[-1].slots.append(slot)

    def line_at(self, place: int) -> int:
        self._line += self.text.count("\n", self._counted, place) - self.text.count("\n", place, self._counted)
        self._counted = place
        return self._line

    def error(self, place: int, cause: str) -> DynfactError:
        return DynfactError(f"{self.options.path}, line {self.line_at(place)}: {cause}")

    def finish(self) -> ParsedFile:
        self.replace(len(self.text), len(self.text), "")
        documents = [document for document in self._documents if document.slots]
        for number, document in enumerate(documents, start=1):
            document.name = document.name or str(number)
            document.is_catalogue = self.is_catalogue
        marks_documents = len(self._documents) > 1
        return ParsedFile(
            self.options.path,
            self._chunks,
            documents,
            marks_documents=marks_documents,
            translated=self.translated,
            text=self.text,
        )


# What tells a segment of a file from others with the same text.


class Place(NamedTuple):
    slot: Slot
    surroundings: tuple[Hashable, ...]
    """Its text with both neighbours, with either one, and alone. An edit nearby leaves some of them as they were."""
    takes_spelling: bool
    """Whether an earlier translation may be written as it was spelt, with codes that are not this file's."""

    @property
    def key(self) -> str:
        return self.slot.key or self.slot.name


def places_of(file: ParsedFile, takes_spelling: bool = True) -> dict[Slot, Place]:
    slots = [slot for slot in file.slots if slot.text.strip()]
    texts = ["", *(" ".join(slot.text.split()) for slot in slots), ""]
    seen: Counter[tuple[str, ...]] = Counter()
    places = {}
    for slot, before, text, after in zip(slots, texts, texts[1:], texts[2:], strict=False):
        seen[before, text, after] += 1
        surroundings = (before, text, after, seen[before, text, after]), (before, text, None), (None, text, after), text
        # The codes of a Word document refer to other parts of its own zip.
        places[slot] = Place(slot, surroundings, takes_spelling and not file.pack)
    return places
