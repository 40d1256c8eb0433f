"""English."""

import re

from dynfact.languages.language import Language

GENDERLESS_PRONOUN = re.compile(r"\b[Ii]ts?\b")
"""In a language with genders, these take that of an earlier noun."""

_ONLY_S_IS_THE_ENDING = re.compile(r"(?<![sxzo])(?<![cs]h)es$")


class English(Language):
    def singulars(self, word: str) -> list[str]:
        if word in ("news", "its"):
            return []
        singulars = super().singulars(word)
        if _ONLY_S_IS_THE_ENDING.search(word):  # "planes" are no plans
            return [singular for singular in singulars if singular != word[:-2]]
        return singulars


ENGLISH = English(
    code="en",
    negation=r"\b(?:not|no|never|none|nothing|nobody|neither|cannot|without)\b|n['’]t\b",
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
