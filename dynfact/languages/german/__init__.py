"""German."""

from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from dynfact.languages.german.address import FORMS, action_of_order
from dynfact.languages.german.conventions import CONVENTIONS
from dynfact.languages.german.nouns import SLOTS, cuts_in, linked, nouns_of
from dynfact.languages.german.phrases import FUNCTION_WORDS
from dynfact.languages.german.terms import GermanTermGrammar
from dynfact.languages.german.verbs import INFINITIVE, find_separated
from dynfact.languages.language import UNKNOWN_LETTER, Language, Scorer, TermGrammar
from dynfact.languages.morphology import WordClass, lemma_of, tag

_WITH_OR_WITHOUT_UMLAUT = {"a": "[aä]", "ä": "[aä]", "o": "[oö]", "ö": "[oö]", "u": "[uü]", "ü": "[uü]"}
_AFTER_CAPITAL_UMLAUT = {
    "Ä": "nder|rz|rg|rm|ra\\b|ren|gy|gä|hn|hr|lt[el]|uß|uss|pf|qu|th|tn|tz|sth|ste\\b|sten|mt|ng|cht|bt|ck|on",
    "Ö": "st|ff|fen|l|k|rt|de|di|dn|se|z|c",
}


class German(Language):
    def stem_pattern(self, stem: str) -> str:
        """Plurals gain an umlaut, but a first letter rarely does."""
        later = (_WITH_OR_WITHOUT_UMLAUT.get(letter, regex.escape(letter)) for letter in stem[1:])
        return regex.escape(stem[:1]) + "".join(later)

    def ends_in_verb(self, words: Sequence[str]) -> bool:
        return bool(regex.fullmatch(r"\p{Ll}{3,}n", words[-1]))

    def class_of_term(self, term: str) -> WordClass:
        if INFINITIVE.search(term):
            return "verb"
        return "other" if term.islower() else "noun"

    def may_be_noun(self, text: str, start: int, end: int) -> bool:
        """A sentence's first word has a capital whatever it is."""
        is_first = not regex.search(r"[\w,]\W?$", text[:start])
        is_tagged = any(word.start == start and word.tag.startswith("NN") for word in tag(text, "de"))
        return text[start].isupper() and (not is_first or (is_tagged and not text.startswith(" Sie", end)))

    def find_forms(self, word: str, text: str, words: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        """A compound may be in no list, and may hold a noun as short as `Tür`."""
        found = set(super().find_forms(word, text, words))
        if not word[0].isupper():
            return sorted({*found, *find_separated(lemma_of(word, "de") or word, text, words)})
        forms = _forms_in_compounds(word)
        for start, end in (span for span in words if span not in found and forms.search(text, *span)):
            parts = self.compound_parts(text, start, end)
            runs = ((low, high) for low, _ in parts for _, high in parts if low < high)
            found.update((low, end) for low, high in runs if forms.fullmatch(text, low, high))
        return sorted(found)

    def is_form_of(self, word: str, written: str) -> bool:
        return super().is_form_of(word, written) or bool(_forms_in_compounds(word).fullmatch(written))

    def compound_parts(self, text: str, start: int, end: int) -> list[tuple[int, int]]:
        return list(pairwise([start, *(start + cut for cut in cuts_in(text[start:end])), end]))

    def action_of_order(self, text: str) -> str | None:
        return action_of_order(text)

    def term_grammar(self, score: Scorer) -> TermGrammar:
        return GermanTermGrammar(self, score)

    def can_spell_unknown(self, vocabulary: Container[str]) -> bool:
        """T5 has no Ä and no Ö, so it writes `<unk>nderung`. Forbidding `<unk>` would keep it from the right word."""
        return "ä" in vocabulary and "Ä" not in vocabulary

    def spell_unknown(self, text: str) -> str:
        for letter, rest in _AFTER_CAPITAL_UMLAUT.items() if UNKNOWN_LETTER in text else ():
            text = regex.sub(rf"(?<!\w){UNKNOWN_LETTER}(?={rest})", letter, text)
        return text


@lru_cache(maxsize=2**12)
def _forms_in_compounds(word: str) -> regex.Pattern:
    """A noun's declension, its form as a first part, and its feminine: `Kundin` does for `Kunde`."""
    forms = {
        *map(nouns_of(word)[0].form, SLOTS),
        linked(word),
        word.removesuffix("e") + "in",
        word.removesuffix("e") + "innen",
    }
    return regex.compile(r"\L<forms>", regex.IGNORECASE, forms=forms)


def _other_genders() -> dict[str, list[str]]:
    possessives = [(f"sein{ending}", f"ihr{ending}") for ending in ("", "e", "em", "en", "er", "es")]
    others: dict[str, list[str]] = {}
    for group in [("er", "sie", "es"), ("ihn", "sie", "es"), ("ihm", "ihr"), *possessives]:
        for form in group:
            known = others.setdefault(form, [])
            known += [other for other in group if other != form and other not in known]
    others["es"].append("dieser")  # a model that avoids "er" for a thing may still choose this
    return others


GERMAN = German(
    code="de",
    articles="der die das den dem des ein eine einen einem einer eines".split(),
    function_words=FUNCTION_WORDS,
    capitals_mark_names=False,  # every noun has one
    plural_endings=[(ending, "") for ending in "e en n s er es ern nen se".split()],
    has_compounds=True,
    currency_names={"£": "pfund"},
    translation_stem="übersetz",
    referring_pronouns="er sie es ihn ihm ihr ihnen sein seine ihre".split(),
    gendered_pronouns=["er", "sie", "es"],
    pronoun_translations="er sie es ihn ihm ihr ihnen das dies man".split(),
    equivalent_pronouns=[["es", "das", "dies"]],
    other_genders=_other_genders(),
    antecedents={
        **dict.fromkeys(["er", "ihn"], r"\b(?i:der|den|diesen|[msd]?einen) (?:\w+en? )?\p{Lu}"),
        "sie": r"\b(?i:die|diese|[msd]?eine) (?:\w+e )?\p{Lu}",
    },
    # Chosen on dev data. Models have seen "er" and "ihn" mostly for men, and so avoid them for things.
    head_starts={"er": 1.0, "ihn": 1.0},
    forms_of_address=FORMS,
    conventions=CONVENTIONS,
)
