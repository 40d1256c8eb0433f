"""Gathering what many sentences ask of the model into few calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch

from dynfact.backends.protocol import Backend, Candidates, Lesson, Passage, Query, Settled

Item = TypeVar("Item")
Result = TypeVar("Result")
Pair = tuple[str, str]

CELLS_AT_ONCE = 2**24  # an alignment is a table of characters × characters, so this is for some hundred sentences
_SCORED_AT_ONCE = 16  # or a quarter of a batch: each token has a score for the whole vocabulary


class _UnansweredError(Exception):
    """A source and a translation that are still to be aligned, or some that are still to be scored."""

    def __init__(self, to_align: Sequence[Pair] = (), to_score: Sequence[Pair] = ()) -> None:
        self.to_align, self.to_score = to_align, to_score


@torch.no_grad()
def losses_in_batches(backend: Backend, lessons: Sequence[Lesson]) -> list[float]:
    order = sorted(range(len(lessons)), key=lambda index: len(lessons[index].translation))
    at_once, losses = max(_SCORED_AT_ONCE, backend.batch_sentences // 4), dict[int, float]()
    for batch in (order[start : start + at_once] for start in range(0, len(order), at_once)):
        losses.update(zip(batch, backend.losses([lessons[index] for index in batch]).tolist(), strict=True))
    return [losses[index] for index in range(len(lessons))]


class Gatherer:
    """It serves one thread, and keeps no answer for longer than the block or the call that asked for it."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._drafted: dict[tuple[Query | Settled, ...], Candidates] = {}
        self._aligned: dict[Pair, np.ndarray] = {}
        self._scored: dict[Pair, float] = {}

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
            raise _UnansweredError(to_align=[(source, target)])
        return self._aligned[source, target]

    def score(self, pairs: Sequence[Pair]) -> list[float]:
        """The loss of each translation without context. Only for the `work` of `each`."""
        if new := [pair for pair in pairs if pair not in self._scored]:
            raise _UnansweredError(to_score=new)
        return [self._scored[pair] for pair in pairs]

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """What `work` gives for each item, with the alignments and scores that it needs computed together.

        Work that lacks one is broken off and begun again later, so it must change nothing before it has them all.
        """
        results: dict[int, Result] = {}
        waiting: dict[int, _UnansweredError] = {}

        def attempt(index: int) -> None:
            try:
                results[index] = work(items[index])
            except _UnansweredError as lack:
                waiting[index] = lack.with_traceback(None)

        cells = 0
        for index in range(len(items)):
            attempt(index)
            if index in waiting:
                cells += sum(len(source) * len(target) for source, target in waiting[index].to_align)
            if cells >= CELLS_AT_ONCE or index == len(items) - 1:
                while waiting:
                    self._answer(list(waiting.values()))
                    for again in list(waiting):
                        del waiting[again]
                        attempt(again)
                self._aligned, self._scored, cells = {}, {}, 0
        return [results[index] for index in range(len(items))]

    def _answer(self, lacks: Sequence[_UnansweredError]) -> None:
        if pairs := list(dict.fromkeys(pair for lack in lacks for pair in lack.to_align)):
            self._aligned.update(zip(pairs, self.backend.align_all(pairs), strict=True))
        if pairs := list(dict.fromkeys(pair for lack in lacks for pair in lack.to_score)):
            lessons = [Lesson(Query(source), target) for source, target in pairs]
            self._scored.update(zip(pairs, losses_in_batches(self.backend, lessons), strict=True))
