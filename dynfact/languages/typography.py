"""Each language's quotation marks and dash. The marks are those of Unicode's CLDR, which Babel leaves out."""

import unicodedata
from typing import NamedTuple

from dynfact.languages.codes import primary_language, region_of, script_of


class Typography(NamedTuple):
    marks: str
    """The opening and the closing quotation mark, and then those of a quotation within a quotation."""
    dash: str = " – "
    padding: str = ""
    """What stands on the inner side of the outer marks."""
    spaced: str = ""
    """The punctuation marks that have a no-break space before them."""
    wide: str = ""
    """What it writes for each of `NARROW`, if it has marks as wide as its characters."""


NARROW = ",.;:?!()"


_LANGUAGES = {
    "en": Typography("“”‘’", "—"),
    "en-GB nl pt tr id ko da": Typography("“”‘’"),
    "zh": Typography("“”‘’", wide="，。；：？！（）"),
    "de cs sk sl is": Typography("„“‚‘"),
    "bg lt": Typography("„“„“"),
    "ro pl": Typography("„”«»"),
    "hu": Typography("„”»«"),
    "fr": Typography("«»“”", padding="\u00a0", spaced=":;!?"),
    "fr-CA": Typography("«»“”", padding="\u00a0", spaced=":"),
    "de-CH fr-CH": Typography("«»‹›"),
    "it ca el pt-PT": Typography("«»“”"),
    "es": Typography("«»“”", " — "),
    "no": Typography("«»‘’"),
    "ru uk be": Typography("«»„“", " — "),
    "sv fi": Typography("””’’"),
    "zh-Hant yue": Typography("「」『』", wide="，。；：？！（）"),
    "ja": Typography("「」『』", wide="、。；：？！（）"),
}
_BY_TAG = {tag: typography for tags, typography in _LANGUAGES.items() for tag in tags.split()}


def typography_of(tag: str) -> Typography | None:
    language = primary_language(tag)
    names = (f"{language}-{region_of(tag)}", f"{language}-{script_of(tag)}", language)
    return next((_BY_TAG[name] for name in names if name in _BY_TAG), None)


def in_capitals(text: str, tag: str) -> str:
    language = primary_language(tag)
    if language in ("tr", "az"):
        text = text.replace("i", "İ")
    if language == "el":  # capitals have no accents
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).replace("\u0301", ""))
    return text.upper()
