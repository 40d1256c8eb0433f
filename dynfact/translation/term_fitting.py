"""Edits of a draft that put a term in, or mend its grammar. The language's rules make them, and need no search."""

from collections.abc import Iterator, Sequence

import torch

from dynfact.backends.protocol import Backend, Candidate, Lesson, Query
from dynfact.documents.spans import Span
from dynfact.languages import language_of
from dynfact.languages.term_grammar import Edit, Placement, edited
from dynfact.terms.glossary import Glossary, Match, Term
from dynfact.translation.sentence import Sentence
from dynfact.translation.term_places import TermPlaces

# The nats that a translation may lose by obeying a rule. A rule can misread a sentence that the model wrote freely.
_WORTH_IN_DRAFT, _WORTH_IN_REPAIR = 5.0, 12.0


class TermFitter:
    def __init__(self, backend: Backend, glossary: Glossary) -> None:
        self.backend, self.glossary = backend, glossary
        self._grammar = language_of(glossary.target_lang).term_grammar(self._losses)

    def swapped(self, sentence: Sentence) -> Iterator[list[str]]:
        """For each missing term in turn, the best candidate with that term in each form that it may need."""
        if not (self._grammar.has_rules and sentence.best.text.strip()):
            return
        places = self._places(sentence)
        for match in places.matches:
            if match not in places.present and not _is_kept(match.term) and (span := places.own_words(match)):
                # Words that the model left in English stand apart, and the term must not be taken for their head.
                is_copied = places.text[slice(*span)].casefold() in sentence.source.casefold()
                hyphens = [Edit(gap, gap + 1, "-") for gap in places.split_compounds(match, span) if is_copied]
                target, is_plural = match.term.targets[0], self.glossary.is_plural(match, sentence.source)
                yield self._grammar.swapped(self._placement(edited(places.text, hyphens), span, target, is_plural))

    def mended(self, sentence: Sentence) -> list[str]:
        """The best candidate with its terms joined to their compounds, or else inflected."""
        places, is_repaired = self._places(sentence), _is_repaired(sentence)
        texts = []
        for match, (span, target) in places.present.items():
            is_plural = self.glossary.is_plural(match, sentence.source)
            if _is_kept(match.term):
                continue
            if self._grammar.has_rules:
                gaps = places.split_compounds(match, span)
                texts += [text for gap in gaps for text in self._grammar.joined(places.text, gap)]
            if self._grammar.has_rules or is_repaired or is_plural:
                texts += self._grammar.inflected(self._placement(places.text, span, target, is_plural))
        return list(dict.fromkeys(text for text in texts if text != places.text))

    def form_for(self, sentence: Sentence, match: Match) -> str:
        """The preferred translation, in the number that the source has."""
        target = match.term.targets[0]
        is_plural = self.glossary.is_plural(match, sentence.source) and not _is_kept(match.term)
        return self._grammar.plural(target) if is_plural else target

    def wrong_numbers(self, sentence: Sentence, text: str) -> int:
        """How many terms a translation has in the plural and the source has not, or the other way round."""
        wanted: dict[str, bool] = {}
        for match in (it for it in sentence.terms if it.term.binding and not _is_kept(it.term)):
            if (plural := self._grammar.plural(match.term.targets[0])) != match.term.targets[0]:
                wanted[plural] = wanted.get(plural, False) or self.glossary.is_plural(match, sentence.source)
        respell = language_of(self.glossary.target_lang).respell
        is_there = {plural: respell(plural).lower() in respell(text).lower() for plural in wanted}
        # In German the plural's letters prove nothing: "dem Kunden" is a singular.
        return sum(is_there[it] != wanted[it] for it in wanted if wanted[it] or not self._grammar.has_rules)

    def penalty(self, sentence: Sentence, candidate: Candidate) -> float:
        """For being left unmended. Without rules, forms are only offers to the model, and only their number counts."""
        if not self._grammar.has_rules:
            return _WORTH_IN_DRAFT * self.wrong_numbers(sentence, candidate.text) if _is_repaired(sentence) else 0.0
        if candidate != sentence.best:
            return 0.0
        return _WORTH_IN_REPAIR if _is_repaired(sentence) else _WORTH_IN_DRAFT

    def _placement(self, text: str, span: Span, target: str, is_plural: bool) -> Placement:
        return Placement(text, *span, target, is_plural, self.glossary.genders.get(target, ""))

    def _places(self, sentence: Sentence) -> TermPlaces:
        matches = [match for match in sentence.terms if match.term.binding]
        pair = self.glossary.source_lang, self.glossary.target_lang
        return TermPlaces(sentence.source, sentence.best.text, matches, pair, self.backend.align)

    @torch.no_grad()
    def _losses(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return self.backend.losses([Lesson(Query(source), text) for source, text in pairs]).tolist()


def _is_kept(term: Term) -> bool:
    """A name that is not translated is not inflected either."""
    return term.targets[0] == term.source and not term.source.islower()


def _is_repaired(sentence: Sentence) -> bool:
    return any(repair.startswith("term-") for repair in sentence.best.repairs)
