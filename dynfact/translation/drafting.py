"""Asking for a window's drafts, and checking the first of them while an accelerator searches for the rest."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from threading import Event
from typing import NamedTuple

from dynfact.backends.protocol import Backend, Candidates, Passage, Settled
from dynfact.decoding.settings import Progress, scaled
from dynfact.translation.sentence import Sentence

Search = Callable[[Sequence[Passage], Progress], Sequence[Candidates]]


class Run(NamedTuple):
    """Consecutive sentences that read none outside them."""

    passage: Passage
    waiting: Sequence[Sentence]
    """One for each of the passage's queries."""


def runs_of(sentences: Sequence[Sentence], backend: Backend) -> Iterator[Run]:
    """Cut related sentences wherever the model does not look back. A run without an unfinished one is left out."""
    members: list[Sentence | Settled] = [*sentences[0].context, *(it.as_context or it for it in sentences)]
    spans: list[tuple[int, int]] = []
    end: int | None = len(members)
    for place in reversed(range(len(members))):
        if end is None and isinstance(members[place], Sentence):
            end = place + 1
        if end is not None and (place == 0 or backend.stands_alone(members[place].source)):
            spans.append((place, end))
            end = None
    for run in (members[start:stop] for start, stop in reversed(spans)):
        if waiting := [it for it in run if isinstance(it, Sentence)]:
            yield Run([it.query if isinstance(it, Sentence) else it for it in run], waiting)


def draft_and_check(runs: Sequence[Run], backend: Backend, search: Search, progress: Progress) -> None:
    """Give each waiting sentence its candidates, and check the best.

    The searches stay in the caller's thread, and so do progress and interruption. The other thread only reads text.
    """
    *earlier, last = _parts(runs, backend.batch_sentences) if backend.is_accelerated else [runs]
    total = _characters(runs)

    def drafted(part: Sequence[Run]) -> list[Sentence]:
        sentences = [sentence for run in part for sentence in run.waiting]
        found = search([run.passage for run in part], scaled(progress, _characters(part) / total))
        for sentence, candidates in zip(sentences, found, strict=True):
            sentence.candidates = candidates
        return sentences

    has_searched = Event()
    with ThreadPoolExecutor(1, "dynfact-checks") as helper:
        try:
            checks = [helper.submit(_check, _giving_way(drafted(part), has_searched)) for part in earlier]
            rest = drafted(last)
        finally:
            has_searched.set()
    for check in checks:
        check.result()
    _check(rest)


def _parts(runs: Sequence[Run], batch: int) -> list[Sequence[Run]]:
    """About a batch each, of sentences of like length. Those that read each other stay in one call, the first."""
    joined = [run for run in runs if len(run.waiting) > 1]
    single = sorted((run for run in runs if len(run.waiting) == 1), key=lambda run: -_characters([run]))
    taken = sum(len(run.waiting) for run in joined)
    room = math.ceil(taken / batch) * batch - taken if joined else batch
    later = [single[start : start + batch] for start in range(room, len(single), batch)]
    return [[*joined, *single[:room]], *later]


def _characters(runs: Iterable[Run]) -> int:
    return sum(len(sentence.source) + 1 for sentence in chain.from_iterable(run.waiting for run in runs))


def _check(sentences: Iterable[Sentence]) -> None:
    for sentence in sentences:
        sentence.has_failed = bool(sentence.faults(sentence.best))


def _giving_way(sentences: Iterable[Sentence], until: Event) -> Iterator[Sentence]:
    """The search needs the interpreter for a moment at a time, and Python would let it wait 5 ms for each."""
    for sentence in sentences:
        if not until.is_set():
            time.sleep(0)
        yield sentence
