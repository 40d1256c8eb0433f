"""Romanian."""

from collections.abc import Container

import regex

from dynfact.languages.language import UNKNOWN_LETTER, Language

_COMMA_FOR_CEDILLA = str.maketrans("şţŞŢ", "șțȘȚ")
_EITHER_MARK = {"ș": "[șş]", "ş": "[șş]", "ț": "[țţ]", "ţ": "[țţ]"}
_AFTER_CAPITAL = {  # the first that fits is taken
    "Ț": r"ar[aăiu]?\b|ăr|in[aeăituâ]|in\b|i-a[mșş]\b|ig|ip[aăe]|el\b|elu|es[aăeu]|eav|ev",
    "Ș": r"i\b|i-|t[aeiu]|e[dfr]|a(?:ns|nt|se|pt|i[sz]|h|rp|blo)|o[acfmps]|co|ir|u[nr]",
    "Ă": r"(?:sta|la|ia|[șş]tia)\b",
}


class Romanian(Language):
    def respell(self, text: str) -> str:
        """Older texts have a cedilla in the place of the comma below, so models write both in one sentence."""
        return text.translate(_COMMA_FOR_CEDILLA)

    def stem_pattern(self, stem: str) -> str:
        return "".join(_EITHER_MARK.get(letter, regex.escape(letter)) for letter in stem)

    def can_spell_unknown(self, vocabulary: Container[str]) -> bool:
        """T5 has no Ș, Ț or Ă. Without `<unk>`, it would have to begin such a sentence with another word."""
        return "ș" in vocabulary and "Ș" not in vocabulary

    def spell_unknown(self, text: str) -> str:
        for letter, rest in _AFTER_CAPITAL.items():
            text = regex.sub(rf"(?<!\w){UNKNOWN_LETTER}(?={rest})", letter, text)
        return text


ROMANIAN = Romanian(
    code="ro",
    code_page="cp1250",
    plural_endings=[("i", ""), ("e", ""), ("uri", "")],
    currency_names={"£": "lir"},
)
