"""How much speaks for one stretch of text being the translation of another: lengths, and what both contain."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dynfact.documents.markup import Code, Parts
from dynfact.memory.inline_codes import content_of, readable
from dynfact.memory.tokens import words_of

_FIRM = "§"
"""Begins a clue that a translation nearly always keeps: a number, a code, or the markup before a segment."""
_STEM = 5
_FEWEST_UNITS = 30
_SURPRISE = 0.015
"""The share of translations whose length says nothing of their source's."""
_TRUST = 0.6
"""Clues come in groups, such as the two words of a name, so each counts for less than it would alone."""


class Unit(NamedTuple):
    """A segment or a sentence."""

    length: int
    clues: frozenset[str]

    @classmethod
    def of(cls, parts: Parts, markup: Iterable[str] = ()) -> "Unit":
        text = readable(parts)
        clues = {_FIRM + word if word.isdigit() else word[:_STEM] for word in words_of(text) if _is_clue(word)}
        clues.update(_FIRM + (content_of(part) or part.raw) for part in parts if isinstance(part, Code))
        clues.update(_FIRM + line for line in markup)
        clues.update(mark for mark in "?!:(" if mark in text)
        return cls(len(text), frozenset(clues))


def _is_clue(word: str) -> bool:
    return len(word) > 2 or not word.isalpha()


class Stretch(NamedTuple):
    length: int
    clues: frozenset[str]
    if_unmatched: float
    """The evidence if the other side has none of its clues."""


class Evidence:
    """Scores are logarithms of how much likelier a pair is as a translation than by chance."""

    def __init__(self, sources: Sequence[Unit], targets: Sequence[Unit]) -> None:
        counts = [Counter(clue for unit in side for clue in unit.clues) for side in (sources, targets)]
        size = max(len(sources), len(targets), _FEWEST_UNITS)
        self.ratio = sum(unit.length for unit in targets) / sum(unit.length for unit in sources)
        """Of a translation's length to its source's."""
        self._found: dict[str, float] = {}
        self._missed: dict[str, float] = {}
        for clue in counts[0].keys() & counts[1].keys():
            fewer, more = sorted(side[clue] for side in counts)
            kept, chance = (0.97 if clue.startswith(_FIRM) else 0.8) * (fewer + 1) / (more + 1), more / size
            if kept > 1.5 * chance:
                self._missed[clue] = _TRUST * math.log((1 - kept) / (1 - chance)) / 2
                self._found[clue] = _TRUST * math.log(kept / chance) - 2 * self._missed[clue]

    def stretch(self, units: Sequence[Unit]) -> Stretch:
        clues = frozenset(clue for unit in units for clue in unit.clues if clue in self._found)
        return Stretch(sum(unit.length for unit in units), clues, math.fsum(map(self._missed.__getitem__, clues)))

    def score(self, source: Stretch, target: Stretch) -> float:
        shared = math.fsum(map(self._found.__getitem__, source.clues & target.clues))
        return self._by_length(source.length, target.length) + shared + source.if_unmatched + target.if_unmatched

    def _by_length(self, length: int, translated: int) -> float:
        """The ratio of long texts varies less. That of unrelated ones has a spread of about 1."""
        spread = math.sqrt(0.012 + 1.6 / (length + 5))
        excess = math.log((translated / self.ratio + 3) / (length + 3))
        return math.log(_SURPRISE + math.exp(-((excess / spread) ** 2) / 2) / spread)
