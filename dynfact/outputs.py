"""Writing where a user says, without ever replacing a person's work or another job's.

What dynfact has written is noted in the user's state folder, since a mark inside a file would change it, and one beside
it would be shipped with it.
"""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.storage import StoredFormat, atomic_file, file_digest, make_private_folder, write_json, writing

logger = logging.getLogger(__name__)

RECEIPT = StoredFormat("dynfact output receipt", 1)

_MOST_NAMED = 10


def check_replaceable(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse files that dynfact did not write, or that were changed since."""
    if overwrite or not (taken := [path for path in paths if not _is_replaceable(path)]):
        return
    cause = "were not written by dynfact, or have" if taken[1:] else "was not written by dynfact, or has"
    raise DynfactError(f"{listed(taken)} {cause} changed since: choose another output, or pass --overwrite")


@contextmanager
def output_file(path: Path, sources: Sequence[Path], overwrite: bool) -> Iterator[Path]:
    """As `atomic_file`. It is checked once more, since somebody may have edited it while the job ran."""
    with atomic_file(path, sources) as staging:
        yield staging
        if staging != path:
            check_replaceable([path], overwrite)
            _note(path, file_digest(staging))


def listed(paths: Sequence[Path]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(map(str, paths[:_MOST_NAMED])) + (f" and {more} more" if more > 0 else "")


@contextmanager
def locked(output: Path, lock: Path) -> Iterator[None]:
    """One job at a time. The system frees the lock of a job that was killed."""
    from filelock import FileLock, Timeout

    with writing(output):
        try:
            (held := FileLock(lock, timeout=0)).acquire()
        except Timeout:
            raise DynfactError(f"another job is writing {output}: wait for it, or choose another output") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it as it is released
            lock.unlink()
        held.release()


def _is_replaceable(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return True
    digests = _noted(path)
    return bool(digests) and os.access(path, os.R_OK) and file_digest(path) in digests


def _receipt_of(path: Path) -> Path:
    from platformdirs import user_state_path

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return user_state_path("dynfact", appauthor=False) / "outputs" / f"{name}.json"


def _noted(path: Path) -> list[str]:
    try:
        return list(RECEIPT.check(json.loads(_receipt_of(path).read_bytes()), path)["digests"])
    except (OSError, ValueError, KeyError, TypeError, DynfactError):
        return []


def _note(path: Path, digest: str) -> None:
    """The last content counts too, since a kill may come before the new one is in place."""
    receipt = _receipt_of(path)
    try:
        make_private_folder(receipt.parent)
        with atomic_file(receipt) as staging:
            write_json(staging, RECEIPT.stamp({"digests": [*_noted(path)[-1:], digest]}))
    except (OSError, DynfactError):
        logger.warning("cannot write in %s, so replacing %s will need --overwrite", receipt.parent, path)
