"""Ways to search again for a translation that lacks a term."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dynfact.backends.protocol import Backend, Candidate, Passage
from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, spell
from dynfact.documents.projection import Projection
from dynfact.documents.stand_ins import AS_A_NAME, IN_BRACKETS, Masked
from dynfact.documents.words import UNSPACED
from dynfact.terms.glossary import Match
from dynfact.terms.occurrences import missing
from dynfact.translation.sentence import Sentence
from dynfact.translation.term_fitting import TermFitter
from dynfact.translation.term_offers import cased


class Attempt(NamedTuple):
    passage: Passage
    masked: Masked | None = None
    """If terms have stand-ins in the passage's source."""


class TermSearches:
    """Each method plans the searches for one sentence."""

    def __init__(self, backend: Backend, language: str, fitter: TermFitter) -> None:
        self.backend, self.language, self._fitter = backend, language, fitter

    def substituted(self, sentence: Sentence) -> list[Attempt]:
        """A model tends to copy a word of the target language that it finds in the source."""
        sources = dict.fromkeys(self._with_targets(sentence, matches) for matches in self._missed_then_all(sentence))
        return [Attempt(sentence.in_context(source=source)) for source in sources if source != sentence.source]

    def constrained(self, sentence: Sentence) -> list[Attempt]:
        """Keep the draft up to where the first missing term belongs, force the term, and search on from there.

        Nothing is forced after the term, so it can take an ending.
        """
        text, missed = sentence.best.text, self._missed(sentence)
        if not text.strip():
            return []
        projection = Projection(sentence.source, text, self.backend.align)
        places = {match: projection.span(match.start, match.end) for match in missed}
        absent = [match for match, (start, end) in places.items() if missing([match], text[start:end], self.language)]
        if not absent:
            return []
        match = min(absent, key=places.__getitem__)
        start = places[match][0]
        target = cased(self._fitter.form_for(sentence, match), text, start)
        needs_space = text[start - 1 : start].isalnum() and not UNSPACED.search(target)
        prefix = text[:start] + (" " if needs_space else "") + target
        sources = dict.fromkeys([sentence.source, self._with_targets(sentence, missed)])
        return [Attempt(sentence.in_context(source=source, prefix=prefix)) for source in sources]

    def with_stand_ins(self, sentence: Sentence) -> list[Attempt]:
        """The model places a stand-in that it copies, and the term takes its place."""
        attempts = {}
        for matches in filter(None, self._missed_then_all(sentence)):
            codes = {match: Code(self._fitter.form_for(sentence, match)) for match in matches}
            coded = CodedText.of(_replaced(sentence.source, codes))
            for style in (AS_A_NAME, IN_BRACKETS):
                masked = Masked(coded, style)
                attempts[masked.text] = Attempt(sentence.in_context(source=masked.text, hints=()), masked)
        return list(attempts.values())

    def _with_targets(self, sentence: Sentence, matches: Sequence[Match]) -> str:
        forms = {it: cased(self._fitter.form_for(sentence, it), sentence.source, it.start) for it in matches}
        return spell(_replaced(sentence.source, forms))

    def _missed_then_all(self, sentence: Sentence) -> list[list[Match]]:
        missed = {match.term for match in self._missed(sentence)}
        binding = [match for match in sentence.terms if match.term.binding]
        return [[match for match in binding if match.term in missed], binding]

    def _missed(self, sentence: Sentence) -> list[Match]:
        return missing([match for match in sentence.terms if match.term.binding], sentence.best.text, self.language)


def with_terms_back(candidates: list[Candidate], masked: Masked) -> list[Candidate]:
    """Those that have each stand-in once, with the terms in their places."""
    whole = []
    for candidate in candidates:
        coded, is_whole = masked.unmask(candidate.text)
        if is_whole:
            terms = {code: cased(code.raw, coded.text, offset) for offset, code in coded.words}
            text = "".join(part if isinstance(part, str) else terms[part] for part in coded.parts())
            whole.append(replace(candidate, text=text))
    return whole


def _replaced(source: str, replacements: Mapping[Match, str | Code]) -> list[str | Code]:
    parts: list[str | Code] = []
    done = 0
    for match in sorted(replacements, key=lambda match: match.start):
        parts += [source[done : match.start], replacements[match]]
        done = match.end
    return [*parts, source[done:]]
