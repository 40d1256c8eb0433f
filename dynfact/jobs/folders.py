"""A folder's contents, and making a working copy of what is not translated."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.jobs.project_files import holds_secrets
from dynfact.jobs.selection import Selection
from dynfact.outputs import output_file
from dynfact.storage import limit_readers, writing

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
