"""What a user does with a store: adding files, exporting it, and finding and removing wrong entries."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.memory.entry import decode
from dynfact.memory.indexing import Indexer
from dynfact.memory.inline_codes import readable, remembered
from dynfact.memory.memory_files import MemoryFile
from dynfact.memory.similarity import as_percent
from dynfact.memory.store import Store
from dynfact.memory.store_file import about, is_store, open_to_read, open_to_write
from dynfact.memory.tmx_writing import write_tmx
from dynfact.outputs import check_replaceable, output_file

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
    """All of the files, or none."""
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
    """All of the entries, or none. An id is never given out again."""
    with open_to_write(store, None) as connection:
        indexer = Indexer(connection)
        for number in dict.fromkeys(ids):
            indexer.remove(number)
    return len(set(ids))
