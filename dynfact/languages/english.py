"""English."""

import re

from dynfact.languages.english_classes import stands_alone, word_classes
from dynfact.languages.language import Language
from dynfact.languages.tagging import WordClass

GENDERLESS_PRONOUN = re.compile(r"\b[Ii]ts?\b")
"""In a language with genders, these take that of an earlier noun."""

_ONLY_S_IS_THE_ENDING = re.compile(r"(?<![sxzo])(?<![cs]h)es$")
_VERB_ENDING = re.compile(r"(?<=...)(?:ed|ing)$")
_ODD_PLURALS = """men:man children:child people:person mice:mouse lice:louse geese:goose feet:foot teeth:tooth oxen:ox
    criteria:criterion phenomena:phenomenon yses:ysis eses:esis oses:osis crises:crisis axes:axis dices:dex dices:dix
    trices:trix tices:tex ulae:ula nnae:nna rvae:rva brae:bra radii:radius nuclei:nucleus stimuli:stimulus fungi:fungus
    cacti:cactus bacteria:bacterium curricula:curriculum spectra:spectrum strata:stratum maxima:maximum minima:minimum
    schemata:schema corpora:corpus quizzes:quiz"""
_SINGULAR_ENDINGS = [pair.split(":") for pair in _ODD_PLURALS.split()]


class English(Language):
    def singulars(self, word: str) -> list[str]:
        if word in ("news", "its"):
            return []
        singulars = super().singulars(word)
        singulars += [word.removesuffix(odd) + ending for odd, ending in _SINGULAR_ENDINGS if word.endswith(odd)]
        if _ONLY_S_IS_THE_ENDING.search(word):  # "planes" are no plans
            return [singular for singular in singulars if singular != word[:-2]]
        return singulars

    def listed_form(self, word: str) -> str:
        """English goes by rules, so that no word list is loaded for a text that turns out to have no terms."""
        return word

    def base_forms(self, word: str) -> list[str]:
        word = word.casefold()
        stem = _VERB_ENDING.sub("", word)
        verbs = [stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem), re.sub("i$", "y", stem)] if stem != word else []
        return self.singulars(word) + verbs

    def word_classes(self, text: str) -> list[tuple[int, int, WordClass]]:
        return word_classes(text)

    def stands_alone(self, text: str, start: int, end: int) -> bool:
        return stands_alone(text, start, end)


ENGLISH = English(
    code="en",
    articles=["a", "an", "the"],
    plural_endings=[("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")],
    currency_names={"€": "eur", "$": "usd|dol+ar", "£": "gbp|pound", "¥": "jpy|yen|yuan"},
    translation_stem="translat",
    referring_pronouns="he she it they him her them his its their".split(),
    gendered_pronouns=["he", "she", "it"],
    ambiguous_pronouns=["it", "they"],
    pronoun_translations="he she it they him her them his its their this that these those".split(),
    equivalent_pronouns=[["it", "this", "that"], ["they", "these", "those"]],
)
