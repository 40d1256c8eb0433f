"""Holding a translation to its terms. Each repair is tried only where the gentler ones before it failed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import regex
import torch

from dynfact.backends.protocol import Backend, Candidate, Lesson, Passage
from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, spell
from dynfact.documents.projection import Projection
from dynfact.documents.stand_ins import AS_A_NAME, IN_BRACKETS, Masked
from dynfact.documents.words import UNSPACED, find_words
from dynfact.terms.forbidden import avoided_for, forbidden_in
from dynfact.terms.glossary import Glossary, Match
from dynfact.terms.occurrences import missing
from dynfact.translation.sentence import Sentence
from dynfact.translation.term_fitting import TermFitter

_MOST_ROUNDS = 6
_REPAIRED_AT_ONCE = 256
_SCORED_AT_ONCE = 16
_FREE_CHOICE = 4.0  # nats that a translation may lose to agree with the document's earlier choices

Offers = Mapping[Sentence, list[Candidate]]


class Attempt(NamedTuple):
    passage: Passage
    masked: Masked | None = None
    """If terms have stand-ins in the passage's source."""


class TermRepairer:
    """A repair puts better candidates in front of a sentence's others."""

    def __init__(self, backend: Backend, glossary: Glossary | str) -> None:
        glossary = Glossary([], "en", glossary) if isinstance(glossary, str) else glossary
        self.backend, self.glossary, self.language = backend, glossary, glossary.target_lang
        self._fitter = TermFitter(backend, glossary)

    def flags(self, sentence: Sentence, candidate: Candidate) -> list[str]:
        """`term` if a candidate lacks one, and `forbidden` if it has a translation that the glossary forbids."""
        found = {"term": self.missed(sentence, candidate), "forbidden": self._forbidden(sentence, candidate)}
        return [flag for flag in found if found[flag]]

    def missed(self, sentence: Sentence, candidate: Candidate, binding: bool = True) -> list[Match]:
        """The glossary's terms that a candidate lacks. If not `binding`, the words of the discourse cache."""
        wanted = [match for match in sentence.terms if match.term.binding == binding]
        return missing(wanted, candidate.text, self.language)

    def repair(self, sentences: Sequence[Sentence]) -> None:
        with_terms = [it for it in sentences if it.terms or self.glossary.forbidden_for(it.source)]
        for first in range(0, len(with_terms), _REPAIRED_AT_ONCE):
            self._repair_together(with_terms[first : first + _REPAIRED_AT_ONCE])

    def _repair_together(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            if self._forbidden(sentence, sentence.best):
                avoided = avoided_for(self.glossary, sentence.source)
                sentence.query = replace(sentence.query, avoided=(*sentence.query.avoided, *avoided))
        self._rerank(self._failing(sentences))
        improved = sentences
        for _ in range(_MOST_ROUNDS):
            improved = self._swap(self._failing(improved))
        self._try(self._failing(sentences), "term-avoided", self._avoiding)
        self._try(self._failing(sentences), "term-substituted", self._substituted)
        improved = sentences
        for _ in range(_MOST_ROUNDS):
            improved = self._try(self._failing(improved), "term-constrained", self._constrained)
        self._try(self._failing(sentences), "term-inserted", self._with_stand_ins)
        improved = sentences
        for _ in range(_MOST_ROUNDS):
            improved = self._inflect(improved)
        improved = sentences
        for _ in range(_MOST_ROUNDS):
            improved = self._harmonise([it for it in improved if self.missed(it, it.best, binding=False)])

    def _forbidden(self, sentence: Sentence, candidate: Candidate) -> list[str]:
        return forbidden_in(self.glossary, sentence.source, candidate.text)

    def _offences(self, sentence: Sentence, candidate: Candidate) -> int:
        return len(self.missed(sentence, candidate)) + len(self._forbidden(sentence, candidate))

    def _failing(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in sentences if self._offences(sentence, sentence.best)]

    def _swap(self, sentences: list[Sentence]) -> list[Sentence]:
        """The term takes the place of the model's own word for it, and the rest of the draft stays."""
        shortlists = {}
        for sentence in sentences:
            offences = self._offences(sentence, sentence.best)
            for texts in self._fitter.swapped(sentence):
                offered = _edits("term-substituted", sentence.best, texts)
                if better := [it for it in offered if self._offences(sentence, it) < offences]:
                    shortlists[sentence] = better
                    break
        for sentence, losses in self._losses(shortlists).items():
            sentence.candidates = [min(losses, key=losses.__getitem__), *sentence.candidates]
        return list(shortlists)

    def _inflect(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Mend one term's grammar, unless the model finds the result far less likely. Returns who changed."""
        shortlists = {}
        for sentence in sentences:
            offences = self._offences(sentence, sentence.best)
            offered = _edits("term-inflected", sentence.best, self._fitter.mended(sentence))
            shortlists[sentence] = [sentence.best, *(it for it in offered if self._offences(sentence, it) <= offences)]
        changed = []
        for sentence, costs in self._losses(shortlists).items():
            costs[sentence.best] += self._fitter.worth_of_mending(sentence)
            if (cheapest := min(costs, key=costs.__getitem__)) != sentence.best:
                sentence.candidates = [cheapest, *sentence.candidates]
                changed.append(sentence)
        return changed

    def _avoiding(self, sentence: Sentence) -> list[Attempt]:
        """Every search from here on avoids the forbidden words, and this one does no more than that."""
        return [Attempt(sentence.in_context())] if self._forbidden(sentence, sentence.best) else []

    def _rerank(self, sentences: list[Sentence]) -> None:
        """Another hypothesis of the beam may have the term."""
        self._choose(
            {sentence: [_after("reranked", other) for other in sentence.candidates[1:]] for sentence in sentences}
        )

    def _substituted(self, sentence: Sentence) -> list[Attempt]:
        """A model tends to copy a word of the target language that it finds in the source."""
        sources = dict.fromkeys(self._with_targets(sentence, matches) for matches in self._missed_then_all(sentence))
        return [Attempt(sentence.in_context(source=source)) for source in sources if source != sentence.source]

    def _constrained(self, sentence: Sentence) -> list[Attempt]:
        """Keep the draft up to where the first missing term belongs, force the term, and search on from there.

        Nothing is forced after the term, so it can take an ending.
        """
        text, missed = sentence.best.text, self.missed(sentence, sentence.best)
        if not text.strip():
            return []
        projection = Projection(sentence.source, text, self.backend.align)
        places = {match: projection.span(match.start, match.end) for match in missed}
        absent = [match for match, (start, end) in places.items() if missing([match], text[start:end], self.language)]
        if not absent:
            return []
        match = min(absent, key=places.__getitem__)
        start = places[match][0]
        target = _cased(self._fitter.form_for(sentence, match), text, start)
        needs_space = text[start - 1 : start].isalnum() and not UNSPACED.search(target)
        prefix = text[:start] + (" " if needs_space else "") + target
        sources = dict.fromkeys([sentence.source, self._with_targets(sentence, missed)])
        return [Attempt(sentence.in_context(source=source, prefix=prefix)) for source in sources]

    def _with_stand_ins(self, sentence: Sentence) -> list[Attempt]:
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
        forms = {it: _cased(self._fitter.form_for(sentence, it), sentence.source, it.start) for it in matches}
        return spell(_replaced(sentence.source, forms))

    def _missed_then_all(self, sentence: Sentence) -> list[list[Match]]:
        missed = {match.term for match in self.missed(sentence, sentence.best)}
        binding = [match for match in sentence.terms if match.term.binding]
        return [[match for match in binding if match.term in missed], binding]

    def _try(self, sentences: list[Sentence], repair: str, plan: Callable[[Sentence], list[Attempt]]) -> list[Sentence]:
        """Returns the sentences that got better."""
        attempts = [(sentence, attempt) for sentence in sentences for attempt in plan(sentence)]
        if not attempts:
            return []
        offers: dict[Sentence, list[Candidate]] = {}
        drafts = self.backend.draft([attempt.passage for _, attempt in attempts])
        for (sentence, attempt), candidates in zip(attempts, drafts, strict=True):
            if attempt.masked:
                candidates = _with_terms_back(candidates, attempt.masked)
            offers.setdefault(sentence, []).extend(_after(repair, candidate, sentence.best) for candidate in candidates)
        return self._choose(offers)

    def _choose(self, offers: Offers) -> list[Sentence]:
        """Of the sound candidates with the most terms in the right number, take the likeliest for the real source."""
        shortlists = {}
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
        for sentence, losses in self._losses(shortlists).items():
            by_character = {candidate: loss / len(candidate.text) for candidate, loss in losses.items()}
            sentence.candidates = [*sorted(by_character, key=by_character.__getitem__), *sentence.candidates]
        return list(shortlists)

    def _harmonise(self, sentences: list[Sentence]) -> list[Sentence]:
        """Use the document's earlier word for one thing, if the model finds it nearly as good. Returns who changed."""
        shortlists = {sentence: [sentence.best, *self._more_consistent(sentence)] for sentence in sentences}
        changed = []
        for sentence, losses in self._losses(shortlists).items():
            costs = {
                candidate: loss + _FREE_CHOICE * len(self.missed(sentence, candidate, binding=False))
                for candidate, loss in losses.items()
            }
            cheapest = min(costs, key=costs.__getitem__)
            if cheapest != sentence.best:
                sentence.candidates = [cheapest, *sentence.candidates]
                changed.append(sentence)
        return changed

    def _more_consistent(self, sentence: Sentence) -> list[Candidate]:
        best, text = sentence.best, sentence.best.text
        missed, edited = self.missed(sentence, best, binding=False), []
        projection = Projection(sentence.source, text, self.backend.align)
        for match in missed if text.strip() else []:
            (start, end), word = projection.span(match.start, match.end), match.term.targets[0]
            # Fewer words in the place of more would drop some, and a shorter text always seems likelier.
            if len(find_words(text[start:end], self.language)) <= len(find_words(word, self.language)):
                edited.append(replace(best, text=text[:start] + _cased(word, text, start) + text[end:]))
        return [
            _after("harmonised", candidate, best)
            for candidate in [*edited, *sentence.candidates[1:]]
            if not candidate.flags
            and len(self.missed(sentence, candidate, binding=False)) < len(missed)
            and self._offences(sentence, candidate) <= self._offences(sentence, best)
        ]

    @torch.no_grad()
    def _losses(self, shortlists: Offers) -> dict[Sentence, dict[Candidate, float]]:
        """A candidate that has no rival is not scored."""
        losses = {sentence: dict.fromkeys(shortlist, 0.0) for sentence, shortlist in shortlists.items()}
        rivals = [(sentence, candidate) for sentence, own in losses.items() if len(own) > 1 for candidate in own]
        for first in range(0, len(rivals), _SCORED_AT_ONCE):
            batch = rivals[first : first + _SCORED_AT_ONCE]
            lessons = [Lesson(sentence.query, candidate.text, sentence.context) for sentence, candidate in batch]
            for (sentence, candidate), loss in zip(batch, self.backend.losses(lessons).tolist(), strict=True):
                losses[sentence][candidate] = loss
        return losses


def _after(repair: str, candidate: Candidate, earlier: Candidate | None = None) -> Candidate:
    """The candidate, marked with this repair and the repairs of terms that led to it."""
    kept = [name for name in earlier.repairs if name.startswith("term-")] if earlier else []
    return replace(candidate, repairs=tuple(dict.fromkeys([*kept, *candidate.repairs, repair])))


def _edits(repair: str, draft: Candidate, texts: Sequence[str]) -> list[Candidate]:
    return [_after(repair, replace(draft, text=text)) for text in texts]


def _with_terms_back(candidates: list[Candidate], masked: Masked) -> list[Candidate]:
    """Those that have each stand-in once, with the terms in their places."""
    whole = []
    for candidate in candidates:
        coded, is_whole = masked.unmask(candidate.text)
        if is_whole:
            cased = {code: _cased(code.raw, coded.text, offset) for offset, code in coded.words}
            text = "".join(part if isinstance(part, str) else cased[part] for part in coded.parts())
            whole.append(replace(candidate, text=text))
    return whole


def _cased(word: str, text: str, place: int) -> str:
    """With a capital at the start of a sentence, unless it has one of its own elsewhere, as iPhone does."""
    begins = not regex.search(r"\w", text[:place]) and not text[place : place + 1].islower()
    return word[0].upper() + word[1:] if begins and word.split()[0].islower() else word


def _replaced(source: str, replacements: Mapping[Match, str | Code]) -> list[str | Code]:
    parts: list[str | Code] = []
    done = 0
    for match in sorted(replacements, key=lambda match: match.start):
        parts += [source[done : match.start], replacements[match]]
        done = match.end
    return [*parts, source[done:]]
