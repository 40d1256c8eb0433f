"""Keeping a store: adding files and corrections, exporting, searching and removing, and choosing a store."""

import io
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dynfact.errors import DynfactError
from dynfact.formats.registry import suffix_of
from dynfact.languages.codes import LanguagePair, closest_language, is_same_pair
from dynfact.memory.codes import readable, remembered
from dynfact.memory.entry import MemoryEntry, decode
from dynfact.memory.files import MemoryFile
from dynfact.memory.indexing import Indexer
from dynfact.memory.store import Store
from dynfact.memory.store_file import in_memory, is_store, open_to_read, open_to_write
from dynfact.memory.tmx import unit_xml, write_tmx
from dynfact.outputs import check_replaceable, output_file
from dynfact.sqlite import about
from dynfact.text.diff import as_percent

_LEAST_SHOWN = 0.5
_CONTAINING = """
    SELECT id FROM entries WHERE instr(lower(source), lower(:text)) OR instr(lower(target), lower(:text))
    ORDER BY length(source), id LIMIT :count"""


class Added(NamedTuple):
    path: Path
    new: int
    known: int
    skipped: int


class Found(NamedTuple):
    id: int
    percent: int | None
    """None for an entry that only contains the text."""
    source: str
    target: str


def add_files(store: Path, paths: Sequence[Path], pair: LanguagePair) -> list[Added]:
    """Either all of the files are added, or none is."""
    results = []
    with open_to_write(store, pair) as connection:
        for path in paths:
            file = MemoryFile(path, pair)
            new = Indexer(connection).add(file)
            if new and file.header:
                connection.execute("INSERT OR IGNORE INTO headers VALUES (?)", (file.header,))
            results.append(Added(path, new, file.read - new, file.skipped))
        if 2 * sum(added.new for added in results) > about(connection)["entries"]:
            connection.execute("INSERT INTO terms (terms) VALUES ('optimize')")  # one segment is searched fastest
    return results


def export(store: Path, output: Path, overwrite: bool = False) -> int:
    if is_store(output):
        raise DynfactError(f"{output} is a store, and would be lost: choose another file")
    check_replaceable([output], overwrite)
    with (
        closing(open_to_read(store, None)) as connection,
        Store(connection, store).reading(),
        output_file(output, [store], overwrite) as path,
        path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        return write_tmx(connection, file)


def search(store: Path, text: str, count: int) -> list[Found]:
    """Entries with a source like the text, replaced ones included, and then those that contain it on either side."""
    text = readable(remembered([text.encode(errors="replace").decode()]))
    with closing(open_to_read(store, None)) as connection, (opened := Store(connection, store)).reading():
        percents: dict[int, int | None] = {}
        for share, source in opened.similar(text, count):
            for piece in opened.pieces_of(source, count) if share >= _LEAST_SHOWN else []:
                percents.setdefault(piece.entry, as_percent(share))
        for (number,) in connection.execute(_CONTAINING, {"text": text, "count": count}):
            percents.setdefault(number, None)
        found = []
        for number, percent in list(percents.items())[:count]:
            sides = connection.execute("SELECT source, target FROM entries WHERE id = ?", (number,)).fetchone()
            found.append(Found(number, percent, *(readable(remembered(decode(side))) for side in sides)))
    return found


def remove(store: Path, ids: Sequence[int]) -> int:
    """Either all of the entries are removed, or none is. An id is never given out again."""
    with open_to_write(store, None) as connection:
        indexer = Indexer(connection)
        for number in dict.fromkeys(ids):
            indexer.remove(number)
    return len(set(ids))


# Which store takes each language's corrections, when a server is given memories for several languages at once.

_NOT_STORES = (".tmx", ".tsv", ".tab", ".csv", ".txt", ".xlsx")


class Memories(NamedTuple):
    store: Path
    others: list[Path]
    """They are only read."""


def assign_memories(
    paths: Sequence[Path], source_lang: str, targets: Sequence[str], folder: Path
) -> dict[str, Memories]:
    """A store serves its own language. A new one goes to the first that has none, and the rest get one in `folder`."""
    stores: dict[str, Path] = {}
    others: dict[str, list[Path]] = {target: [] for target in targets}
    new = []
    for path in paths:
        if is_store(path):
            target = _target_of(path, source_lang, targets)
            if stores.setdefault(target, path) != path:
                others[target].append(path)
        elif suffix_of(path) in _NOT_STORES or _has_content(path) or Path(f"{path}.{source_lang}").exists():
            if len(targets) > 1 and suffix_of(path) != ".tmx":
                raise DynfactError(f"{path} may not say which language it is for: add it to a store, and give that")
            for own in others.values():
                own.append(path)
        else:
            new.append(path)
    without = [target for target in targets if target not in stores]
    if len(new) > len(without):
        raise DynfactError(f"cannot read the store {new[-1]}: there is no such file")
    stores |= dict(zip(without, new, strict=False))
    return {it: Memories(stores.get(it, folder / f"{source_lang}-{it}.memory".lower()), others[it]) for it in targets}


def _has_content(path: Path) -> bool:
    """A store that another process is making at this moment is empty."""
    return path.exists() and path.stat().st_size > 0


def _target_of(store: Path, source_lang: str, targets: Sequence[str]) -> str:
    with closing(open_to_read(store, None)) as connection:
        facts = about(connection)
    own = facts["source_lang"], facts["target_lang"]
    fitting = [target for target in targets if is_same_pair(own, (source_lang, target))]
    if not fitting:
        raise DynfactError(f"{store} is a memory for {own[0]} to {own[1]}, not {source_lang} to {' or '.join(targets)}")
    return closest_language(own[1], fitting) or fitting[0]


# A person's translations on their way into a store, or out as TMX.

_PATIENCE = 10  # seconds


def add_to_store(store: Path, pair: LanguagePair, entries: Sequence[MemoryEntry]) -> None:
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
            # SQLite does not always wait by itself, since two writers could then wait for each other.
            is_busy = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            if not is_busy or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def as_tmx(entries: Sequence[MemoryEntry], pair: LanguagePair) -> bytes:
    with closing(in_memory(pair)) as connection, io.StringIO() as file:
        Indexer(connection).add(entries)
        write_tmx(connection, file)
        return file.getvalue().encode()
