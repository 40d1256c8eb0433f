"""The resume file, which keeps what a running job has done."""

import json
import logging
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from dynfact.documents.document import ParsedFile
from dynfact.errors import DynfactError
from dynfact.jobs.document_records import Record
from dynfact.jobs.fingerprints import differences, fingerprint, fingerprint_of_version_1, fingerprint_of_version_2
from dynfact.jobs.ledger import Entry, Ledger
from dynfact.jobs.setup import Setup
from dynfact.storage import StoredFormat, atomic_file, writing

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

    def _add(self, entry: Entry) -> None:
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


def _entries_of_version_2(groups: list[list[Record]]) -> list[Entry]:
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
