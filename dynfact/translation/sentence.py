"""One sentence on its way through the loop."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from dynfact.backends.protocol import Candidate, Candidates, Passage, Query, Settled
from dynfact.checks.amounts import lost_amounts
from dynfact.checks.comparison import Comparison, compares_values
from dynfact.formats.catalogues.placeholders import is_in_order
from dynfact.languages.codes import LanguagePair
from dynfact.memory.translation_memory import Exact
from dynfact.terms.glossary import TermMatch
from dynfact.text.diff import NearMatch
from dynfact.text.markup import Parts, plain_text
from dynfact.text.stand_ins import Masked, Spoken


@dataclass(eq=False)
class Sentence:
    """Each step fills in the fields that the next ones need."""

    masked: Masked
    query: Query
    as_written: Parts = ()
    """With the file's own codes only, as the memory is asked for it."""
    checked_pair: LanguagePair | None = None
    """The languages in which its translations are compared with it. None switches that off."""

    # What was recalled.
    terms: list[TermMatch] = field(default_factory=list)
    matches: list[NearMatch] = field(default_factory=list)
    """The memory's nearest, best first."""
    context: tuple[Settled, ...] = ()

    # What was drafted.
    candidates: Candidates = ()
    has_failed: bool = False
    """True if its draft had a fault, repaired since or not, or a term is still missing."""
    is_doubted: bool = False
    """True if its near match seems to have cost it a word, or changed one, and no better draft was found."""
    lacking_terms: dict[tuple[str | TermMatch, ...], list[TermMatch]] = field(default_factory=dict, repr=False)
    """By a draft and the terms that it was aligned for: those that it lacks, if one stands for another word."""

    # What the checks and repairs made of it.
    as_context: Settled | None = None
    """What later sentences read of it. None until it is finished."""
    parts: Parts = ()
    flags: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    accepted: tuple[Candidate, ...] = ()
    """The draft that its translation is from, or the drafts of its halves."""
    confidence: int | None = None
    """None for a person's translation."""
    is_without_readings: bool = False
    """True if it was translated on a second try, in which all stand-ins look like names."""
    _comparisons: dict[tuple[str, tuple[TermMatch, ...]], Comparison] = field(default_factory=dict, repr=False)
    _faults: dict[tuple[str, bool, tuple[TermMatch, ...]], tuple[str, ...]] = field(default_factory=dict, repr=False)

    @property
    def source(self) -> str:
        return self.query.source

    @property
    def text(self) -> str:
        """As it is written, where `source` has stand-ins."""
        return plain_text(self.as_written)

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def binding_terms(self) -> list[TermMatch]:
        """Those that its translation must have."""
        return [match for match in self.terms if match.term.binding]

    @property
    def misplaced_terms(self) -> list[TermMatch]:
        """Those that its translation lacks, although their translation is there for another word."""
        return [match for it in self.accepted for match in self.lacking_terms.get((it.text, *self.binding_terms), ())]

    @property
    def is_from_memory(self) -> bool:
        return "memory" in self.repairs

    @property
    def is_guided(self) -> bool:
        """Whether the model was given pairs from the memory for it."""
        return bool(self.query.neighbours or self.query.examples)

    @property
    def may_have_wrong_plural(self) -> bool:
        """Whether its form depends on a number that its translator did not see."""
        if self.is_from_memory or self.is_without_readings:
            return any(isinstance(code, Spoken) and code.needs_reading for _, code in self.masked.original.words)
        return self.masked.lacks_reading

    def take_from_memory(self, exact: Exact) -> None:
        """A person's words are neither checked nor changed."""
        self.parts = translation = exact.parts
        self.flags, self.repairs = exact.flags, ("memory",)
        self.matches = [NearMatch(self.text.strip(), plain_text(translation).strip(), 100)]
        self.candidates = [Candidate(self.masked.mask_copies(plain_text(translation)).strip())]
        self.as_context = Settled(self.source, self.best.text)

    def give_terms(self, terms: list[TermMatch]) -> None:
        """A model that is prompted is told of them too."""
        hints = tuple(dict.fromkeys((match.term.source, match.term.targets[0]) for match in terms))
        self.terms, self.query = terms, self.query if hints == self.query.hints else replace(self.query, hints=hints)

    def in_context(self, **changes: Any) -> Passage:
        """Its query after its context, with any of the query's fields changed."""
        return [*self.context, replace(self.query, **changes)]

    def faults(self, candidate: Candidate) -> tuple[str, ...]:
        """All that is wrong with a candidate, apart from its terms."""
        key = candidate.text, "loop" in candidate.flags, tuple(self.terms)
        if key not in self._faults:
            self._faults[key] = tuple(self._faults_of_text(*key[:2]))
        flags = candidate.flags
        if "untranslated" in flags and self._is_only_terms():  # which the glossary may keep as they are
            flags = tuple(flag for flag in flags if flag != "untranslated")
        return flags + self._faults[key]

    def _is_only_terms(self) -> bool:
        in_terms = {place for match in self.binding_terms for place in range(match.start, match.end)}
        return bool(in_terms) and all(place in in_terms for place, it in enumerate(self.source) if it.isalpha())

    def _faults_of_text(self, text: str, is_loop: bool) -> Iterator[str]:
        translation, is_complete = self.masked.unmask(text)
        if not (is_complete and is_in_order(self.masked.original, translation)):
            yield "placeholder"
        if self.lost_amounts(text):
            yield "amount"
        elif not is_loop and (comparison := self.compared_with(text)):  # a loop fails every check
            yield from comparison.faults

    def compared_with(self, translation: str) -> Comparison | None:
        """None if that is switched off, or too little is known of one of the languages."""
        if not (self.checked_pair and compares_values(self.checked_pair)):
            return None
        key = translation, tuple(self.terms)
        if key not in self._comparisons:
            texts = self.masked.blanked(self.source), self.masked.blanked(translation)
            self._comparisons[key] = Comparison(*texts, self.terms, self.checked_pair)
        return self._comparisons[key]

    def corrected(self, candidate: Candidate) -> Iterator[Candidate]:
        """The candidate with its wrong values put right, if it has any that can be."""
        comparison = self.compared_with(candidate.text)
        if comparison and (text := comparison.corrected(candidate.text)) != candidate.text:
            yield replace(candidate, text=text, repairs=(*candidate.repairs, "corrected"))

    def lost_amounts(self, translation: str) -> list[str]:
        return lost_amounts(self.masked.original.text, translation) if self.checked_pair else []

    def so_far(self) -> Settled:
        """What later sentences may read of it at the moment."""
        if self.as_context:
            return self.as_context
        return Settled(self.source, self.best.text if self.candidates and not self.faults(self.best) else None)
