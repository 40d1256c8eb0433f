"""Writing results whole or not at all, for no more readers than their sources have, and with a format version."""

import hashlib
import json
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError, first_line

MANIFEST = "dynfact.json"


@contextmanager
def writing(what: object) -> Iterator[None]:
    """A full disk, a closed pipe or any other failure to write inside the block becomes one line."""
    try:
        yield
    except OSError as error:
        raise DynfactError(f"cannot write {what}: {error.strerror or first_line(error)}") from error


@contextmanager
def _staging_beside(path: Path) -> Iterator[Path]:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".dynfact-", dir=path.parent))
        try:
            yield staging
        finally:
            shutil.rmtree(staging)


@contextmanager
def atomic_file(path: Path, sources: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block succeeds."""
    if path.is_dir():
        raise DynfactError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with writing(path):
            yield path
        return
    path = path.resolve()
    with _staging_beside(path) as staging:
        yield staging / path.name
        if path.exists():
            shutil.copymode(path, staging / path.name)
        limit_readers(staging / path.name, sources)
        (staging / path.name).replace(path)


def check_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise DynfactError(f"{path} already exists: remove it or choose another folder")


@contextmanager
def atomic_folder(path: Path, sources: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `path` only if the block succeeds. Nothing is overwritten."""
    check_new_folder(path)
    path = path.resolve()
    with _staging_beside(path) as staging:
        folder = staging / path.name
        folder.mkdir()
        yield folder
        limit_readers(folder, sources)
        folder.replace(path)


def limit_readers(path: Path, sources: Sequence[Path]) -> None:
    """Take all rights from the group, or from everyone else, unless they may read each of these files and folders."""
    own = path.stat()
    mode = stat.S_IMODE(own.st_mode)
    for source in (it.stat() for it in sources if it.is_file() or it.is_dir()):
        needed = 0o5 if stat.S_ISDIR(source.st_mode) else 0o4
        if source.st_mode & needed != needed:
            mode &= ~stat.S_IRWXO
        if (source.st_mode >> 3 if source.st_gid == own.st_gid else source.st_mode) & needed != needed:
            mode &= ~stat.S_IRWXG
    if mode != stat.S_IMODE(own.st_mode):
        with suppress(PermissionError):  # a file system without owners, such as FAT
            path.chmod(mode)


def make_private_file(path: Path) -> None:
    """An empty one for its owner alone, unless it exists. SQLite gives its logs the same rights."""
    with writing(path):
        make_private_folder(path.parent)
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)


def make_private_folder(path: Path) -> None:
    for folder in reversed([path, *path.parents]):
        if not folder.is_dir():
            folder.mkdir(0o700, exist_ok=True)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise DynfactError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise DynfactError(f"{path} is not valid JSON: {error}") from error


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class StoredFormat:
    """A kind of thing that users keep. A release opens every version up to its own."""

    name: str
    version: int

    def stamp(self, content: dict[str, Any]) -> dict[str, Any]:
        return {"format": self.name, "version": self.version, **content}

    def check(self, content: Any, origin: Path) -> dict[str, Any]:
        if not isinstance(content, dict) or content.get("format") != self.name:
            raise DynfactError(f"{origin} is not a {self.name}")
        if content.get("version") not in range(1, self.version + 1):
            raise DynfactError(
                f"{origin} has format version {content.get('version')}, and this release reads up to "
                f"{self.version}: upgrade dynfact"
            )
        return content
