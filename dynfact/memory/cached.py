"""Indexing a plain memory file, and keeping a large one's index for the next run."""

import hashlib
import json
import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import dynfact
from dynfact.caching import CachedDatabase, cache_folder
from dynfact.languages.codes import LanguagePair
from dynfact.memory.files import MemoryFile
from dynfact.memory.store import Store
from dynfact.memory.store_file import STORE_FORMAT, in_memory
from dynfact.sqlite import about
from dynfact.storage import file_digest

logger = logging.getLogger(__name__)

LEAST_BYTES = 2**19
"""A smaller memory is indexed in a moment, and no copy of it is kept."""

_INDEXING_CODE = ("memory", "formats", "text", "languages")
_INDEXING_LIBRARIES = ("regex", "sentencex")


def open_file(path: Path, pair: LanguagePair) -> Store:
    file = MemoryFile(path, pair)
    paths = file.paths()
    is_large = all(map(Path.is_file, paths)) and sum(it.stat().st_size for it in paths) >= LEAST_BYTES
    if not (is_large and (folder := cache_folder()) and (state := _state_of(paths))):
        return _indexed(file, in_memory(pair))
    cached = CachedDatabase(folder, STORE_FORMAT, ([it.resolve() for it in paths], pair), (state, _code_digest()))
    if connection := cached.open():
        connection.execute("PRAGMA cache_size = -64000")
        for message in json.loads(about(connection)["warnings"]):
            logger.warning("%s", message)
        return Store(connection, cached.path)
    with _warnings() as messages:
        store = _indexed(file, connection := in_memory(pair))
    if _state_of(paths) == state:  # or else it changed while it was read
        connection.execute("INSERT INTO about VALUES ('warnings', ?)", (json.dumps(messages),))
        cached.keep(connection)
    return store


def _indexed(file: MemoryFile, connection: sqlite3.Connection) -> Store:
    store = Store(connection)
    store.add(file)
    return store


def _state_of(paths: Sequence[Path]) -> list[tuple[str, str]] | None:
    """A name tells a format. None if a file cannot be read, which its reader will explain."""
    try:
        return [(path.name, file_digest(path)) for path in paths]
    except OSError:
        return None


@cache
def _code_digest() -> str:
    """It changes with anything that decides how a file is read and indexed."""
    digest = hashlib.sha256(repr([dynfact.__version__, *map(version, _INDEXING_LIBRARIES)]).encode())
    for package in _INDEXING_CODE:
        for path in sorted((Path(dynfact.__file__).parent / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """What this thread logs inside the block. A later run says the same, though it does not read the file."""
    messages: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                messages.append(record.getMessage())
                if not is_handled and logging.lastResort:
                    logging.lastResort.handle(record)

    package, collector = logging.getLogger(dynfact.__name__), Collector(logging.WARNING)
    is_handled = package.hasHandlers()  # without any handler, Python prints a warning itself
    package.addHandler(collector)
    try:
        yield messages
    finally:
        package.removeHandler(collector)
