"""Using the document's earlier word for a thing, if the model finds that nearly as good."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dynfact.backends.protocol import Backend, Candidate
from dynfact.documents.projection import Projection
from dynfact.documents.words import find_words
from dynfact.terms.glossary import Match
from dynfact.terms.occurrences import missing
from dynfact.translation.sentence import Sentence
from dynfact.translation.term_offers import cased, marked, take_cheapest

_FREE_CHOICE = 4.0  # nats that a translation may lose to agree with the document's earlier choices


class Harmoniser:
    """`offences` counts what a candidate does against the glossary, which must not grow."""

    def __init__(self, backend: Backend, language: str, offences: Callable[[Sentence, Candidate], int]) -> None:
        self.backend, self.language, self._offences = backend, language, offences

    def harmonise(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """One word in each. Returns the sentences that changed."""
        offers = {it: [it.best, *self._more_consistent(it)] for it in sentences if self._departures(it, it.best)}
        return take_cheapest(self.backend, offers, lambda *offer: _FREE_CHOICE * len(self._departures(*offer)))

    def _departures(self, sentence: Sentence, candidate: Candidate) -> list[Match]:
        """The words of the discourse cache that a candidate lacks."""
        return missing([match for match in sentence.terms if not match.term.binding], candidate.text, self.language)

    def _more_consistent(self, sentence: Sentence) -> list[Candidate]:
        best, text = sentence.best, sentence.best.text
        missed, edited = self._departures(sentence, best), []
        projection = Projection(sentence.source, text, self.backend.align)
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
