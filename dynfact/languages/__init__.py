"""What is known about each language. To add one, write its file and list it here."""

from dynfact.languages.chinese import CHINESE
from dynfact.languages.codes import LanguagePair, primary_language
from dynfact.languages.conventions import Conventions
from dynfact.languages.english import ENGLISH
from dynfact.languages.french import FRENCH
from dynfact.languages.german import GERMAN
from dynfact.languages.language import Language
from dynfact.languages.others import JAPANESE, OTHERS
from dynfact.languages.romanian import ROMANIAN

LANGUAGES = {language.code: language for language in [CHINESE, ENGLISH, FRENCH, GERMAN, JAPANESE, ROMANIAN, *OTHERS]}


def language_of(tag: str) -> Language:
    code = primary_language(tag)
    return LANGUAGES.get(code) or Language(code=code)


def conventions_of(tag: str) -> Conventions:
    """Only for a language that `has_conventions`."""
    conventions = language_of(tag).conventions
    assert conventions is not None
    return conventions


def has_conventions(tag: str) -> bool:
    return language_of(tag).conventions is not None


def can_compare(pair: LanguagePair) -> bool:
    """Whether enough is known to check a translation against its source."""
    return all(map(has_conventions, pair)) and primary_language(pair[0]) != primary_language(pair[1])
