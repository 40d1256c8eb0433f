"""Romanian. Its ș and ț have a comma here; text that has them with a cedilla is read the same."""

from collections.abc import Container

import regex

from dynfact.languages.conventions import Conventions, counted, several, words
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


_CONVENTIONS = Conventions(
    leading_abbreviations=words("aprox bd cca cf dl dna dr dvs ex incl ing jud prof resp sf str"),
    numbering_abbreviations=words("alin ap art bl cap et fig lit nr p pag pct sc tel vol max min"),
    other_abbreviations=words("buc etc max mil min mld tel"),
    numerals={
        **counted("zero unu/una/un/o doi/două trei patru cinci șase șapte opt nouă zece", range(11)),
        **counted("unsprezece doisprezece/douăsprezece treisprezece paisprezece cincisprezece", range(11, 16)),
        **counted("șaisprezece șaptesprezece optsprezece nouăsprezece", range(16, 20)),
        **counted("douăzeci treizeci patruzeci cincizeci șaizeci șaptezeci optzeci nouăzeci", range(20, 100, 10)),
        **dict.fromkeys(["și jumătate", "jumătate", "o jumătate"], 0.5),
    },
    scales=counted(
        "duzină sută/sute mie/mii milion/milioane/mil miliard/miliarde/mld trilion/trilioane",
        [12, 100, 10**3, 10**6, 10**9, 10**12],
    ),
    numeral_joint=r"(?<=zeci) și | de (?=mi|tri)|[- ]?",
    number_hints=counted(
        "prim/întâi/singur doua/ambe/ambii/amând/dubl/perech tripl sfert deceni secol", [1, 2, 3, 4, 10, 100]
    ),
    rough_numbers=several("câteva câțiva multe mulți") | {"zeci": 10},
    range_joint=r"și|sau|la|până la",
    unit_joint=r"de ",
    unit_names={
        "length-inch": "țol, țoli, inci",
        "length-yard": "yard, yarzi",
        "mass-pound": "liră, lire, pfunzi",
        "mass-tonne": "tonă, tone",
        "area-square-meter": "mp",
        "concentr-percent": "la sută",
        "dollar": "dolari, dolar",
        "euro": "euro",
    },
    clock_before=r"or(?:a|ei|ele|elor) ",
    clock_after=r"h|p\.?m\.?|a\.m\.",
    morning=r"dimineața",
    evening=r"seara|după[- ]amiaz[aă]",
    night=r"noaptea",
    late_words=r"sear[aă]|după[- ]amiaz|noapte",
    minutes_before_hour={},
    minutes_after_hour={" și jumătate": 30, " și un sfert": 15, " fără un sfert": -15},
    named_hours={"prânz": 12, "amiaz": 12, "miezul": 0},
    time_formats=("{hour}:00", "{hour}:{minute:02}"),
    negation=r"\b(?:nu|fără)\b|\bn-",
    false_negation=r"\bnu (?:numai|doar)\b|\bsau nu\b|\bfără (?:îndoială|un sfert)|\bnu-i așa|\bde ce nu\b|^nu(?=[,.!])"
    r"|\bnu\b[^,;.]{0,30}\bdecât\b",
    implied_negation=r"\b(?:ne(?!voi|goc|ces|gr)|nici|nim[ei]|non|in(?:a|cap|comp|cor|dis|e|just|suf|u|viz)|impos|ileg"
    r"|ire|dez|anti|refuz|lips|ignor|evit|împiedic|interz|eșu|încet|absen|exclu|fals|greșit|resp[i]n|neag)\w+"
    r"|\b(?:puțin\w*|abia|doar|numai|rar\w*|loc|deloc|împotriva|zero|greu|încă)\b",
    function_words=words(
        "și şi în din pe cu pentru că să nu este sunt fost sau dar acest această care mai foarte după până fără lui"
    ),
    own_endings=r"ului|ilor|elor|ează|e[șş]te",
)

ROMANIAN = Romanian(
    code="ro",
    code_page="cp1250",
    plural_endings=[("i", ""), ("e", ""), ("uri", "")],
    currency_names={"£": "lir"},
    conventions=_CONVENTIONS,
)
