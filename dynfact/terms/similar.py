"""Finding earlier sentences that are like a new one."""

import math
from collections import Counter, defaultdict

from dynfact.documents.words import find_words, stemmer

_POSTINGS = 200  # only a word's latest sentences are looked at, which keeps a search's time bounded


class SentenceIndex:
    def __init__(self, language: str) -> None:
        self.language = language
        self.pairs: list[tuple[str, str]] = []
        self._places: dict[str, list[int]] = defaultdict(list)

    def stems(self, text: str) -> list[str]:
        return [stemmer(self.language)(word.text) for word in find_words(text, self.language)]

    def add(self, source: str, target: str) -> None:
        for stem in set(self.stems(source)):
            self._places[stem].append(len(self.pairs))
        self.pairs.append((source, target))

    def search(self, source: str, count: int) -> list[tuple[str, str]]:
        """By the rare words that they share, best first. Of equals, the later wins."""
        scores: Counter[int] = Counter()
        for places in filter(None, map(self._places.get, sorted(set(self.stems(source))))):
            rarity = math.log(1 + len(self.pairs) / len(places))
            for place in places[-_POSTINGS:]:
                scores[place] += rarity  # type: ignore[assignment]
        return [self.pairs[place] for place in sorted(scores, key=lambda it: (-scores[it], -it))[:count]]
