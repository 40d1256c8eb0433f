"""Telling when words of the source were left in a translation."""

import re
from functools import cache

import regex

from dynfact.languages import can_compare, conventions_of
from dynfact.languages.codes import LanguagePair
from dynfact.text.words import PROSE_WORD, is_content

_QUOTED = regex.compile(r"""["“„«»][^"“”„«»]*["“”«»]|(?<!\w)['‘‚][^'‘’]*['‘’](?!\w)|\([^()]*\)""")
_IN_NAME = regex.compile(r"(?<=(?P<before>\p{Lu}\w*) )\p{Ll}{1,4}(?: \p{Ll}{1,3})?(?=(?P<after> \p{Lu}\w?))")


def has_leftovers(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether a word was copied that only the source language has, and that is in no name or quotation."""
    copied = set(PROSE_WORD.findall(source)) & set(PROSE_WORD.findall(translation))
    foreign = {word for word in copied if word.islower() and _telltale(pair).fullmatch(word)}
    if not foreign:
        return False
    # A sentence that is all in quotation marks is speech, and no title.
    text = _QUOTED.sub(lambda quoted: " " if len(quoted[0]) < len(translation) - 2 else quoted[0], translation)
    text = _IN_NAME.sub(lambda small: "" if _is_in_name(small, source) else small[0], text)
    return any(word in foreign and is_content(word, pair[1]) for word in PROSE_WORD.findall(text))


def is_copy(source: str, translation: str) -> bool:
    ours, theirs = source.casefold(), translation.casefold()
    return ours.split(maxsplit=1)[:1] == theirs.split(maxsplit=1)[:1] and ours.split() == theirs.split()


def is_untranslated(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether it is the source again, and that is more than a name or a word that both languages have."""
    if not (can_compare(pair) and is_copy(source, translation)):
        return False
    is_sentence = source[:1].isupper() and sum(map(str.islower, PROSE_WORD.findall(source))) >= 2
    return is_sentence or has_leftovers(source, source, pair)


def begins_as_copy(source: str, draft: str, rival: str) -> bool:
    """Whether a draft begins by copying, and a rival still has its first word, which only looks like a name."""
    words = source.split()
    return len(words) > 1 and draft.split()[:2] == words[:2] and words[1].islower() and rival.split()[:1] == words[:1]


def _is_in_name(small: regex.Match[str], source: str) -> bool:
    """Whether the small words are part of a name, as "of the" is in "Lord of the Rings"."""
    return f"{small['before']} {small[0]}{small['after']}".lower() in source.lower()


@cache
def _telltale(pair: LanguagePair) -> re.Pattern[str]:
    source = conventions_of(pair[0])
    return re.compile("|".join([*source.function_words, rf"\w{{3,}}(?:{source.own_endings})"]))
