"""Putting a noun into a German sentence, in the case and number that the words around it show."""

from collections.abc import Sequence
from itertools import takewhile

from dynfact.languages.german_nouns import ACCUSATIVE, DATIVE, GENITIVE, NOMINATIVE, PLURAL, SLOTS, Noun, Slot, nouns_of
from dynfact.languages.german_phrases import Phrase, phrase_before, relative_pronouns
from dynfact.languages.tagging import tag
from dynfact.languages.term_grammar import Edit, edited, in_case_of

_SINGULAR_SUBJECTS = ("ich", "du", "er", "es", "man")


class NounPlace:
    """The words of a text from `start` to `end`, of which `head` is the one that the others agree with.

    `noun` says what the head is a form of, if that is known.
    """

    def __init__(self, text: str, start: int, end: int, head: str, noun: Noun | None = None) -> None:
        self.text, self.start, self.end = text, start, end
        words = tag(text, "de")
        self._earlier = [word for word in words if word.end <= start]
        self._later = [word for word in words if word.start >= end]
        self._inner = [it for it in words if start <= it.start and it.end < end and it.tag == "ADJ(A)"]
        self.phrase = phrase_before(words, len(self._earlier))
        nouns = [noun] if noun else nouns_of(head) if head[0].isupper() else []
        own = {slot for it in nouns for slot in it.slots_of(head)}
        if not own & self._with_inner.slots() and self._may_begin_relative_clause():
            self.phrase = Phrase("", None, self.phrase.adjectives)
        self.agreeing = own & self._with_inner.slots()
        """The slots in which all of it is right as it stands."""

    @property
    def _with_inner(self) -> Phrase:
        return Phrase(self.phrase.preposition, self.phrase.determiner, (*self.phrase.adjectives, *self._inner))

    def _may_begin_relative_clause(self) -> bool:
        """The tagger takes the pronoun of ", der Daten speichert" for an article."""
        determiner = self.phrase.determiner
        before = self.text[: determiner.start].removesuffix(f" {self.phrase.preposition} ") if determiner else ""
        clause = list(takewhile(lambda word: word.text not in ",.;:!?", self._later))
        ends_in_verb = bool(clause) and clause[-1].tag.startswith("V")
        return ends_in_verb and self.phrase.article.startswith("d") and before.rstrip().endswith(",")

    @property
    def slots(self) -> set[Slot]:
        """What the place calls for. Where its words contradict each other, the earlier ones count."""
        governed, phrase = self.phrase.governed, self._with_inner
        readings = self.agreeing, phrase.slots(), phrase.slots(with_adjectives=False)
        slots = next(filter(None, [*(reading & governed for reading in readings), governed]))
        if self._begins_clause() and any(slot.case == NOMINATIVE for slot in slots):
            return {slot for slot in slots if slot.case in (NOMINATIVE, ACCUSATIVE)}
        if phrase.determiner or phrase.adjectives or governed != SLOTS:
            return {slot for slot in slots if slot.case != GENITIVE} if self._lacks_genitive_marker(slots) else slots
        cases = {NOMINATIVE, ACCUSATIVE} | self._cases_of_partner()
        return {slot for slot in slots if slot.case in cases} or slots

    def _begins_clause(self) -> bool:
        """There, "der Drucker" is a subject, whatever else its words could be."""
        determiner = self.phrase.determiner
        before = [word for word in self._earlier if determiner and word.end <= determiner.start]
        return determiner is not None and (not before or before[-1].tag == "KOUS")

    def _cases_of_partner(self) -> set[int]:
        """A bare noun after `und` may share the case of the one before."""
        if len(self._earlier) < 2 or self._earlier[-1].tag != "KON" or self._earlier[-2].tag != "NN":
            return set()
        partner = self._earlier[-2]
        return {slot.case for slot in NounPlace(self.text, partner.start, partner.end, partner.text).agreeing}

    def _lacks_genitive_marker(self, slots: set[Slot]) -> bool:
        """A genitive follows a noun or a preposition, and `der` anywhere else is a dative."""
        first = self.phrase.determiner or next(iter(self.phrase.adjectives), None)
        before = [word for word in self._earlier if first and word.end <= first.start]
        follows_verb = bool(before) and before[-1].tag.startswith(("V", "PPER"))
        return follows_verb and any(slot.case == DATIVE for slot in slots)

    @property
    def is_indirect_object(self) -> bool:
        is_oblique = all(slot.case in (DATIVE, GENITIVE) for slot in self.agreeing)
        return bool(self.agreeing) and is_oblique and self.phrase.governed == SLOTS

    def wants_plural(self, source_is_plural: bool) -> bool:
        genders = {slot.gender for slot in self.slots}
        if PLURAL in genders:
            return source_is_plural or genders == {PLURAL}
        return source_is_plural and not self.phrase.has_no_plural and not self._may_be_singular_subject()

    def _may_be_singular_subject(self) -> bool:
        """Then its number cannot change without the verb's."""
        clause = [
            word
            for side in (reversed(self._earlier), self._later)
            for word in takewhile(lambda word: word.text not in ",;:", side)
        ]
        verbs = [word.text.lower() for word in clause if word.tag.endswith("(FIN)")]
        has_singular_verb = any(not verb.endswith("n") and verb != "sind" for verb in verbs)
        has_other_subject = any(word.text.lower() in _SINGULAR_SUBJECTS for word in clause)
        return has_singular_verb and not has_other_subject and any(slot.case == NOMINATIVE for slot in self.slots)

    def filled(self, adjectives: Sequence[str], noun: Noun, gender: str, rest: str = "") -> list[str]:
        """The text with the stems of these adjectives, the noun and the rest of its term, in each case it may be in."""
        same_number = {slot for slot in self.slots if (slot.gender == PLURAL) == (gender == PLURAL)} or self.slots
        old_genders, texts = {slot.gender for slot in same_number}, []
        for slot in sorted({Slot(old.case, gender) for old in same_number}):
            words = " ".join([*(stem + self.phrase.ending(slot) for stem in adjectives), noun.form(slot)]) + rest
            edits = [*self.phrase.edits(self.text, slot), Edit(self.start, self.end, words)]
            texts += [edited(self.text, edits + more) for more in relative_pronouns(self._later, old_genders, gender)]
        return list(dict.fromkeys(in_case_of(self.text, text) for text in texts))
