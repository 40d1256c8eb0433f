"""A translation memory: sentences that were translated before, from one or more sources."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from dynfact.documents.markup import Code, Parts, as_text, merged, spell
from dynfact.documents.projection import Aligner
from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.memory.code_pairing import Pairing, pair_codes
from dynfact.memory.code_transfer import transfer
from dynfact.memory.entry import Entry
from dynfact.memory.exact_keys import wanted_keys
from dynfact.memory.inline_codes import find_codes, readable, remembered
from dynfact.memory.memory_files import MemoryFile, as_entries
from dynfact.memory.similarity import as_percent, differences
from dynfact.memory.store import Piece, Store
from dynfact.memory.store_file import in_memory, is_store, open_to_read
from dynfact.memory.tokens import words_of

__all__ = ["Entry", "Match", "Memory", "MemorySource", "differences", "open_memory", "words_of"]

MemorySource = str | PathLike[str] | Mapping[str, str] | Iterable[tuple[str, str] | Entry]

_MOST_PER_KEY = 50
_BREAK = re.compile(r"(?<! ) *+[\t-\r\x1c-\x1e\x85\u2028\u2029]\s*")


class Match(NamedTuple):
    source: str
    target: str
    percent: int


class Memory:
    """An earlier store wins a tie. Within a store, the newer entry does."""

    def __init__(self, pair: LanguagePair, stores: Sequence[Store] = ()) -> None:
        self.pair = pair
        self._corrections = Store(in_memory(pair))
        self.stores = [self._corrections, *stores]

    def add(self, source: str, target: str) -> None:
        """A correction, which comes before all else and is written to no file."""
        entries = as_entries([(source, target)])
        self._corrections.add(replace(entry, date=f"{len(self._corrections):016}") for entry in entries)

    def before(self, other: "Memory") -> "Memory":
        """A view of both, in which this one wins ties. It sees what is added to either."""
        view = Memory.__new__(Memory)
        view.pair, view._corrections, view.stores = self.pair, self._corrections, [*self.stores, *other.stores]
        return view

    def __len__(self) -> int:
        return sum(map(len, self.stores))

    def frequency(self, word: str) -> int:
        """How many entries have the word in their source. Of a word that the index splits, its rarest part counts."""
        counts = [sum(store.frequency(part) for store in self.stores) for part in words_of(word)]
        return min(counts, default=0)

    def exact(self, parts: Parts, align: Aligner) -> Parts | None:
        """A person's translation of this very text, with each of its codes once."""
        parts = merged(parts)
        coded = find_codes(parts)
        # What was text in the file is text again in the translation.
        made = {part for part in coded if isinstance(part, Code)} - set(parts)
        for piece, pairing, source, target in self._same_but_for_codes(coded):
            is_text = all(isinstance(part, str) for part in [*parts, *piece.source, *piece.target])
            if is_text and spell(parts).split() == spell(piece.source).split():
                return _within_margins(parts, piece.target)
            # The translator may have changed a path or a name that the file has as it was.
            unchanged = made & pairing.unchanged
            if translation := transfer(as_text(coded, unchanged), source, target, pairing.without(unchanged), align):
                return _within_margins(parts, as_text(translation, made))
        return None

    def _same_but_for_codes(self, parts: Parts) -> Iterator[tuple[Piece, Pairing, Parts, Parts]]:
        """Those with the same word codes come first. An entry that a newer one has replaced is left out."""
        keys, found = wanted_keys(parts), []
        for store in self.stores:
            with store.reading():
                pieces = [piece for key in keys for piece in store.under_key(key, _MOST_PER_KEY)]
            for piece in sorted(pieces, key=lambda piece: piece.rank, reverse=True):
                source, target = piece.with_codes()
                if pairing := pair_codes(parts, source):
                    found.append((piece, pairing, source, target))
        seen = set()
        for match in sorted(found, key=lambda match: match[1].changes):
            if (text := readable(match[2])) not in seen:
                seen.add(text)
                yield match

    def matches(self, text: str, count: int, least: int = 0) -> list[Match]:
        """The most alike of the sources that share a word with the text, the best first."""
        text = readable(remembered([text]))
        if not text or count < 1:
            return []
        rated = [(share, source, store) for store in self.stores for share, source in store.similar(text, count)]
        found: dict[str, Match] = {}
        for share, source, store in sorted(rated, key=lambda match: -match[0]):
            is_wanted = len(found) < count and source not in found and as_percent(share) >= least
            if is_wanted and (target := store.translation(source)):
                found[source] = Match(source, target, as_percent(share))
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


def open_memory(sources: Sequence[MemorySource], pair: LanguagePair) -> Memory:
    """Each source is a store, a file of translations, or pairs of texts. The first wins a tie."""
    if isinstance(sources, str | PathLike | Mapping):
        raise DynfactError("the sources of a memory must be a list, even if there is only one")
    return Memory(pair, [_open(source, pair) for source in sources])


def _open(source: MemorySource, pair: LanguagePair) -> Store:
    if isinstance(source, str | PathLike) and is_store(Path(source)):
        return Store(open_to_read(Path(source), pair), source)
    store = Store(in_memory(pair))
    store.add(MemoryFile(Path(source), pair) if isinstance(source, str | PathLike) else as_entries(source))
    return store
