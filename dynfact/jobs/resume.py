"""The resume file, which keeps what a running job has done."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile
from dynfact.formats.files import STANDARD_INPUT
from dynfact.jobs.ledger import Ledger, LedgerEntry, Record
from dynfact.jobs.setup import Setup
from dynfact.storage import StoredFormat, atomic_file, writing
from dynfact.text.markup import Code

logger = logging.getLogger(__name__)

JOURNAL = StoredFormat("dynfact resume file", 3)


class Journal:
    """JSON Lines: a header that names the job, and then the entries of its ledger, in any order of documents."""

    def __init__(self, path: Path, files: Sequence[ParsedFile], setup: Setup, resume: bool) -> None:
        self.path, self._files, self._setup = path, files, setup
        self._job = fingerprint(files, setup)
        self._is_begun = False
        self.ledger = Ledger(keep=self._add)
        if resume and path.exists():
            self._load()

    def _load(self) -> None:
        whole = self.path.read_bytes().rpartition(b"\n")[0]  # a kill can leave half a line
        if not self.path.stat().st_size:
            return
        try:
            header, *entries = map(json.loads, whole.split(b"\n"))
            if JOURNAL.check(header, self.path)["version"] < 3:
                entries = _entries_of_version_2(entries)
            self.ledger = Ledger(entries, self._add)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DynfactError(
                f"{self.path} is damaged: start afresh with --overwrite, and without --resume"
            ) from error
        if changes := self._changes_since(header.get("job"), header["version"]):
            raise DynfactError(f"cannot resume: these have changed since {self.path} was begun: {', '.join(changes)}")
        sentences = sum(map(len, self.ledger.begun.values()))
        logger.info("resuming after %d documents and %d sentences", len(self.ledger.finished), sentences)

    def _changes_since(self, job: object, version: int) -> list[str]:
        if isinstance(job, dict):
            return differences(job, fingerprint_of_version_2(self._files, self._setup) if version == 2 else self._job)
        is_same = job is not None and job == fingerprint_of_version_1(self._files, self._setup)
        return [] if is_same else ["the input, the model or the flags"]

    def _add(self, entry: LedgerEntry) -> None:
        """The first entry of a run writes the file anew, in today's version and without any half line."""
        if self._is_begun:
            with writing(self.path):
                _append(self.path, [entry])
            return
        with atomic_file(self.path) as staging:
            _append(staging, [JOURNAL.stamp({"job": self._job}), *self.ledger.entries(), entry])
            staging.chmod(0o600)
        self._is_begun = True

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _entries_of_version_2(groups: list[list[Record]]) -> list[LedgerEntry]:
    """And of version 1. Each line was a list of the next documents, the last of which held the cache."""
    entries = []
    for number, record in enumerate(chain(*groups)):
        cache = record.pop("cache", None)
        entries.append({"documents": {number: record}, "cache": cache})
    return entries


def _append(path: Path, lines: Sequence[Any]) -> None:
    with path.open("ab") as file:
        file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        file.flush()
        os.fsync(file.fileno())


# Telling whether a resume file belongs to a job, and whether two workers have the same one.

_FILES = "model's, glossary's or memory's file"

# What version 1 of the resume file knew of, in its order.
_SETTINGS_1 = """source_lang target_lang model context glossary memory cache term_repairs beam beam_margin batch_size
    device precision split protect adapt""".split()
_METHODS_1 = {
    "Denoising": "copies share select modules layers lr clip dropout task seed".split(),
    "TermLearning": """trigger rate threshold layer heads window by lessons steps lr memory_lr reminder_lr optimizer
        keep modules rank alpha latents noise seed""".split(),
}


def fingerprint(files: Sequence[ParsedFile], setup: Setup) -> dict[str, Any]:
    """Each entry changes with something that could change a translation, and is named after it."""
    # A format may keep part of a file, such as a finished translation, in neither its text nor its segments.
    contents = (hashlib.sha256(file.path.read_bytes()).hexdigest() for file in files if _can_be_read_again(file.path))
    return {"input": _digest(files, "".join(contents)), **setup.choices(), _FILES: _sizes_and_dates(setup)}


def fingerprint_of_version_2(files: Sequence[ParsedFile], setup: Setup) -> dict[str, Any]:
    return fingerprint([], setup) | {"input": _digest(files, "")}


def fingerprint_of_copy(files: Sequence[ParsedFile], setup: Setup) -> dict[str, Any]:
    """The same on another machine, whose copies of the files have other dates."""
    return fingerprint(files, setup) | {_FILES: [size for size, _ in _sizes_and_dates(setup)]}


def differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [name for name in one | other if one.get(name) != other.get(name)]


def fingerprint_of_version_1(files: Sequence[ParsedFile], setup: Setup) -> str | None:
    """None if the job has a setting that version 1 did not know."""
    if setup.adapt is None and (setup.memory or setup.cache):
        setup = replace(setup, adapt=(TermLearning(),))
    choices, settings = setup.choices(), setup.to_dict()
    if not choices.keys() <= set(_SETTINGS_1):
        return None
    for name, chosen in choices.get("adapt", {}).items():
        if name not in _METHODS_1 or not chosen.keys() <= set(_METHODS_1[name]):
            return None
        settings["adapt"][name] = {field: settings["adapt"][name][field] for field in _METHODS_1[name]}
    dates = [tuple(entry) for entry in _sizes_and_dates(setup)]
    return _digest(files, repr(({name: settings[name] for name in _SETTINGS_1}, dates)))


def _can_be_read_again(path: Path) -> bool:
    return path != STANDARD_INPUT and path.is_file()


def _sizes_and_dates(setup: Setup) -> list[list[int]]:
    named = [Path(name) for name in [*setup.inputs, setup.cache] if name]
    files = [file for path in named for file in [path, *sorted(path.glob("*"))] if file.is_file()]
    return [[file.stat().st_size, file.stat().st_mtime_ns] for file in files]


def _digest(files: Sequence[ParsedFile], beginning: str) -> str:
    digest = hashlib.sha256(beginning.encode())
    for file in files:
        digest.update(repr([len(document.slots) for document in file.documents]).encode())
        for chunk in file.chunks:
            digest.update(repr(chunk if isinstance(chunk, str) else list(map(_plain, chunk.parts))).encode())
    return digest.hexdigest()


def _plain(part: str | Code) -> str | Code:
    """A format's own kind of code may hold a set, which each process prints in another order."""
    return part if isinstance(part, str) else Code(part.raw, part.kind, part.name)
