"""Telling when a translation has lost a negation, or gained one."""

from functools import lru_cache

from dynfact.languages import conventions_of
from dynfact.languages.codes import LanguagePair
from dynfact.languages.conventions import compiled
from dynfact.text.values.value import folded


def changes_negation(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether one side surely negates, and nothing on the other can stand for that."""
    ours, theirs = count_negations(source, pair[0]), count_negations(translation, pair[1])
    if not (ours or theirs):
        return False
    # One that was copied is in a title, such as "No Time to Die", or is found as a leftover.
    copied = set(compiled(conventions_of(pair[0]).negation).findall(folded(source))) & set(folded(translation).split())
    lost, gained = _sure(source, pair[0]) - theirs - len(copied), _sure(translation, pair[1]) - ours
    return (lost > 0 and lost > _implied(translation, pair[1])) or (gained > 0 and gained > _implied(source, pair[0]))


@lru_cache(maxsize=2048)
def count_negations(text: str, language: str) -> int:
    return len(compiled(conventions_of(language).negation).findall(folded(text)))


def _sure(text: str, language: str) -> int:
    """Without the idioms that negate nothing."""
    return count_negations(compiled(conventions_of(language).false_negation).sub(" ", folded(text)), language)


def _implied(text: str, language: str) -> int:
    """Words such as "unknown" and "hardly"."""
    return len(compiled(conventions_of(language).implied_negation).findall(folded(text)))
