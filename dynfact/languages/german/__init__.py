"""German."""

from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from dynfact.languages.conventions import Conventions, counted, several, words
from dynfact.languages.german.nouns import SLOTS, cuts_in, linked, nouns_of
from dynfact.languages.german.phrases import FUNCTION_WORDS
from dynfact.languages.german.terms import GermanTermGrammar
from dynfact.languages.german.verbs import INFINITIVE, find_separated
from dynfact.languages.language import UNKNOWN_LETTER, Language, Scorer, TermGrammar
from dynfact.languages.morphology import WordClass, lemma_of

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

    def term_grammar(self, score: Scorer) -> TermGrammar:
        return GermanTermGrammar(self, score)

    def can_spell_unknown(self, vocabulary: Container[str]) -> bool:
        """T5 has no Ä and no Ö, so it writes `<unk>nderung`. Forbidding `<unk>` would keep it from the right word."""
        return "ä" in vocabulary and "Ä" not in vocabulary

    def spell_unknown(self, text: str) -> str:
        for letter, rest in _AFTER_CAPITAL_UMLAUT.items():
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


GERMAN = German(
    code="de",
    articles="der die das den dem des ein eine einen einem einer eines".split(),
    article_genders=dict(zip("den einen die eine einer zur das ins".split(), "mmffffnn", strict=True)),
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
)


# Its conventions.

GERMAN_CONVENTIONS = Conventions(
    code="de",
    leading_abbreviations=words(
        "abzgl bspw bzgl bzw ca d.h dr einschl evtl exkl geb gem ggf hr inkl insb lt mind prof sog u.a v.a vgl z.b z.t "
        "zzgl"
    ),
    numbering_abbreviations=words("abb abs anm art az bd kap nr pos rn s tab tel ziff max min"),
    other_abbreviations=words("abt allg bsp co etc fa ff jh max min mio mrd mwst pkt std stk str tel usw ust"),
    numerals={
        **counted("null ein/eins/eine/einer/einem/einen/eines zwei drei vier fünf sechs sieben acht neun", range(10)),
        **counted("zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn", range(10, 20)),
        **counted("zwanzig dreißig/dreissig vierzig fünfzig sechzig siebzig achtzig neunzig", range(20, 100, 10)),
        **dict.fromkeys(["einhalb", "halbe", "halben", "halbes", "eine halbe", "ein halbes", "ein halber"], 0.5),
        **dict.fromkeys(["einer halben", "einen halben", "einem halben"], 0.5),
        **dict.fromkeys(["anderthalb", "eineinhalb"], 1.5),
    },
    scales=counted(
        "dutzend hundert tausend/tsd million/millionen/mio/mill milliarde/milliarden/mrd billion/billionen/bio",
        [12, 100, 10**3, 10**6, 10**9, 10**12],
    ),
    numeral_joint=r"und|[- ]?",
    number_hints={
        **counted("erst/allein beid/doppel/verdoppel/paar/duo/zwilling/halb dritt/trio/verdrei", [1, 2, 3]),
        **counted("vervier/quart verfünf siebt verzehn/jahrzehnt hälfte", [4, 5, 7, 10, 50]),
        **{"jahrhundert": 100, "jahrtausend": 1000},
    },
    rough_numbers=several("mehrere mehreren einige einigen wenige wenigen viele vielen")
    | counted(
        "dutzende/dutzenden hunderte/hunderten tausende/tausenden zehntausende/zehntausenden",
        [12, 100, 10**3, 10**4],
    ),
    range_joint=r"bis(?: zu)?|und|oder|auf",
    unit_joint=r"von |us-",
    unit_names={
        "length-inch": "inch, inches",
        "length-foot": "fuss",
        "area-square-meter": "qm",
        "mass-kilogram": "kilo",
        "speed-mile-per-hour": "meilen in der stunde, meilen die stunde, meilen/h, meilen/stunde",
        "speed-kilometer-per-hour": "stundenkilometer, kilometer in der stunde, km pro stunde",
        "dollar": "Dollar",
        "euro": "Euro",
    },
    clock_after=r"uhr|p\.?m\.?|a\.m\.",
    morning=r"morgens|früh|vormittags|am morgen|am vormittag|in der frühe?",
    evening=r"abends|nachmittags|mittags|am abend|am nachmittag",
    night=r"nachts|in der nacht|mitternacht",
    late_words=r"abend|nachmittag|nacht",
    minutes_before_hour={
        "halb ": -30,
        "viertel nach ": 15,
        "viertel vor |dreiviertel ": -15,
        **{f"{word} nach ": minutes for word, minutes in counted("fünf zehn zwanzig", [5, 10, 20]).items()},
    },
    minutes_after_hour={},
    named_hours={"mittag": 12, "mitternacht": 0},
    time_formats=("{hour} Uhr", "{hour}:{minute:02} Uhr"),
    negation=r"\b(?:nicht|nichts|kein\w*|nie|niemals|niemand\w*|nirgend\w+|weder|ohne|nein|nee)\b",
    false_negation=r"\bnicht (?:nur|bloß|allein|zuletzt|wahr\b|selten|umsonst)|\boder nicht\b"
    r"|\bnichts (?:anderes|als)\b|\bnoch nie\b"
    r"|\b(?:ohne|keine?n?) (?:zweifel|frage|wunder|weiteres)\b|\bwarum nicht\b|, nicht\?|^(?:nein|nee)(?=[,.!])",
    implied_negation=r"\b(?:un(?!ter|d\b|ser|s\b|i[vo]|ten\b)|nicht|miss|fehl|anti|il+eg|irr|in(?:akz|komp|dir|eff))\w+"
    r"|\w+(?:los|frei|widrig)(?:e[mnrs]?|igkeit|heit)?\b|\w*(?:weiger|verbot|verbiet|untersag|scheiter|mangel|ablehn"
    r"|abgelehnt|ausgeschlossen|verzicht|vermeid|verhinder|versäum|bestreit|bestritt|ignorier|zweifel|falsch)\w*"
    r"|\b(?:kaum|wenig\w*|selten|nur|erst|statt|anstatt|anstelle|außer|egal|null|schwer|lediglich"
    r"|ohnehin|bevor|ehe|allenfalls|höchstens|frei|vorbei)\b",
    function_words=words(
        "der das dem des ein eine einen einem einer und oder aber nicht ist sind waren wird werden wurde haben kann "
        "für mit auf aus bei nach über unter zu zum zur im vom ich er sie es wir sich dass wenn weil auch noch nur sehr"
    ),
    own_endings=r"lich(?:e[mnrs]?)?|isch(?:e[mnrs]?)?|iert",
)
