"""French."""

from collections.abc import Container

import regex

from dynfact.languages.language import UNKNOWN_LETTER, Language

_SENTENCE_START = r"(?:^|[.!?«“\"])\s*"
# A letter, and what stands before and after it. The first that fits is taken.
_PLACES_OF_LETTERS = [
    ("ë", r"\b(?:No|Jo|Isra|Rapha|Micha|Isma|Ga|Citro)", r"[ln]"),
    ("ë", r"cano|\b[Aa]igu|ambigu|exigu|contigu", r"s?(?!\w)"),
    ("Œ", _SENTENCE_START, r"uvr|uf|il|d[eè]m|sophag"),
    ("œ", "", r"u[dfrvx]|il|tus\b|tal|d[eè]m|sophag|strog|cumén"),
    ("ï", r"\w[aou]", r"[bcdflnqrstvw]"),
    ("ï", r"Hawa|Duba|[Bb]onsa|inou|\b[Tt]ha|\bp?a", r"e|(?!\w)"),
    ("À", _SENTENCE_START, r" \w"),
    ("Ç", r"(?<!\w)", r"a\b"),
    ("Ê", r"(?<!\w)", r"t(?:es|res?)\b"),
    ("Â", r"(?<!\w)", r"(?:g[eé]e?|me)s?\b"),
    ("È", r"\p{Lu}I", r"(?:RE|ME|CE|GE)S?\b"),
]


class French(Language):
    def can_spell_unknown(self, vocabulary: Container[str]) -> bool:
        """T5 has no œ, ï, ë, À or Ç. Without `<unk>`, it writes `coqueluche` for `co<unk>ncidence`."""
        return "é" in vocabulary and "œ" not in vocabulary

    def spell_unknown(self, text: str) -> str:
        for letter, before, after in _PLACES_OF_LETTERS if UNKNOWN_LETTER in text else []:
            text = regex.sub(rf"(?<={before}){UNKNOWN_LETTER}(?={after})", letter, text)
        return text


FRENCH = French(
    code="fr",
    articles="le la les l un une".split(),
    article_groups=[
        group.split("/")
        for group in ["le/la/l'", "un/une", "du/de la/de l'", "au/à la/à l'", "ce/cet/cette", "mon/ma", "son/sa"]
    ],
    plural_endings=[("s", ""), ("x", ""), ("aux", "al")],
    infinitive_endings=["er", "ir", "re", "ïr"],
    currency_names={"£": "livre"},
    translation_stem="tradu",
    referring_pronouns="il elle ils elles lui leur".split(),
    gendered_pronouns=["il", "elle"],
)
