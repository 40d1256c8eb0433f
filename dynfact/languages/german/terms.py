"""Making a German term fit its sentence, whether it is a noun, a part of a compound, an adjective or a verb."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import regex

from dynfact.languages.german.nouns import PLURAL, SLOTS, Genders, Noun, is_noun, joined, linked, nouns_of
from dynfact.languages.german.phrases import NounPlace, stem_of
from dynfact.languages.german.verbs import INFINITIVE, participles_of, with_verb
from dynfact.languages.language import Edit, Language, Placement, Scorer, TermGrammar, capitalised, edited, in_case_of
from dynfact.languages.morphology import Tagged, lemma_of, tag, word_list

_NOUN_PHRASE = regex.compile(
    r"(?:(?P<adjective>\p{Ll}{2,}e[rs]?|\p{Lu}\p{Ll}+(?:ich|isch|ig|al|iv|ell|bar|iert)e[rs]?) )*"
    r"(?P<noun>[\p{Lu}\d](?:\S* \p{Lu})*\S*(?<=\w))(?P<rest> .*)?"
)


class _NounTerm(NamedTuple):
    """`grafische Ansicht der Daten` has an adjective, a noun and a rest."""

    adjectives: list[str]
    noun: str
    rest: str


class GermanTermGrammar(TermGrammar):
    has_rules = True

    def __init__(self, language: Language, score: Scorer) -> None:
        super().__init__(language)
        self._genders = Genders(score)

    def plural(self, term: str) -> str:
        if INFINITIVE.search(term) or not (parts := _as_noun_term(term)):
            return term
        if not (noun := nouns_of(parts.noun)[0]).has_plural:
            return term
        return " ".join([*(stem_of(it) + "e" for it in parts.adjectives), noun.plural]) + parts.rest

    def as_listed(self, placement: Placement) -> Placement | None:
        text, start, end, written, is_plural, _ = placement
        if not written[0].isupper() or regex.match(r"-\w", text[end:]) or text[:start].endswith("-"):
            return None
        place = NounPlace(text, start, end, written)
        for noun in reversed(nouns_of(written)) if is_plural else nouns_of(written):
            slots = replace(noun, genders="mfn").slots_of(written) & place.phrase.slots() & place.phrase.governed
            if genders := {slot.gender for slot in slots if (slot.gender == PLURAL) == is_plural}:
                is_bare = not (place.phrase.determiner or place.phrase.adjectives)
                genders = set() if is_bare else genders & set(noun.genders) or genders
                gender = genders.pop() if len(genders) == 1 and not is_plural else ""
                return placement._replace(term=noun.singular, gender=gender)
        return placement._replace(is_plural=False)  # its number is not the source's: "glasses" are a "Brille"

    def swapped(self, placement: Placement) -> list[str]:
        words, term = _words_at(placement), placement.term
        last = next((word for word in reversed(words) if word.text[0].isalnum()), words[-1])
        if INFINITIVE.search(term):
            return _with_verb(placement, words)
        if noun_term := _as_noun_term(term):
            return self._with_noun(placement, words, noun_term) if _is_noun(last) or _is_abbreviation(last) else []
        return _with_adjective(placement, words) if _is_adjective(term) else []

    def inflected(self, placement: Placement) -> list[str]:
        text, start, term = placement.text, placement.start, placement.term
        words = _words_at(placement)
        if not words or INFINITIVE.search(term):
            return []
        if "-" in term and text.startswith(term.replace("-", " "), start):
            return [edited(text, [Edit(start, start + len(term), term)])]
        if noun_term := _as_noun_term(term):
            if text.startswith(f"{term}-", start) and linked(term) == term + "s":
                return [edited(text, [Edit(start, start + len(term), linked(term))])]
            return self._declined(placement, words, noun_term, trusts_gender=True)
        is_bare_attribute = words[0].text == term and _is_adjective(term) and _noun_after(text, words[0])
        return _with_adjective(placement, words) if is_bare_attribute else []

    def joined(self, text: str, gap: int) -> list[str]:
        first = next((word for word in tag(text, "de") if word.end == gap and _is_noun(word)), None)
        if not first or not (second := _noun_after(text, first)):
            return []
        if NounPlace(text, first.start, first.end, first.text).is_indirect_object:  # "dem Kunden Zugang geben"
            return []
        part = linked(nouns_of(first.text)[0].singular)
        if first.text.endswith(("n", "s")) and first.text != nouns_of(first.text)[0].singular:
            part = first.text  # a plural that can begin a compound, as in Datentyp
        compounds = {joined(part, second.text)}
        if all(word.text.lower() in word_list("en") for word in (first, second)):
            compounds.add(f"{first.text}-{second.text}")  # Store-Audit
        return [
            it for compound in sorted(compounds) for it in self._with_compound(text, first.start, second.end, compound)
        ]

    def _with_compound(self, text: str, start: int, end: int, compound: str) -> list[str]:
        text = edited(text, [Edit(start, end, compound := capitalised(compound))])
        singular = nouns_of(compound)[0].singular
        placement = Placement(text, start, start + len(compound), singular, singular != compound)
        # The article may have been chosen for either of the two words.
        declined = self._declined(placement, _words_at(placement), _NounTerm([], singular, ""), trusts_gender=False)
        return list(dict.fromkeys([*(self.inflected(placement) or [text]), *declined]))

    def _declined(self, placement: Placement, words: list[Tagged], term: _NounTerm, trusts_gender: bool) -> list[str]:
        """With `trusts_gender` there is nothing to do if the phrase is right in any gender that the noun may have."""
        count = len(term.adjectives)
        names = words[count : count + len(term.noun.split())]
        if not names or not _is_noun(head := names[-1]) or _noun_after(placement.text, head):
            return []
        listed = nouns_of(term.noun.split()[-1])[0].singular.lower()
        written = placement.text[names[0].start : head.end]
        noun = next((it for it in nouns_of(written) if it.singular.lower().endswith(listed)), None)
        if noun is None:  # the term is not the part of its compound that the article belongs to
            return []
        if written not in {noun.form(slot) for slot in SLOTS} or (placement.is_plural and written.endswith("s")):
            return []  # a second form that the rules do not make: Worte beside Wörter, Stars beside Stare
        noun = replace(noun, genders=placement.gender or noun.genders)
        place = NounPlace(placement.text, words[0].start, head.end, written, noun)
        is_plural = noun.has_plural and place.wants_plural(placement.is_plural)
        if trusts_gender and any((slot.gender == PLURAL) == is_plural for slot in place.agreeing):
            return []
        stems = [stem_of(word.text) for word in words[:count]]
        return place.filled(stems, noun, PLURAL if is_plural else self._gender(term, noun))

    def _with_noun(self, placement: Placement, words: list[Tagged], term: _NounTerm) -> list[str]:
        text, start, end, whole, *_ = placement
        before, after = text[words[0].start : start], text[end : words[-1].end]
        if after:  # the compound keeps its last part, and so its gender
            first = whole if " " in whole else linked(whole)
            compound = joined(first, after.lstrip("-")) if after != "-" else first + after
            return [edited(text, [Edit(words[0].start, words[-1].end, _after_part(before, capitalised(compound)))])]
        place = NounPlace(text, words[0].start, words[-1].end, _head_of(words).text)
        name = _after_part(before, term.noun)
        noun = nouns_of(name)[0]
        is_plural = noun.singular != name or place.wants_plural(placement.is_plural)
        if name.isupper() and not placement.is_plural and not is_noun(name):  # die AGB
            noun = replace(noun, plural=name)
        if is_plural and not noun.has_plural:
            if place.is_plural_subject:
                return []
            is_plural = False
        gender = PLURAL if is_plural else placement.gender or self._gender(term, nouns_of(term.noun)[0])
        return place.filled([stem_of(it) for it in term.adjectives], noun, gender, term.rest)

    def _gender(self, term: _NounTerm, noun: Noun) -> str:
        """An adjective in the glossary's term shows the noun's gender."""
        return {"r": "m", "s": "n", "e": "f"}[term.adjectives[-1][-1]] if term.adjectives else self._genders.of(noun)


def _with_adjective(placement: Placement, words: list[Tagged]) -> list[str]:
    """In the place of a compound's part, it goes before the rest of the compound."""
    text, start, end, term, *_ = placement
    last, stem = words[-1], regex.sub(r"(?<=[^i])el$", "l", term).removesuffix("e")
    noun = text[words[0].start : start] + text[end : last.end].lstrip("-") if _is_noun(last) else ""
    if not noun and (_is_noun(last) or last.text == term) and (following := _noun_after(text, last)):
        noun, last = following.text, following
    if noun and end < last.end:
        noun = capitalised(noun)
        place = NounPlace(text, words[0].start, last.end, last.text)
        as_written = Noun(noun, noun, "mfn", noun, noun)
        genders = sorted({slot.gender for slot in place.slots})
        return [it for gender in genders for it in place.filled([stem], as_written, gender) if f"{noun}n " not in it]
    if _is_noun(last):
        return []
    ending = last.text.removeprefix(stem_of(last.text)) if last.tag == "ADJ(A)" else ""
    return [
        edited(text, [Edit(words[0].start, last.end, in_case_of(words[0].text, stem + ending if ending else term))])
    ]


def _with_verb(placement: Placement, words: list[Tagged]) -> list[str]:
    text, start, end, term, *_ = placement
    old = words[0]
    if " " in term or (start, end) != (old.start, old.end):
        return []
    if lemma_of(term, "de") not in (term, None):  # a participle, such as "zugewiesen"
        return _with_adjective(placement, words)
    if old.tag == "ADJ(A)":
        return [it for form in participles_of(term) for it in _with_adjective(placement._replace(term=form), words)]
    if _is_noun(old):
        name = capitalised(term)
        return NounPlace(text, start, end, old.text).filled([], Noun(name, name, "n", name + "s", name), "n")
    return with_verb(text, old, term) if old.tag.startswith("V") else []


def _as_noun_term(term: str) -> _NounTerm | None:
    found = _NOUN_PHRASE.fullmatch(term)
    return _NounTerm(found.captures("adjective"), found["noun"], found["rest"] or "") if found else None


def _words_at(placement: Placement) -> list[Tagged]:
    return [word for word in tag(placement.text, "de") if word.start < placement.end and placement.start < word.end]


def _head_of(words: list[Tagged]) -> Tagged:
    """`Status` of `Status der Dokumente`, and `Center` of `Work Center`."""
    ends = (word for word, after in pairwise(words) if _is_noun(word) and not _is_noun(after))
    return next(ends, words[-1])


def _is_adjective(term: str) -> bool:
    return term.isalpha() and term.islower() and tag(f"Es ist {term}.", "de")[2].tag in ("ADJ(D)", "ADJ(A)", "VV(PP)")


def _is_noun(word: Tagged) -> bool:
    """Inside a sentence a capital says more than the tagger, which has not seen many technical terms."""
    if word.tag.startswith(("NN", "NE", "FM", "TRUNC")):
        return True
    is_open_class = word.tag.startswith(("ADJ", "XY"))
    return is_open_class and word.start > 0 and word.text[0].isupper() and is_noun(word.text.rpartition("-")[2])


def _is_abbreviation(word: Tagged) -> bool:
    return word.text.isupper() and word.tag.startswith("XY")


def _noun_after(text: str, word: Tagged) -> Tagged | None:
    following = (it for it in tag(text, "de") if it.start == word.end + 1 and it.text[0].isupper())
    return next(filter(_is_noun, following), None)


def _after_part(before: str, noun: str) -> str:
    return joined(before, noun) if before and not before.endswith("-") else before + noun
