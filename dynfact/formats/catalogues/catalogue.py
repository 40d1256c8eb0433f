"""What all message catalogues share: making segments of their strings, and pairing two catalogues by key."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import regex

from dynfact.errors import DynfactError, TooManySegmentsError
from dynfact.formats.catalogues.access_keys import place_keys, take_keys
from dynfact.formats.catalogues.icu_syntax import is_icu
from dynfact.formats.catalogues.placeholders import (
    GUESSED,
    MOVABLE,
    Dialect,
    in_source_order,
    is_wording,
    numbered,
    with_codes,
)
from dynfact.formats.document import Builder, Message, ParsedFile, Slot
from dynfact.limits import MAX_DOCUMENT_SEGMENTS, MAX_SEGMENT_CHARACTERS
from dynfact.text.markup import Code, Parts, merged, spell
from dynfact.text.stand_ins import Spoken

_SURROGATE = regex.compile("[\ud800-\udfff]")


def check_size(builder: Builder, place: int, strings: int) -> None:
    """For a reader to call while it counts, so that it need not finish a file that will be refused."""
    if strings > MAX_DOCUMENT_SEGMENTS:
        cause = f"too many strings, and the limit is {MAX_DOCUMENT_SEGMENTS}: split the file"
        raise TooManySegmentsError(*builder.error(place, cause).args)


def with_pairs_joined(text: str) -> str:
    """Two escapes may spell one character, as in UTF-16."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


class Catalogue:
    def __init__(self, builder: Builder) -> None:
        builder.is_catalogue = True
        self.builder = builder
        self.is_source = builder.options.side == "source"
        self.pair = builder.options.pair

    def add(
        self,
        key: str,
        span: tuple[int, int],
        content: Parts,
        write: Callable[[Parts], str],
        dialect: Dialect = GUESSED,
        count: Spoken | None = None,
        in_place: bool = True,
        draft: str | None = None,
    ) -> None:
        """`write` gets text and the codes of `content`. If `in_place`, the span is how the file spells `content`.

        `draft` is a translation that the file has, and that nobody has approved.
        """
        text = spell(content)
        if _SURROGATE.search(text):
            raise self.builder.error(span[0], f"{key} holds half of a surrogate pair, which is not text")
        if not self.is_source or len(text) > MAX_SEGMENT_CHARACTERS:
            self.builder.slot(span[0], span[0], content, lambda _: "", finished=True, key=key, span=span)
            return
        message = _Message(content, dialect, count, self._known_words if "_" in text else frozenset())
        add = self.builder.segment if in_place else self.builder.slot
        as_held = Message(content, write, message.finished)
        old = draft and (message.with_own_codes(draft), self.builder.text[slice(*span)] or write([draft]))
        add(*span, message.parts, lambda new: write(message.finished(new)), key=key, message=as_held, draft=old or None)

    def keep(self, key: str, place: int, content: Parts) -> None:
        """A string that is read, and not translated."""
        self.builder.slot(place, place, content, lambda _: "", finished=True, key=key)

    @cached_property
    def _known_words(self) -> frozenset[str]:
        """The file's words, if it marks access keys with underscores."""
        text = self.builder.text
        if not regex.search(r"""[\s"'>=]_\p{Lu}\p{Ll}+(?![\p{Ll}_])""", text):
            return frozenset()
        return frozenset(found[0] for found in regex.finditer(r"\b\p{Ll}{3,}\b", text.lower()))


class _Message:
    """One string with codes made of its placeholders, and the way back."""

    __slots__ = ("_content", "_dialect", "parts")

    def __init__(self, content: Parts, dialect: Dialect, count: Spoken | None, known_words: frozenset[str]) -> None:
        text = spell(content)
        self._dialect = dialect
        self._content: Parts = [_as_placeholder(it, dialect, count) if isinstance(it, Code) else it for it in content]
        if is_icu(text) or not is_wording(text):  # the loop sees to those
            self._dialect = GUESSED
            self.parts: Parts = self._content
        else:
            pieces = (with_codes(it, dialect, count) if isinstance(it, str) else [it] for it in self._content)
            self.parts = merged(part for piece in pieces for part in piece)
            if known_words and take_keys(self.parts) == self.parts:  # the loop finds the plainer keys itself
                self.parts = take_keys(self.parts, known_words)

    def with_own_codes(self, translation: str) -> Parts:
        """A translation as the file holds it, with the codes of `parts` for the placeholders that it has."""
        waiting = [part for part in self.parts if isinstance(part, Code)]
        spellings = numbered(waiting, []) if self._dialect.can_number else {}
        parts: list[str | Code] = []
        for part in with_codes(translation, self._dialect):
            raw = part.raw if isinstance(part, Code) else None
            if code := next((it for it in waiting if raw and raw in (it.raw, spellings.get(it))), None):
                waiting.remove(code)
            is_escape = raw and raw == self._dialect.escape(raw[0])  # such as %%
            parts.append(code or (raw[0] if raw and is_escape else spell([part])))
        return merged(parts)

    def finished(self, translation: Parts) -> Parts:
        """Text with the file's own codes, which the program can fill in."""
        parts = place_keys(translation)
        spellings: dict[Code, str] = {}
        if self._dialect.can_number:
            spellings = numbered(self.parts, parts)
        else:
            places = in_source_order(self.parts, parts)
            parts = [places.get(part, part) if isinstance(part, Code) else part for part in parts]
        result: list[str | Code] = []
        for part in parts:
            if isinstance(part, str):
                result.append(self._dialect.escape(part))
            else:
                raw = spellings.get(part, part.raw)
                result.append(replace(part, raw=raw) if part in self._content else raw)
        if "'{" in spell(result) and "'{" not in spell(self._content):
            result = [_with_safe_elisions(part) if isinstance(part, str) else part for part in merged(result)]
        return _with_margins(merged(result), spell(self._content))


def _with_margins(parts: Parts, source: str) -> Parts:
    """A match from a memory comes without the line ends around it."""
    text = spell(parts)
    before = "" if text.startswith("\n") else source[: len(source) - len(source.lstrip("\n"))]
    after = "" if text.endswith("\n") else source[len(source.rstrip("\n")) :]
    return merged([before, *parts, after])


def _as_placeholder(code: Code, dialect: Dialect, count: Spoken | None) -> Code:
    """An element of the file may wrap a placeholder, as Android's `xliff:g` does."""
    if code.kind != "word":
        return code
    name = MOVABLE if dialect.can_number else code.name
    return replace(count, raw=code.raw, name=name) if count and count.raw in code.raw else replace(code, name=name)


def _with_safe_elisions(text: str) -> str:
    """If the program uses ICU, the apostrophe of `l'{name}` would quote the placeholder."""
    return regex.sub(r"(?<=\p{L})'(?=\{)", "’", text)


# Pairing the strings of two catalogues, which need have neither the same order nor the same keys.


def slots_by_key(file: ParsedFile) -> dict[str, Slot]:
    """Empty for a file that is no catalogue."""
    return {slot.key: slot for document in file.documents for slot in document.slots if slot.key}


def short_key(key: str) -> str:
    """As other tools call the string: by its `msgctxt`, its name, or its path with dots. It may be empty."""
    if key.startswith("#"):  # of XLIFF
        return key.rstrip("#").rpartition("#")[2]
    if "\x04" in key:
        return key.partition("\x04")[0]
    if key.startswith("/"):
        return key[1:].replace("/", ".")
    return "" if key.endswith("]") else re.sub(r"^(?:string|item) ", "", key)


def texts_by_key(source: ParsedFile, other: ParsedFile) -> list[list[str]]:
    """The texts of `other`, as the documents of `source`. A string that it lacks is empty."""
    theirs = slots_by_key(other)
    if theirs.keys().isdisjoint(slots_by_key(source)):
        raise DynfactError(f"{source.path} and {other.path} have no key in common")
    return [[theirs[it.key].text if it.key in theirs else "" for it in document.slots] for document in source.documents]


def with_references_only(lead: ParsedFile, references: Sequence[ParsedFile]) -> ParsedFile:
    """Without the strings that a reference has not translated, which cannot be scored."""
    keyed = [slots for slots in map(slots_by_key, references) if slots]
    if not (keyed and slots_by_key(lead)):
        return lead

    def is_translated(slot: Slot) -> bool:
        return all(slot.key in slots and slots[slot.key].text for slots in keyed)

    documents = [replace(document, slots=list(filter(is_translated, document.slots))) for document in lead.documents]
    return replace(lead, documents=[document for document in documents if document.slots])
