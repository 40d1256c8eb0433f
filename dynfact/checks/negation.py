"""Telling when a translation has lost a negation, or gained one."""

from functools import lru_cache
from typing import NamedTuple

import regex

from dynfact.languages import conventions_of
from dynfact.languages.codes import LanguagePair
from dynfact.text.values.value import folded


class _Negations(NamedTuple):
    sure: int
    possible: int
    """This also counts idioms that negate nothing, and words such as "unknown" and "hardly"."""


def changes_negation(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether one side surely negates, and nothing on the other can stand for that."""
    if not (count_negations(source, pair[0]) or count_negations(translation, pair[1])):
        return False
    ours, theirs = _negations(source, pair[0]), _negations(translation, pair[1])
    copied = set(regex.findall(conventions_of(pair[0]).negation, folded(source))) & set(folded(translation).split())
    # One that was copied is in a title, such as "No Time to Die", or is found as a leftover.
    return ours.sure > theirs.possible + len(copied) or theirs.sure > ours.possible


@lru_cache(maxsize=2048)
def count_negations(text: str, language: str) -> int:
    return len(regex.findall(conventions_of(language).negation, folded(text)))


def _negations(text: str, language: str) -> _Negations:
    conventions = conventions_of(language)
    sure = count_negations(regex.sub(conventions.false_negation, " ", folded(text)), language)
    implied = len(regex.findall(conventions.implied_negation, folded(text)))
    return _Negations(sure, count_negations(text, language) + implied)
