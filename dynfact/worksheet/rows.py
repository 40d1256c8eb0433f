"""One segment of a worksheet: its source, what the model made of it, and what a person did."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import count
from typing import Any

import regex

from dynfact.backends.protocol import Settled
from dynfact.errors import DynfactError
from dynfact.formats.catalogues.icu_syntax import Argument, Choice, Item, MalformedError, is_icu, parse
from dynfact.formats.document import Place, Slot
from dynfact.languages.codes import LanguagePair
from dynfact.memory.entry import MemoryEntry
from dynfact.reports.page import Mark, term_marks
from dynfact.terms.glossary import Glossary
from dynfact.text.diff import differences
from dynfact.text.markup import Code, Parts, merged, partners, plain_text, spell
from dynfact.text.spans import protected_spans
from dynfact.translation.corrections import Correction
from dynfact.translation.documents import as_context
from dynfact.translation.results import MemoryMatch, Segment
from dynfact.translation.segments import Restored
from dynfact.translation.writing import checked_in
from dynfact.worksheet.tag_doubts import tag_doubt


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
        self._in_file = self.labels.show(slot.draft[0]) if slot.draft else None
        self.edit: str | None = self._in_file
        """A person's. It is written to the file in the place of the draft, unless it would damage the file.

        A fuzzy translation that the file had may be a person's, so it begins as an edit that is not confirmed.
        """
        self.is_confirmed = False
        self._restored: Restored | None = None
        """The draft as the file would get it."""
        self._earlier: Restored | None = None

    @property
    def text(self) -> str | None:
        if self.edit is not None:
            return self.edit
        return self.draft.text if self.draft else None

    @property
    def earlier_draft(self) -> Segment | None:
        """The draft that it had before its text last changed, which `put_back` returns to."""
        return self._shown(self._earlier) if self._earlier else None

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

    def differences_from(self, earlier: str) -> list[tuple[str, str]]:
        """From an earlier text to its own, as runs of text that are `same`, `removed` or `added`."""
        return differences(earlier, self.text or "")

    def check(self, text: str) -> str | None:
        """Raises if the text would damage the file. Returns a doubt that a person may overrule, if there is one."""
        text = self.labels.tidy(text)
        self.labels.check(text)
        return self.labels.doubt(text)

    def saved_draft(self) -> dict[str, Any]:
        """As JSON, for `restore_draft`. It holds the earlier draft too."""
        earlier = {"earlier": self._saved(self._earlier)} if self._earlier else {}
        return self._saved(self._restored) | earlier if self._restored else {}

    def restore_draft(self, saved: dict[str, Any]) -> None:
        if not saved:
            return
        if (restored := self._loaded(saved)).segment != self.draft:
            self.draft, self._restored = restored.segment, restored
        self._earlier = self._loaded(saved["earlier"]) if "earlier" in saved else None

    def take_draft(self, restored: Restored) -> None:
        self._take(checked_in(self.slot, restored))

    def put_back(self) -> None:
        """Exchange the draft and the earlier draft. It stays a draft, and a person's text stays as it is."""
        if self._earlier is None:
            raise DynfactError("this segment has no earlier draft")
        self._take(self._earlier)

    def _take(self, restored: Restored) -> None:
        draft = self._shown(restored)
        if self.draft and self.draft.text != draft.text:
            self._earlier = self._restored
        self.draft, self._restored = draft, restored

    def _shown(self, restored: Restored) -> Segment:
        return replace(restored.segment, source=self.source, text=self.labels.show(restored.parts))

    def _saved(self, restored: Restored) -> dict[str, Any]:
        return asdict(self._shown(restored)) | ({"written": restored.written} if restored.written else {})

    def _loaded(self, saved: dict[str, Any]) -> Restored:
        known = {field.name: _as_tuples(saved[field.name]) for field in fields(Segment) if field.name in saved}
        matches = (MemoryMatch(**{name: _as_tuples(it) for name, it in match.items()}) for match in saved["matches"])
        draft = replace(Segment(**known), matches=tuple(matches))
        return Restored(draft, self.labels.read(draft.text), saved.get("written"))

    def context(self, pair: LanguagePair) -> Sequence[Settled]:
        """What later rows read of it. A flagged draft and an unconfirmed edit lend only their source."""
        if self.edit is None and self._restored and self._restored.as_context:
            return self._restored.as_context
        is_sound = self.is_confirmed or (self.edit is None and self.draft is not None and not self.draft.flags)
        return as_context(self.slot.text.strip(), self.plain(self.text or "") if is_sound else "", pair)

    def plain(self, text: str) -> str:
        return plain_text(self.labels.read(text)).strip()

    def correction(self) -> Correction:
        """A catalogue's string is remembered as its file holds it."""
        slot, translation = self.slot, self.labels.read(self.text or "")
        entry = MemoryEntry(slot.parts, translation, key=slot.name)
        if slot.message:
            entry = MemoryEntry(slot.message.content, slot.message.finish(translation), key=slot.key)
        draft = self.plain(self.draft.text if self.draft else "")
        return Correction(entry, slot.text.strip(), draft, self.plain(self.text or ""), self.document)

    def result(self) -> Restored:
        """What the file gets."""
        is_untouched = self.edit is not None and self.edit == self._in_file and not self.is_confirmed
        if is_untouched:
            return as_in_file(self.slot)
        if self.edit is not None and self._is_sound(self.edit):
            return Restored(Segment(self.source, self.edit, self.flags), self.labels.read(self.edit))
        if self.slot.draft and not self._restored:
            return as_in_file(self.slot)
        return self._restored or Restored(Segment(self.source, self.source, ("untranslated",)), self.slot.parts)

    def _is_sound(self, text: str) -> bool:
        try:
            return self.check(text) is None or self.is_confirmed
        except DynfactError:
            return False


def as_in_file(slot: Slot) -> Restored:
    """Its fuzzy translation, or else its source."""
    return Restored(Segment("", ""), *slot.draft or (slot.parts, None))


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


# A segment as one string that a person can edit, in which each code has a short label.

_LONGEST_SHOWN = 40  # characters of a word code that serves as its own label
_NOT_TEXT = regex.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Labels:
    """Of a source's codes: `<1>` and `</1>` around words, `<2/>` for one alone, and such as `%s` as it is."""

    def __init__(self, source: Parts) -> None:
        self._source = source
        self._labels = _labels_of(source)
        self.codes = {label: code for code, label in self._labels.items()}
        longest_first = sorted(self.codes, key=len, reverse=True)
        self._pattern = f"({'|'.join(map(regex.escape, longest_first))})"

    def show(self, parts: Parts) -> str:
        """Without the white space around it, which belongs to the file."""
        return self._spelt(parts).strip()

    def read(self, text: str) -> Parts:
        """From what `show` gave, or an edit of it. All but the labels is text, whatever it looks like."""
        whole, waiting = self._spelt(self._source), dict(self.codes)
        pieces = regex.split(self._pattern, text.strip()) if self.codes else [text.strip()]
        parts = [waiting.pop(piece, piece) if index % 2 else piece for index, piece in enumerate(pieces)]
        return merged([whole[: len(whole) - len(whole.lstrip())], *parts, whole[len(whole.rstrip()) :]])

    def tidy(self, typed: str) -> str:
        """Without control characters, and on one line if the source is."""
        text = _NOT_TEXT.sub(" ", typed.replace("\r\n", "\n")).strip()
        return text if "\n" in self.show(self._source) else regex.sub(r"(?<!\s)\s*\n\s*", " ", text)

    def check(self, text: str) -> None:
        """Refuse a translation that would damage the file."""
        if not text.strip():
            raise DynfactError("the translation is empty")
        found = Counter(regex.findall(self._pattern, text) if self.codes else ())
        if lost := [label for label in self.codes if not found[label]]:
            raise DynfactError(f"the translation lacks {' and '.join(lost)}")
        if doubled := [label for label in self.codes if found[label] > 1]:
            raise DynfactError(f"the translation has {' and '.join(doubled)} more than once")
        if _structure(self.read(text)) != _structure(self._source):
            raise DynfactError("the tags are out of order: each must close after it opens, and pairs must not cross")

    def placeholders(self) -> list[str]:
        """Those that are text in the file, and so have no label. They are known by their looks alone."""
        return _placeholders(self._source) or []

    def doubt(self, text: str) -> str | None:
        """What seems wrong with those in a translation. A person may know better."""
        ours, theirs = _placeholders(self._source), _placeholders(self.read(text), is_icu(spell(self._source)))
        if ours is not None and theirs is None:
            return "the braces of the message do not match"
        if lost := Counter(ours) - Counter(theirs):
            return f"the translation lacks {' and '.join(lost)}"
        if doubled := [it for it in Counter(theirs) - Counter(ours) if it in (ours or ())]:
            return f"the translation has {' and '.join(doubled)} more often than the source"
        return tag_doubt(self._source, self.read(text), self._labels)

    def _spelt(self, parts: Parts) -> str:
        return "".join(part if isinstance(part, str) else self._labels.get(part, part.raw) for part in parts)


def _labels_of(source: Parts) -> dict[Code, str]:
    """No label is one that the source has as text."""
    codes = [part for part in source if isinstance(part, Code)]
    text = "\0".join(part for part in source if isinstance(part, str))
    taken = set(regex.findall(r"</?(\d+)", spell(source))) if codes else set()
    numbers = (number for number in count(1) if str(number) not in taken)
    closers, spellings, labels = partners(codes), Counter(code.raw for code in codes), {}
    for code in codes:
        if code in labels:
            continue
        is_legible = code.kind == "word" and 1 < len(code.raw) <= _LONGEST_SHOWN and code.raw.isprintable()
        if code in closers:
            labels[code], labels[closers[code]] = f"<{(number := next(numbers))}>", f"</{number}>"
        elif not is_legible:
            labels[code] = f"<{next(numbers)}/>"
        elif spellings[code.raw] > 1 or code.raw in text or regex.search(r"^[\w\s]|\s$", code.raw):
            labels[code] = f"<{next(numbers)}:{code.raw}>"
        else:
            labels[code] = code.raw
    return {code: labels[code] for code in codes}


def _structure(parts: Parts) -> tuple[dict[Code, Code], list[Code]]:
    """Which tags are partners, and the order of those whose partner is in another segment."""
    tags = [part for part in parts if isinstance(part, Code) and part.kind in ("open", "close")]
    closers = partners(tags)
    paired = {*closers, *closers.values()}
    return closers, [tag for tag in tags if tag not in paired]


def _placeholders(parts: Parts, is_message: bool = False) -> list[str] | None:
    """None for an ICU message that is not valid. Languages differ in their branches, so its names count once."""
    texts = [part for part in parts if isinstance(part, str)]
    if not (is_message or is_icu("".join(texts))):
        spans = (
            (text, span) for text in texts for span, kind in protected_spans(text) if kind in ("placeholder", "tag")
        )
        return [text[start:end] for text, (start, end) in spans]
    try:
        return list(dict.fromkeys(_arguments(parse(parts))))
    except MalformedError:
        return None


def _arguments(items: list[Item]) -> Iterator[str]:
    for item in items:
        if isinstance(item, Argument) and item.name and not item.counts:
            yield item.raw
        elif isinstance(item, Choice):
            yield f"{{{item.variable.name},"
            for branch in item.branches:
                yield from _arguments(branch.items)
