"""Which files a translation reads, and where each result goes."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dynfact.documents.formats import FORMATS, suffix_of
from dynfact.documents.text import STANDARD_INPUT
from dynfact.errors import DynfactError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Routes:
    outputs: dict[Path, Path | None]
    """By input. None is standard output."""
    journal: Path | None


def plan_routes(inputs: Sequence[Path], output: Path | None, source_lang: str) -> Routes:
    output = None if output == STANDARD_INPUT else output
    if len(inputs) == 1 and not inputs[0].is_dir() and not (output and output.is_dir()):
        resumable = output is not None and (output.is_file() or not output.exists())
        return Routes({inputs[0]: output}, Path(f"{output}.resume") if resumable else None)
    if output is None or output.is_file():
        raise DynfactError("several inputs, or a folder, need an output folder: pass -o DIR")
    outputs: dict[Path, Path | None] = {}
    for given in inputs:
        if given == STANDARD_INPUT:
            raise DynfactError("standard input has no name to write under in a folder: pass -o FILE")
        for file in _files_in(given, output, source_lang) if given.is_dir() else [given]:
            outputs[file] = output / (file.relative_to(given) if given.is_dir() else file.name)
    return Routes(outputs, output / ".dynfact.resume")


def _files_in(folder: Path, output: Path, source_lang: str) -> list[Path]:
    if output.resolve() == folder.resolve():
        raise DynfactError(f"the output would overwrite the input {folder}")
    known = {
        "",
        ".txt",
        ".xml",
        f".{source_lang.lower()}",
        *(suffix for form in FORMATS.values() for suffix in form.suffixes),
    }
    is_nested = output.resolve().is_relative_to(folder.resolve())
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not (is_nested and file.resolve().is_relative_to(output.resolve()))
    ]
    documents = [file for file in files if suffix_of(file) in known]
    if not documents:
        raise DynfactError(f"{folder} holds no document in a known format")
    if others := [str(file) for file in files if suffix_of(file) not in known]:
        logger.warning("not translating %d files of other kinds: %s", len(others), ", ".join(others[:5]))
    return documents


def check_destinations(reads: Sequence[Path], writes: Sequence[Path]) -> None:
    """Refuse now what would lose a file, or fail only after all the work."""

    def identity(path: Path) -> object:
        return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else path.resolve()

    inputs, taken = {identity(path) for path in reads}, set()
    for path in writes:
        if identity(path) in inputs:
            raise DynfactError(f"the output would overwrite the input {path}")
        if identity(path) in taken:
            raise DynfactError(f"two results would be written to {path}")
        taken.add(identity(path))
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if path.is_dir() or not folder.is_dir():
            raise DynfactError(f"cannot write {path}: {'it is a folder' if path.is_dir() else f'{folder} is a file'}")
        if not (path.exists() and not path.is_file()) and not os.access(folder, os.W_OK):
            raise DynfactError(f"cannot write {path}: permission denied")
