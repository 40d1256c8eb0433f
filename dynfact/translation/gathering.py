"""Gathering what many sentences ask of the model into few calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import numpy as np

from dynfact.backends.protocol import Backend, Candidates, Passage, Query, Settled

Item = TypeVar("Item")
Result = TypeVar("Result")

_ALIGNED_AT_ONCE = 256  # each alignment is a table of characters × characters


class _NotAlignedError(Exception):
    """Its arguments are a source and a translation."""


class Gatherer:
    """It serves one thread, and keeps no answer for longer than the block or the call that asked for it."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._drafted: dict[tuple[Query | Settled, ...], Candidates] = {}
        self._aligned: dict[tuple[str, str], np.ndarray] = {}

    @contextmanager
    def expecting(self, passages: Iterable[Passage]) -> Iterator[None]:
        """`passages` may be drafted inside the block. An accelerator searches them all beforehand, in one call.

        For it, a row that turns out not to be needed costs far less than another call. A processor never reads them.
        """
        expected = list(dict.fromkeys(map(tuple, passages))) if self.backend.is_accelerated else []
        self._drafted = dict(zip(expected, self.draft(expected), strict=True))
        try:
            yield
        finally:
            self._drafted = {}

    def draft(self, passages: Sequence[Passage]) -> list[Candidates]:
        """Each passage has one query."""
        new = [passage for passage in passages if tuple(passage) not in self._drafted]
        found = iter(self.backend.draft(new) if new else ())
        return [self._drafted.get(tuple(passage)) or next(found) for passage in passages]

    def align(self, source: str, target: str) -> np.ndarray:
        """Only for the `work` of `each`."""
        if (source, target) not in self._aligned:
            raise _NotAlignedError(source, target)
        return self._aligned[source, target]

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """What `work` gives for each item, with the alignments that it needs computed together.

        Work that lacks one is broken off and begun again later, so it must change nothing before it has them all.
        """
        slices = (items[start : start + _ALIGNED_AT_ONCE] for start in range(0, len(items), _ALIGNED_AT_ONCE))
        return list(chain.from_iterable(self._each(work, some) for some in slices))

    def _each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: dict[int, Result] = {}
        while len(results) < len(items):
            wanted = []
            for index in [index for index in range(len(items)) if index not in results]:
                try:
                    results[index] = work(items[index])
                except _NotAlignedError as lack:
                    wanted.append(lack.args)
            if pairs := list(dict.fromkeys(wanted)):
                self._aligned.update(zip(pairs, self.backend.align_all(pairs), strict=True))
        self._aligned = {}
        return [results[index] for index in range(len(items))]
