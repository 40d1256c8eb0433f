"""Aligning two sequences of segments or sentences, and telling which pairs are beyond doubt.

A link joins a few units of one side to their translation, as in Gale and Church (1993). Its probability is summed over
all alignments, so a pair is doubtful wherever another alignment would explain the texts about as well.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dynfact.memory.codes import content_of, readable
from dynfact.text.markup import Code, Parts
from dynfact.text.words import prefix_stem, words_of

# The evidence that one text translates another: their lengths, and what both contain.

_FIRM = "§"
"""Begins a clue that a translation nearly always keeps: a number, a code, or the markup before a segment."""
_FEWEST_UNITS = 30
_SURPRISE = 0.015
"""The share of translations whose length says nothing of their source's."""
_TRUST = 0.6
"""Clues come in groups, such as the two words of a name, so each counts for less than it would alone."""


class Features(NamedTuple):
    """A segment or a sentence."""

    length: int
    clues: frozenset[str]

    @classmethod
    def of(cls, parts: Parts, markup: Iterable[str] = ()) -> "Features":
        text = readable(parts)
        clues = {_FIRM + word if word.isdigit() else prefix_stem(word) for word in words_of(text) if _is_clue(word)}
        clues.update(_FIRM + (content_of(part) or part.raw) for part in parts if isinstance(part, Code))
        clues.update(_FIRM + line for line in markup)
        clues.update(mark for mark in "?!:(" if mark in text)
        return cls(len(text), frozenset(clues))


def _is_clue(word: str) -> bool:
    return len(word) > 2 or not word.isalpha()


class RunFeatures(NamedTuple):
    length: int
    clues: frozenset[str]
    if_unmatched: float
    """The evidence if the other side has none of its clues."""


class Evidence:
    """Scores are logarithms of how much likelier a pair is as a translation than by chance."""

    def __init__(self, sources: Sequence[Features], targets: Sequence[Features]) -> None:
        counts = [Counter(clue for unit in side for clue in unit.clues) for side in (sources, targets)]
        size = max(len(sources), len(targets), _FEWEST_UNITS)
        self.ratio = sum(unit.length for unit in targets) / sum(unit.length for unit in sources)
        """The ratio of a translation's length to its source's."""
        self._found: dict[str, float] = {}
        self._missed: dict[str, float] = {}
        for clue in counts[0].keys() & counts[1].keys():
            fewer, more = sorted(side[clue] for side in counts)
            kept, chance = (0.97 if clue.startswith(_FIRM) else 0.8) * (fewer + 1) / (more + 1), more / size
            if kept > 1.5 * chance:
                self._missed[clue] = _TRUST * math.log((1 - kept) / (1 - chance)) / 2
                self._found[clue] = _TRUST * math.log(kept / chance) - 2 * self._missed[clue]

    def run_of(self, units: Sequence[Features]) -> RunFeatures:
        clues = frozenset(clue for unit in units for clue in unit.clues if clue in self._found)
        return RunFeatures(sum(unit.length for unit in units), clues, math.fsum(map(self._missed.__getitem__, clues)))

    def score(self, source: RunFeatures, target: RunFeatures) -> float:
        shared = math.fsum(map(self._found.__getitem__, source.clues & target.clues))
        return self._by_length(source.length, target.length) + shared + source.if_unmatched + target.if_unmatched

    def _by_length(self, length: int, translated: int) -> float:
        """The ratio of long texts varies less. That of unrelated ones has a spread of about 1."""
        spread = math.sqrt(0.012 + 1.6 / (length + 5))
        excess = math.log((translated / self.ratio + 3) / (length + 3))
        return math.log(_SURPRISE + math.exp(-((excess / spread) ** 2) / 2) / spread)


# The search over all alignments.

Shapes = dict[tuple[int, int], float]
"""For each shape of link, in units of the two sides, the share of links that have it."""
_Cell = tuple[int, int]

_SURE = 0.95
_BAND, _WIDEST_BAND = 10, 120
_RUN, _MOST_RUNS = 24, 2000  # units whose lengths are looked for on the other side, and how many such runs
_LONG_STRETCH = 300  # units
_LEAST_FIT, _LEAST_LEAD = 0.5 * _RUN, 10.0  # the evidence for a run, and by how much it must beat any shift of it


class Link(NamedTuple):
    sources: range
    targets: range
    score: float


def sure_links(
    sources: Sequence[Features], targets: Sequence[Features], evidence: Evidence, shapes: Shapes
) -> list[Link]:
    """The links that are beyond doubt and have text on both sides, in order."""
    sides = [
        {size: [evidence.run_of(units[start : start + size]) for start in range(len(units))] for size in (1, 2)}
        for units in (sources, targets)
    ]
    priors = {shape: math.log(share) for shape, share in shapes.items()}

    def steps_from(row: int, column: int) -> list[tuple[int, int, float]]:
        steps = []
        for (down, across), prior in priors.items():
            if row + down < len(band) and column + across in band[row + down]:
                score = evidence.score(sides[0][down][row], sides[1][across][column]) if down and across else 0.0
                steps.append((row + down, column + across, prior + score))
        return steps

    def fit(row: int, column: int) -> float:
        return evidence.score(sides[0][1][row], sides[1][1][column])

    corners = [(0, 0), *_landmarks(sources, targets), (len(sources), len(targets))]
    band, doubtful = _band([corners[0], *(it for ends in pairwise(corners) for it in _waypoints(*ends, fit))])
    # By cell, the logarithm of the probability of all ways from it to the end.
    ahead: list[dict[int, float]] = [{} for _ in band]
    for row in reversed(range(len(band))):
        for column in reversed(band[row]):
            ways = [score + ahead[below][right] for below, right, score in steps_from(row, column)]
            ahead[row][column] = 0.0 if (row, column) == (len(sources), len(targets)) else _log_sum(ways)

    links = []
    reached: dict[_Cell, float] = {(0, 0): 1.0}
    for row, columns in enumerate(band):
        for column in columns:
            if (chance := reached.pop((row, column), 0.0)) < 1e-9:
                continue
            for below, right, score in steps_from(row, column):
                share = chance * math.exp(score + ahead[below][right] - ahead[row][column])
                reached[below, right] = reached.get((below, right), 0.0) + share
                if share > _SURE and below > row and right > column and row not in doubtful:
                    links.append(Link(range(row, below), range(column, right), score))
    return links


def _log_sum(values: list[float]) -> float:
    top = max(values, default=-math.inf)
    return top if top == -math.inf else top + math.log(sum(math.exp(value - top) for value in values))


def _band(corners: Sequence[_Cell]) -> tuple[list[range], set[int]]:
    """For each row, the columns near the line through the corners. This keeps the work linear.

    Also the rows whose translation may lie outside, where the best alignment would look sure and be wrong.
    """
    last_row, last_column = corners[-1]
    lows, highs = [last_column] * (last_row + 1), [0] * (last_row + 1)
    doubtful: set[int] = set()
    for (top, left), (bottom, right) in pairwise(corners):
        rows, columns = bottom - top, right - left
        slope, surplus = columns / max(rows, 1), abs(rows - columns)
        width = _BAND + min(surplus + math.isqrt(rows), _WIDEST_BAND) + math.ceil(slope)
        if surplus > _WIDEST_BAND and min(rows, columns) <= 2 * _WIDEST_BAND:
            width = columns + _BAND
        elif surplus > _WIDEST_BAND:
            doubtful.update(range(top, bottom))
        for row in range(top, bottom + 1):
            centre = left + round((row - top) * slope)
            lows[row] = min(lows[row], max(centre - width, left - _BAND, 0))
            highs[row] = max(highs[row], min(centre + width, right + _BAND, last_column))
    return [range(low, high + 1) for low, high in zip(lows, highs, strict=True)], doubtful


def _waypoints(start: _Cell, end: _Cell, fit: Callable[[int, int], float]) -> Iterator[_Cell]:
    """Further corners between two landmarks, and then the second. Without them, a band widens with its length.

    Text that repeats itself has no landmarks. So this follows it, by runs that plainly fit in one place nearby.
    """
    (top, left), (bottom, right) = start, end
    if bottom - top > _LONG_STRETCH and abs(bottom - top - (right - left)) <= _WIDEST_BAND:
        drift = left - top
        for row in range(top + _RUN, bottom - _RUN, 2 * _RUN):
            columns = range(max(left, row + drift - _BAND), min(right - _RUN, row + drift + _BAND) + 1)
            fits = sorted((sum(fit(row + step, it + step) for step in range(_RUN)), it) for it in columns)
            if len(fits) > 1 and fits[-1][0] > max(_LEAST_FIT, fits[-2][0] + _LEAST_LEAD):
                drift = fits[-1][1] - row
                yield row + _RUN // 2, row + drift + _RUN // 2
    yield end


def _alike_in_lengths(sources: Sequence[Features], targets: Sequence[Features]) -> set[_Cell]:
    """The middles of runs whose lengths rise and fall as those of just one run on the other side do."""
    if min(len(sources), len(targets)) < 4 * _RUN:
        return set()

    def runs(units: Sequence[Features], step: int) -> np.ndarray:
        """Runs × their units, so that a product is a correlation."""
        lengths = np.log(np.array([unit.length + 3 for unit in units], np.float32))
        windows = np.lib.stride_tricks.sliding_window_view(lengths, _RUN)[::step]
        centred = windows - windows.mean(1, keepdims=True)
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-3)

    step, theirs, cells = max(_RUN, len(sources) // _MOST_RUNS), runs(targets, 1), set()
    for number, run in enumerate(runs(sources, step)):
        correlations = theirs @ run
        second, best = np.partition(correlations, -2)[-2:]
        if best > 0.8 and 1 - second > 2 * (1 - best) + 0.01:
            cells.add((number * step + _RUN // 2, int(correlations.argmax()) + _RUN // 2))
    return cells


def _landmarks(sources: Sequence[Features], targets: Sequence[Features]) -> list[_Cell]:
    """The longest rising chain of units that share a clue which nothing else has, or the lengths around them."""
    places = []
    for units in (sources, targets):
        counts = Counter(clue for unit in units for clue in unit.clues)
        places.append({clue: index for index, unit in enumerate(units) for clue in unit.clues if counts[clue] == 1})
    cells = {(row, places[1][clue]) for clue, row in places[0].items() if clue in places[1]}
    cells |= _alike_in_lengths(sources, targets)
    ends: list[_Cell] = []
    before: dict[_Cell, _Cell | None] = {}
    for cell in sorted(cells, key=lambda cell: (cell[0], -cell[1])):
        length = bisect_left(ends, cell[1], key=lambda end: end[1])
        before[cell] = ends[length - 1] if length else None
        ends[length : length + 1] = [cell]
    chain, last = [], ends[-1] if ends else None
    while last:
        chain.append(last)
        last = before[last]
    # One that neither neighbour confirms is likely to be chance.
    drifts = [0, *(column - row for row, column in reversed(chain)), len(targets) - len(sources)]
    confirmed = [
        min(abs(drift - drifts[index]), abs(drift - drifts[index + 2])) <= _BAND
        for index, drift in enumerate(drifts[1:-1])
    ]
    return [cell for cell, is_kept in zip(reversed(chain), confirmed, strict=True) if is_kept]
