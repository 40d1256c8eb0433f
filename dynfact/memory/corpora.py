"""A memory or a corpus as parallel documents, to train on."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.parallel import ParallelDocument, files_of, read_parallel
from dynfact.languages.codes import LanguagePair
from dynfact.memory.codes import readable, remembered
from dynfact.memory.entry import MemoryEntry, decode
from dynfact.memory.files import MemoryFile
from dynfact.memory.store import Store
from dynfact.memory.store_file import is_store, open_to_read

_USUAL_RUN = 16  # pairs


def read_documents(name: str, pair: LanguagePair) -> list[ParallelDocument]:
    """From whatever `--memory` takes, or any corpus. A memory marks no documents, so it is cut into short runs."""
    path = Path(name)
    if not _is_memory(path, pair):
        return read_parallel(MemoryFile(path, pair).corpus(), *pair)
    entries = _stored(path, pair) if is_store(path) else MemoryFile(path, pair)
    pairs = [(readable(remembered(entry.source)), readable(remembered(entry.target))) for entry in entries]
    if not pairs:
        raise DynfactError(f"{name} has no sentences")
    return [([source for source, _ in run], [target for _, target in run]) for run in in_runs(pairs)]


def paths_of(names: Iterable[str], pair: LanguagePair) -> list[Path]:
    """The files that `read_documents` reads."""
    files = [MemoryFile(Path(name), pair) for name in names]
    return [
        path for it in files for path in ([it.path] if _is_memory(it.path, pair) else files_of([it.corpus()], *pair))
    ]


def in_runs(pairs: Iterable[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """The text decides where a run begins, so the cuts stay where they are when a memory grows."""
    runs: list[list[tuple[str, str]]] = []
    for pair in pairs:
        if not runs or zlib.crc32(pair[0].encode()) % _USUAL_RUN == 0 or len(runs[-1]) == 3 * _USUAL_RUN:
            runs.append([])
        runs[-1].append(pair)
    return runs


def _is_memory(path: Path, pair: LanguagePair) -> bool:
    return is_store(path) or MemoryFile(path, pair).is_one_file


def _stored(path: Path, pair: LanguagePair) -> Iterator[MemoryEntry]:
    """Of each source, only the newest translation."""
    with closing(open_to_read(path, pair)) as connection, Store(connection, path).reading():
        rows = connection.execute("SELECT id, source, target FROM entries ORDER BY date, position, id").fetchall()
    newest = {source: (number, target) for number, source, target in rows}
    for source, (_, target) in sorted(newest.items(), key=lambda item: item[1]):
        yield MemoryEntry(decode(source), decode(target))
