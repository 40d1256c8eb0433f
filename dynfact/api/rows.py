"""One segment of a worksheet: its source, what the model made of it, and what a person did."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from dynfact.documents.document import Outcome
from dynfact.documents.markup import Parts, plain_text
from dynfact.documents.places import Place
from dynfact.documents.tagged_text import Labels
from dynfact.errors import DynfactError
from dynfact.memory.entry import Entry
from dynfact.pages.rendering import Mark, term_marks
from dynfact.terms.glossary import Glossary
from dynfact.translation.confidence import with_flags
from dynfact.translation.results import MemoryMatch, Segment


@dataclass(frozen=True)
class Terms:
    """Where the glossary's terms stand in a row. Each mark is a start, an end, and `term` or `missed`."""

    in_source: list[Mark]
    in_text: list[Mark]
    missed: list[str]
    """Each as `source → translation`."""


class Row:
    """Its texts have a label such as `<1>` in the place of each of the file's codes."""

    def __init__(self, place: Place, document: int, glossary: Glossary, key: str) -> None:
        self.slot = slot = place.slot
        self.place, self.document, self._glossary = place, document, glossary
        self.labels = Labels(slot.parts)
        self.source, self.line = self.labels.show(slot.parts), slot.line
        self.key = key
        """What a catalogue calls its string."""
        self.draft: Segment | None = None
        """The model's translation. None until there is one."""
        self.edit: str | None = None
        """A person's. It is written to the file in the place of the draft, unless it would damage the file."""
        self.is_confirmed = False

    @property
    def text(self) -> str | None:
        if self.edit is not None:
            return self.edit
        return self.draft.text if self.draft else None

    @property
    def tags(self) -> dict[str, str]:
        """What a translation must hold, each with how the file spells it."""
        labels = {label: code.raw for label, code in self.labels.codes.items()}
        return labels | {placeholder: placeholder for placeholder in self.labels.placeholders()}

    @property
    def flags(self) -> tuple[str, ...]:
        """Of a person's text, only those that the format can see, such as that it is too long for its place."""
        if self.text is None:
            return ()
        own = self.draft.flags if self.draft and self.edit is None else ()
        seen = self.slot.check(self.labels.read(self.text)) if self.slot.check else ()
        return tuple(dict.fromkeys([*own, *seen]))

    def terms(self) -> Terms:
        in_source, (in_text,), (missed,) = term_marks(self._glossary, self.source, [self.text or ""])
        if self.text is None:
            return Terms([(start, end, "term") for start, end, _ in in_source], [], [])
        return Terms(in_source, in_text, missed)

    def check(self, text: str) -> str | None:
        """Raises if the text would damage the file. Returns a doubt that a person may overrule, if there is one."""
        text = self.labels.tidy(text)
        self.labels.check(text)
        return self.labels.doubt(text)

    def saved_draft(self) -> dict[str, Any]:
        """As JSON, for `restore_draft`."""
        return asdict(self.draft) if self.draft else {}

    def restore_draft(self, saved: dict[str, Any]) -> None:
        if not saved:
            return
        known = {field.name: _as_tuples(saved[field.name]) for field in fields(Segment) if field.name in saved}
        matches = (MemoryMatch(**{name: _as_tuples(it) for name, it in match.items()}) for match in saved["matches"])
        self.draft = replace(Segment(**known), matches=tuple(matches))

    def take_draft(self, segment: Segment, parts: Parts) -> None:
        self.draft = replace(segment, source=self.source, text=self.labels.show(parts))
        if self.slot.check and self.slot.check(parts) and not segment.flags:
            self.draft = replace(self.draft, confidence=with_flags(segment.confidence))

    def plain(self, text: str) -> str:
        return plain_text(self.labels.read(text)).strip()

    def as_entry(self) -> Entry:
        """A catalogue's string is stored as its file holds it."""
        slot, translation = self.slot, self.labels.read(self.edit or "")
        if slot.message:
            return Entry(slot.message.content, slot.message.finish(translation), key=slot.key)
        return Entry(slot.parts, translation, key=slot.name)

    @property
    def is_approved(self) -> bool:
        """By a person, here or in the memory."""
        return self.is_confirmed or bool(self.edit is None and self.draft and self.draft.is_approved and not self.flags)

    def result(self) -> tuple[Parts, Outcome]:
        """What the file gets."""
        if self.edit is not None and self._is_sound(self.edit):
            return self.labels.read(self.edit), Outcome(self.flags, is_confirmed=self.is_confirmed)
        if self.draft is None:
            return self.slot.parts, Outcome(("untranslated",))
        flags = self.flags if self.edit is None else self.draft.flags
        return self.labels.read(self.draft.text), Outcome(flags, self.draft.match, self.draft.is_from_memory)

    def _is_sound(self, text: str) -> bool:
        try:
            return self.check(text) is None or self.is_confirmed
        except DynfactError:
            return False


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
