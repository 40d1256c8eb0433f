"""Holding a document to one form of address: the one that was asked for, or its memory's, or that of its own start."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import regex
from rapidfuzz import fuzz

from dynfact.backends.protocol import Backend, Candidate, Candidates, Query
from dynfact.checks.untranslated import is_label
from dynfact.languages import language_of
from dynfact.languages.address import (
    Formality,
    addresses_someone,
    forms_used,
    has_forms_of_address,
    primers,
    rewritten,
    verbs_agree,
)
from dynfact.memory.translation_memory import Memory
from dynfact.text.markup import plain_text
from dynfact.text.words import words_of
from dynfact.translation.gathering import Gatherer
from dynfact.translation.resources import Resources
from dynfact.translation.sentence import Sentence

_SAMPLE = 30  # of the memory's pairs, for each word of the second person
_CLEAR_MAJORITY = 0.8
_JUDGED_BY = 64  # sentences
_UNGUIDED = 3  # sentences; one alone may be translated with neither form
_CLOSE_PERCENT = 70  # short sentences on any subject match by half
_RELATED_PAIRS, _RELATED_MATCHES = 0.6, 0.3
_QUOTATION_MARK = regex.compile(r'["„“”«»]')


class Address:
    """One document's form. `own` holds the approved pairs of its own file."""

    def __init__(self, resources: Resources, own: Memory | None = None) -> None:
        self._memory, self._own, self._pair = resources.memory, own, resources.pair
        self._texts: list[str] = []
        self._is_trusted: bool | None = None
        self._is_asked = resources.formality is not None
        self._form = resources.formality
        self._is_decided = self._is_asked or not has_forms_of_address(self._pair[1])

    def note_source(self, sentences: Sequence[Sentence]) -> None:
        """The document's first sentences tell whether the memory is about the same things."""
        if new := sentences[: _JUDGED_BY - len(self._texts)]:
            self._texts, self._is_trusted = [*self._texts, *(sentence.text for sentence in new)], None

    def to_decide_by(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Those to draft without the memory, since it is not trusted to choose the form."""
        if self._is_decided:
            return []
        addressing = [it for it in sentences if addresses_someone(it.source, self._pair[0])]
        first = [it for it in addressing if self._applies_to(it.source) and not it.matches][:_UNGUIDED]
        return first if first and self.distrusts_memory() else []

    def note_correction(self, source: str, translation: str) -> None:
        """A person's latest choice holds for the rest of the document."""
        used = forms_used(source, translation, self._pair)
        if len(used) == 1 and self._applies_to(source) and not self._is_asked:
            self._form, self._is_decided = next(iter(used)), True

    def decide_by(self, sentences: Sequence[Sentence]) -> None:
        """By the first of them that addresses someone, unless the form is decided already."""
        for sentence in sentences:
            if not self._is_decided and self._applies_to(sentence.source):
                self._decide(sentence)

    def rewrite(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Put the drafts of the document's next sentences into its form by rule. Returns those that still lack it."""
        self.decide_by(sentences)
        if self._form is None:
            return []
        drafted = [sentence for sentence in sentences if not sentence.as_context and self._applies_to(sentence.source)]
        for sentence in drafted:
            self._rewrite(sentence)
        return [sentence for sentence in drafted if self._needs_leading(sentence)]

    def leading_queries(self, sentence: Sentence) -> list[Query]:
        """One for each primer, the best first."""
        assert self._form is not None
        return [replace(sentence.query, formality=self._form, primer=it) for it in primers(self._form, self._pair)]

    def take_led(self, sentence: Sentence, query: Query, found: Candidates, plain: str) -> bool:
        """Take any better drafts that a leading query has found. Returns whether the sentence has its form now."""
        if better := self._better(sentence, found, plain):
            sentence.query, sentence.candidates = query, better
            sentence.has_failed = False
        return not self._needs_leading(sentence)

    def flag_others(self, sentences: Sequence[Sentence]) -> None:
        """Of finished sentences. Their translations are sound otherwise, so they stay context."""
        for sentence in sentences:
            if self._applies_to(sentence.source) and self._has_other_form(sentence, plain_text(sentence.parts)):
                sentence.flags = (*sentence.flags, "address")

    def _rewrite(self, sentence: Sentence) -> None:
        """By rule, which leaves all other words as they are. Later drafts of the sentence are led to the form."""
        assert self._form is not None
        if not self._has_other_form(sentence, sentence.best.text):
            return
        texts = [rewritten(self._form, sentence.source, own.text, self._pair) for own in sentence.candidates]
        changed = [
            replace(own, text=text, repairs=(*own.repairs, "address"))
            for own, text in zip(sentence.candidates, texts, strict=True)
            if text
        ]
        if sound := [own for own in changed if self._rank(sentence, own) > 0]:
            sentence.candidates = sound
            sentence.query = replace(sentence.query, formality=self._form, primer=primers(self._form, self._pair)[0])

    def _applies_to(self, source: str) -> bool:
        """A document that quotes people may rightly have them use either form."""
        return self._is_asked or not _QUOTATION_MARK.search(source)

    def _decide(self, sentence: Sentence) -> None:
        """A memory that uses both forms leaves the document free. One that is not trusted has no say at all."""
        if not (used := forms_used(sentence.source, sentence.so_far().translation or "", self._pair)):
            return
        is_distrusted = self.distrusts_memory()
        if counts := self._forms_in(self._own) or self._forms_in(None if is_distrusted else self._memory):
            ((commonest, count),) = counts.most_common(1)
            self._form, self._is_decided = commonest if count >= _CLEAR_MAJORITY * counts.total() else None, True
        elif len(used) == 1 and not (is_distrusted and (sentence.is_guided or sentence.is_from_memory)):
            self._form, self._is_decided = next(iter(used)), True

    def distrusts_memory(self) -> bool:
        if self._is_trusted is None:
            self._is_trusted = self._memory is None or is_related(self._memory, self._texts)
        return not self._is_trusted

    def _forms_in(self, memory: Memory | None) -> Counter[Formality]:
        words = language_of(self._pair[0]).second_person
        pairs = dict(pair for word in words for pair in memory.with_phrase([word], _SAMPLE)) if memory else {}
        return Counter(form for source, target in pairs.items() for form in forms_used(source, target, self._pair))

    def _has_other_form(self, sentence: Sentence, text: str) -> bool:
        return self._form is not None and bool(forms_used(sentence.source, text, self._pair) - {self._form})

    def _needs_leading(self, sentence: Sentence) -> bool:
        """A draft that turns "you" into "one" is in neither form, and stays."""
        return self._rank(sentence, sentence.best) == 0

    def _rank(self, sentence: Sentence, candidate: Candidate) -> int:
        """2 if it is as wanted, 1 if it has no form although its source has one, and 0 if it is wrong."""
        assert self._form is not None
        if self._has_other_form(sentence, candidate.text):
            return 0
        if not forms_used(sentence.source, candidate.text, self._pair):
            return 1 if addresses_someone(sentence.source, self._pair[0]) else 2
        return 2 if verbs_agree(self._form, candidate.text, self._pair[1]) else 0

    def _better(self, sentence: Sentence, found: Candidates, plain: str) -> list[Candidate]:
        """A primer also changes words that it should leave alone, so those nearest to the plain draft come first."""
        bar = self._rank(sentence, sentence.best)
        better = [own for own in found if not sentence.faults(own) and self._rank(sentence, own) > bar]
        if is_label(sentence.source):  # which a primer would lead on to a sentence, as "Du bist" for "You"
            better = [own for own in better if len(own.text.split()) <= len(plain.split())]
        better.sort(key=lambda own: (self._rank(sentence, own), fuzz.ratio(own.text, plain)), reverse=True)
        return [replace(own, repairs=(*own.repairs, "address")) for own in better]


def is_related(memory: Memory, texts: Sequence[str]) -> bool:
    """Whether it has most of their pairs of words, or close matches for a good part of their text."""
    pairs = [pair for text in texts for pair in pairwise(words_of(text))]
    if pairs and fmean(bool(memory.with_phrase(pair, 1)) for pair in pairs) >= _RELATED_PAIRS:
        return True
    near = sum(len(text) for text in texts if memory.matches(text, 1, _CLOSE_PERCENT))
    return near >= _RELATED_MATCHES * sum(map(len, texts))


def hold_to_forms(window: Mapping[Address, Sequence[Sentence]], backend: Backend) -> None:
    """Draft again those of each document's next sentences that have another form than their document."""
    owners = {sentence: address for address, sentences in window.items() for sentence in address.rewrite(sentences)}
    plain = {sentence: sentence.best.text for sentence in owners}
    left = {sentence: address.leading_queries(sentence) for sentence, address in owners.items()}
    model = Gatherer(backend)
    with model.expecting([*sentence.context, query] for sentence in left for query in left[sentence]):
        while asked := {sentence: queries.pop(0) for sentence, queries in left.items() if queries}:
            drafts = model.draft([[*sentence.context, query] for sentence, query in asked.items()])
            for (sentence, query), found in zip(asked.items(), drafts, strict=True):
                if owners[sentence].take_led(sentence, query, found, plain[sentence]):
                    del left[sentence]
