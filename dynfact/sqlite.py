"""What dynfact's SQLite files share: private rights, a format version, and errors of one line."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError, first_line
from dynfact.storage import StoredFormat, make_private_file


def connect(uri: str, wait_seconds: float = 5) -> sqlite3.Connection:
    """The caller begins its own transactions, and makes threads take turns."""
    return sqlite3.connect(uri, wait_seconds, isolation_level=None, check_same_thread=False, uri=True)


def connect_to_write(path: Path, wait_seconds: float = 5) -> sqlite3.Connection:
    """A file that is missing is made for its owner alone. SQLite gives its logs the same rights."""
    make_private_file(path.resolve())
    return connect(path.resolve().as_uri(), wait_seconds)


@contextmanager
def explained(name: object) -> Iterator[None]:
    """A damaged, locked or full file becomes one line."""
    try:
        yield
    except sqlite3.Error as error:
        cause = first_line(error).replace("database is locked", "another program is busy with it")
        raise DynfactError(f"cannot use {name}: {cause}") from error


def has_tables(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])


def create(connection: sqlite3.Connection, format: StoredFormat, tables: Iterable[str], **facts: object) -> None:
    """One of the tables must be `about`, which takes the format's version and these facts."""
    for statement in tables:
        connection.execute(statement)
    connection.executemany("INSERT INTO about VALUES (?, ?)", format.stamp(facts).items())


def about(connection: sqlite3.Connection) -> dict[str, Any]:
    return dict(connection.execute("SELECT name, value FROM about"))


def check_format(connection: sqlite3.Connection, format: StoredFormat, path: Path) -> dict[str, Any]:
    """Refuse another program's file, or a later release's. Returns the facts in `about`."""
    is_ours = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'about'").fetchone()
    return format.check(about(connection) if is_ours else None, path)
