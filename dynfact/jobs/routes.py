"""Which files a job reads and where each result goes, with the working copy of what a folder holds besides."""

import filecmp
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.files import STANDARD_INPUT
from dynfact.jobs.selection import Selection, holds_secrets
from dynfact.outputs import listed, output_file
from dynfact.storage import limit_readers, writing

logger = logging.getLogger(__name__)

_VERSION_CONTROL = {".git", ".hg", ".svn", ".bzr", ".jj"}
_OUR_OWN = (".dynfact.resume", ".dynfact-")


@dataclass
class Contents:
    """All paths are relative to the folder."""

    documents: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    """Each comes before those inside it."""
    links: dict[Path, Path] = field(default_factory=dict)
    """What each should point to in the copy."""
    outward_links: list[Path] = field(default_factory=list)
    secrets: list[Path] = field(default_factory=list)
    """Both are left out, since a translated folder is made to be handed on."""


def contents_of(folder: Path, output: Path, selection: Selection) -> Contents:
    """No link is followed."""
    contents, home = Contents(), folder.resolve()
    for path in _walk(folder, output.resolve()):
        relative, target = path.relative_to(folder), Path(os.path.realpath(path))
        if holds_secrets(path.name):
            contents.secrets.append(relative)
        elif path.is_symlink() and target.is_relative_to(home):
            contents.links[relative] = Path(os.path.relpath(target, home / relative.parent))
        elif path.is_symlink():
            contents.outward_links.append(relative)
        elif path.is_file():
            (contents.documents if selection.is_document(path, relative) else contents.other_files).append(relative)
        elif path.is_dir():
            contents.folders.append(relative)
    return contents


def _walk(folder: Path, output: Path) -> Iterator[Path]:
    """In order. An output folder inside this one is left out."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise DynfactError(f"cannot read {folder}: {error.strerror}") from error
    for path in paths:
        if path.name in _VERSION_CONTROL or path.name.startswith(_OUR_OWN) or Path(os.path.realpath(path)) == output:
            continue
        if path.is_symlink() or not path.is_dir() or holds_secrets(path.name):
            yield path
        elif (inside := list(_walk(path, output))) or not output.is_relative_to(path.resolve()):
            yield from [path, *inside]


@dataclass
class Copies:
    """What goes into an output folder untranslated, by where it goes."""

    files: dict[Path, Path] = field(default_factory=dict)
    links: dict[Path, Path] = field(default_factory=dict)
    folders: dict[Path, list[Path]] = field(default_factory=dict)
    """Each with the input folders whose contents it gets, and the input's folders above those."""

    def add(self, contents: Contents, folder: Path, output: Path) -> None:
        files = {output / path: folder / path for path in contents.other_files}
        links = {output / path: target for path, target in contents.links.items()}
        for destination in [*files, *links]:
            if destination in self.files or destination in self.links:
                raise DynfactError(f"two results would be written to {destination}")
        for source in files.values():
            if not os.access(source, os.R_OK):
                raise DynfactError(f"cannot read {source}: permission denied")
        self.files |= files
        self.links |= links
        for path in [Path(), *contents.folders]:
            self.folders.setdefault(output / path, []).extend(folder / above for above in [path, *path.parents])

    def changed_files(self) -> list[Path]:
        """The destinations that do not hold their copy already."""
        return [
            destination
            for destination, source in self.files.items()
            if not (destination.is_file() and os.access(destination, os.R_OK))
            or not filecmp.cmp(source, destination, shallow=False)
        ]

    def write(self, overwrite: bool) -> None:
        changed = set(self.changed_files())
        for destination, source in self.files.items():
            sources = [source, *self.folders[destination.parent]]
            if destination in changed:
                with output_file(destination, sources, overwrite) as staging:
                    shutil.copy2(source, staging)
            else:
                limit_readers(destination, sources)
        for destination, target in self.links.items():
            with writing(destination):
                destination.unlink(missing_ok=True)
                destination.symlink_to(target)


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
