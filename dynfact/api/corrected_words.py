"""What a correction says about the words of its source."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

from dynfact.documents.projection import Aligner
from dynfact.documents.words import Word, find_words, fold, is_content, stemmer
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.terms.glossary import Term

_MOST_ALIGNED = 2000  # characters; the alignment takes their square
_PART_OF_TERM = 0.3  # of the attention that the most attended word gets


class Correction:
    def __init__(self, source: str, draft: str, text: str, pair: LanguagePair, align: Aligner) -> None:
        self._source, self._draft, self._text, self._pair, self._align = source, draft, text, pair, align
        self._words = find_words(source, pair[0])
        self._can_align = self._words and draft and max(map(len, (source, draft, text))) <= _MOST_ALIGNED

    def corrected_words(self) -> set[str]:
        """The source's words whose translation was changed. All of them, if that cannot be told."""
        if not self._can_align:
            return {word.text for word in self._words}
        removed, added = ([word for change in self._changes for word in change[side]] for side in (0, 1))
        shares = [self._shares(self._weights, word) for word in removed]
        if added:
            weights = self._align(self._source, self._text)
            shares += [self._shares(weights, word) for word in added]
        return {self._words[own.argmax()].text for own in shares}

    def replaced_nouns(self) -> Iterator[Term]:
        """Where one word took the place of another, and that translates a noun, as an article before it shows."""
        language, stem = self._pair[1], stemmer(self._pair[1])
        for change in self._changes if self._can_align else ():
            old, new = ([word for word in side if is_content(word.text, language)] for side in change)
            if len(old) != 1 or len(new) != 1 or stem(old[0].text) == stem(new[0].text):
                continue
            has_only_moved = new[0].text in self._draft or old[0].text in self._text
            if not has_only_moved and (noun := self._noun_behind(old[0])):
                yield Term(noun, (new[0].text,))

    def gender_of(self, term: Term) -> str | None:
        """Of a replaced noun's translation, if the article that the person has put before it tells."""
        words = [word.text for word in find_words(self._text, self._pair[1])]
        place, may_be_plural = words.index(term.targets[0]), language_of(self._pair[0]).singulars(fold(term.source))
        return (
            language_of(self._pair[1]).article_genders.get(fold(words[place - 1]))
            if place and not may_be_plural
            else None
        )

    def _noun_behind(self, translated: Word) -> str | None:
        """The source's word that it translates, with those beside it that it translates too, as a compound does."""
        shares, articles = self._shares(self._weights, translated), language_of(self._pair[0]).articles
        is_article = [fold(word.text) in articles for word in self._words]
        belongs = [*((shares >= _PART_OF_TERM * shares.max()) & ~np.array(is_article)), False]
        first = last = int(shares.argmax())
        while belongs[first - 1]:
            first -= 1
        while belongs[last + 1]:
            last += 1
        start, end = self._words[first].start, self._words[last].end
        if not (belongs[first] and first > 0 and is_article[first - 1]):
            return None
        classes = language_of(self._pair[0]).word_classes(self._source)  # an adjective follows an article too
        return self._source[start:end] if all(it[2] == "noun" for it in classes if it[1] == end) else None

    @cached_property
    def _changes(self) -> list[tuple[list[Word], list[Word]]]:
        """Words of the draft, each with those that took their place."""
        old, new = find_words(self._draft, self._pair[1]), find_words(self._text, self._pair[1])
        steps = SequenceMatcher(None, [it.text for it in old], [it.text for it in new], autojunk=False).get_opcodes()
        return [(old[a:b], new[c:d]) for kind, a, b, c, d in steps if kind != "equal"]

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._align(self._source, self._draft)

    def _shares(self, weights: np.ndarray, translated: Word) -> np.ndarray:
        """For each of the source's words, how much of this one comes from it."""
        by_character = weights[translated.start : translated.end].sum(0)
        return np.array([by_character[word.start : word.end].sum() for word in self._words])
