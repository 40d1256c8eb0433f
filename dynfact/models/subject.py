"""What a tuning's texts were about, and so how much of its change suits a document."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from dynfact.text.words import is_content, words_of

_SHARES = {0.8: 1.0, 0.65: 0.5}
"""By the least familiarity that earns each. There are few, since each is a model of its own in memory."""


@dataclass(frozen=True, eq=False)
class Subject:
    familiarity: Mapping[int, float]
    """By the checksum of a content word of the sources. Its mean is about 1 in a new document on the subject.

    It grows with the logarithm of how many documents have the word, since any large memory has most words once.
    """

    @classmethod
    def of(cls, documents: Iterable[Sequence[str]], language: str) -> "Subject":
        words = [_content_words(own, language) for own in documents]
        spread = Counter(word for own in words for word in set(own))
        # To each of the documents, the others stand as all will stand to a new one.
        usual = median([fmean(math.log(spread[word]) for word in own) for own in words if own] or [0]) or math.log(2)
        return cls({word: math.log1p(count) / usual for word, count in spread.items()})

    def joined(self, other: "Subject") -> "Subject":
        higher = {word: own for word, own in other.familiarity.items() if own > self.familiarity.get(word, 0)}
        return Subject({**self.familiarity, **higher})

    def count(self, texts: Sequence[str], language: str) -> np.ndarray:
        """The sum of their words' familiarities, and the number of the words. Those of a document's parts add up."""
        words = _content_words(texts, language)
        return np.array([sum(self.familiarity.get(word, 0) for word in words), len(words)], float)

    @staticmethod
    def share(counts: np.ndarray) -> float:
        return next((share for least, share in _SHARES.items() if counts[0] >= least * max(1, counts[1])), 0.0)


def _content_words(texts: Sequence[str], language: str) -> list[int]:
    words = (word for text in texts for word in words_of(text))
    return [zlib.crc32(word.encode()) for word in words if word.isalpha() and is_content(word, language)]
