"""What a tuning's texts were about, and so how much of its change suits a document."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from dynfact.text.words import is_content, words_of

_SHARES = {0.85: 1.0, 0.65: 0.5}
"""By the least familiarity that earns each. There are few, since each is a model of its own in memory."""


@dataclass(frozen=True, eq=False)
class Subject:
    known: np.ndarray
    """Checksums of the sources' content words and pairs of words, in ascending order."""
    usual: tuple[float, ...]
    """For each of those two kinds, the share that one of the documents has in common with the others."""

    @classmethod
    def of(cls, documents: Iterable[Sequence[str]], language: str) -> "Subject":
        known, usual = set[int](), []
        for kind in zip(*(_phrases(own, language) for own in documents), strict=True):
            spread = Counter(phrase for own in kind for phrase in set(own))
            known.update(spread)
            shares = [fmean(spread[phrase] > 1 for phrase in own) for own in kind if own]
            usual.append((median(shares) if shares else 0.0) or 1.0)
        return cls(np.array(sorted(known), np.int64), tuple(usual))

    def joined(self, other: "Subject") -> "Subject":
        return Subject(np.union1d(self.known, other.known), tuple(map(max, self.usual, other.usual)))

    def count(self, texts: Sequence[str], language: str) -> np.ndarray:
        """kinds × (known, all). The counts of a document's parts add up."""
        found = [np.array(own, np.int64) for own in _phrases(texts, language)]
        places = [(self.known.searchsorted(own), self.known.searchsorted(own, "right")) for own in found]
        return np.array([[(after - before).sum(), len(before)] for before, after in places])

    def share(self, counts: np.ndarray) -> float:
        """A text's familiarity is 1 if as much of it is known as of the tuning's own documents."""
        ratios = [known / total / usual for (known, total), usual in zip(counts, self.usual, strict=True) if total]
        familiarity = fmean(ratios) if ratios else 0.0
        return next((share for least, share in _SHARES.items() if familiarity >= least), 0.0)


def _phrases(texts: Sequence[str], language: str) -> tuple[list[int], list[int]]:
    lines = [[word for word in words_of(text) if word.isalpha()] for text in texts]
    return (
        [zlib.crc32(word.encode()) for words in lines for word in words if is_content(word, language)],
        [zlib.crc32(" ".join(pair).encode()) for words in lines for pair in pairwise(words)],
    )
