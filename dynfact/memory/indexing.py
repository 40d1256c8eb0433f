"""Adding entries to a store and removing them, and the keys under which they are found."""

import json
import sqlite3
from collections import Counter
from collections.abc import Container, Iterable
from hashlib import blake2b
from itertools import combinations, islice

from dynfact.errors import DynfactError
from dynfact.memory.codes import content_of, is_optional, readable, remembered
from dynfact.memory.entry import MemoryEntry, decode, encode
from dynfact.memory.sentence_pairs import may_be_several, sentence_pairs
from dynfact.memory.store_file import LENGTH_SHIFT
from dynfact.memory.tmx import key_in, unit_xml
from dynfact.sqlite import about
from dynfact.text.markup import Code, Parts, spell
from dynfact.text.words import word_pairs, words_of

_BATCH = 40_000
_COUNT = "INSERT INTO frequencies VALUES (?, ?) ON CONFLICT DO UPDATE SET entries = entries + excluded.entries"
_RENEW = "UPDATE entries SET date = ?, position = ? WHERE digest = ? AND id > ?"


class Indexer:
    """Works inside its caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        facts = about(connection)
        self._pair = facts["source_lang"], facts["target_lang"]
        self._size, self._date = facts["entries"], facts["date"]
        self._serial, self._position = facts["serial"], facts["position"]
        self._begin_batch()

    def _begin_batch(self) -> None:
        self._keys: list[tuple[int, int, int, int]] = []
        self._sentences: list[tuple[int, int, str, str]] = []
        self._sources: dict[int, tuple[int, str, bool, str]] = {}
        self._frequencies: Counter[str] = Counter()

    def add(self, entries: Iterable[MemoryEntry], renew: bool = False) -> int:
        """Returns how many were new. With `renew`, one that the store has already becomes its newest."""
        size, first = self._size, 0 if renew else self._position
        waiting = iter(entries)
        while batch := list(islice(waiting, _BATCH)):
            self._add_batch(batch, first)
            self._write_batch()
        return self._size - size

    def _add_batch(self, batch: list[MemoryEntry], first: int) -> None:
        """An entry that comes again moves to its later place, if its id is above `first`."""
        rows = []
        for entry in batch:
            # An entry with no date is as new as the newest before it, so that the later one wins.
            self._date = max(self._date, entry.date)
            self._position += 1
            source, target = encode(entry.source), encode(entry.target)
            unit = entry.unit or self._unit_of(entry)
            identity = digest(f"{source}\0{target}\0{entry.date}\0{unit}")
            rows.append((self._position, identity, entry.date or self._date, self._position, source, target, unit))
        known = self._known("entries", [row[1] for row in rows])
        new, repeated = [], []
        for entry, row in zip(batch, rows, strict=True):
            number, identity, date = row[:3]
            if identity in known:
                repeated.append((date, number, identity, first))
            else:
                known.add(identity)
                new.append(row)
                self._index_entry(entry, number)
        self._connection.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", new)
        self._connection.executemany(_RENEW, repeated)
        self._size += len(new)

    def _unit_of(self, entry: MemoryEntry) -> str:
        """An entry's `<tu>`, kept only for what its texts cannot say: its key, or which codes belong together."""
        shares_codes = any(isinstance(part, Code) and part in entry.target for part in entry.source)
        return unit_xml(entry.source, entry.target, self._pair, entry.key) if entry.key or shares_codes else ""

    def _known(self, table: str, digests: list[int]) -> set[int]:
        query = f"SELECT digest FROM {table} WHERE digest IN (SELECT value FROM json_each(?))"
        return {found for (found,) in self._connection.execute(query, (json.dumps(digests),))} if self._size else set()

    def _index_entry(self, entry: MemoryEntry, number: int) -> None:
        whole = remembered(entry.source)
        sentences = sentence_pairs(whole, remembered(entry.target), self._pair) if may_be_several(whole) else []
        self._frequencies.update(set(self._index(whole, number, 0, bool(sentences))))
        if entry.key:
            self._keys.append((string_key(entry.key, entry.source), number, 0, 0))
        for index, (sentence, translation) in enumerate(sentences, start=1):
            self._index(sentence, number, index, False)
            self._sentences.append((number, index, encode(sentence), encode(translation)))

    def _index(self, parts: Parts, entry: int, sentence: int, is_paragraph: bool) -> list[str]:
        text = readable(parts)
        identity, words = digest(text), words_of(text)
        if identity not in self._sources:
            self._serial += 1
            self._sources[identity] = len(words) << LENGTH_SHIFT | self._serial, text, is_paragraph, _terms(words)
        for key in (words_key(words), *_code_keys(parts)):
            self._keys.append((key, entry, sentence, identity))
        return words

    def _write_batch(self) -> None:
        run, known = self._connection.executemany, self._known("sources", list(self._sources))
        # FTS5 starts a new segment whenever an id is lower than the last.
        sources = sorted((*source, identity) for identity, source in self._sources.items() if identity not in known)
        rows = ((number, identity, text, is_paragraph) for number, text, is_paragraph, _, identity in sources)
        run("INSERT INTO sources VALUES (?, ?, ?, ?)", rows)
        run("INSERT INTO terms (rowid, text) VALUES (?, ?)", ((number, terms) for number, _, _, terms, _ in sources))
        run("INSERT INTO sentences VALUES (?, ?, ?, ?)", self._sentences)
        run("INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?)", self._keys)
        run(_COUNT, self._frequencies.items())
        facts = {"entries": self._size, "serial": self._serial, "position": self._position, "date": self._date}
        run("REPLACE INTO about VALUES (?, ?)", facts.items())
        self._begin_batch()

    def remove(self, number: int) -> None:
        run = self._connection.execute
        row = run("SELECT source, unit FROM entries WHERE id = ?", (number,)).fetchone() if 0 < number < 2**63 else None
        if row is None:
            raise DynfactError(f"the store has no entry {number}, so nothing was removed")
        whole = remembered(decode(row[0]))
        self._unindex(whole, number, 0)
        run("DELETE FROM keys WHERE key = ? AND entry = ?", (string_key(key_in(row[1]), decode(row[0])), number))
        for sentence, source in run("SELECT sentence, source FROM sentences WHERE entry = ?", (number,)).fetchall():
            self._unindex(decode(source), number, sentence)
        run("DELETE FROM sentences WHERE entry = ?", (number,))
        run("DELETE FROM entries WHERE id = ?", (number,))
        self._frequencies.subtract(set(words_of(readable(whole))))
        self._size -= 1
        self._write_batch()

    def _unindex(self, parts: Parts, entry: int, sentence: int) -> None:
        run, text = self._connection.execute, readable(parts)
        identity, words = digest(text), words_of(text)
        for key in (words_key(words), *_code_keys(parts)):
            run("DELETE FROM keys WHERE key = ? AND entry = ? AND sentence = ?", (key, entry, sentence))
        if run("SELECT 1 FROM keys WHERE key = ? AND text = ?", (words_key(words), identity)).fetchone():
            return
        for (number,) in run("SELECT id FROM sources WHERE digest = ?", (identity,)).fetchall():
            run("INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)", (number, _terms(words)))
            run("DELETE FROM sources WHERE id = ?", (number,))


def _terms(words: list[str]) -> str:
    """Pairs of common words are rare, and so keep a search short."""
    return " ".join(words + word_pairs(words))


# The keys under which a text is found again, whatever its codes.

_MOST_COMBINED = 5


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def words_key(words: list[str]) -> int:
    """Only words go into a key: case and punctuation are compared later."""
    return digest(" ".join(words))


def string_key(key: str, source: Parts) -> int:
    """The key of a catalogue's string, which holds for as long as its source stays the same."""
    return digest(f"\0{key}\0{spell(source)}")


def _code_keys(parts: Parts) -> list[int]:
    """An entry's further keys: with its word codes spelt out, without its `<ph>`s, and without any."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return []
    words = _word_codes(parts)
    return _keys(parts, [[], [code for code in words if is_optional(code)], words])


def wanted_keys(parts: Parts) -> list[int]:
    """The memory may have any of the word codes as text, and codes of its own for the others. Closest first."""
    words = _word_codes(parts)
    sizes = range(len(words) + 1) if len(words) <= _MOST_COMBINED else [0, len(words)]
    omissions = [list(omitted) for size in sizes for omitted in combinations(words, size)]
    if len(words) > _MOST_COMBINED:
        omissions.append([code for code in words if not code.raw.startswith(("`", "<code"))])
    return _keys(parts, omissions)


def _word_codes(parts: Parts) -> list[Code]:
    return [part for part in parts if isinstance(part, Code) and part.kind == "word"]


def _keys(parts: Parts, omissions: list[list[Code]]) -> list[int]:
    """Codes alone are no evidence of the same sentence."""
    keys = []
    for omitted in omissions:
        text = _spelt(parts, set(omitted))
        if not omitted or any(map(str.isalpha, text)):
            keys.append(words_key(words_of(text)))
    return list(dict.fromkeys(keys))


def _spelt(parts: Parts, omitted: Container[Code]) -> str:
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            texts.append(" " if part in omitted else content_of(part))
    return "".join(texts)
