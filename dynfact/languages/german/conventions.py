"""How German writes abbreviations, numbers, times and negations."""

from dynfact.languages.conventions import Conventions, counted, several, words

CONVENTIONS = Conventions(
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
