"""Looking things up in one store, on disk or in memory."""

import json
import math
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dynfact.memory.codes import readable, remembered
from dynfact.memory.entry import MemoryEntry, decode
from dynfact.memory.indexing import Indexer, digest, string_key, words_key
from dynfact.memory.store_file import LENGTH_SHIFT
from dynfact.memory.tmx import key_in
from dynfact.sqlite import about, explained
from dynfact.text.diff import Wording
from dynfact.text.house_style import HouseStyle
from dynfact.text.markup import Parts, plain_text, spell
from dynfact.text.words import word_pairs, words_of

Answer = TypeVar("Answer")

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 40, 100
_MOST_CACHED = 200_000
_MOST_ANSWERS = 50_000
_RANKED = 120  # candidates, which serve for up to 10 matches
_MOST_RIVALS = 50
_SAMPLE = 2000  # entries
_PIECES = """
    SELECT entry, date, position, sentence,
        coalesce(sentences.source, entries.source), coalesce(sentences.target, entries.target), unit
    FROM keys JOIN entries ON id = entry LEFT JOIN sentences USING (entry, sentence)
    WHERE key = ? AND text = ? ORDER BY date DESC, sentence > 0, position DESC, sentence LIMIT ?"""
_TEXTS = "SELECT DISTINCT text FROM keys WHERE key = ? ORDER BY entry DESC LIMIT ?"
_WITH_TERMS = """
    SELECT sources.text FROM terms JOIN sources ON id = terms.rowid
    WHERE terms MATCH ? AND NOT is_paragraph ORDER BY terms.rowid LIMIT ?"""


class Piece(NamedTuple):
    """An entry, or one of its sentences."""

    entry: int
    rank: tuple[str, bool, int]
    """Greater for the newer. Where no date tells them apart, an entry comes before a sentence cut out of another."""
    is_whole: bool
    source: Parts
    target: Parts
    unit: str = ""

    @property
    def translation(self) -> str:
        return readable(remembered(self.target) if self.is_whole else self.target)

    def with_codes(self) -> tuple[Parts, Parts]:
        """A sentence's codes were found when it was cut out."""
        return (remembered(self.source), remembered(self.target)) if self.is_whole else (self.source, self.target)


class Store:
    """Threads take turns. Each look-up sees the store as some finished write left it."""

    def __init__(self, connection: sqlite3.Connection, name: object = "in memory") -> None:
        self._connection, self._name = connection, f"the store {name}"
        self._lock = threading.RLock()
        self._frequencies: dict[str, int] = {}
        self._answers: dict[Hashable, Any] = {}
        self._version: int | None = None
        self._size = 0

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self._name):
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN")
            try:
                version = self._connection.execute("PRAGMA data_version").fetchone()[0]
                if version != self._version:
                    self._version, self._frequencies, self._answers = version, {}, {}
                    self._size = about(self._connection)["entries"]
                yield self._connection
            finally:
                self._connection.rollback()

    def add(self, entries: Iterable[MemoryEntry]) -> None:
        """Only for a store in memory. A file is written through `open_to_write`."""
        with self._lock, explained(self._name), self._connection:
            self._connection.execute("BEGIN")
            self._version, self._frequencies = None, {}
            Indexer(self._connection).add(entries, renew=True)

    def _remembered(self, look_up: Callable[..., Answer], *question: Hashable) -> Answer:
        """A document asks for the same sentence and the same phrases many times. A write makes the store forget."""
        with self.reading() as connection:
            if (key := (look_up.__name__, question)) not in self._answers:
                if len(self._answers) > _MOST_ANSWERS:
                    self._answers = {}
                self._answers[key] = look_up(connection, *question)
            return self._answers[key]

    def __len__(self) -> int:
        with self.reading():
            return self._size

    def frequency(self, word: str) -> int:
        if (count := self._frequencies.get(word)) is not None:
            return count
        with self.reading() as connection:
            row = connection.execute("SELECT entries FROM frequencies WHERE word = ?", (word,)).fetchone()
            if len(self._frequencies) > _MOST_CACHED:
                self._frequencies = {}
            self._frequencies[word] = count = row[0] if row else 0
        return count

    def under_key(self, key: int, count: int) -> list[Piece]:
        """The newest piece of each of up to `count` texts."""
        with self.reading() as connection:
            texts = connection.execute(_TEXTS, (key, count)).fetchall()
            return [piece for (text,) in texts for piece in self._pieces(key, text, 1)]

    def pieces_of(self, source: str, count: int) -> list[Piece]:
        """The newest first."""
        return self._pieces(words_key(words_of(source)), digest(source), count)

    def of_string(self, key: str, source: Parts) -> list[Piece]:
        """The entries of a catalogue's string that are of its latest date."""
        pieces = self._pieces(string_key(key, source), 0, _MOST_RIVALS)
        return [piece for piece in pieces if piece.rank[0] == pieces[0].rank[0]]

    def has_rival(self, piece: Piece) -> bool:
        """Whether its source has another translation that it does not replace.

        It replaces an older one, unless that belongs to another key. A whole entry replaces a sentence of a paragraph.
        """
        others = self.pieces_of(readable(piece.with_codes()[0]), _MOST_RIVALS)
        others = [it for it in others if it.is_whole >= piece.is_whole and spell(it.source) == spell(piece.source)]
        if not (rivals := [it for it in others if it.target != piece.target and it.translation != piece.translation]):
            return False
        if key_in(piece.unit):
            newest = {key_in(it.unit): it for it in reversed(others)}
            if any(it in rivals for it in newest.values()):
                return True
        return any(it.rank[0] == piece.rank[0] for it in rivals)

    def _pieces(self, key: int, text: int, count: int) -> list[Piece]:
        with self.reading() as connection:
            rows = connection.execute(_PIECES, (key, text, count)).fetchall()
        return [
            Piece(entry, (date, not sentence, position), not sentence, decode(source), decode(target), unit)
            for entry, date, position, sentence, source, target, unit in rows
        ]

    def translation(self, source: str) -> str | None:
        """The newest translation, as plain text."""
        return self._remembered(self._translation, source)

    def _translation(self, _: sqlite3.Connection, source: str) -> str | None:
        for piece in self.pieces_of(source, 1):
            return piece.translation
        return None

    def similar(self, text: str, count: int) -> list[tuple[float, str]]:
        """The most similar sources with their match scores, the best first."""
        with self.reading() as connection:
            if not self._size:
                return []
            wanted = min(_MOST_CANDIDATES, _FEWEST_CANDIDATES + self._size // 5000) + 2 * count
            ids = self._remembered(self._candidates, text, max(wanted, _RANKED))[:wanted].tolist()
            query = "SELECT text FROM sources WHERE id IN (SELECT value FROM json_each(?)) OR digest = ?"
            sources = [source for (source,) in connection.execute(query, (json.dumps(ids), digest(text)))]
        return Wording(text).closest(sources, count)

    def _candidates(self, connection: sqlite3.Connection, text: str, count: int) -> np.ndarray:
        return _find_candidates(connection, words_of(text), self.frequency, self._size, count)

    def with_words(self, words: list[str], count: int) -> list[str]:
        """The shortest sentences that hold these words in a row."""
        return self._remembered(_with_words, " ".join(words), count)

    def house_style(self) -> HouseStyle:
        return self._remembered(_house_style)


def _house_style(connection: sqlite3.Connection) -> HouseStyle:
    last = connection.execute("SELECT max(id) FROM entries").fetchone()[0] or 0
    ids = list(range(last, 0, -1 - last // _SAMPLE))
    query = "SELECT target FROM entries WHERE id IN (SELECT value FROM json_each(?))"
    return HouseStyle.of(plain_text(decode(target)) for (target,) in connection.execute(query, (json.dumps(ids),)))


def _with_words(connection: sqlite3.Connection, phrase: str, count: int) -> list[str]:
    words = phrase.split(" ")
    terms = word_pairs(words)[1:-1] or words
    limit = count if len(terms) == 1 else count + 100
    rows = connection.execute(_WITH_TERMS, (" ".join(map(_quoted, terms)), limit)).fetchall()
    return [source for (source,) in rows if f" {phrase} " in f" {' '.join(words_of(source))} "][:count]


# Finding the few sources that are worth comparing with a text, in a time that does not grow with the store.

_MOST_TERMS = 40
_FEWEST_POSTINGS, _MOST_POSTINGS = 3000, 20_000
_POSTINGS = (
    "SELECT group_concat(rowid) FROM (SELECT rowid FROM terms WHERE terms MATCH ? AND rowid BETWEEN ? AND ? LIMIT ?)"
)


def _quoted(term: str) -> str:
    """FTS5 takes what is in quotes as text, never as syntax."""
    return '"' + term.replace('"', '""') + '"'


def _find_candidates(
    connection: sqlite3.Connection, words: list[str], frequency: Callable[[str], int], size: int, count: int
) -> np.ndarray:
    """The ids of sources that share the most of the text's rarer words and word pairs, for their length."""
    budget = min(_MOST_POSTINGS, _FEWEST_POSTINGS + size // 25)
    found: list[np.ndarray] = []
    for expected, term in _rarest_first(words, frequency, size)[:_MOST_TERMS]:
        # A rare term is followed to sources of any length, and a common one only to those that can match well.
        share = 0.0 if expected < 50 else 0.5 if expected < budget / 8 else 0.7
        shortest = max(0, math.floor(len(words) * share) - 1)
        longest = math.ceil(len(words) / share) + 1 if share else 2**30
        bounds = shortest << LENGTH_SHIFT, (longest + 1) << LENGTH_SHIFT
        if ids := connection.execute(_POSTINGS, (_quoted(term), *bounds, budget)).fetchone()[0]:
            found.append(np.fromstring(ids, np.int64, sep=","))
            budget -= len(found[-1])
        if budget <= 0:
            break
    if not found:
        return np.zeros(0, np.int64)
    sources, shared = np.unique(np.concatenate(found), return_counts=True)
    lengths = sources >> LENGTH_SHIFT
    scores = shared / (np.maximum(lengths, len(words)) + 1) - 0.002 * np.abs(lengths - len(words))
    return sources[np.argsort(-scores, kind="stable")[:count]]


def _rarest_first(words: list[str], frequency: Callable[[str], int], size: int) -> list[tuple[float, str]]:
    """Pairs are not counted, so their number is estimated. A term that no source has is left out."""
    counts = [frequency(word) for word in words]
    expected: dict[str, float] = {word: count for word, count in zip(words, counts, strict=True) if count}
    for pair, left, right in zip(word_pairs(words), [size, *counts], [*counts, size], strict=True):
        if left and right:
            expected[pair] = min(left, right) * math.sqrt(max(left, right) / max(size, 1)) / 3
    return sorted((count, term) for term, count in expected.items())
