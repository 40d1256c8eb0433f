"""Writing results whole or not at all, and marking them with a format version."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
def atomic_file(path: Path) -> Iterator[Path]:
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
        (staging / path.name).replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `path` only if the block succeeds. Nothing is overwritten."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise DynfactError(f"{path} already exists: remove it or choose another folder")
    path = path.resolve()
    with _staging_beside(path) as staging:
        folder = staging / path.name
        folder.mkdir()
        yield folder
        folder.replace(path)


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
