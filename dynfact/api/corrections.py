"""A person's translations on their way into a store, or out as TMX."""

import io
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.memory.entry import Entry
from dynfact.memory.indexing import Indexer
from dynfact.memory.store_file import about, in_memory, open_to_write
from dynfact.memory.tmx_units import unit_xml
from dynfact.memory.tmx_writing import write_tmx

_PATIENCE = 10  # seconds


def add_to_store(store: Path, pair: LanguagePair, entries: Sequence[Entry]) -> None:
    """They become its newest entries, and are on the disk when this returns. A store that is missing is made."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            with open_to_write(store, pair) as connection:
                facts = about(connection)
                date = max(now := time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), facts["date"][: len(now)])
                # With the store's position after its date, a correction replaces one of the same second.
                later = f"{date}{facts['position']:012}"
                dated = (
                    replace(it, date=later, unit=unit_xml(it.source, it.target, pair, it.key, date)) for it in entries
                )
                Indexer(connection).add(dated, renew=True)
            return
        except DynfactError as error:
            # SQLite does not wait by itself for a writer who is changing the journal's mode.
            is_busy = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            if not is_busy or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def as_tmx(entries: Sequence[Entry], pair: LanguagePair) -> bytes:
    with closing(in_memory(pair)) as connection, io.StringIO() as file:
        Indexer(connection).add(entries)
        write_tmx(connection, file)
        return file.getvalue().encode()
