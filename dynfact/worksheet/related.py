"""Which other segments a person's correction bears on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rapidfuzz import distance, process

from dynfact.text.diff import NEAR_PERCENT
from dynfact.text.words import find_words, fold, is_content, stemmer

_FEW = 20  # segments; a word that is in no more than these is telling, even if it is on a list of common words
_SHORT = 3  # letters


class Sources:
    """A file's source texts, by their words."""

    def __init__(self, texts: Sequence[str], language: str) -> None:
        self._language, self._stem = language, stemmer(language)
        self._words = [[fold(word.text) for word in find_words(text, language)] for text in texts]
        self._with_stem: dict[str, set[int]] = defaultdict(set)
        for index, words in enumerate(self._words):
            for word in words:
                self._with_stem[self._stem(word)].add(index)

    def near(self, index: int) -> set[int]:
        """Those for which it is a near match."""
        scorer, least = distance.Levenshtein.normalized_similarity, NEAR_PERCENT / 100
        found = process.extract_iter(self._words[index], self._words, scorer=scorer, score_cutoff=least)
        return {other for _, _, other in found}

    def with_term(self, term: str) -> set[int]:
        return set.intersection(*(self._with_stem[self._stem(word.text)] for word in find_words(term, self._language)))

    def with_telling(self, words: Iterable[str]) -> set[int]:
        """Those that have one of these words, leaving aside such as `the`."""
        found: set[int] = set()
        for word in words:
            others = self._with_stem[self._stem(word)]
            if is_content(word, self._language) or (len(word) > _SHORT and len(others) <= _FEW):
                found |= others
        return found
