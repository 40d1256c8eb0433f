"""Which store takes each language's corrections, when a server is given memories for several languages at once."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from dynfact.documents.formats import suffix_of
from dynfact.errors import DynfactError
from dynfact.languages.codes import closest_language, is_same_pair
from dynfact.memory.store_file import about, is_store, open_to_read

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
