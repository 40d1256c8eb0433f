"""Where a sentence differs from its near match, the match knows nothing, yet its wording can tip the model's choice.

So a word that stands for such a difference must be the memory's own translation of it, or that of a plain draft.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz import fuzz

from dynfact.backends.protocol import Candidate, Candidates
from dynfact.languages import language_of
from dynfact.text.diff import changed_spans
from dynfact.text.spans import Span
from dynfact.text.words import find_words, fold, stemmer
from dynfact.translation.document_state import DocumentState
from dynfact.translation.gathering import Gatherer
from dynfact.translation.sentence import Sentence

_CLOSE_PERCENT = 75  # with a looser match, the plain draft's word is as often the wrong one
_MOST_CHANGED = 2  # words in a row; a longer run is its own context
_SHORTEST = 3  # letters
_LEAST_ATTENTION = 0.4  # of a word's, to the source word that it is taken to translate
_EXAMPLES = 20  # of the memory's pairs, for each word


class _Dispute(NamedTuple):
    guided: str
    plain: str


def compare_with_plain(drafted: Mapping[DocumentState, Sequence[Sentence]]) -> None:
    """Put first a draft that has the memory's wording, and the plain draft's word for what differs."""
    first = next(iter(drafted))
    model = Gatherer(first.backend)
    comparer = _Comparer(model, *first.resources.pair)
    near = [(own, it) for own in drafted for it in drafted[own] if it.matches and it.query.neighbours]
    near = [(own, it) for own, it in near if it.matches[0].percent >= _CLOSE_PERCENT]
    found = zip(near, model.each(lambda asked: comparer.unattested(*asked), near), strict=True)
    doubted = {sentence: words for (_, sentence), words in found if words}
    plain = dict(zip(doubted, model.draft([it.in_context(neighbours=None) for it in doubted]), strict=True))
    disputes = model.each(lambda it: comparer.disputes(it, doubted[it], plain[it][0]), list(doubted))
    unsettled = {
        sentence: own
        for sentence, own in zip(doubted, disputes, strict=True)
        if own and not comparer.take(sentence, sentence.candidates, own)
    }
    avoiding = [it.in_context(avoided=(*it.query.avoided, *(word for word, _ in unsettled[it]))) for it in unsettled]
    for sentence, candidates in zip(unsettled, model.draft(avoiding), strict=True):
        comparer.take(sentence, candidates, unsettled[sentence])


class _Comparer:
    def __init__(self, model: Gatherer, source_lang: str, target_lang: str) -> None:
        self._model, self._source_lang, self._target_lang = model, source_lang, target_lang

    def unattested(self, document: DocumentState, sentence: Sentence) -> dict[Span, str]:
        """The draft's words for the changed ones, where the memory does not translate them so."""
        found = {}
        for start, end in self._changed(sentence):
            if word := self._word_for(sentence.source, (start, end), sentence.best.text):
                examples = document.memory.with_phrase([sentence.source[start:end]], _EXAMPLES)
                if not any(self._has(target, word) for _, target in examples):
                    found[start, end] = word
        return found

    def disputes(self, sentence: Sentence, doubted: Mapping[Span, str], plain: Candidate) -> list[_Dispute]:
        """A word that the plain draft only copies is no translation to prefer."""
        if sentence.faults(plain):
            return []
        found = [_Dispute(word, self._word_for(sentence.source, span, plain.text)) for span, word in doubted.items()]
        return [
            own
            for own in found
            if own.plain
            and not self._has(plain.text, own.guided)
            and not any(self._has(text, own.plain) for text in (sentence.best.text, sentence.source))
        ]

    def take(self, sentence: Sentence, candidates: Candidates, disputes: Sequence[_Dispute]) -> bool:
        """Returns whether any is sound, has the plain draft's words, and has lost no other. The most alike is taken."""
        old = sentence.best.text
        fitting = [
            own
            for own in candidates
            if all(self._has(own.text, dispute.plain) for dispute in disputes)
            and len(own.text.split()) >= len(old.split())
            and not sentence.faults(own)
        ]
        if fitting:
            nearest = max(fitting, key=lambda own: fuzz.ratio(own.text, old))
            sentence.candidates = [replace(nearest, repairs=(*nearest.repairs, "plain-word")), *sentence.candidates]
        return bool(fitting)

    def _changed(self, sentence: Sentence) -> list[Span]:
        """A term is left to the glossary."""
        words, spans = find_words(sentence.source, self._source_lang), []
        articles = language_of(self._source_lang).articles
        for start, end in changed_spans(sentence.source, sentence.matches[0].source):
            run = [word for word in words if start <= word.start < end and fold(word.text) not in articles]
            if len(run) <= _MOST_CHANGED:
                spans += [(word.start, word.end) for word in run if word.text.isalpha() and len(word.text) >= _SHORTEST]
        return [span for span in spans if not any(term.start <= span[0] < term.end for term in sentence.terms)]

    def _word_for(self, source: str, span: Span, translation: str) -> str:
        """Empty if no word clearly translates it."""
        words = [word for word in find_words(translation, self._target_lang) if len(word.text) > _SHORTEST]
        if not words:
            return ""
        attention = self._model.align(source, translation)[:, slice(*span)].sum(1)
        share, word = max((float(attention[word.start : word.end].mean()), word.text) for word in words)
        return word if share >= _LEAST_ATTENTION else ""

    def _has(self, text: str, word: str) -> bool:
        """In any form, also as a part of a compound."""
        stem = stemmer(self._target_lang)
        return any(stem(word) in stem(own.text) for own in find_words(text, self._target_lang))
