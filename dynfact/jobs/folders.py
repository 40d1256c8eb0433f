"""A folder's contents, and making a working copy of what is not translated."""

import logging
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.jobs.selection import Selection
from dynfact.storage import atomic_file, writing

logger = logging.getLogger(__name__)

_VERSION_CONTROL = {".git", ".hg", ".svn", ".bzr", ".jj"}
_OUR_OWN = (".dynfact.resume", ".dynfact-")


@dataclass
class Contents:
    """All paths are relative to the folder."""

    documents: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    empty_folders: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)
    """What each should point to in the copy."""


def contents_of(folder: Path, output: Path, selection: Selection) -> Contents:
    """A link to a file elsewhere counts as that file. Other links stay links, so none is ever followed in a circle."""
    contents, home = Contents(), folder.resolve()
    for path in _walk(folder, output.resolve()):
        relative, target = path.relative_to(folder), Path(os.path.realpath(path))
        if path.is_symlink() and target.is_relative_to(home):
            contents.links[relative] = Path(os.path.relpath(target, home / relative.parent))
        elif path.is_file():
            (contents.documents if selection.is_document(path, relative) else contents.other_files).append(relative)
        elif path.is_symlink():
            logger.warning("%s is copied as a link, and what it points to is not translated", path)
            contents.links[relative] = target
        elif path.is_dir():
            contents.empty_folders.append(relative)
    return contents


def _walk(folder: Path, output: Path) -> Iterator[Path]:
    """All but the folders that hold something, in order. An output folder inside this one is left out."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise DynfactError(f"cannot read {folder}: {error.strerror}") from error
    if not paths:
        yield folder
    for path in paths:
        if path.name in _VERSION_CONTROL or path.name.startswith(_OUR_OWN) or Path(os.path.realpath(path)) == output:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path, output)
        else:
            yield path


@dataclass
class Copies:
    """What goes into an output folder untranslated, by where it goes."""

    files: dict[Path, Path] = field(default_factory=dict)
    links: dict[Path, Path] = field(default_factory=dict)
    empty_folders: list[Path] = field(default_factory=list)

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
        self.empty_folders += (output / path for path in contents.empty_folders)

    def write(self) -> None:
        for destination, source in self.files.items():
            with atomic_file(destination) as staging:
                shutil.copy2(source, staging)
        for destination, target in self.links.items():
            with writing(destination):
                destination.parent.mkdir(parents=True, exist_ok=True)
                destination.unlink(missing_ok=True)
                destination.symlink_to(target)
        for destination in self.empty_folders:
            with writing(destination):
                destination.mkdir(parents=True, exist_ok=True)
