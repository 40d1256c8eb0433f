"""Databases that are slow to make, kept in the user's cache folder. Losing one only ever costs time."""

import hashlib
import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.sqlite import check_format, connect, connect_to_write
from dynfact.storage import StoredFormat, atomic_file, make_private_folder

MOST_BYTES = 2 * 2**30
MOST_IDLE_SECONDS = 30 * 24 * 3600
_SUFFIX = ".dynfact-cache"


class CachedDatabase:
    """`subject` says what it is made from, and `state` all else that its content depends on.

    Only the latest state of a subject is kept.
    """

    def __init__(self, folder: Path, format: StoredFormat, subject: object, state: object) -> None:
        self._format, self._prefix = format, _digest((format.name, subject))
        self.path = folder / f"{self._prefix}-{_digest((format.version, state))}{_SUFFIX}"

    def open(self) -> sqlite3.Connection | None:
        """To read. None if it is missing, cut short or something else."""
        with suppress(OSError, sqlite3.Error, DynfactError):
            if self.path.is_file():
                connection = connect(f"{self.path.resolve().as_uri()}?immutable=1")
                check_format(connection, self._format, self.path)
                os.utime(self.path)
                return connection
        return None

    def keep(self, database: sqlite3.Connection) -> None:
        """Store a copy, and remove what is outdated, long unused, or beyond the cache's size."""
        (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
        if size > MOST_BYTES:
            return
        with suppress(OSError, sqlite3.Error, DynfactError):
            self._make_room(size)
            with atomic_file(self.path) as staging, closing(connect_to_write(staging)) as copy:
                database.backup(copy)

    def _make_room(self, size: int) -> None:
        others = {path: path.stat() for path in self.path.parent.glob(f"*{_SUFFIX}")}
        for path, facts in sorted(others.items(), key=lambda item: -item[1].st_mtime):
            is_outdated = path.name.startswith(self._prefix) or time.time() - facts.st_mtime > MOST_IDLE_SECONDS
            if is_outdated or size + facts.st_size > MOST_BYTES:
                path.unlink(missing_ok=True)
            else:
                size += facts.st_size


def cache_folder() -> Path | None:
    """None if `DYNFACT_CACHE` is empty, or the folder cannot be made, or somebody else could put files into it."""
    from platformdirs import user_cache_dir

    if not (name := os.environ.get("DYNFACT_CACHE", user_cache_dir("dynfact", appauthor=False))):
        return None
    with suppress(OSError):
        make_private_folder(folder := Path(name))
        facts = folder.stat()
        is_own = os.name != "posix" or (facts.st_uid == os.getuid() and not facts.st_mode & 0o022)
        return folder if is_own and os.access(folder, os.W_OK) else None
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
