"""What a tuning's texts were about, and so how much of its change suits a document."""

import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

import numpy as np

from dynfact.models.vocabulary import Tokenizer
from dynfact.text.house_style import HouseStyle
from dynfact.text.words import is_content, words_of

_SHARES = {0.7: 1.0, 0.5: 0.5}
"""By the least familiarity that earns each. There are few, since each is a model of its own in memory."""

_RAREST = 1e-6  # of all words; a tokenizer does not tell rarer ones apart


@dataclass(frozen=True, eq=False)
class Subject:
    familiarity: Mapping[int, float]
    """By the checksum of a content word of the sources. Its mean is about 1 in a new document on the subject.

    It grows with the logarithm of how much commoner the word is there than in any text. That it is known says
    little: a game's dialogue has most of the words of a manual.
    """
    style: HouseStyle = field(default_factory=HouseStyle)
    """That of the translations, which the model's tokens may not show."""

    @classmethod
    def of(cls, documents: Sequence[Sequence[str]], tokenizer: Tokenizer) -> "Subject":
        words = [_content_words(own, tokenizer.language) for own in documents]
        spread = Counter(word for own in words for word in set(own))
        total = sum(len(words_of(text)) for own in documents for text in own)
        expected = {word: total * _frequency(word, tokenizer) for word in spread}

        def weight(word: str, left_out: int = 0) -> float:
            return math.log1p((spread[word] - left_out) / expected[word])

        # To each of the documents, the others stand as all will stand to a new one.
        usual = median([fmean(weight(word, 1) for word in own) for own in words if own] or [0])
        usual = usual or fmean(list(map(weight, spread)) or [1])
        return cls({_checksum(word): weight(word) / usual for word in spread})

    def joined(self, other: "Subject") -> "Subject":
        higher = {word: own for word, own in other.familiarity.items() if own > self.familiarity.get(word, 0)}
        return Subject({**self.familiarity, **higher}, HouseStyle.first_of([self.style, other.style]))

    def count(self, texts: Sequence[str], language: str) -> np.ndarray:
        """The sum of their words' familiarities, and the number of the words. Those of a document's parts add up."""
        words = _content_words(texts, language)
        return np.array([sum(self.familiarity.get(_checksum(word), 0) for word in words), len(words)], float)

    @staticmethod
    def share(counts: np.ndarray) -> float:
        return next((share for least, share in _SHARES.items() if counts[0] >= least * max(1, counts[1])), 0.0)


def _frequency(word: str, tokenizer: Tokenizer) -> float:
    """Its share of any text, by Zipf's law, since vocabularies list their tokens from the commonest on."""
    return _RAREST + math.prod(1 / (8 * (token + 3)) for token in tokenizer.encode(word))


def _checksum(word: str) -> int:
    return zlib.crc32(word.encode())


def _content_words(texts: Sequence[str], language: str) -> list[str]:
    words = (word for text in texts for word in words_of(text))
    return [word for word in words if word.isalpha() and is_content(word, language)]
