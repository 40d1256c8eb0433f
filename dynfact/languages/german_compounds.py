"""Taking German compounds apart, and making new ones."""

from functools import lru_cache
from itertools import islice

import regex

from dynfact.languages.lemmas import word_list
from dynfact.languages.tagging import tagger

_LONGEST, _LONGEST_CLOSED, _SHORTEST_PART = 60, 32, 3
_TAKES_S = regex.compile(
    r"(?:..ung|heit|keit|schaft|ion|tät|ling|tum|sicht|arbeit|trag|..stand|..gang|griff|kauf|verlauf|verkehr|betrieb"
    r"|bereich|bericht|geschäft|recht|amt|kunft|gebot|versuch|brauch|leben|nehmen|verfahren|gleich|entwurf|darf|halt)$"
)
_TAKES_EN = regex.compile(r"(?:itor|ient|ferant|dent|..ist|nachricht|schrift)$")
_DROPS_E = regex.compile(r"(?:schule|farbe|grenze|sprache|kontrolle|adresse|wolle|miete)$")
_KEEPS_E = regex.compile(r"(?:age|gabe|nahme|lyse|ie|ee|eige|pflege|hilfe|ce|ase|ore|code|wärme|reise|gemeinde)$")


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


def head_of(word: str) -> int:
    """Where the part begins that gives a compound its gender and its endings."""
    start = max(word.rfind("-"), word.rfind(" ")) + 1
    return start + max(cuts_in(word[start:].capitalize()), default=0) if word[start:] else 0


def linked(noun: str) -> str:
    """The form that a noun has before another part: `Auftrags`, `Tabellen`."""
    lower = noun.lower()
    if _TAKES_S.search(lower):
        return noun + "s"
    if _DROPS_E.search(lower):
        return noun[:-1]
    head = noun[head_of(noun) :].capitalize()
    link = "n" if noun.endswith("e") and not _KEEPS_E.search(lower) else "en" * bool(_TAKES_EN.search(lower))
    return noun + link if word_list("de").get(head + link) == head else noun


def joined(first: str, second: str) -> str:
    """One word, with a hyphen if it would be hard to read, or a side is no German noun. `first` has its link."""
    first, second = first.replace(" ", "-"), second.replace(" ", "-")
    closed, last = first + second.lower(), first[head_of(first) :]
    is_plain = len(closed) <= _LONGEST_CLOSED and all(regex.fullmatch(r"\p{L}\p{Ll}{2,}", it) for it in (first, second))
    is_german = (is_noun(last) or is_noun(last.removesuffix("s"))) and is_noun(second[head_of(second) :])
    is_legible = len(first) > 4 and (len(second) > 4 or head_of(closed) == len(first))
    if is_plain and is_german and is_legible:
        return closed
    return f"{first}-{second[0].upper()}{second[1:]}"
