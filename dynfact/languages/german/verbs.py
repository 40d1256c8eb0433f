"""Finding a German verb whose particle stands apart, and putting one verb in the place of another."""

from collections.abc import Sequence
from itertools import takewhile

import regex

from dynfact.languages.language import Edit, edited, in_case_of
from dynfact.languages.morphology import Tagged, forms_of, tag, tagger, word_list

INFINITIVE = regex.compile(r"(?<!\S)\p{Ll}{2,}(?:en|ern|eln)$")
"""Finds the verb that ends a term. A few adjectives look the same."""

_CLAUSE_END = r"\s*(?:[,.;:!?()]|$)|\s(?:und|oder)\b"


def _particle_of(verb: str) -> str:
    """The `an` of `annehmen`, which the word list gives away by `anzunehmen`."""
    cuts = range(2, len(verb) - 3)
    return next((verb[:cut] for cut in cuts if word_list("de").get(f"{verb[:cut]}zu{verb[cut:]}") == verb), "")


def find_separated(verb: str, text: str, words: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    if not (particle := _particle_of(verb)):
        return []
    rest = regex.compile(rf"[^.;!?]*?\s{regex.escape(particle)}(?={_CLAUSE_END})")
    return [
        (start, end)
        for start, end in words
        if word_list("de").get(text[start:end].lower()) == verb.removeprefix(particle) and rest.match(text, end)
    ]


def participles_of(verb: str) -> list[str]:
    """`übertragen`, but not `überträgt` or `übertragenen`."""
    forms = forms_of(verb, "de")
    return [form for form in forms if "VV(PP)" in dict(tagger("de").tag_word(form)) and form[:-2] not in forms]


def with_verb(text: str, old: Tagged, verb: str) -> list[str]:
    """The text with the verb in each form that the old one's may be."""
    words, particle = tag(text, "de"), _particle_of(verb)
    base, index = verb.removeprefix(particle), words.index(old)
    if old.tag.endswith(("(FIN)", "(IMP)")):
        return _with_finite_verb(text, old, words[index + 1 :], particle, base)
    start, forms = old.start, [verb]
    if old.tag.endswith("(PP)"):
        forms = participles_of(verb)
    elif old.tag.endswith("(IZU)") or (index and words[index - 1].text == "zu"):
        start = old.start if old.tag.endswith("(IZU)") else words[index - 1].start
        forms = [f"{particle}zu{base}" if particle else f"zu {verb}"]
    return [edited(text, [Edit(start, old.end, in_case_of(text[start:], form))]) for form in forms]


def _with_finite_verb(text: str, old: Tagged, later: Sequence[Tagged], particle: str, base: str) -> list[str]:
    """In a main clause the particle goes to the clause's end, where the old verb's may stand."""
    written = old.text.lower()
    forms = [base]
    if word_list("de").get(written, written) != written:
        finite = (it for it in forms_of(base, "de") if "VV(FIN)" in dict(tagger("de").tag_word(it)))
        forms = [form for form in finite if _person(form) == _person(written)]
    clause = list(takewhile(lambda word: word.text not in ",.;:!?()" and not word.tag.endswith("(FIN)"), later))
    clause = clause[:-1] if clause and clause[-1].tag == "KON" else clause
    old_particle = next((word for word in clause if word.tag == "PTKVZ"), None)
    if old_particle:
        at_end = [Edit(old_particle.start - 1, old_particle.end, f" {particle}".rstrip())]
    elif clause:
        at_end = [Edit(clause[-1].end, clause[-1].end, f" {particle}".rstrip())]
    else:
        at_end, forms = [], [particle + form for form in forms]
    return [edited(text, [Edit(old.start, old.end, in_case_of(old.text, form)), *at_end]) for form in forms]


def _person(form: str) -> str:
    return next((ending for ending in ("t", "n") if form.endswith(ending)), "")
