"""French."""

from collections.abc import Container

import regex

from dynfact.languages.conventions import Conventions, counted, several, words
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


_CONVENTIONS = Conventions(
    leading_abbreviations=words("av bd c.-à-d cf dr env ex m mgr mlle mm mme p.ex pr resp st ste vs"),
    numbering_abbreviations=words("al art chap fig no p par pp réf sect t tab tél vol max min"),
    other_abbreviations=words("apr avr cie déc dép éd etc févr janv juil max min nov oct qté sept tél"),
    numerals={
        **counted("zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze treize", range(14)),
        **counted("quatorze quinze seize dix-sept dix-huit dix-neuf", range(14, 20)),
        **counted("vingt trente quarante cinquante soixante septante", range(20, 80, 10)),
        **counted("quatre-vingt/quatre-vingts/huitante nonante", [80, 90]),
        **dict.fromkeys(["demi", "demie", "un demi", "une demi"], 0.5),
    },
    scales=counted(
        "douzaine/douzaines cent/cents mille million/millions milliard/milliards/md/mds billion/billions",
        [12, 100, 10**3, 10**6, 10**9, 10**12],
    ),
    numeral_joint=r"[- ]et[- ](?=un|onze|demi)|[- ]?",
    number_hints={
        **counted("premi/seul second/doubl/paire tiers/tripl quatr/quart neuv", [1, 2, 3, 4, 9]),
        **counted("dizaine/décennie onzi douzi treizi quatorzi quinz seizi", [10, 11, 12, 13, 14, 15, 16]),
        **counted("trent quarant cinquant/moitié soixant siècle millier", [30, 40, 50, 60, 100, 1000]),
    },
    rough_numbers=several("plusieurs quelques") | counted("dizaines centaines milliers", [10, 100, 10**3]),
    range_joint=r"à|et|ou|jusqu['’]à",
    unit_joint=r"de |d['’]",
    unit_names={
        "length-mile": "milles",
        "length-yard": "verge, verges",
        "area-acre": "acre, acres",
        "area-square-mile": "mile carré, miles carrés",
        "mass-kilogram": "kilo, kilos",
        "speed-mile-per-hour": "miles à l'heure, milles à l'heure, milles par heure",
        "speed-kilometer-per-hour": "kilomètres à l'heure, kilomètres-heure, km à l'heure, km par heure",
        "temperature-fahrenheit": "degrés de fahrenheit",
        "concentr-percent": "pourcent, pourcents",
        "duration-year": "année, années",
        "dollar": "dollars, dollar",
        "euro": "euros, euro",
    },
    clock_after=r"heures?|h|p\.?m\.?|a\.?m\.?",
    morning=r"du matin|du mat|le matin",
    evening=r"du soir|le soir|(?:de )?l['’]après-midi",
    night=r"de la nuit",
    late_words=r"soir|après-midi|nuit",
    minutes_before_hour={},
    minutes_after_hour={" et demie": 30, " et quart": 15, " moins le quart": -15, " trente": 30},
    named_hours={"midi": 12, "minuit": 0},
    time_formats=("{hour} h", "{hour} h {minute:02}"),
    # Speech leaves out "ne", so the second half of a negation counts where the first is missing.
    negation=r"\b(?:(?:aucune?|rien)\b[^,;.]{0,40}?\b)?(?:ne\b|n['’])(?:[^,;.]{0,40}?\b(?:pas|rien|aucune?)\b)?"
    r"|\b(?:non(?: pas)?|sans(?: aucune?| rien)?|(?<!\b(?:un|le|les|des|premiers?|grands?) )pas|rien|aucune?)\b",
    false_negation=r"\b(?:ne\b|n['’])(?:(?!\b(?:pas|rien|jamais|aucun|plus))[^,;.]){0,30}\bqu[e'’]|\bn['’]importe"
    r"|\b(?:non|pas) seulement|\bou (?:non|pas)\b|\bsans (?:aucun )?(?:doute|cesse)|n['’]est-ce pas|, non ?\?"
    r"|\bpourquoi pas\b|^non(?=[,. !])|\brien qu"
    r"|\b(?:avant|moins|plus|plutôt)\b[^,;.]{0,30}\bqu[^,;.]{0,40}\b(?:ne\b|n['’])(?![^,;.]{0,30}\bpas\b)",
    implied_negation=r"\b(?:in(?:a|cap|comp|con[ns]|croy|dé|dis|e|é|hab|just|o|suff|u|vis)|im(?:poss|pr[éo]|mo)|ill[éi]"
    r"|irr|dés|mal|mé[cf]|anti)\w+|\b(?:refus|manqu|ignor|évit|empêch|interdi|éch[eo]|cess|arrêt|absen|exclu|faux"
    r"|fausse|dépourvu|rare|nul)\w*|\b(?:peu|guère|peine|moins|seul\w*|ni|jamais|personne|plus|lieu|plutôt|sauf|hors"
    r"|contre|zéro|mal|difficile|encore|toujours)\b",
    function_words=words(
        "le les une des du aux et ou mais est sont était ont être avec dans pour sur sans que qui dont il elle ils "
        "elles nous vous je ce cette ces ses leur très aussi comme c'est"
    ),
    own_endings=r"eux|aient",
)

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
    second_person=["vous", "votre", "tu", "ton"],
    third_person=r"(?i)\b(?:ils|elles?|leurs?|son|sa|ses|lui)\b",
    conventions=_CONVENTIONS,
)
