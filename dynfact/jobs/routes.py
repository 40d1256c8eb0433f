"""Which files a translation reads, and where each result goes."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dynfact.documents.text import STANDARD_INPUT
from dynfact.errors import DynfactError
from dynfact.jobs.folders import Copies, contents_of
from dynfact.jobs.selection import Selection
from dynfact.outputs import listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Routes:
    outputs: dict[Path, Path | None]
    """By input. None is standard output."""
    journal: Path | None
    copies: Copies = field(default_factory=Copies)
    folder: Path | None = None

    def sources_of(self, input: Path) -> list[Path]:
        """Whoever may not read one of these may not read its translation."""
        output = self.outputs[input]
        above = self.copies.folders.get(output.parent, []) if output else []
        return above if input == STANDARD_INPUT else [input, *above]

    def all_sources(self) -> list[Path]:
        return list(dict.fromkeys(source for input in self.outputs for source in self.sources_of(input)))


def plan_routes(inputs: Sequence[Path], output: Path | None, selection: Selection) -> Routes:
    output = None if output == STANDARD_INPUT else output
    if (selection.include or selection.exclude) and not any(given.is_dir() for given in inputs):
        raise DynfactError("--include and --exclude choose among the files of a folder, and no input is one")
    if len(inputs) == 1 and not inputs[0].is_dir() and not (output and output.is_dir()):
        resumable = output is not None and (output.is_file() or not output.exists())
        return Routes({inputs[0]: output}, Path(f"{output}.resume") if resumable else None)
    if output is None or output.is_file():
        raise DynfactError("several inputs, or a folder, need an output folder: pass -o DIR")
    routes, seen = Routes({}, output / ".dynfact.resume", folder=output), []
    for given in inputs:
        if given == STANDARD_INPUT:
            raise DynfactError("standard input has no name to write under in a folder: pass -o FILE")
        if not given.is_dir():
            routes.outputs[given] = output / given.name
            continue
        if output.resolve() == given.resolve():
            raise DynfactError(f"the output would overwrite the input {given}")
        contents = contents_of(given, output, selection)
        for paths, cause in [(contents.secrets, "may hold secrets"), (contents.outward_links, "links to elsewhere")]:
            if paths:
                logger.warning("leaving out what %s: %s", cause, listed([given / path for path in paths]))
        if not contents.documents:
            raise DynfactError(f"{given} holds no document {_wanted(selection)}")
        routes.outputs.update({given / path: output / path for path in contents.documents})
        routes.copies.add(contents, given, output)
        seen += [*contents.documents, *contents.other_files, *contents.links]
    for pattern in selection.unused_patterns(seen):
        logger.warning("no file matches the pattern %s, which is for paths inside the input folder", pattern)
    return routes


def _wanted(selection: Selection) -> str:
    if selection.include or selection.exclude:
        return "that --include and --exclude choose; their patterns are for paths inside it"
    return "in a known format; JSON and YAML need --include"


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
