"""A translation memory: sentences that were translated before, from one or more sources."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from dynfact.errors import DynfactError
from dynfact.formats.catalogues.catalogue import short_key
from dynfact.formats.catalogues.placeholders import lacks_placeholder
from dynfact.formats.document import Place
from dynfact.languages.codes import LanguagePair
from dynfact.memory.cached import open_file
from dynfact.memory.code_transfer import transfer
from dynfact.memory.codes import find_codes, pair_codes, readable, remembered
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.files import as_entries
from dynfact.memory.indexing import wanted_keys
from dynfact.memory.previous import Previous
from dynfact.memory.store import Piece, Store
from dynfact.memory.store_file import in_memory, is_store, open_to_read
from dynfact.text.diff import NearMatch, as_percent
from dynfact.text.house_style import HouseStyle
from dynfact.text.markup import Code, Parts, as_text, merged, spell
from dynfact.text.projection import Aligner
from dynfact.text.words import words_of

MemorySource = str | PathLike[str] | Mapping[str, str] | Iterable[tuple[str, str] | MemoryEntry]

_MOST_PER_KEY = 50
_BREAK = re.compile(r"(?<! ) *+[\t-\r\x1c-\x1e\x85\u2028\u2029]\s*")


class Exact(NamedTuple):
    """A person's translation of the very text that was asked for."""

    parts: Parts
    flags: tuple[str, ...] = ()
    is_approved: bool = False
    """True if it was made for this key or this place."""
    written: str | None = None
    """How the file must spell it, if it goes in as it was. The codes of `parts` may then be its own."""


class Memory:
    """An earlier store wins a tie. Within a store, the newer entry does."""

    def __init__(self, pair: LanguagePair, stores: Sequence[Store] = (), previous: Previous | None = None) -> None:
        self.pair, self.stores, self._previous = pair, stores, previous

    def before(self, other: "Memory") -> "Memory":
        """A view of both, in which this one wins ties. It sees what is added to either."""
        return Memory(self.pair, [*self.stores, *other.stores], self._previous or other._previous)

    def __len__(self) -> int:
        return sum(map(len, self.stores))

    def frequency(self, word: str) -> int:
        """How many entries have the word in their source. Of a word that the index splits, its rarest part counts."""
        counts = [sum(store.frequency(part) for store in self.stores) for part in words_of(word)]
        return min(counts, default=0)

    def house_style(self) -> HouseStyle:
        return HouseStyle.first_of(store.house_style() for store in self.stores)

    def exact(self, parts: Parts, align: Aligner, place: Place | None = None) -> Exact | None:
        """A translation that was made for this place comes first, whichever store holds it."""
        parts = merged(parts)
        found = (place and self._for_place(parts, align, place)) or self._for_text(parts, align)
        if found and lacks_placeholder(parts, found.parts):
            return found._replace(flags=(*found.flags, "placeholder"))
        return found

    def _for_place(self, parts: Parts, align: Aligner, place: Place) -> Exact | None:
        slot = place.slot
        if self._previous and (kept := self._previous.at(place)):
            if place.takes_spelling and kept.spelling and kept.source_spelling == slot.write(slot.parts):
                return Exact(kept.entry.target, kept.flags, True, kept.spelling)
            piece = Piece(0, ("", True, 0), True, kept.entry.source, kept.entry.target)
            if translation := _with_own_codes(parts, piece, align):
                return Exact(translation, kept.flags, True)
        source = slot.message.content if slot.message else parts
        for key, store in product(filter(None, [place.key, short_key(place.key)]), self.stores):
            if not (pieces := store.of_string(key, source)):
                continue
            target, flags = pieces[0].target, ("ambiguous",) * (len({piece.translation for piece in pieces}) > 1)
            written = slot.message.write(target) if slot.message and key == place.key else None
            is_as_it_was = place.takes_spelling and written is not None
            translation = None if is_as_it_was else _with_own_codes(parts, pieces[0], align)
            if translation or written is not None:
                return Exact(translation or target, flags, True, written)
        return None

    def _for_text(self, parts: Parts, align: Aligner) -> Exact | None:
        """Entries with the same word codes come first. One that a newer entry has replaced is left out."""
        coded, found = find_codes(parts), []
        keys = wanted_keys(coded)
        for store in self.stores:
            with store.reading():
                pieces = [piece for key in keys for piece in store.under_key(key, _MOST_PER_KEY)]
            for piece in sorted(pieces, key=lambda piece: piece.rank, reverse=True):
                if pairing := pair_codes(coded, source := piece.with_codes()[0]):
                    found.append((pairing.changes, readable(source), piece, store))
        seen = set()
        for _, text, piece, store in sorted(found, key=lambda match: match[0]):
            if text not in seen and (translation := _with_own_codes(parts, piece, align)):
                return Exact(translation, ("ambiguous",) * store.has_rival(piece))
            seen.add(text)
        return None

    def matches(self, text: str, count: int, least: int = 0) -> list[NearMatch]:
        """The most alike of the sources that share a word with the text, the best first."""
        text = readable(remembered([text]))
        if not text or count < 1:
            return []
        rated = [(share, source, store) for store in self.stores for share, source in store.similar(text, count)]
        found: dict[str, NearMatch] = {}
        for share, source, store in sorted(rated, key=lambda match: -match[0]):
            is_wanted = len(found) < count and source not in found and as_percent(share) >= least
            if is_wanted and (target := store.translation(source)):
                found[source] = NearMatch(source, target, as_percent(share))
        return list(found.values())

    def with_phrase(self, words: Sequence[str], count: int) -> list[tuple[str, str]]:
        """The shortest sentences that hold these words in a row, with their translations."""
        phrase = words_of(" ".join(words))
        if not phrase or count < 1:
            return []
        sources = [(source, store) for store in self.stores for source in store.with_words(phrase, count)]
        found: dict[str, str] = {}
        for source, store in sorted(sources, key=lambda item: len(words_of(item[0]))):
            if len(found) < count and source not in found and (target := store.translation(source)):
                found[source] = target
        return list(found.items())


def _with_own_codes(parts: Parts, piece: Piece, align: Aligner) -> Parts | None:
    """The piece's translation with each code of `parts` once, if the two sources are the same but for their codes."""
    is_text = all(isinstance(part, str) for part in [*parts, *piece.source, *piece.target])
    if is_text and spell(parts).split() == spell(piece.source).split():
        return _within_margins(parts, piece.target)
    coded, (source, target) = find_codes(parts), piece.with_codes()
    if not (pairing := pair_codes(coded, source)):
        return None
    # What was text in the file is text again in the translation.
    made = {part for part in coded if isinstance(part, Code)} - set(parts)
    # The translator may have changed a path or a name that the file has as it was.
    unchanged = made & pairing.unchanged
    translation = transfer(as_text(coded, unchanged), source, target, pairing.without(unchanged), align)
    return _within_margins(parts, as_text(translation, made)) if translation else None


def _within_margins(parts: Parts, translation: Parts) -> Parts:
    """The spaces around a segment are the file's, and a segment of one line stays one line."""
    text, result = spell(parts), merged(translation)
    if not _BREAK.search(text):
        result = [_BREAK.sub(" ", part) if isinstance(part, str) else part for part in result]
    if isinstance(result[0], str):
        result[0] = text[: len(text) - len(text.lstrip(" "))] + result[0].lstrip(" ")
    if isinstance(result[-1], str):
        result[-1] = result[-1].rstrip(" ") + text[len(text.rstrip(" ")) :]
    return merged(result)


def open_memory(sources: Sequence[MemorySource], pair: LanguagePair, previous: Previous | None = None) -> Memory:
    """Each source is a store, a file of translations, or pairs of texts. The first wins a tie, after `previous`."""
    if isinstance(sources, str | PathLike | Mapping):
        raise DynfactError("the sources of a memory must be a list, even if there is only one")
    sources = [previous.entries, *sources] if previous else sources
    return Memory(pair, [_open(source, pair) for source in sources], previous)


def _open(source: MemorySource, pair: LanguagePair) -> Store:
    if isinstance(source, str | PathLike):
        path = Path(source)
        return Store(open_to_read(path, pair), source) if is_store(path) else open_file(path, pair)
    store = Store(in_memory(pair))
    store.add(as_entries(source))
    return store
