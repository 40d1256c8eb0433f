"""Adding entries to a store and its index, and removing them."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from dynfact.documents.markup import Parts
from dynfact.errors import DynfactError
from dynfact.memory.entry import Entry, decode, encode
from dynfact.memory.exact_keys import digest, stored_keys
from dynfact.memory.inline_codes import readable, remembered
from dynfact.memory.sentence_pairs import may_be_several, sentence_pairs
from dynfact.memory.store_file import LENGTH_SHIFT, about
from dynfact.memory.tokens import word_pairs, words_of

_BATCH = 40_000
_COUNT = "INSERT INTO frequencies VALUES (?, ?) ON CONFLICT DO UPDATE SET entries = entries + excluded.entries"


def text_key(text: str) -> int:
    return digest("=" + text)


class Indexer:
    """Works inside its caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        facts = about(connection)
        self._pair = facts["source_lang"], facts["target_lang"]
        self._size, self._serial, self._position, self._date = map(facts.get, ["entries", "serial", "position", "date"])
        self._keys: list[tuple[int, int, int]] = []
        self._pieces: list[tuple[int, int, str | None, str | None]] = []
        self._sources: dict[int, tuple[str, bool, list[str]]] = {}
        self._frequencies: Counter[str] = Counter()

    def add(self, entries: Iterable[Entry], renew: bool = False) -> int:
        """Returns how many were new. With `renew`, one that the store has already becomes its newest."""
        size, first = self._size, 0 if renew else self._position
        waiting = iter(entries)
        while True:
            position = self._position
            for entry in islice(waiting, _BATCH):
                self._add(entry, first)
            self._flush()
            if self._position == position:
                return self._size - size

    def _add(self, entry: Entry, first: int) -> None:
        # An entry with no date is as new as the newest before it, so that the later one wins.
        date = entry.date or self._date
        self._date = max(self._date, date)
        self._position += 1
        number, source, target = self._position, encode(entry.source), encode(entry.target)
        identity = digest(f"{source}\0{target}\0{entry.date}\0{entry.unit}")
        row = number, identity, date, number, source, target, entry.unit
        if not self._connection.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", row).rowcount:
            renewal = "UPDATE entries SET date = ?, position = ? WHERE digest = ? AND id > ?"
            self._connection.execute(renewal, (date, number, identity, first))
            return
        self._size += 1
        whole = remembered(entry.source)
        sentences = sentence_pairs(whole, remembered(entry.target), self._pair) if may_be_several(whole) else []
        self._frequencies.update(set(self._index(whole, number, 0, bool(sentences))))
        self._pieces.append((number, 0, None, None))
        for index, (sentence, translation) in enumerate(sentences, start=1):
            self._index(sentence, number, index, False)
            self._pieces.append((number, index, encode(sentence), encode(translation)))

    def _index(self, parts: Parts, entry: int, sentence: int, is_paragraph: bool) -> list[str]:
        text = readable(parts)
        key, words = text_key(text), words_of(text)
        self._sources.setdefault(key, (text, is_paragraph, words))
        self._keys += [(each, entry, sentence) for each in (key, *stored_keys(parts))]
        return words

    def _flush(self) -> None:
        run, terms = self._connection, []
        for key, (text, is_paragraph, words) in self._sources.items():
            self._serial += 1
            number = len(words) << LENGTH_SHIFT | self._serial
            row = number, key, text, is_paragraph
            if run.execute("INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?)", row).rowcount:
                terms.append((number, _terms(words)))
        # FTS5 starts a new segment whenever an id is lower than the last.
        run.executemany("INSERT INTO terms (rowid, text) VALUES (?, ?)", sorted(terms))
        run.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?)", self._pieces)
        run.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", sorted(self._keys))
        run.executemany(_COUNT, self._frequencies.items())
        facts = {"entries": self._size, "serial": self._serial, "position": self._position, "date": self._date}
        run.executemany("REPLACE INTO about VALUES (?, ?)", facts.items())
        self._keys, self._pieces, self._sources, self._frequencies = [], [], {}, Counter()

    def remove(self, number: int) -> None:
        run = self._connection.execute
        row = run("SELECT source FROM entries WHERE id = ?", (number,)).fetchone() if 0 < number < 2**63 else None
        if row is None:
            raise DynfactError(f"the store has no entry {number}, so nothing was removed")
        whole = remembered(decode(row[0]))
        for sentence, source in run("SELECT sentence, source FROM pieces WHERE entry = ?", (number,)).fetchall():
            self._unindex(decode(source) if sentence else whole, number, sentence)
        run("DELETE FROM pieces WHERE entry = ?", (number,))
        run("DELETE FROM entries WHERE id = ?", (number,))
        self._frequencies.subtract(set(words_of(readable(whole))))
        self._size -= 1
        self._flush()

    def _unindex(self, parts: Parts, entry: int, sentence: int) -> None:
        run, text = self._connection.execute, readable(parts)
        key = text_key(text)
        for each in (key, *stored_keys(parts)):
            run("DELETE FROM keys WHERE key = ? AND entry = ? AND sentence = ?", (each, entry, sentence))
        if run("SELECT 1 FROM keys WHERE key = ?", (key,)).fetchone():
            return
        for (number,) in run("SELECT id FROM sources WHERE digest = ?", (key,)).fetchall():
            run("INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)", (number, _terms(words_of(text))))
            run("DELETE FROM sources WHERE id = ?", (number,))


def _terms(words: list[str]) -> str:
    """Pairs of common words are rare, and so keep a search short."""
    return " ".join(words + word_pairs(words))
