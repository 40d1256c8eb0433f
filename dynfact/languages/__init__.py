"""What is known about each language. To add one, write its file and list it here."""

from dynfact.languages.chinese import CHINESE
from dynfact.languages.codes import primary_language
from dynfact.languages.english import ENGLISH
from dynfact.languages.french import FRENCH
from dynfact.languages.german import GERMAN
from dynfact.languages.japanese import JAPANESE
from dynfact.languages.language import Language
from dynfact.languages.others import OTHERS
from dynfact.languages.romanian import ROMANIAN

LANGUAGES = {language.code: language for language in [CHINESE, ENGLISH, FRENCH, GERMAN, JAPANESE, ROMANIAN, *OTHERS]}


def language_of(tag: str) -> Language:
    code = primary_language(tag)
    return LANGUAGES.get(code) or Language(code=code)
