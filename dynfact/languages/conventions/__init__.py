"""How each language writes values, abbreviations and negations. To add one, write its file and list it here."""

from dynfact.languages.codes import LanguagePair, primary_language
from dynfact.languages.conventions.conventions import Conventions
from dynfact.languages.conventions.english import ENGLISH
from dynfact.languages.conventions.french import FRENCH
from dynfact.languages.conventions.german import GERMAN
from dynfact.languages.conventions.romanian import ROMANIAN

CONVENTIONS = {conventions.code: conventions for conventions in [ENGLISH, FRENCH, GERMAN, ROMANIAN]}


def conventions_of(tag: str) -> Conventions:
    """Only for a language that `has_conventions`."""
    return CONVENTIONS[primary_language(tag)]


def has_conventions(tag: str) -> bool:
    return primary_language(tag) in CONVENTIONS


def can_compare(pair: LanguagePair) -> bool:
    """Whether enough is known to check a translation against its source."""
    return all(map(has_conventions, pair)) and primary_language(pair[0]) != primary_language(pair[1])
