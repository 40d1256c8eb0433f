"""Aligning two running texts so that every segment is accounted for: the sure links, and the likeliest in between."""

import math
from collections.abc import Iterator, Sequence
from itertools import product, zip_longest
from typing import NamedTuple

from dynfact.memory.alignment import Features, Link
from dynfact.memory.previous import align_segments

_Group = tuple[Sequence[int], Sequence[int]]


class Step(NamedTuple):
    """A source and its translation, by their numbers. One that is None has no counterpart."""

    own: int | None
    other: int | None
    is_joined: bool = False
    """True if it belongs to the step before it, as when two paragraphs were translated as one."""
    is_sure: bool = True


class Aligner:
    def __init__(self, sources: list[Features], targets: list[Features]) -> None:
        self._sources, self._targets = sources, targets
        self._evidence, self._links = align_segments(self._sources, self._targets)

    def steps(self, ours: Sequence[int], theirs: Sequence[int]) -> Iterator[Step]:
        for sources, targets, is_sure in _with_links(ours, theirs, self._links):
            for own, other in [(sources, targets)] if is_sure else self._likeliest(sources, targets):
                for at, numbers in enumerate(zip_longest(own, other)):
                    yield Step(*numbers, is_joined=bool(at), is_sure=is_sure)

    def _likeliest(self, ours: Sequence[int], theirs: Sequence[int]) -> list[_Group]:
        """Between sure links. Every unit of the shorter side gets a partner."""
        surplus = len(ours) - len(theirs)
        shapes = [(1, 1), (1, 0), (2, 1)] if surplus > 0 else [(1, 1), (0, 1), (1, 2)]
        best: dict[tuple[int, int], tuple[float, tuple[int, int]]] = {(0, 0): (0.0, (0, 0))}
        for done, extra in product(range(min(len(ours), len(theirs)) + 1), range(abs(surplus) + 1)):
            row, column = (done + extra, done) if surplus > 0 else (done, done + extra)
            for down, across in (it for it in shapes if (row - it[0], column - it[1]) in best):
                score = best[row - down, column - across][0]
                score += self._score(ours[row - down : row], theirs[column - across : column])
                best[row, column] = max(best.get((row, column), (-math.inf, (0, 0))), (score, (down, across)))
        groups, row, column = [], len(ours), len(theirs)
        while row or column:
            down, across = best[row, column][1]
            groups.append((ours[row - down : row], theirs[column - across : column]))
            row, column = row - down, column - across
        return groups[::-1]

    def _score(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        if not (ours and theirs):
            return 0.0
        sides = [self._sources[it] for it in ours], [self._targets[it] for it in theirs]
        return self._evidence.score(*map(self._evidence.run_of, sides))


def _with_links(
    ours: Sequence[int], theirs: Sequence[int], links: Sequence[Link]
) -> Iterator[tuple[Sequence[int], Sequence[int], bool]]:
    """The links among these numbers, and what lies between them. That is sure only if both sides have as much."""

    def between(sources: Sequence[int], targets: Sequence[int]) -> list[tuple[Sequence[int], Sequence[int], bool]]:
        if len(sources) != len(targets):
            return [(sources, targets, False)]
        return [([own], [other], True) for own, other in zip(sources, targets, strict=True)]

    our_places, their_places = ({number: at for at, number in enumerate(side)} for side in (ours, theirs))
    our_done = their_done = 0
    for link in links:
        if all(it in our_places for it in link.sources) and all(it in their_places for it in link.targets):
            our_start, their_start = our_places[link.sources[0]], their_places[link.targets[0]]
            yield from between(ours[our_done:our_start], theirs[their_done:their_start])
            yield link.sources, link.targets, True
            our_done, their_done = our_start + len(link.sources), their_start + len(link.targets)
    yield from between(ours[our_done:], theirs[their_done:])
