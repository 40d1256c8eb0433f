"""English."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache

from dynfact.languages.conventions import Conventions, counted, several, words
from dynfact.languages.language import Language
from dynfact.languages.morphology import Tagged, WordClass, tag, tagger

_IS = r"(?:['’]s| is| was| (?:will|would|may|might) be|(?:['’]s| has| had) been)(?:n['’]t| not)?(?: \w+ly| very)?"
_REFERS_TO_NOTHING = (
    r" (?:(?:rain|snow|hail|drizzle)(?:s|e?d)|(?:\w+ |does(?: not|n['’]t) )?matters? (?:if|whether|wh\w+|how|that))\b"
    r"| (?:(?:seem|appear|follow)(?:s|ed)|turn(?:s|ed) out) (?:that|as if|as though)\b"
    rf"|{_IS} (?:raining|snowing|time (?:to|for)|\w+ o['’]clock|midnight|noon|getting (?:dark|late))\b"
    rf"|{_IS} (?:(?:im)?possible|important|(?:un)?necessary|essential|(?:un)?likely|(?:un)?clear|true|obvious)"
    r" (?:that|whether|to (?!me|you|us|him|her|them|the))"
)
GENDERLESS_PRONOUN = re.compile(rf"\b[Ii]ts?\b(?!{_REFERS_TO_NOTHING})")
"""In a language with genders, these take that of an earlier noun. The "it" of "it rains" does not."""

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

    def as_phrases(self, label: str, is_event: bool) -> list[str]:
        if owned := re.fullmatch(r"(\S+)['’]s ([^'’]+)", label):
            return [f"The {owned[2]} of {owned[1]}"]
        *subject, verb = (label[:1].lower() + label[1:]).split()
        if not (is_event and subject and verb.endswith(("s", "ing"))) or subject[0] in _CONVENTIONS.function_words:
            return []
        if verb.endswith("ing"):
            verb = f"{'are' if self.singulars(subject[-1]) else 'is'} {verb}"
        return [f"The {' '.join(subject)} {verb}."]

    def word_classes(self, text: str) -> list[tuple[int, int, WordClass]]:
        return _word_classes(text)

    def is_plural_subject(self, text: str, end: int) -> bool:
        return text[:end].endswith("s") and bool(re.match(r" (?:are|were|have|do)(?:n['’]t)?\b", text[end:]))

    def stands_alone(self, text: str, start: int, end: int) -> bool:
        """The `file` of "file size", "the size of the file" or "saving files" does not: each may become a compound."""
        words = tag(text, "en")
        first = bisect_right(words, start, key=lambda it: it.end)
        stop = bisect_left(words, end, key=lambda it: it.start)
        own = [word.tag for word in words[first:stop]]
        earlier = (words[at].tag for at in reversed(range(first)) if words[at].tag not in _BEFORE_NOUN)
        is_complement = next(earlier, "") in ("PRF", "PRP", "VVG")
        after = words[stop] if stop < len(words) else None
        is_last = after is None or after.text in ".;:!?" or after.tag.startswith(_AFTER_PHRASE)
        return bool(own) and own[-1] in _NOUNS and is_last and not is_complement


# Which English words are nouns and which are verbs, with the tagger's mistakes in terse text put right.

_FINITE = ("VVB", "VVZ", "VVD", "VBB", "VBZ", "VBD", "VHB", "VHZ", "VHD", "VDB", "VDZ", "VDD", "VM0")
_BEGINS_OBJECT = ("AT0", "DT0", "DPS", "PNP")
_BEFORE_NOUN = ("AT0", "DT0", "DPS", "AJ0", "NN0", "NN1")
_AFTER_PHRASE = ("PR", "AV", "CJS", "CJT", "TO", "VB", "VH", "VM")
_BEFORE_VERB = ("", "PNP", "XX0", "AV0", "TO0")
_NOUNS = ("NN0", "NN1", "NN2")
_VERB_BEHIND_NOUN = 2.5  # nats by which a word may be likelier as a noun, and still be an imperative


@lru_cache(maxsize=2**13)
def _word_classes(text: str) -> list[tuple[int, int, WordClass]]:
    words = tag(text, "en")
    return [(word.start, word.end, _class_of(words, index)) for index, word in enumerate(words)]


def _class_of(words: Sequence[Tagged], index: int) -> WordClass:
    word = words[index]
    before = words[index - 1].tag if index else ""
    after = words[index + 1].tag if index + 1 < len(words) else ""
    if word.tag in _NOUNS:
        has_object = after in ("AT0", "DPS") and before in _BEFORE_VERB
        if (
            has_object
            or before == "VM0"
            or (index == 0 and _is_imperative(words))
            or _is_the_missing_verb(words, index)
        ):
            return "verb"
        return "other" if len(words) == 1 else "noun"
    if not word.tag.startswith("VV"):
        return "name" if word.tag == "NP0" else "other"
    if word.tag == "VVG":  # "routing methods" and "for processing" are nouns
        return "verb" if after in _BEGINS_OBJECT or before.startswith("VB") else "other"
    is_label = word.text[0].isupper() and before.startswith(("VV", "PRP", "PUQ"))  # "choose Cancel"
    is_subject = index == 0 and after in ("", "XX0", "VVN", "VVD", "VBZ", "VBD")  # "Reset not required"
    is_attribute = before in ("AT0", "DPS") or (word.tag == "VVN" and after in _NOUNS)  # "the ordered item"
    return "other" if is_label or is_subject or is_attribute else "verb"


def _is_the_missing_verb(words: Sequence[Tagged], index: int) -> bool:
    """As in "The start date defaults to the current date."."""
    if words[index].tag != "NN2" or not 1 < index < len(words) - 2 or words[-1].text != ".":
        return False
    first = max((at + 1 for at in range(index) if words[at].text in ",;:"), default=0)
    clause = words[first:]
    if clause[0].tag not in _BEGINS_OBJECT or any(word.tag.startswith("V") for word in clause):
        return False
    is_between = words[index - 1].tag == "NN1" and words[index + 1].tag in ("PRP", *_BEGINS_OBJECT)
    return is_between and (first == 0 or words[0].tag == "CJS")


def _is_imperative(words: Sequence[Tagged]) -> bool:
    """In "Change queue assignments." the tagger sees three nouns, but a sentence needs a verb."""
    if len(words) < 3 or any(word.tag in _FINITE for word in words):
        return False
    scores = dict(tagger("en").tag_word(words[0].text[:40].lower()))
    if words[1].tag == "AJ0" and words[1].text.islower() and words[2].tag in (*_NOUNS, "AJ0"):
        return "VVI" in scores
    is_likely = "VVI" in scores and scores["VVI"] > max(scores.values()) - _VERB_BEHIND_NOUN
    is_sentence = len(words) > 3 and words[-1].text in ".!" and words[-2].tag != "VVN"
    return is_likely and is_sentence and words[1].tag in _NOUNS


# How English writes abbreviations, numbers, times and negations.

_MINUTES = {"five": 5, "ten": 10, "(?:a )?quarter": 15, "twenty": 20, "twenty-five": 25}

_CONVENTIONS = Conventions(
    leading_abbreviations=words(
        "abbr acc adm approx appr assoc asst attn brig ca capt cf cmdr cpl dr e.g eg esp excl gov hon i.e ie incl insp "
        "lt maj messrs mr mrs mt pres prof resp sen sgt supt viz vs w.r.t a.k.a"
    ),
    numbering_abbreviations=words(
        "app art arts ch chap cl col div ed eq eqn ex ext fig figs item ln no nos nr num op p par para paras pg pos pp "
        "pt ref reg rev rm sch sec secs sect ser subs subsec tab tel v ver vol vols max min est mob c "
        "jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun"
    ),
    other_abbreviations=words(
        "al apt assn aux ave avg bldg blvd bros co corp ctr cu dept dia diam dist doz esq est etc fl ft gal gen govt "
        "hr hrs inc inst intl jr lb lbs ltd max mfg mgr min mins misc mo natl oz pcs pkg pkt pt qt qty rd rep req rev "
        "sec secs sq sr st std tbs tbsp temp tel tsp univ ver vol wk wt yd yds yr yrs "
        "jan feb apr aug sep sept oct nov dec mon tue tues thu thur thurs fri"
    ),
    numerals={
        **counted("zero one/a/an two three four five six seven eight nine ten eleven twelve", range(13)),
        **counted("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        **counted("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        **dict.fromkeys(["half a", "half-a", "half an", "and a half", "and-a-half"], 0.5),
    },
    scales=counted(
        "dozen hundred thousand million/mn/mln billion/bn trillion/tn/trn", [12, 100, 10**3, 10**6, 10**9, 10**12]
    ),
    numeral_joint=r"[- ]?|(?<=hundred) and (?!\S+ hundred)|(?<=thousand) and (?!\S+ (?:hundred )?thousand)",
    number_hints={
        **counted("first/once/single second/twice/both/double/couple/pair/twin/dual/duo/half", [1, 2]),
        **counted("third/thrice/triple/trio quarter/quadr fifth ninth twelfth fortnight", [3, 4, 5, 9, 12, 14]),
        **counted("twentie thirtie fortie fiftie sixtie seventie eightie ninetie", range(20, 100, 10)),
        **{"decade": 10, "centur": 100, "centen": 100},
    },
    rough_numbers=several("several few many")
    | counted("dozens hundreds thousands millions billions", [12, 100, 10**3, 10**6, 10**9]),
    range_joint=r"to|and|or|until|till|through",
    unit_joint=r"of ",
    unit_names={
        "length-millimeter": "millimetre, millimetres",
        "length-centimeter": "centimetre, centimetres",
        "length-meter": "metre, metres",
        "length-kilometer": "kilometre, kilometres",
        "area-square-meter": "square metre, square metres, sq m",
        "area-square-kilometer": "square kilometre, square kilometres, sq km",
        "area-square-foot": "sq. ft",
        "volume-liter": "litre, litres",
        "volume-milliliter": "millilitre, millilitres",
        "volume-cubic-meter": "cubic metre, cubic metres",
        "mass-kilogram": "kilo, kilos",
        "mass-tonne": "ton, tons, tonne, tonnes",
        "speed-mile-per-hour": "miles an hour",
        "speed-kilometer-per-hour": "kilometres per hour, kilometres an hour, kilometers an hour, kph",
        "temperature-celsius": "degrees c, degrees centigrade",
        "temperature-fahrenheit": "degrees f",
        "concentr-percent": "per cent",
        "duration-minute": "mins",
        "duration-hour": "hr, hrs",
        "dollar": "dollars, dollar",
        "euro": "euros, euro",
    },
    clock_after=r"o['’]clock",
    morning=r"a\.m\.?|am|in the morning",
    evening=r"p\.m\.?|pm|in the (?:afternoon|evening)|noon",
    night=r"at night|midnight",
    late_words=r"afternoon|evening|night",
    minutes_before_hour={
        "half past ": 30,
        **{f"{word} past ": minutes for word, minutes in _MINUTES.items()},
        "(?:a )?quarter to ": -15,  # "five to ten" is more often a range
    },
    minutes_after_hour={"[- ]fifteen": 15, "[- ]thirty": 30, "[- ]forty-five": 45},
    named_hours={"noon": 12, "midday": 12, "midnight": 0},
    time_formats=("{hour12} {half}", "{hour12}:{minute:02} {half}"),
    has_twelve_hours=True,
    negation=r"\b(?:not|no|never|none|nothing|nobody|nowhere|neither|cannot|without)\b|n['’`´]t\b",
    false_negation=r"\bnot (?:only|just|least|until|to mention|yet|long|far)\b|\bor not\b|\bno-\w+"
    r"|\b(?:no|without(?: a| any)?) (?:doubt|matter|wonder|question|less|fewer|more than|later|sooner)\b"
    r"|\bnothing (?:but|more|less|short)\b|\bwithout saying\b|\bwhy not\b|\b(?:cannot|can['’]t) (?:help|wait)\b"
    r"|\bmay or may not\b|, \w+n['’]t \w+\?|^no(?=[,!])|\bno(?=[.:]| ?#?\d)",
    implied_negation=r"\b(?:un(?!der|i[tovfq]|til\b)|non|dis(?!cus|t[rua]|pla|cov|eas|ast)|mis[^st])[\w-]{3,}"
    r"|\b(?:in(?:a[bcdp]|cap|com[bp]|cons|corr|def|dep|dir|eff|ev|ex|freq|suff|val|vis)|im(?:mort|pa[rt]|poss|prob)"
    r"|ill|irr)\w+|\w+less(?:ly|ness)?\b|\b(?:fail|lack|refus|den[yi]|reject|avoid|prevent|ignor|absen|forb[iae]d"
    r"|prohibit|exclud|doubt|neglect|wrong|ceas|barr?ed|bann)\w*|\b(?:hardly|barely|scarcely|rarely|seldom|little|nor"
    r"|free|rather|instead|yet|until|except|zero|false|stop|stopped|miss|missed|missing|ban|gone|less|out of)\b"
    r"|\b(?:or|even)\b(?<=(?:\bnot?|n't|\bnever|\bwithout)\b[^.;]{1,120})",  # a negation reaches on to these
    function_words=words(
        "the of and to for with that this these those is are was were be been being has have had would could should "
        "can may must does did not it its he she they we you his her their our your my him them from by at on as or "
        "but if when which who what where why how there than then about after before into over because while also "
        "only very more most some any other such each said says don't doesn't didn't isn't can't it's"
    ),
    own_endings=r"[^e]ed|ly|ness|ful|ould|ght",
)

ENGLISH = English(
    code="en",
    articles=["a", "an", "the"],
    plural_endings=[("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")],
    currency_names={"€": "eur", "$": "usd|dol+ar", "£": "gbp|pound", "¥": "jpy|yen|yuan"},
    translation_stem="translat",
    numbered_things=words(
        "api article build chapter clause code criterion date figure firmware id no number paragraph ref reference "
        "release requirement revision rule section since step table version versions"
    ),
    stressed_words=words(
        "AFTER ALWAYS BEFORE BOTH CANNOT CAUTION DANGER DON'T EVERY EVERYONE EVERYTHING IMMEDIATELY IMPORTANT MUST "
        "NEVER NOBODY NOTHING ONLY REALLY SHOULD VERY WARNING WITHOUT"
    ),
    referring_pronouns="he she it they him her them his its their".split(),
    gendered_pronouns=["he", "she", "it"],
    ambiguous_pronouns=["it", "they"],
    pronoun_translations="he she it they him her them his its their this that these those".split(),
    equivalent_pronouns=[["it", "this", "that"], ["they", "these", "those"]],
    second_person=["you", "your"],
    third_person=r"(?i)\b(?:they|them|their|theirs|her|hers|its|these|those)\b",
    conventions=_CONVENTIONS,
)
