"""simplemma's word lists. One takes seconds to load and to invert, so later runs look words up in a cached copy."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock

from dynfact.caching import CachedDatabase, cache_folder
from dynfact.sqlite import connect, create, explained
from dynfact.storage import StoredFormat

WordTable = Mapping[str, str]

_LISTED_AS = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}
_LAST_LETTER = chr(0x10FFFF)
_FORMAT = StoredFormat("dynfact word list", 1)
_TABLES = [
    "CREATE TABLE about (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "CREATE TABLE lemmas (word TEXT PRIMARY KEY, found TEXT) WITHOUT ROWID",
    "CREATE TABLE forms (word TEXT PRIMARY KEY, found TEXT) WITHOUT ROWID",
]


class _Loaded:
    def __init__(self, code: str) -> None:
        from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

        self.lemmas: WordTable
        try:
            self.lemmas = DEFAULT_DICTIONARY_FACTORY.get_dictionary(code)
        except ValueError:
            self.lemmas = {}

    @cached_property
    def forms(self) -> WordTable:
        """By lemma, its other forms. They share one string, which for Polish saves some hundred megabytes."""
        forms: dict[str, str] = {}
        for form, lemma in self.lemmas.items():
            if form != lemma and " " not in form:
                forms[lemma] = f"{forms.get(lemma, '')} {form}"
        return forms

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.lemmas)

    def beginning_with(self, prefix: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, prefix + _LAST_LETTER)]

    def keep_in(self, cached: CachedDatabase) -> None:
        with closing(connect(":memory:")) as database:
            database.execute("BEGIN")
            create(database, _FORMAT, _TABLES)
            database.executemany("INSERT INTO lemmas VALUES (?, ?)", self.lemmas.items())
            database.executemany("INSERT INTO forms VALUES (?, ?)", sorted(self.forms.items()))
            database.commit()
            cached.keep(database)


class _Table(Mapping[str, str]):
    def __init__(self, database: sqlite3.Connection, name: str, path: Path, lock: Lock) -> None:
        self._database, self._name, self._path, self._lock = database, name, path, lock
        self._found = lru_cache(maxsize=2**17)(self._look_up)

    def _rows(self, query: str, *values: str) -> list[tuple]:
        with self._lock, explained(self._path):
            return self._database.execute(query.format(self._name), values).fetchall()

    def _look_up(self, word: str) -> str | None:
        rows = self._rows("SELECT found FROM {} WHERE word = ?", word)
        return rows[0][0] if rows else None

    def beginning_with(self, prefix: str) -> list[str]:
        rows = self._rows("SELECT word FROM {} WHERE word >= ? AND word < ?", prefix, prefix + _LAST_LETTER)
        return [word for (word,) in rows]

    def __getitem__(self, word: str) -> str:
        if (found := self._found(word)) is None:
            raise KeyError(word)
        return found

    def __iter__(self) -> Iterator[str]:
        return (word for (word,) in self._rows("SELECT word FROM {}"))

    def __len__(self) -> int:
        return self._rows("SELECT count(*) FROM {}")[0][0]


class _Cached:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        lock = Lock()
        self.lemmas, self.forms = (_Table(database, name, path, lock) for name in ("lemmas", "forms"))
        self.beginning_with = self.lemmas.beginning_with


@cache
def word_tables(code: str) -> _Loaded | _Cached:
    """Its `lemmas` are by form, and its `forms` by lemma. `beginning_with` lists forms in their order."""
    code, folder = _LISTED_AS.get(code, code), cache_folder()
    if folder is None:
        return _Loaded(code)
    cached = CachedDatabase(folder, _FORMAT, code, version("simplemma"))
    if database := cached.open():
        return _Cached(database, cached.path)
    if (loaded := _Loaded(code)).lemmas:
        loaded.keep_in(cached)
    return loaded
