"""A store as an SQLite file: its tables, its version, and opening it to read or to write."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair, is_same_language, is_same_pair
from dynfact.sqlite import check_format, connect, connect_to_write, create, explained, has_tables
from dynfact.storage import StoredFormat

logger = logging.getLogger(__name__)

STORE_FORMAT = StoredFormat("dynfact memory store", 1)
LENGTH_SHIFT = 32
"""A source's id begins with its number of words, so that the index can be searched by length."""

_SMALLEST_PAGE = 512
_READERS_PATIENCE = 120  # seconds; they wait while a write goes to the disk
_UNWRITTEN_PAGES = 250_000  # about 1 GB; until a write outgrows that, readers go on beside it
_TABLES = [
    "CREATE TABLE about (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "CREATE TABLE headers (xml TEXT UNIQUE)",
    # Of two entries, the one with the greater date and then position is the newer.
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, date TEXT, position INTEGER,"
    " source TEXT, target TEXT, unit TEXT)",
    # Each distinct plain text of an entry or of one of its sentences.
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, text TEXT, is_paragraph INTEGER)",
    "CREATE TABLE sentences (entry INTEGER, sentence INTEGER, source TEXT, target TEXT, UNIQUE (entry, sentence))",
    # Sentence 0 is the whole entry. `text` is the digest of its source.
    "CREATE TABLE keys (key INTEGER, entry INTEGER, sentence INTEGER, text INTEGER,"
    " PRIMARY KEY (key, entry, sentence)) WITHOUT ROWID",
    "CREATE TABLE frequencies (word TEXT PRIMARY KEY, entries INTEGER) WITHOUT ROWID",
    "CREATE VIRTUAL TABLE terms USING fts5(text, content='', detail=none, columnsize=0, tokenize=ascii)",
    # A whole batch becomes one segment of the index, which is quicker both to write and to search.
    "INSERT INTO terms (terms, rank) VALUES ('hashsize', 64000000)",
]


def is_store(path: Path) -> bool:
    """SQLite is asked, because closing a file by any other means would drop this process's locks on it."""
    if not os.path.isfile(path) or path.stat().st_size < _SMALLEST_PAGE:  # noqa: PTH113 (it never raises)
        return False
    try:
        with closing(connect(f"{path.resolve().as_uri()}?immutable=1")) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def in_memory(pair: LanguagePair) -> sqlite3.Connection:
    connection = connect(":memory:")
    connection.execute("PRAGMA journal_mode = OFF")
    _create(connection, pair)
    return connection


def open_to_read(path: Path, pair: LanguagePair | None) -> sqlite3.Connection:
    _require_store(path)
    with explained(f"the store {path}"):
        uri, folder = path.resolve().as_uri(), path.resolve().parent
        connection = connect(f"{uri}?mode=rw", _READERS_PATIENCE)  # SQLite makes do with reading if it may not write
        try:
            has_tables(connection)
        except sqlite3.OperationalError:
            if os.access(folder, os.W_OK) or Path(f"{path.resolve()}-wal").exists():
                raise
            # It was left in write-ahead mode, which wants a file beside it.
            connection = connect(f"{uri}?immutable=1")
        _check(connection, path, pair, to_read=True)
        _leave_write_ahead_mode(connection)
        connection.execute("PRAGMA query_only = ON")
        connection.execute("PRAGMA cache_size = -64000")
    return connection


@contextmanager
def open_to_write(path: Path, pair: LanguagePair | None) -> Iterator[sqlite3.Connection]:
    """One transaction, which readers do not see until it ends. Given a pair, a store that is missing is made.

    It has SQLite's rollback journal. A write-ahead log needs shared memory, and so is not safe on a network drive.
    """
    is_new = not path.exists()
    if pair is None or (not is_new and path.stat().st_size):
        _require_store(path)
    with explained(f"the store {path}"), closing(connect_to_write(path)) as connection:
        if pair is None or has_tables(connection):
            _check(connection, path, pair)
        _leave_write_ahead_mode(connection)
        connection.execute("PRAGMA cache_size = -200000")
        connection.execute(f"PRAGMA cache_spill = {_UNWRITTEN_PAGES}")
        connection.execute("BEGIN IMMEDIATE")
        connection.execute(f"PRAGMA busy_timeout = {_READERS_PATIENCE * 1000 // 2}")  # for an export that is under way
        try:
            if pair and not has_tables(connection):
                _create(connection, pair)
            _check(connection, path, pair)
            yield connection
            connection.commit()
        finally:
            connection.rollback()
            if is_new:
                _remove_if_empty(connection, path)


def _leave_write_ahead_mode(connection: sqlite3.Connection) -> None:
    """An earlier release may have left a store in it. It stays while the store is read-only, or open elsewhere."""
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = DELETE")


def _remove_if_empty(connection: sqlite3.Connection, path: Path) -> None:
    """Under the lock, since another program may be making the same store."""
    with suppress(sqlite3.OperationalError, PermissionError):
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("BEGIN IMMEDIATE")
        if not has_tables(connection):
            path.unlink()
        connection.rollback()


def _require_store(path: Path) -> None:
    if not is_store(path):
        raise DynfactError(
            f"{path} is not a {STORE_FORMAT.name}" if os.access(path, os.R_OK) else f"cannot read the store {path}"
        )


def _create(connection: sqlite3.Connection, pair: LanguagePair) -> None:
    create(
        connection,
        STORE_FORMAT,
        _TABLES,
        source_lang=pair[0],
        target_lang=pair[1],
        entries=0,
        serial=0,
        position=0,
        date="",
    )


def _check(connection: sqlite3.Connection, path: Path, pair: LanguagePair | None, to_read: bool = False) -> None:
    facts = check_format(connection, STORE_FORMAT, path)
    own = facts["source_lang"], facts["target_lang"]
    if pair is None or all(map(is_same_language, own, pair)):
        return
    mismatch = f"{path} is a memory for {own[0]} to {own[1]}, not {pair[0]} to {pair[1]}"
    if not (to_read and is_same_pair(own, pair)):
        raise DynfactError(mismatch)
    # A bare `zh` may have been meant for either script. To read on that chance is safe, but not to add.
    logger.warning("%s: it is used, but may be in another script", mismatch)
