"""What is learnt from a person's corrections: a memory, terms, and how to address the reader."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import count
from threading import Lock
from typing import NamedTuple

import numpy as np

from dynfact.languages import language_of
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.store import Store
from dynfact.memory.store_file import in_memory
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.terms.occurrences import missing
from dynfact.text.diff import changes
from dynfact.text.words import Word, find_words, fold, is_content, stemmer
from dynfact.translation.address import Address
from dynfact.translation.resources import Resources, extended

_MOST_ALIGNED = 2000  # characters; the alignment takes their square
_PART_OF_TERM = 0.3  # of the attention that the most attended word gets


class Correction(NamedTuple):
    """Its texts are plain. The draft is empty if the model made none."""

    entry: MemoryEntry
    source: str
    draft: str
    text: str
    document: int = 0


class ChangedWords:
    """What a correction says about the words of its source."""

    def __init__(self, correction: Correction, resources: Resources) -> None:
        self._source, self._draft, self._text = source, draft, text = correction[1:4]
        self._pair, self._align = resources.pair, resources.backend.align
        self._words = find_words(source, self._pair[0])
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
        return [(old[gone], new[come]) for gone, come in changes([it.text for it in old], [it.text for it in new])]

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._align(self._source, self._draft)

    def _shares(self, weights: np.ndarray, translated: Word) -> np.ndarray:
        """For each of the source's words, how much of this one comes from it."""
        by_character = weights[translated.start : translated.end].sum(0)
        return np.array([by_character[word.start : word.end].sum() for word in self._words])


class _Lesson(NamedTuple):
    """A correction that has been read, with the terms that it teaches and their genders."""

    correction: Correction
    terms: dict[Term, str | None]


class Corrections:
    """Those of one file or open document, each under a key by which it can be replaced or taken back.

    Any thread may `note` one. The thread that translates does the learning, since that takes the model.
    """

    def __init__(self, resources: Resources) -> None:
        self._given = self._resources = resources
        self._corrections: dict[Hashable, Correction] = {}  # the latest last
        self._unread: dict[Hashable, Correction | None] = {}
        self._store: Store | None = None  # made when it is first needed
        self._lessons: dict[Hashable, _Lesson] = {}
        self._terms: dict[Term, str | None] = {}
        self._learnt = Glossary([], *resources.pair)
        self._touched: dict[Hashable, set[str]] = defaultdict(set)
        self._addresses: dict[int, Address] = {}  # by document
        self._uncorrected_addresses: dict[int, Address] = {}
        self._not_in_address: dict[int, list[Correction]] = defaultdict(list)
        self._lock = Lock()

    def note(self, key: Hashable, correction: Correction | None) -> None:
        with self._lock:
            if self._corrections.pop(key, None):
                self._unread.pop(key, None)  # so that they are read in their order
                self._store, self._unread[key] = None, None
            if correction:
                self._corrections[key] = self._unread[key] = correction
                if self._store:
                    self._store.add([_dated(correction, len(self._corrections))])

    def entries(self) -> dict[Hashable, MemoryEntry]:
        with self._lock:
            return {key: correction.entry for key, correction in self._corrections.items()}

    def memory(self) -> Memory | None:
        with self._lock:
            if self._corrections and self._store is None:
                self._store = Store(in_memory(self._given.pair))
                self._store.add(map(_dated, self._corrections.values(), count(1)))
            return Memory(self._given.pair, [self._store]) if self._store else None

    def resources(self) -> Resources:
        """With the terms that have been learnt."""
        with self._lock:
            unread, self._unread = self._unread, {}
        before = self._terms
        if taken_back := unread.keys() & self._lessons.keys():
            self._forget(taken_back)
        for key, correction in unread.items():
            if correction:
                self._lessons[key] = self._read(correction)
                self._not_in_address[correction.document].append(correction)
                self._learn(key)
        if self._terms != before:
            self._resources = replace(self._given, glossary=extended(self._given.glossary, self._learnt))
        return self._resources

    def address(self, document: int, first: Address) -> Address:
        """A document keeps the one that it had first."""
        address = self._addresses.setdefault(document, first)
        for correction in self._not_in_address.pop(document, ()):
            self._uncorrected_addresses.setdefault(document, copy(address))
            address.note_correction(correction.source, correction.text)
        return address

    def terms_touched_by(self, key: Hashable) -> set[str]:
        """The sources of all terms that its corrections have ever taught or contradicted."""
        self.resources()
        return self._touched[key]

    def _read(self, correction: Correction) -> _Lesson:
        words = ChangedWords(correction, self._given)
        terms = (term for term in words.replaced_nouns() if not self._given.glossary.find(term.source))
        return _Lesson(correction, {term: words.gender_of(term) for term in terms})

    def _learn(self, key: Hashable) -> None:
        """Votes from the memory often get a new word only half right. A term holds until a person departs from it."""
        correction, new = self._lessons[key]
        lost = missing(self._learnt.find(correction.source), correction.text, self._given.pair[1])
        if touched := {term.source for term in [*new, *(match.term for match in lost)]}:
            self._touched[key] |= touched
            keys = set(map(term_key, touched))
            self._hold({term: it for term, it in self._terms.items() if term_key(term.source) not in keys} | new)

    def _hold(self, terms: dict[Term, str | None]) -> None:
        self._terms, self._learnt = terms, Glossary(terms, *self._given.pair)
        self._learnt.genders = {term.targets[0]: gender for term, gender in terms.items() if gender}

    def _forget(self, keys: set[Hashable]) -> None:
        """The others are learnt anew, since what these had overruled holds again."""
        forgotten = [self._lessons.pop(key) for key in keys]
        if any(self._touched[key] for key in keys):
            self._hold({})
            for key in self._lessons:
                self._learn(key)
        for document in {lesson.correction.document for lesson in forgotten}:
            if document in self._uncorrected_addresses:
                self._addresses[document] = self._uncorrected_addresses.pop(document)
            others = (lesson.correction for lesson in self._lessons.values())
            self._not_in_address[document] = [it for it in others if it.document == document]


def _dated(correction: Correction, number: int) -> MemoryEntry:
    """So that it replaces an earlier one of the same source."""
    return replace(correction.entry, date=f"{number:016}")
