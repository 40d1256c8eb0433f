"""German nouns: their compounds, their declension and their gender."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from dynfact.languages.language import Scorer, capitalised
from dynfact.languages.morphology import tagger, word_list
from dynfact.languages.word_lists import word_tables

# The declension of German nouns, worked out from the forms that the word list has of each.

NOMINATIVE, ACCUSATIVE, DATIVE, GENITIVE = CASES = range(4)
PLURAL = "p"


class Slot(NamedTuple):
    """A place in a table of declension."""

    case: int
    gender: str
    """`m`, `f`, `n`, or `PLURAL`, in which the genders are alike."""


SLOTS = frozenset(Slot(case, gender) for case in CASES for gender in "mfnp")

_FEMININE = regex.compile(
    r"(?<!spr|schw|^d)ung$|(?:heit|keit|schaft|[stgnx]ion|tät|..[ae]nz|erin|...[rlt]ei|kunft|mutter|tochter|heimat)$"
)
_NEUTER = regex.compile(r"(?:[^aeiou]chen|lein|(?<!mo|ze)ment|[^a]um|^auge|^ende|^interesse|^herz|^knie)$")
_WEAK = regex.compile(
    r"(?:[^mz]ent|..[^r]ant|grant|..(?<!fr)ist|(?<!hei)[dmk]r?at|graf|naut|soph|mensch|herr|nachbar|^bär|pilot|prinz|planet"
    r"|^junge|^bote|kollege|zeuge|^türke|^russe|loge|^affe|^hase|neffe|^riese|löwe|ochse|bursche)$"
)
_LIKE_NAME = regex.compile(r"(?:name|gedanke|buchstabe|^wille|glaube|funke|friede)$")
_PLURAL_IN_EN = regex.compile(r"(?:[st]or|staat|schmerz|strahl|^bett|hemd|^ohr|nerv|typ|zins|insekt)$")
_LOAN_PLURALS = [("um", "en"), ("us", "en"), ("a", "en"), ("o", "en"), ("ex", "izes"), ("ix", "izen"), ("is", "en")]
_LONGEST_ACRONYM = 3  # letters; a longer noun in capitals is declined as any other
_LAST_VOWEL = regex.compile(r"(?i)(au|[aou])(?=[^aeiouäöü]*(?:e[rln])?$)")


@dataclass(frozen=True)
class Noun:
    singular: str
    plural: str
    genders: str
    """Those that its forms and its ending allow."""
    genitive: str
    oblique: str
    """The accusative and dative singular, which only a weak masculine marks."""
    has_plural: bool = True
    """False if none is known. Then `plural` is the singular."""

    def form(self, slot: Slot) -> str:
        if slot.gender == PLURAL:
            is_marked = slot.case == DATIVE and self.has_plural and self.plural.lower().endswith(("e", "er", "el"))
            return self.plural + ("N" if self.plural.isupper() else "n") * is_marked
        if slot.gender == "f" or slot.case == NOMINATIVE:
            return self.singular
        return self.genitive if slot.case == GENITIVE else self.oblique

    def slots_of(self, word: str) -> set[Slot]:
        """The slots in which the noun is spelt like this."""
        slots = {slot for slot in SLOTS if slot.gender in self.genders + PLURAL and self.form(slot) == word}
        if word in (self.singular + "s", self.singular + "es"):
            slots |= {Slot(GENITIVE, gender) for gender in self.genders if gender != "f"}
        return slots


@lru_cache(maxsize=2**14)
def nouns_of(word: str) -> tuple[Noun, ...]:
    """What a word may be a form of. The noun whose singular it is comes first, and an unknown word is one."""
    if _is_noun_in_capitals(word):
        return tuple(_respelt(noun, str.upper) for noun in nouns_of(word.capitalize()))
    start = _longest_listed(word)
    head = word[start:].capitalize()
    listed = _lemma(head) or head
    is_singular = listed == head or any(_is_form(head + ending, head) for ending in ("n", "en", "s"))
    lemmas = [head] * is_singular + [listed] * (listed != head and listed[0].isupper())

    def whole(form: str) -> str:
        if form.startswith(head):  # which keeps capitals, as in IDs
            return word + form[len(head) :]
        return word[:start] + (form if word[start].isupper() else form.lower())

    if not word[-1].isalnum() or regex.search(r"[&/+]\w{1,3}$", word):  # E/A takes no ending
        return (Noun(word, word, "mfn", word, word),)
    return tuple(_respelt(_declined(lemma, word[start:].isupper()), whole) for lemma in lemmas or [head])


def _longest_listed(word: str) -> int:
    """Where the longest end of a compound begins whose forms the list has: `Merkmal`, since `Mal` has `Mäler`."""
    first, last = _after_hyphen(word), _head_of(word)
    if _lemma(word):
        return 0
    return next((start for start in [first, *range(first + _SHORTEST_PART, last)] if is_noun(word[start:])), last)


def _is_noun_in_capitals(word: str) -> bool:
    is_word = word.isupper() and word.isalpha() and len(word) > _LONGEST_ACRONYM
    return is_word and is_noun(word[_head_of(word.capitalize()) :])


def _respelt(noun: Noun, spell: Callable[[str], str]) -> Noun:
    singular, plural, genitive, oblique = map(spell, (noun.singular, noun.plural, noun.genitive, noun.oblique))
    return replace(noun, singular=singular, plural=plural, genitive=genitive, oblique=oblique)


def _declined(lemma: str, is_acronym: bool) -> Noun:
    known = _plural(lemma) or (lemma + "s" if is_acronym else "")
    lower, plural, head = lemma.lower(), known or lemma, lemma[_head_of(lemma) :].lower()
    if _LIKE_NAME.search(head):
        return Noun(lemma, lemma + "n", "m", lemma + "ns", lemma + "n")
    if plural.endswith("n") and _is_weak(lemma, head):
        return Noun(lemma, plural, "m", plural, plural)
    if lemma.endswith("e") and plural == lemma + "n" and not _NEUTER.search(head):
        return Noun(lemma, plural, "f", plural, plural)  # it is weak if a glossary says that it is masculine
    genitive = lemma + "s"
    if lower.endswith(("s", "ß", "x", "z", "zt")):
        genitive = next((lemma + it for it in ("ses", "es") if _is_form(lemma + it, lemma)), lemma)
    return Noun(lemma, plural, _genders(lemma, plural, head), genitive, lemma, bool(known))


def _is_weak(lemma: str, head: str) -> bool:
    """Most are words for men: beside `Kunde` the list has `Kundinnen`, and it has no `des Kundes`."""
    if _WEAK.search(head):
        return not _is_form(lemma + "es", lemma)
    has_genitive = any(_is_form(lemma + ending, lemma) for ending in ("s", "es"))
    stem = head.removesuffix("e")
    is_another_noun = stem != head and _lemma(stem.capitalize()).lower() == stem  # Patron, beside Patrone
    return is_noun(stem + "innen") and not (has_genitive or is_another_noun or _PLURAL_IN_EN.search(head))


def _plural(lemma: str) -> str:
    """Empty if neither the word list nor a rule without exceptions gives one."""
    mutated = _LAST_VOWEL.sub(lambda vowel: vowel[0].translate(str.maketrans("aoAO", "äöÄÖ")), lemma, count=1)
    if mutated == lemma:
        mutated = _LAST_VOWEL.sub(lambda vowel: vowel[0].translate(str.maketrans("uU", "üÜ")), lemma, count=1)
    options = [mutated + ending for ending in ("er", "e", "") if mutated != lemma]
    options += [lemma.removesuffix(old) + new for old, new in _LOAN_PLURALS if lemma.endswith(old)]
    options += [lemma + "en"] * bool(_PLURAL_IN_EN.search(lemma[_head_of(lemma) :].lower()))
    options += [lemma] * _is_its_own_plural(lemma)
    options += [lemma + ending for ending in ("er", "se", "e", "nen", "ien", "en")]
    options += [lemma] * (lemma.endswith("er") and _is_form(lemma + "s", lemma)) + [lemma + "n"]  # den Magiern
    if plural := next((it for it in options if it == lemma or _is_form(it, lemma)), None):
        return plural
    if _FEMININE.search(lemma.lower()):
        return lemma + ("nen" if lemma.endswith("in") else "en")
    if lemma.endswith(("er", "el")):
        return lemma
    is_loan = lemma.endswith(tuple("aiouy")) or lemma[_head_of(lemma) :].lower() + "s" in word_list("en")
    return lemma + "s" if is_loan else ""  # the list's form in -s may be only a genitive


def _is_its_own_plural(lemma: str) -> bool:
    """As `Wagen`, `Fenster` and `Gebäude` are, but not the feminine `Nummer`, which has no genitive ending."""
    if regex.search(r"(?:[^aeiou]en|lein)$", lemma):
        return not _is_form(lemma + "e", lemma)
    is_unstressed = regex.search(r"(?:[^ie]e[rl]|[Gg]e\w{2,}[^i]e)$", lemma)
    return bool(is_unstressed) and _is_form(lemma + "s", lemma) and _is_form(lemma + "n", lemma)


def _genders(lemma: str, plural: str, head: str) -> str:
    if _FEMININE.search(head) or (head == "ion" and _FEMININE.search(lemma)):  # the tagger finds an Ion in Session
        return "f"
    if _NEUTER.search(head):
        return "mn" if head.endswith("chen") else "n"
    if not _lemma(lemma) and not _is_form(plural, lemma):
        return "mfn"
    has_genitive = any(_is_form(lemma + ending, lemma) for ending in ("s", "es", "ses"))
    if plural in (lemma + "n", lemma + "en") and not _PLURAL_IN_EN.search(head):
        return "mfn" if has_genitive and not lemma.endswith(("e", "t")) else "f"
    if plural == lemma + "s" or lemma.endswith(("a", "is")):
        return "mfn"
    if not plural.startswith(lemma) and plural.endswith("e"):  # Aufträge, Kräfte
        return "m" if has_genitive else "mf"
    return "mn" if has_genitive else "mfn"


def _is_form(word: str, lemma: str) -> bool:
    return _lemma(word) == lemma


def _lemma(word: str) -> str:
    """The word list spells some lemmas as before the reform: `Prozeß`."""
    lemma = word_list("de").get(word, "")
    return lemma if "ß" in word else lemma.replace("ß", "ss")


# Taking German compounds apart, and making new ones.

_LONGEST, _LONGEST_CLOSED, _SHORTEST_PART = 60, 32, 3
_ALWAYS_S = regex.compile(r"(?i)(?:(?<=..)(?<!spr|schw)ung|heit|keit|schaft|[stgnx]ion|tät|ling)(?=(?:en)?$)")
_DROPS_E = regex.compile(
    r"(?:schule|farbe|grenze|sprache|kontrolle|adresse|wolle|miete|suche|strafe|sperre|bremse|^ende)$"
)
_LINKS = ("", "s", "es", "n", "en", "ns", "ens", "er")
_FEWEST_COMPOUNDS = 2


def is_noun(word: str) -> bool:
    """Whether the word list has it as a form of a noun."""
    return word_list("de").get(word.capitalize(), "")[:1].isupper()


@lru_cache(maxsize=2**14)
def cuts_in(word: str) -> tuple[int, ...]:
    """Where each part but the first begins. A linking `s` or `n` stays with the part before it."""
    if not word[0].isupper() or word.isupper() or len(word) > _LONGEST:
        return ()
    cuts, place, is_after_part = [], 0, False
    for morpheme, kind in tagger("de").analyze(word, "NN", taglevel=3)[1]:
        is_long_enough = min(place, len(word) - place) >= _SHORTEST_PART
        if is_after_part and is_long_enough and kind in ("NN", "NN_VAR"):
            cuts.append(place)
        place, is_after_part = place + len(morpheme), not kind.startswith(("PREF", "PTK"))
    if cuts or word in word_list("de"):
        return tuple(cuts)
    # The tagger takes a word whole if it does not know its first part, as in Routingmethode.
    heads = (cut for cut in range(_SHORTEST_PART + 1, len(word) - _SHORTEST_PART - 1) if is_noun(word[cut:]))
    return tuple(islice(heads, 1))


def _after_hyphen(word: str) -> int:
    return max(word.rfind("-"), word.rfind(" ")) + 1


def _head_of(word: str) -> int:
    """Where the part begins that gives a compound its gender and its endings."""
    start = _after_hyphen(word)
    return start + max(cuts_in(word[start:].capitalize()), default=0) if word[start:] else 0


@lru_cache(maxsize=2**14)
def linked(noun: str) -> str:
    """The form that a noun has before another part: `Auftrags`, `Tabellen`. One in capitals is quoted as it is."""
    if not noun[-1:].islower():
        return noun
    if ending := _ALWAYS_S.search(noun):
        return noun[: ending.end()] + "s"
    if _DROPS_E.search(noun.lower()):
        return noun[:-1]
    heads = [noun[start:].capitalize() for start in dict.fromkeys([_after_hyphen(noun), _head_of(noun)])]
    link = next((link for link in map(_usual_link, heads) if link is not None), None)
    if link is None:
        own = nouns_of(noun)[0]
        return own.plural if own.oblique == own.plural and noun.endswith(("e", "t")) and is_noun(heads[-1]) else noun
    return noun + link


def _usual_link(noun: str) -> str | None:
    """What follows it in most of the word list's compounds that begin with it. None if there are too few."""
    lemmas, votes = word_list("de"), Counter[str]()
    links = [link for link in _LINKS if link != "er" or _is_form(noun + link, noun)]  # not Designer
    for word in word_tables("de").beginning_with(noun) if is_noun(noun) else ():
        rests = {link: word[len(noun + link) :] for link in links if word.startswith(noun + link)}
        if lemmas[word] == word:
            votes.update(link for link, rest in rests.items() if len(rest) > _SHORTEST_PART and is_noun(rest))
    link = max(links, key=votes.__getitem__)
    return link if votes[link] >= _FEWEST_COMPOUNDS else None


def joined(first: str, second: str) -> str:
    """One word, with a hyphen if it would be hard to read, or a side is no German noun. `first` has its link."""
    first, second = first.replace(" ", "-"), second.replace(" ", "-")
    closed, last = first + second.lower(), first[_head_of(first) :]
    is_plain = len(closed) <= _LONGEST_CLOSED and all(regex.fullmatch(r"\p{L}\p{Ll}{2,}", it) for it in (first, second))
    is_german = (is_noun(last) or is_noun(last.removesuffix("s"))) and is_noun(second[_head_of(second) :])
    is_legible = len(first) > 4 and (len(second) > 4 or _head_of(closed) == len(first))
    if is_plain and is_german and is_legible:
        return closed
    return f"{first}-{second[0].upper()}{second[1:]}"


# The gender of a German noun: from its forms where they tell, and else from a translation model.

_FRAMES = {
    "A new one.": {"m": "Ein neuer {}.", "f": "Eine neue {}.", "n": "Ein neues {}."},
    "The {}": {"m": "Der {}", "f": "Die {}", "n": "Das {}"},
    "": {"m": "für den {}", "f": "für die {}", "n": "für das {}"},  # no source, so that only the noun decides
}
_UNLIKELY_FEMININE = 6.0  # nats; a model takes a word that it does not know for a feminine


class Genders:
    def __init__(self, score: Scorer) -> None:
        self._score = score
        self._asked: dict[Noun, str] = {}

    def of(self, noun: Noun) -> str:
        if len(noun.genders) == 1:
            return noun.genders
        if noun not in self._asked:
            word = noun.singular.capitalize() if _is_noun_in_capitals(noun.singular) else noun.singular
            self._asked[noun] = self._ask(capitalised(word[_head_of(word) :]), noun.genders)
        return self._asked[noun]

    def _ask(self, head: str, genders: str) -> str:
        pairs = [(source.format(head), frames[it].format(head)) for it in genders for source, frames in _FRAMES.items()]
        losses, size = self._score(pairs), len(_FRAMES)
        totals = {gender: sum(losses[index * size : (index + 1) * size]) for index, gender in enumerate(genders)}
        if "f" in totals and not head.endswith(("a", "e")):
            totals["f"] += _UNLIKELY_FEMININE
        return min(totals, key=totals.__getitem__)
