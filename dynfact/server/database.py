"""The server's own SQLite file, which holds glossaries and reviews. Several processes may share it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from dynfact.sqlite import check_format, connect_to_write, create, explained, has_tables
from dynfact.storage import StoredFormat

FORMAT = StoredFormat("dynfact server file", 1)

_WAIT_SECONDS = 10
_TABLES = [
    "CREATE TABLE about (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE glossaries (glossary_id TEXT PRIMARY KEY, name TEXT, creation_time TEXT)",
    "CREATE TABLE dictionaries (glossary TEXT REFERENCES glossaries ON DELETE CASCADE, source_lang TEXT,"
    " target_lang TEXT, edition TEXT, entry_count INTEGER, terms TEXT, UNIQUE (glossary, source_lang, target_lang))",
    "CREATE TABLE reviews (id TEXT PRIMARY KEY, name TEXT, source_lang TEXT, target_lang TEXT, formality TEXT,"
    " format TEXT, segments INTEGER, changed TEXT, revision INTEGER DEFAULT 0)",
    # A role is `file`, `glossary` or `memory`.
    "CREATE TABLE uploads (review TEXT REFERENCES reviews ON DELETE CASCADE, role TEXT, name TEXT, content BLOB,"
    " PRIMARY KEY (review, role))",
    # The model writes only `draft` and `previous`, and a person only `edit` and `is_confirmed`.
    "CREATE TABLE segments (review TEXT REFERENCES reviews ON DELETE CASCADE, key TEXT, revision INTEGER, draft TEXT,"
    " previous TEXT, is_stale INTEGER DEFAULT 0, edit TEXT, is_confirmed INTEGER DEFAULT 0, edited INTEGER DEFAULT 0,"
    " is_news INTEGER DEFAULT 0, PRIMARY KEY (review, key))",
    "CREATE INDEX changes ON segments (review, revision)",
]


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, RLock()
        with explained(self.path):
            self._connection = connect_to_write(path, _WAIT_SECONDS)
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA auto_vacuum = FULL")  # so that a deleted file gives its room back
        with self.writing() as connection:
            if not has_tables(connection):
                create(connection, FORMAT, _TABLES)
            check_format(connection, FORMAT, path)

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, explained(self.path):
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on the disk when the block ends."""
        with self._lock, explained(self.path), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()
