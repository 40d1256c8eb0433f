"""The finished documents of a running job, so that it can be resumed."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.storage import StoredFormat

logger = logging.getLogger(__name__)

JOURNAL = StoredFormat("dynfact resume file", 1)


class Journal:
    """JSON Lines: a header that names the job, then a line for each group of documents, in order."""

    def __init__(self, path: Path, job: str, resume: bool) -> None:
        self.path, self._header = path, JOURNAL.stamp({"job": job})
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
        if JOURNAL.check(header, self.path) != self._header:
            raise DynfactError(f"cannot resume: the input, the model or the flags have changed since {self.path}")
        self._size = len(whole) + 1
        logger.info("resuming after %d documents", sum(map(len, self.groups)))

    def add(self, group: Any) -> None:
        lines = [group] if self._size else [self._header, group]
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.truncate(self._size)
                self._size += file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise DynfactError(f"cannot write {self.path}: {error.strerror}") from error

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
