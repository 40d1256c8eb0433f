"""A person's translations on their way into a store, or out as TMX."""

import io
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from dynfact.documents.markup import Code, Parts, partners
from dynfact.documents.xml import escape, with_attributes
from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.memory.entry import Entry
from dynfact.memory.indexing import Indexer
from dynfact.memory.store_file import about, in_memory, open_to_write
from dynfact.memory.tmx_writing import write_tmx

_PATIENCE = 10  # seconds


def add_to_store(store: Path, pair: LanguagePair, entries: Sequence[Entry]) -> None:
    """They become its newest entries, and are on the disk when this returns. A store that is missing is made."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            with open_to_write(store, pair) as connection:
                date = max(time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), about(connection)["date"])
                Indexer(connection).add((replace(entry, date=date) for entry in entries), renew=True)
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


def entry_with_codes(source: Parts, target: Parts, pair: LanguagePair) -> Entry:
    """The two sides have the same codes, which TMX ties to each other by numbers."""
    closers = partners(part for part in source if isinstance(part, Code))
    openers, serial = {closer: opener for opener, closer in closers.items()}, count(1)
    numbers = {part: next(serial) for part in source if isinstance(part, Code) and part not in openers}

    def elements(parts: Parts) -> Iterator[str]:
        for part in parts:
            if isinstance(part, str):
                yield escape(part)
            elif part in closers:
                yield f'<bpt i="{numbers[part]}" x="{numbers[part]}">{escape(part.raw)}</bpt>'
            elif part in openers:
                yield f'<ept i="{numbers[openers[part]]}">{escape(part.raw)}</ept>'
            else:
                yield f'<ph x="{numbers[part]}">{escape(part.raw)}</ph>'

    variants = (
        f"{with_attributes('<tuv>', {'xml:lang': language})}<seg>{''.join(elements(side))}</seg></tuv>"
        for language, side in zip(pair, (source, target), strict=True)
    )
    return Entry(source, target, unit=f"<tu>{''.join(variants)}</tu>" if numbers else "")
