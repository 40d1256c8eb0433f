"""Searching again for a translation that lacks a term, and letting the model choose among the candidates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dynfact.backends.protocol import Backend, Candidate, Candidates, Lesson, Passage
from dynfact.languages.language import cased
from dynfact.terms.glossary import TermMatch
from dynfact.terms.occurrences import missing
from dynfact.text.markup import Code, CodedText, spell
from dynfact.text.projection import Aligner, Projection
from dynfact.text.stand_ins import AS_A_NAME, IN_BRACKETS, Masked
from dynfact.text.words import UNSPACED
from dynfact.translation.gathering import losses_in_batches
from dynfact.translation.repairs.term_fitting import TermFitter
from dynfact.translation.sentence import Sentence


class Attempt(NamedTuple):
    passage: Passage
    masked: Masked | None = None
    """If terms have stand-ins in the passage's source."""


class TermSearches:
    """Each method plans the searches for one sentence."""

    def __init__(self, align: Aligner, language: str, fitter: TermFitter) -> None:
        self._align, self.language, self._fitter = align, language, fitter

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
        projection = Projection(sentence.source, text, self._align)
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

    def _with_targets(self, sentence: Sentence, matches: Sequence[TermMatch]) -> str:
        forms = {it: cased(self._fitter.form_for(sentence, it), sentence.source, it.start) for it in matches}
        return spell(_replaced(sentence.source, forms))

    def _missed_then_all(self, sentence: Sentence) -> list[list[TermMatch]]:
        missed = {match.term for match in self._missed(sentence)}
        binding = sentence.binding_terms
        return [[match for match in binding if match.term in missed], binding]

    def _missed(self, sentence: Sentence) -> list[TermMatch]:
        return self._fitter.missed(sentence, sentence.best.text)


def with_terms_back(candidates: Candidates, masked: Masked) -> list[Candidate]:
    """The candidates that have each stand-in once, with the terms in their places."""
    whole = []
    for candidate in candidates:
        coded, is_whole = masked.unmask(candidate.text)
        if is_whole:
            terms = {code: cased(code.raw, coded.text, offset) for offset, code in coded.words}
            text = "".join(part if isinstance(part, str) else terms[part] for part in coded.parts())
            whole.append(replace(candidate, text=text))
    return whole


def _replaced(source: str, replacements: Mapping[TermMatch, str | Code]) -> list[str | Code]:
    parts: list[str | Code] = []
    done = 0
    for match in sorted(replacements, key=lambda match: match.start):
        parts += [source[done : match.start], replacements[match]]
        done = match.end
    return [*parts, source[done:]]


# What the repairs of terms share: marking the candidates that they offer, and letting the model choose.

Offers = Mapping[Sentence, list[Candidate]]


def losses_of(backend: Backend, offers: Offers) -> dict[Sentence, dict[Candidate, float]]:
    """Each candidate's loss for the real source. One that has no rival is not scored."""
    losses = {sentence: dict.fromkeys(offered, 0.0) for sentence, offered in offers.items()}
    rivals = [(sentence, candidate) for sentence, own in losses.items() if len(own) > 1 for candidate in own]
    lessons = [Lesson(sentence.query, candidate.text, sentence.context) for sentence, candidate in rivals]
    for (sentence, candidate), loss in zip(rivals, losses_in_batches(backend, lessons), strict=True):
        losses[sentence][candidate] = loss
    return losses


def take_cheapest(backend: Backend, offers: Offers, penalty: Callable[[Sentence, Candidate], float]) -> list[Sentence]:
    """Choose each sentence's candidate by loss plus penalty, both in nats. Returns the sentences that changed."""
    changed = []
    for sentence, losses in losses_of(backend, offers).items():
        costs = {candidate: loss + penalty(sentence, candidate) for candidate, loss in losses.items()}
        if (cheapest := min(costs, key=costs.__getitem__)) != sentence.best:
            sentence.candidates = [cheapest, *sentence.candidates]
            changed.append(sentence)
    return changed


def marked(repair: str, candidate: Candidate, earlier: Candidate | None = None) -> Candidate:
    """The candidate, marked with this repair and the repairs of terms that led to it."""
    kept = [name for name in earlier.repairs if name.startswith("term-")] if earlier else []
    return replace(candidate, repairs=tuple(dict.fromkeys([*kept, *candidate.repairs, repair])))
