"""What all message catalogues share, between a format's syntax and the segments that are translated."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import regex

from dynfact.documents.document import Builder, Message
from dynfact.documents.limits import MAX_DOCUMENT_SEGMENTS, MAX_SEGMENT_CHARACTERS
from dynfact.documents.markup import Code, Parts, merged, spell
from dynfact.documents.messages.access_keys import place_keys, take_keys
from dynfact.documents.messages.icu_syntax import is_icu
from dynfact.documents.messages.placeholders import GUESSED, Dialect, is_wording, with_codes
from dynfact.documents.messages.printf import MOVABLE, in_source_order, numbered
from dynfact.documents.stand_ins import Spoken

_SURROGATE = regex.compile("[\ud800-\udfff]")


def check_size(builder: Builder, place: int, strings: int) -> None:
    """For a reader to call while it counts, so that it need not finish a file that will be refused."""
    if strings > MAX_DOCUMENT_SEGMENTS:
        raise builder.error(place, f"too many strings, and the limit is {MAX_DOCUMENT_SEGMENTS}: split the file")


class Catalogue:
    def __init__(self, builder: Builder) -> None:
        builder.is_catalogue = True
        self.builder = builder
        self.is_source = builder.reading.side == "source"
        self.pair = builder.reading.pair

    def add(
        self,
        key: str,
        span: tuple[int, int],
        content: Parts,
        write: Callable[[Parts], str],
        dialect: Dialect = GUESSED,
        count: Spoken | None = None,
        in_place: bool = True,
    ) -> None:
        """`write` gets text and the codes of `content`. If `in_place`, the span is how the file spells `content`."""
        text = spell(content)
        if _SURROGATE.search(text):
            raise self.builder.error(span[0], f"{key} holds half of a surrogate pair, which is not text")
        if not self.is_source or len(text) > MAX_SEGMENT_CHARACTERS:
            self.keep(key, span[0], content)
            return
        message = _Message(content, dialect, count, self._known_words if "_" in text else frozenset())
        add = self.builder.segment if in_place else self.builder.slot
        as_held = Message(content, write, message.finished)
        add(*span, message.parts, lambda new: write(message.finished(new)), key=key, message=as_held)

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
