"""Holding a translation to its terms and the document's earlier words. Gentler repairs are tried first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dynfact.backends.protocol import Backend, Candidate, Passage
from dynfact.languages.language import cased
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Glossary, TermMatch
from dynfact.terms.occurrences import avoided_for, forbidden_in, missing
from dynfact.text.projection import Projection
from dynfact.text.words import find_words
from dynfact.translation.gathering import Gatherer
from dynfact.translation.repairs.term_fitting import TermFitter
from dynfact.translation.repairs.term_searches import (
    Attempt,
    Offers,
    TermSearches,
    losses_of,
    marked,
    take_cheapest,
    with_terms_back,
)
from dynfact.translation.sentence import Sentence

_MOST_ROUNDS = 6
_MOST_SWAPS = 24  # in one sentence; each aligns and parses it anew
_REPAIRED_AT_ONCE = 256


class TermRepairer:
    """A repair puts better candidates in front of a sentence's others."""

    def __init__(self, backend: Backend, glossary: Glossary, memory: Memory | None = None) -> None:
        self.backend, self.glossary, self.language = backend, glossary, glossary.target_lang
        self._model = Gatherer(backend)
        self._fitter = TermFitter(self._model, glossary, memory)
        self._searches = TermSearches(self._model.align, self.language, self._fitter)
        self._harmoniser = _Harmoniser(self._model, self.language, self._offences)

    def flags(self, sentence: Sentence, candidate: Candidate) -> list[str]:
        """`term` if a candidate lacks one, and `forbidden` if it has a translation that the glossary forbids."""
        if not (sentence.terms or self.glossary.forbidden):
            return []
        found = {"term": self.missed(sentence, candidate), "forbidden": self._forbidden(sentence, candidate)}
        return [flag for flag in found if found[flag]]

    def missed(self, sentence: Sentence, candidate: Candidate) -> list[TermMatch]:
        """The glossary's terms that a candidate lacks."""
        return self._fitter.missed(sentence, candidate.text)

    def locate(self, sentences: Sequence[Sentence]) -> None:
        """A term counts only where it translates its source. That takes the model, so only the best is looked at."""
        self._fitter.locate([(sentence, sentence.best.text) for sentence in sentences if sentence.binding_terms])

    def repair(self, sentences: Sequence[Sentence]) -> None:
        with_terms = [it for it in sentences if it.terms or self.glossary.forbidden_for(it.source)]
        at_once = max(_REPAIRED_AT_ONCE, self.backend.batch_sentences)
        for first in range(0, len(with_terms), at_once):
            self._repair_together(with_terms[first : first + at_once])

    def _repair_together(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            if self._forbidden(sentence, sentence.best):
                avoided = avoided_for(self.glossary, sentence.source)
                sentence.query = replace(sentence.query, avoided=(*sentence.query.avoided, *avoided))
        searches, unfinished = self._searches, self._failing(sentences)
        self._rerank(unfinished)
        if self._fitter.has_rules:
            _in_rounds(self._swap, unfinished, _MOST_SWAPS)
        with self._model.expecting(self._first_searches(unfinished)):
            self._try(unfinished, "term-avoided", self._avoiding)
            self._try(unfinished, "term-substituted", searches.substituted)
            if not self._fitter.has_rules:  # so a search, which lets the words around a term agree, has come first
                _in_rounds(self._swap, unfinished, _MOST_SWAPS)
            _in_rounds(lambda some: self._try(some, "term-constrained", searches.constrained), unfinished)
            self._try(unfinished, "term-inserted", searches.with_stand_ins)
        _in_rounds(self._inflect, sentences)
        _in_rounds(self._harmoniser.harmonise, sentences)

    def _first_searches(self, sentences: Sequence[Sentence]) -> Iterator[Passage]:
        """All that would be tried if nothing helped."""
        searches, failing = self._searches, self._failing(sentences)
        for plan in (self._avoiding, searches.substituted, searches.constrained, searches.with_stand_ins):
            yield from (attempt.passage for attempts in self._model.each(plan, failing) for attempt in attempts)

    def _forbidden(self, sentence: Sentence, candidate: Candidate) -> list[str]:
        return forbidden_in(self.glossary, sentence.source, candidate.text)

    def _offences(self, sentence: Sentence, candidate: Candidate) -> int:
        return len(self.missed(sentence, candidate)) + len(self._forbidden(sentence, candidate))

    def _is_better(self, sentence: Sentence, candidate: Candidate) -> bool:
        return self._offences(sentence, candidate) < self._offences(sentence, sentence.best)

    def _failing(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        self.locate(sentences)
        return [sentence for sentence in sentences if self._offences(sentence, sentence.best)]

    def _swap(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The term takes the place of the model's own word for it, and the rest of the draft stays."""
        failing = self._failing(sentences)
        offers = zip(failing, self._model.each(self._swapped, failing), strict=True)
        return take_cheapest(self.backend, {sentence: own for sentence, own in offers if own}, lambda *offer: 0.0)

    def _swapped(self, sentence: Sentence) -> list[Candidate]:
        for texts in self._fitter.swapped(sentence):
            offered = _edits("term-substituted", sentence.best, texts)
            if better := [it for it in offered if self._is_better(sentence, it)]:
                return better
        return []

    def _inflect(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Mend one term's grammar, unless the model finds the result far less likely. Returns who changed."""
        shortlists = {}
        for sentence, texts in zip(sentences, self._model.each(self._fitter.mended, sentences), strict=True):
            if offered := _edits("term-inflected", sentence.best, texts):
                offences = self._offences(sentence, sentence.best)
                allowed = (it for it in offered if self._offences(sentence, it) <= offences)
                shortlists[sentence] = [sentence.best, *allowed]
        return take_cheapest(self.backend, shortlists, self._fitter.penalty)

    def _avoiding(self, sentence: Sentence) -> list[Attempt]:
        """Every search from here on avoids the forbidden words, and this one does no more than that."""
        return [Attempt(sentence.in_context())] if self._forbidden(sentence, sentence.best) else []

    def _rerank(self, sentences: list[Sentence]) -> None:
        """Another hypothesis of the beam may have the term."""
        self._choose(
            {sentence: [marked("reranked", other) for other in sentence.candidates[1:]] for sentence in sentences}
        )

    def _try(
        self, sentences: Sequence[Sentence], repair: str, plan: Callable[[Sentence], list[Attempt]]
    ) -> list[Sentence]:
        """Search again for the sentences that still need it. Returns those that got better."""
        failing = self._failing(sentences)
        plans = zip(failing, self._model.each(plan, failing), strict=True)
        attempts = [(sentence, attempt) for sentence, own in plans for attempt in own]
        offers: dict[Sentence, list[Candidate]] = {}
        drafts = self._model.draft([attempt.passage for _, attempt in attempts])
        for (sentence, attempt), candidates in zip(attempts, drafts, strict=True):
            if attempt.masked:
                candidates = with_terms_back(candidates, attempt.masked)
            offers.setdefault(sentence, []).extend(marked(repair, candidate, sentence.best) for candidate in candidates)
        return self._choose(offers)

    def _choose(self, offers: Offers) -> list[Sentence]:
        """Of the sound candidates with the most terms in the right number, take the likeliest for the real source."""
        shortlists = {}
        promising = ((own, it) for own in offers for it in offers[own] if self._is_better(own, it))
        self._fitter.locate([(sentence, candidate.text) for sentence, candidate in promising])
        for sentence, offered in offers.items():
            best = sentence.best
            sound = {  # of equal texts, the first is kept
                candidate.text: candidate
                for candidate in reversed(offered)
                if set(candidate.flags) <= set(best.flags) and len(candidate.text) >= 0.7 * len(best.text) - 10
            }
            misses = {candidate: self._offences(sentence, candidate) for candidate in sound.values()}
            if misses and (fewest := min(misses.values())) < self._offences(sentence, best):
                numbers = {it: self._fitter.wrong_numbers(sentence, it.text) for it in misses if misses[it] == fewest}
                shortlists[sentence] = [it for it in numbers if numbers[it] == min(numbers.values())]
        for sentence, losses in losses_of(self.backend, shortlists).items():
            by_character = {candidate: loss / len(candidate.text) for candidate, loss in losses.items()}
            sentence.candidates = [*sorted(by_character, key=by_character.__getitem__), *sentence.candidates]
        return list(shortlists)


def _in_rounds(
    step: Callable[[Sequence[Sentence]], list[Sentence]], sentences: Sequence[Sentence], most: int = _MOST_ROUNDS
) -> None:
    """A step sees to one term of each sentence, and returns those that it changed."""
    for _ in range(most):
        sentences = step(sentences)


def _edits(repair: str, draft: Candidate, texts: Sequence[str]) -> list[Candidate]:
    return [marked(repair, replace(draft, text=text)) for text in texts]


# Using the document's earlier word for a thing, if the model finds that nearly as good.

_FREE_CHOICE = 4.0  # nats that a translation may lose to agree with the document's earlier choices


class _Harmoniser:
    """`offences` counts what a candidate does against the glossary, which must not grow."""

    def __init__(self, model: Gatherer, language: str, offences: Callable[[Sentence, Candidate], int]) -> None:
        self._model, self.language, self._offences = model, language, offences

    def harmonise(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Change at most one word in each sentence. Returns the sentences that changed."""
        departing = [sentence for sentence in sentences if self._departures(sentence, sentence.best)]
        others = self._model.each(self._more_consistent, departing)
        offers = {sentence: [sentence.best, *own] for sentence, own in zip(departing, others, strict=True)}
        return take_cheapest(self._model.backend, offers, lambda *offer: _FREE_CHOICE * len(self._departures(*offer)))

    def _departures(self, sentence: Sentence, candidate: Candidate) -> list[TermMatch]:
        """The words of the discourse cache that a candidate lacks."""
        return missing([match for match in sentence.terms if not match.term.binding], candidate.text, self.language)

    def _more_consistent(self, sentence: Sentence) -> list[Candidate]:
        best, text = sentence.best, sentence.best.text
        missed, edited = self._departures(sentence, best), []
        projection = Projection(sentence.source, text, self._model.align)
        for match in missed if text.strip() else []:
            (start, end), word = projection.span(match.start, match.end), match.term.targets[0]
            # Fewer words in the place of more would drop some, and a shorter text always seems likelier.
            if len(find_words(text[start:end], self.language)) <= len(find_words(word, self.language)):
                edited.append(replace(best, text=text[:start] + cased(word, text, start) + text[end:]))
        return [
            marked("harmonised", candidate, best)
            for candidate in [*edited, *sentence.candidates[1:]]
            if not candidate.flags
            and len(self._departures(sentence, candidate)) < len(missed)
            and self._offences(sentence, candidate) <= self._offences(sentence, best)
        ]
