"""The finished documents of a running job, so that it can be resumed."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dynfact.documents.document import ParsedFile
from dynfact.errors import DynfactError
from dynfact.jobs.fingerprints import fingerprint, fingerprint_of_version_1
from dynfact.jobs.setup import Setup
from dynfact.storage import StoredFormat, writing

logger = logging.getLogger(__name__)

JOURNAL = StoredFormat("dynfact resume file", 2)


class Journal:
    """JSON Lines: a header that names the job, then a line for each group of documents, in order."""

    def __init__(self, path: Path, files: Sequence[ParsedFile], setup: Setup, resume: bool) -> None:
        self.path, self._files, self._setup = path, files, setup
        self._job = fingerprint(files, setup)
        self.groups: list[Any] = []
        self._size = 0
        if path.exists() and not resume:
            logger.warning("starting afresh; --resume would go on from %s", path)
        elif path.exists():
            self._load()

    def _load(self) -> None:
        whole = self.path.read_bytes().rpartition(b"\n")[0]  # a kill can leave half a line
        if not whole:
            return
        try:
            header, *self.groups = map(json.loads, whole.split(b"\n"))
        except ValueError as error:
            raise DynfactError(f"{self.path} is damaged: run again without --resume") from error
        if changes := self._changes_since(JOURNAL.check(header, self.path).get("job")):
            raise DynfactError(f"cannot resume: these have changed since {self.path} was begun: {', '.join(changes)}")
        self._size = len(whole) + 1
        logger.info("resuming after %d documents", sum(map(len, self.groups)))

    def _changes_since(self, job: object) -> list[str]:
        if isinstance(job, dict):
            return [name for name in job | self._job if job.get(name) != self._job.get(name)]
        is_same = job is not None and job == fingerprint_of_version_1(self._files, self._setup)
        return [] if is_same else ["the input, the model or the flags"]

    def add(self, group: Any) -> None:
        lines = [group] if self._size else [JOURNAL.stamp({"job": self._job}), group]
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.truncate(self._size)
                self._size += file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
                file.flush()
                os.fsync(file.fileno())

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
