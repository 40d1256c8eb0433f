"""German."""

from collections.abc import Container, Sequence

import regex

from dynfact.languages.language import UNKNOWN_LETTER, Language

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

    def can_spell_unknown(self, vocabulary: Container[str]) -> bool:
        """T5 has no Ä and no Ö, so it writes `<unk>nderung`. Forbidding `<unk>` would keep it from the right word."""
        return "ä" in vocabulary and "Ä" not in vocabulary

    def spell_unknown(self, text: str) -> str:
        for letter, rest in _AFTER_CAPITAL_UMLAUT.items():
            text = regex.sub(rf"(?<!\w){UNKNOWN_LETTER}(?={rest})", letter, text)
        return text


GERMAN = German(
    code="de",
    negation=r"\b(?:nicht|nichts|kein\w*|nie|niemals|niemand\w*|weder|ohne|nein)\b",
    articles="der die das den dem des ein eine einen einem einer eines".split(),
    capitals_mark_names=False,  # every noun has one
    plural_endings=[(ending, "") for ending in "e en n s er es ern nen se".split()],
    currency_names={"£": "pfund"},
    translation_stem="übersetz",
    referring_pronouns="er sie es ihn ihm ihr ihnen sein seine ihre".split(),
    gendered_pronouns=["er", "sie", "es"],
    pronoun_translations="er sie es ihn ihm ihr ihnen das dies man".split(),
    equivalent_pronouns=[["es", "das", "dies"]],
)
