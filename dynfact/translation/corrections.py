"""What is learnt from a person's corrections: a memory, terms, and how to address the reader."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import count, dropwhile, islice
from threading import Lock
from typing import NamedTuple

import numpy as np

from dynfact.languages import language_of
from dynfact.languages.language import Placement
from dynfact.languages.morphology import WordClass
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.store import Store
from dynfact.memory.store_file import in_memory
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.terms.occurrences import missing
from dynfact.text.diff import changes
from dynfact.text.spans import Span
from dynfact.text.words import Word, find_words, fold, is_content, stemmer
from dynfact.translation.address import Address
from dynfact.translation.resources import Resources, extended

_MOST_ALIGNED = 2000  # characters; the alignment takes their square
_LIGHT_EDIT = 6  # new words; in a freer rewording, a noun must stand in the very place of the old one
_FROM_NOUN = 0.25  # of the attention of a person's word, which the model did not expect
_REMEMBERED = 200  # corrections before one, which have a say on the terms of its rewritten sentence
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
        shares = [self._shares(self._draft_weights, word) for gone, _ in self._changes for word in gone]
        shares += [self._shares(self._text_weights, word) for _, come in self._changes for word in come]
        return {self._words[own.argmax()].text for own in shares}

    def replaced_nouns(self) -> Iterator[tuple[Term, str]]:
        """Each noun of the source that has a new translation, as a glossary would list it, with any gender shown."""
        source_language, grammar = language_of(self._pair[0]), language_of(self._pair[1]).term_grammar(lambda _: [])
        for (start, end), word in self._replacements:
            noun = self._source[start:end]
            if not self.has_only_nouns and self._says_more(word):
                continue
            singular = source_language.singular_at(self._source, start, end)
            listed = grammar.as_listed(Placement(self._text, word.start, word.end, word.text, singular != noun))
            if listed:
                yield Term(singular if listed.is_plural else noun, (listed.term,)), listed.gender

    @property
    def has_only_nouns(self) -> bool:
        """Whether a noun was replaced, and no other word with a meaning of its own."""
        added = (word for change in self._changes for word in self._without_moved(*change)[1])
        return bool(self._replacements) and {word for _, word in self._replacements}.issuperset(added)

    def _says_more(self, word: Word) -> bool:
        """Who rewrites a sentence and makes `Gerätename` of `Name` adds a word, and has no other one for "name"."""
        stem, gone = stemmer(self._pair[1]), (old.text for words, _ in self._changes for old in words)
        return any(3 < len(old) < len(word.text) - 3 and stem(old) in stem(word.text) for old in gone)

    @cached_property
    def _replacements(self) -> list[tuple[Span, Word]]:
        """Where a noun stands in the source, and the word that a person has put for it in the place of the model's."""
        found: dict[Span, Word] = {}
        changes = [self._without_moved(*change) for change in self._changes] if self._can_align else []
        added = [word for _, come in changes for word in come]
        for gone, come in changes:
            is_the_only_change = len(gone) == len(come) == len(added) == 1
            offered = added if len(added) <= _LIGHT_EDIT else come if len(gone) == len(come) == 1 else []
            offered = [word for word in offered if is_the_only_change or self._may_be_noun(word)]
            for noun in filter(None, map(self._noun_behind, gone if offered else ())):
                shares = {it: 1.0 if is_the_only_change else self._share_of(noun, it) for it in offered}
                if max(shares.values()) >= _FROM_NOUN:
                    word = max(shares, key=shares.__getitem__)
                    found[self._with_merged(noun, word)] = word
        # A word for "secondary click" is none for "click".
        return [(noun, word) for noun, word in found.items() if not any(_is_inside(noun, other) for other in found)]

    def _with_merged(self, noun: Span, added: Word) -> Span:
        """Where `Rechtsklick` alone stands for `rechten Klick`, its source has the word before the noun too."""
        language, articles = language_of(self._pair[1]), language_of(self._pair[0]).articles
        change = next(own for own in self._changes if added in own[1])
        gone, come = ([word for word in words if not language.is_function_word(word.text)] for words in change)
        lost = gone if come == [added] else []
        sources = (self._words[self._shares(self._draft_weights, word).argmax()] for word in lost)
        before = (word for word in sources if word.end + 1 == noun[0] and fold(word.text) not in articles)
        return next((word.start for word in before), noun[0]), noun[1]

    def _without_moved(self, gone: list[Word], come: list[Word]) -> tuple[list[Word], list[Word]]:
        """The words with a meaning of their own that the other text has in no form."""
        language, stem = self._pair[1], stemmer(self._pair[1])

        def only_in(words: list[Word], other: str) -> list[Word]:
            others = {stem(word.text) for word in find_words(other, language)}
            return [word for word in words if is_content(word.text, language) and stem(word.text) not in others]

        return only_in(gone, self._text), only_in(come, self._draft)

    def _may_be_noun(self, word: Word) -> bool:
        return language_of(self._pair[1]).may_be_noun(self._text, word.start, word.end)

    def _share_of(self, noun: Span, added: Word) -> float:
        """How much of a person's word comes from a noun. Nothing, if it translates only a part of it, or two nouns."""
        parts = language_of(self._pair[1]).compound_parts(self._text, added.start, added.end)
        if " " in self._source[slice(*noun)] and len(parts) == 1:
            return 0.0
        shares = dict(zip(self._words, self._shares(self._text_weights, added), strict=True))
        own = [shares.pop(word) for word in self._words if noun[0] <= word.start < noun[1]]
        rivals = (share for word, share in shares.items() if self._classes.get(word.end, "noun") in ("noun", "name"))
        return sum(own) if min(own) >= _PART_OF_TERM * max(own) and max(rivals, default=0.0) < sum(own) / 2 else 0.0

    def _noun_behind(self, translated: Word) -> Span | None:
        """The source's word that it translates, with those beside it that it translates too, as a compound does."""
        shares, language = self._shares(self._draft_weights, translated), language_of(self._pair[0])
        is_article = [fold(word.text) in language.articles for word in self._words]
        belongs = [*((shares >= _PART_OF_TERM * shares.max()) & ~np.array(is_article)), False]
        first = last = peak = int(shares.argmax())
        while belongs[first - 1] and self._may_be_in_term(first - 1):
            first -= 1
        while belongs[last + 1] and self._may_be_in_term(last + 1):
            last += 1
        start, end = self._words[first].start, self._words[last].end
        follows_article = first > 0 and is_article[first - 1]  # which has to do where there is no tagger
        is_noun = self._classes[end] == "noun" if end in self._classes else follows_article
        return (start, end) if belongs[peak] and is_noun else None

    def _may_be_in_term(self, index: int) -> bool:
        word = self._words[index]
        kind = self._classes.get(word.end, "noun")
        return kind in ("noun", "name") or (kind == "other" and is_content(word.text, self._pair[0]))

    @cached_property
    def _classes(self) -> dict[int, WordClass]:
        """Of the source's words, by their ends."""
        return {end: kind for _, end, kind in language_of(self._pair[0]).word_classes(self._source)}

    @cached_property
    def _changes(self) -> list[tuple[list[Word], list[Word]]]:
        """Words of the draft, each with those that took their place."""
        old, new = find_words(self._draft, self._pair[1]), find_words(self._text, self._pair[1])
        return [(old[gone], new[come]) for gone, come in changes([it.text for it in old], [it.text for it in new])]

    @cached_property
    def _draft_weights(self) -> np.ndarray:
        return self._align(self._source, self._draft)

    @cached_property
    def _text_weights(self) -> np.ndarray:
        return self._align(self._source, self._text)

    def _shares(self, weights: np.ndarray, translated: Word) -> np.ndarray:
        """For each of the source's words, how much of this one comes from it."""
        by_character = weights[translated.start : translated.end].sum(0)
        return np.array([by_character[word.start : word.end].sum() for word in self._words])


def _is_inside(span: Span, other: Span) -> bool:
    return span != other and other[0] <= span[0] and span[1] <= other[1]


class _Lesson(NamedTuple):
    """A correction that has been read, with the terms that it teaches and their genders."""

    correction: Correction
    terms: dict[Term, str]
    votes: bool
    """False if its terms say all that it has to teach. Votes would also put them in the place of other words."""


class Corrections:
    """Those of one file or open document, each under a key by which it can be replaced or taken back.

    Any thread may `note` one. The thread that translates does the learning, since that takes the model.
    """

    def __init__(self, resources: Resources) -> None:
        self._given = self._resources = resources
        self._corrections: dict[Hashable, Correction] = {}  # the latest last
        self._unread: dict[Hashable, Correction | None] = {}
        self._store: Store | None = None  # made when it is first needed
        self._voters: Store | None = None
        self._lessons: dict[Hashable, _Lesson] = {}
        self._terms: dict[Term, str] = {}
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

    def voters(self) -> Memory | None:
        """The part of the memory that guides the model. Only for the thread that translates."""
        self.resources()
        voting = [lesson.correction for lesson in self._lessons.values() if lesson.votes]
        if len(voting) in (0, len(self._lessons)):
            return self.memory() if voting else None
        if self._voters is None:
            self._voters = Store(in_memory(self._given.pair))
            self._voters.add(map(_dated, voting, count(1)))
        return Memory(self._given.pair, [self._voters])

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
                if self._voters and self._lessons[key].votes:
                    self._voters.add([_dated(correction, len(self._lessons))])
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
        terms = {term: gender for term, gender in words.replaced_nouns() if not self._given.glossary.find(term.source)}
        return _Lesson(correction, terms, votes=not (terms and words.has_only_nouns))

    def _learn(self, key: Hashable) -> None:
        """Votes from the memory often get a new word only half right. A term holds until a person departs from it."""
        correction, terms, has_other_edits = self._lessons[key]
        new = {term: terms[term] for term in terms if not (has_other_edits and self._is_outvoted(term, key))}
        lost = missing(self._learnt.find(correction.source), correction.text, self._given.pair[1])
        if touched := {term.source for term in [*new, *(match.term for match in lost)]}:
            self._touched[key] |= touched
            keys = set(map(term_key, touched))
            self._hold({term: it for term, it in self._terms.items() if term_key(term.source) not in keys} | new)

    def _is_outvoted(self, term: Term, key: Hashable) -> bool:
        """Whether most of the person's earlier translations of its source have another word."""
        glossary, first_word = Glossary([term], *self._given.pair), fold(term.source).split()[0]
        before = islice(dropwhile(lambda other: other != key, reversed(self._lessons)), 1, _REMEMBERED)
        earlier = (self._lessons[other].correction for other in before)
        uses = [
            (found, it.text) for it in earlier if first_word in fold(it.source) if (found := glossary.find(it.source))
        ]
        return 2 * sum(bool(missing(found, text, self._given.pair[1])) for found, text in uses) > len(uses)

    def _hold(self, terms: dict[Term, str]) -> None:
        self._terms, self._learnt = terms, Glossary(terms, *self._given.pair)
        self._learnt.genders = {term.targets[0]: gender for term, gender in terms.items() if gender}

    def _forget(self, keys: set[Hashable]) -> None:
        """The others are learnt anew, since what these had overruled holds again."""
        forgotten, self._voters = [self._lessons.pop(key) for key in keys], None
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
