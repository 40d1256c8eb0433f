"""German noun phrases: the words that agree with a noun, and putting a noun in its place's case and number."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

import regex

from dynfact.languages.german.nouns import (
    ACCUSATIVE,
    CASES,
    DATIVE,
    GENITIVE,
    NOMINATIVE,
    PLURAL,
    SLOTS,
    Noun,
    Slot,
    nouns_of,
)
from dynfact.languages.language import Edit, edited, in_case_of
from dynfact.languages.morphology import Tagged, tag, word_list


def _table(rows: str) -> dict[Slot, str]:
    """A row for each gender and the plural, and in it a word for each case."""
    cells = zip("mfnp", rows.split(","), strict=True)
    return {Slot(case, gender): word for gender, row in cells for case, word in enumerate(row.split())}


_DEFINITE = _table("der den dem des, die die der der, das das dem des, die die den der")
_RELATIVE = _table("der den dem dessen, die die der deren, das das dem dessen, die die denen deren")
_LIKE_DIESER = _table("er en em es, e e er er, es es em es, e e en er")
_LIKE_EIN = _table("- en em es, e e er er, - - em es, e e en er")
_STRONG = _table("er en em en, e e er er, es es em en, e e en er")
_WEAK = _table("e en en en, e e en en, e e en en, en en en en")

_DETERMINER = regex.compile(
    r"(?P<stem>d)(?:er|ie|as|en|em|es)|(?P<stem>dies|jed|jen|welch|manch|all|beid|sämtlich)e[mnrs]?"
    r"|(?P<stem>[kmds]?ein|ihr|unser|eur|irgendein)(?:e[mnrs]?)?"
)
_QUANTIFIER = regex.compile(r"(?:viel|einig|mehrer|wenig|ander|solch|beid)e[mnrs]?")
_ONLY_PLURAL = regex.compile(r"(?:all|beid|sämtlich|viel|einig|mehrer)e[nr]?")
_ENDING = regex.compile(r"(?<=..)e[mnrs]?$")
_CONTRACTIONS = {"in dem": "im", "an dem": "am", "von dem": "vom", "zu dem": "zum", "zu der": "zur", "bei dem": "beim"}
_EXPANSIONS = {short: long for long, short in _CONTRACTIONS.items()}
_EXPANSIONS |= {"ins": "in das", "ans": "an das", "aufs": "auf das", "fürs": "für das"}
_GOVERNED = {
    preposition: cases
    for prepositions, cases in [
        ("durch für gegen ohne", {ACCUSATIVE}),
        ("aus bei mit nach seit von zu gemäß außer gegenüber", {DATIVE}),
        ("an auf in über unter vor hinter neben zwischen", {ACCUSATIVE, DATIVE}),
        ("wegen trotz dank laut innerhalb außerhalb aufgrund anhand mittels bezüglich", {GENITIVE, DATIVE}),
    ]
    for preposition in prepositions.split()
}
_QUOTES = "\"'„“‚‘»«"
_LONGEST_ATTRIBUTE = 7

FUNCTION_WORDS = frozenset(
    [*_DEFINITE.values(), *_EXPANSIONS, *_GOVERNED, *"und oder um als sie ist sind wird werden nicht".split()]
    + [stem + ending.strip("-") for stem in ("ein", "ihr", "dies") for ending in _LIKE_EIN.values()]
)


def stem_of(adjective: str) -> str:
    return _ENDING.sub("", adjective)


@dataclass(frozen=True)
class Phrase:
    """What stands before a noun."""

    preposition: str
    determiner: Tagged | None
    adjectives: tuple[Tagged, ...]

    @property
    def article(self) -> str:
        """The determiner in lower case, and taken out of any contraction."""
        written = self.determiner.text.lower() if self.determiner else ""
        return _EXPANSIONS.get(written, written).split(" ")[-1]

    @property
    def governed(self) -> set[Slot]:
        return {slot for slot in SLOTS if slot.case in _GOVERNED.get(self.preposition, CASES)}

    @property
    def has_no_plural(self) -> bool:
        return self._stem in ("ein", "irgendein", "jed")

    @property
    def _stem(self) -> str:
        found = _DETERMINER.fullmatch(self.article)
        return found["stem"] if found else ""

    def slots(self, with_adjectives: bool = True) -> set[Slot]:
        """The slots that its words agree with as they stand."""
        adjectives = [word.text.lower() for word in self.adjectives if with_adjectives]
        is_plural = any(map(_ONLY_PLURAL.fullmatch, [self.article, *adjectives]))
        return {
            slot
            for slot in SLOTS
            if self._article_in(slot) == self.article
            and all(stem_of(word) + self.ending(slot) == word for word in adjectives)
            and (slot.gender == PLURAL or not is_plural)
        }

    def ending(self, slot: Slot) -> str:
        """An adjective's ending, which shows the case itself if the determiner does not."""
        is_strong = self._article_in(slot) in ("", self._stem)
        return (_STRONG if is_strong else _WEAK)[slot]

    def edits(self, text: str, slot: Slot) -> list[Edit]:
        edits = [Edit(word.start, word.end, stem_of(word.text) + self.ending(slot)) for word in self.adjectives]
        if (word := self.determiner) is None or (new := self._article_in(slot)) == self.article:
            return edits
        start, both = word.start, f"{self.preposition} {new}"
        if word.text.lower() in _EXPANSIONS:
            new = _CONTRACTIONS.get(both, both)
        elif both in _CONTRACTIONS:
            start, new = start - len(self.preposition) - 1, _CONTRACTIONS[both]
        return [*edits, Edit(start, word.end + (not new), in_case_of(text[start:], new))]

    def _article_in(self, slot: Slot) -> str:
        stem = self._stem
        if stem in ("", "d"):
            return stem and _DEFINITE[slot]
        if slot.gender == PLURAL and self.has_no_plural:
            return "all" + _LIKE_DIESER[slot] if stem == "jed" else ""
        is_like_ein = stem.endswith(("ein", "ihr", "unser", "eur"))
        return stem + (_LIKE_EIN if is_like_ein else _LIKE_DIESER)[slot].strip("-")


def _phrase_before(words: Sequence[Tagged], noun: int) -> Phrase:
    adjectives: list[Tagged] = []
    index = noun - 1
    while index >= 0 and not _is_determiner(words, index):
        word = words[index]
        if _is_adjective(word) or _is_the_one(words, index):
            adjectives.insert(0, word)
        elif not _is_inside_phrase(words, index, has_adjectives=bool(adjectives)):
            index = _before_attribute(words, index) if adjectives else index
            break
        index -= 1
    determiner = words[index] if index >= 0 and _is_determiner(words, index) else None
    if determiner and determiner.text.lower() in _EXPANSIONS:
        return Phrase(_EXPANSIONS[determiner.text.lower()].split()[0], determiner, tuple(adjectives))
    index -= determiner is not None
    return Phrase(words[index].text.lower() if index >= 0 else "", determiner, tuple(adjectives))


def _is_adjective(word: Tagged) -> bool:
    if _QUANTIFIER.fullmatch(word.text.lower()):
        return True
    is_fixed = word.text[0].isupper() and stem_of(word.text.lower()) not in word_list("de")  # Berliner, Remote
    return word.tag == "ADJ(A)" and bool(_ENDING.search(word.text)) and (not is_fixed or "-" in word.text)


def _is_the_one(words: Sequence[Tagged], index: int) -> bool:
    """In "auf der einen Seite", `einen` is an adjective. After a comma, `der` would be a relative pronoun."""
    before = " ".join(word.text.lower() for word in words[max(0, index - 3) : index])
    found = regex.fullmatch(r"(?:[^,\s]+ )?(\w+) d(?:er|ie|as|en|em)", before)
    return words[index].text in ("eine", "einen") and bool(found) and found[1] in _GOVERNED


def _is_determiner(words: Sequence[Tagged], index: int) -> bool:
    word, lower = words[index], words[index].text.lower()
    is_second = lower.startswith("beid") and index > 0 and _is_determiner(words, index - 1)
    if word.tag.startswith(("PREL", "V")) or is_second or _is_the_one(words, index):
        return False
    return lower in _EXPANSIONS or bool(_DETERMINER.fullmatch(lower))


def _is_inside_phrase(words: Sequence[Tagged], index: int, has_adjectives: bool) -> bool:
    word, earlier = words[index], words[max(0, index - 1)]
    if word.tag == "KON" or word.text == ",":
        return earlier.text.endswith("-") or (has_adjectives and _is_adjective(earlier))
    is_adverb = has_adjectives and word.tag in ("ADJ(D)", "ADV", "PROAV", "PTKNEG")
    is_first_half = len(word.text) > 1 and word.text.endswith("-")
    return is_adverb or is_first_half or word.tag in ("CARD", "ADJ(A)") or word.text in _QUOTES


def _before_attribute(words: Sequence[Tagged], last: int) -> int:
    """In "der vom Anbieter erstellten Seite", from `Anbieter` to `der`. Anywhere else, it stays at `last`."""
    for index in range(last, max(0, last - _LONGEST_ATTRIBUTE), -1):
        if words[index].tag.startswith(("V", "$")):
            break
        if index < last and words[index].tag.startswith(("APPR", "CARD")) and _is_determiner(words, index - 1):
            return index - 1
    return last


def _relative_pronouns(later: Sequence[Tagged], old_genders: set[str], gender: str) -> list[list[Edit]]:
    """Each way to make the pronoun among the words after a noun agree with a new gender."""
    later = list(dropwhile(lambda word: word.tag.startswith(("PTKVZ", "V")), later))  # fügt ein Feld hinzu, das …
    if len(later) < 3 or later[0].text != "," or gender in old_genders:
        return [[]]
    preposition, pronoun = (later[1].text, later[2]) if later[1].text in _GOVERNED else ("", later[1])
    allowed = Phrase(preposition, None, ()).governed
    cases = {slot.case for slot in allowed if slot.gender in old_genders and _RELATIVE[slot] == pronoun.text}
    forms = sorted({_RELATIVE[Slot(case, gender)] for case in cases}) if pronoun.tag.startswith("PREL") else []
    return [[Edit(pronoun.start, pronoun.end, form)] for form in forms] or [[]]


# Putting a noun into a German sentence, in the case and number that the words around it show.

_SINGULAR_SUBJECTS = ("ich", "du", "er", "es", "man")
_PLURAL_SUBJECTS = ("wir", "sie")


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
        self.phrase = _phrase_before(words, len(self._earlier))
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
        """At the start of a clause, "der Drucker" is a subject, whatever else its words could be."""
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
        return source_is_plural and not self.phrase.has_no_plural and not self._may_be_subject(is_plural=False)

    @property
    def is_plural_subject(self) -> bool:
        return self._may_be_subject(is_plural=True)

    def _may_be_subject(self, is_plural: bool) -> bool:
        """A subject's number cannot change without the verb's."""
        clause = [
            word
            for side in (reversed(self._earlier), self._later)
            for word in takewhile(lambda word: word.text not in ",;:", side)
        ]
        verbs = [word.text.lower() for word in clause if word.tag.endswith("(FIN)")]
        has_verb = any((verb.endswith("n") or verb == "sind") == is_plural for verb in verbs)
        subjects = _PLURAL_SUBJECTS if is_plural else _SINGULAR_SUBJECTS
        has_other_subject = any(word.text.lower() in subjects for word in clause)
        return has_verb and not has_other_subject and any(slot.case == NOMINATIVE for slot in self.slots)

    def filled(self, adjectives: Sequence[str], noun: Noun, gender: str, rest: str = "") -> list[str]:
        """The text with the stems of these adjectives, the noun and the rest of its term, in each case it may be in."""
        same_number = {slot for slot in self.slots if (slot.gender == PLURAL) == (gender == PLURAL)} or self.slots
        old_genders, texts = {slot.gender for slot in same_number}, []
        for slot in sorted({Slot(old.case, gender) for old in same_number}):
            words = " ".join([*(stem + self.phrase.ending(slot) for stem in adjectives), noun.form(slot)]) + rest
            edits = [*self.phrase.edits(self.text, slot), Edit(self.start, self.end, words)]
            texts += [edited(self.text, edits + more) for more in _relative_pronouns(self._later, old_genders, gender)]
        return list(dict.fromkeys(in_case_of(self.text, text) for text in texts))
