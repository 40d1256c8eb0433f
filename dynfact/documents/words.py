"""Words, their stems, and which of them carry content."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import regex
import snowballstemmer
import stopwordsiso

from dynfact.documents.spans import LETTER
from dynfact.languages import language_of
from dynfact.languages.codes import language_name, primary_language

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
_WORD = regex.compile(rf"{LETTER}+|\p{{Han}}+|[\p{{Katakana}}ー]+|\p{{Hiragana}}+|\p{{Thai}}+")


class Word(NamedTuple):
    text: str
    start: int
    end: int


def find_words(text: str, language: str) -> list[Word]:
    """Without punctuation. Text that has no spaces is cut by its language's segmenter, or where its script changes."""
    segmented = language_of(language).segment(text)
    if segmented is None:
        return [Word(found[0], *found.span()) for found in _WORD.finditer(text)]
    return [Word(*found) for found in segmented if _WORD.search(found[0])]


def fold(text: str) -> str:
    """The same for every letter case, and for every way of encoding one letter."""
    return unicodedata.normalize("NFC", text).casefold().replace("’", "'")


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """From a word to its folded Snowball stem. A language that Snowball lacks is only folded."""
    name = language_name(primary_language(language)).lower()
    if name not in snowballstemmer.algorithms():
        return fold

    @lru_cache(maxsize=2**17)
    def stem(word: str) -> str:
        # A Snowball stemmer keeps the word that it is working on, so threads cannot share one.
        return snowballstemmer.stemmer(name).stemWord(fold(word))

    return stem


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(map(fold, stopwordsiso.stopwords(primary_language(language))))


@lru_cache(maxsize=2**16)
def is_content(word: str, language: str) -> bool:
    return len(word) > 1 and any(map(str.isalpha, word)) and fold(word) not in _stop_words(language)


def is_in_source_language(text: str, pair: tuple[str, str]) -> bool:
    """By the function words that only one of the two languages has."""
    words = [fold(word.text) for word in find_words(text, "en") if len(word.text) > 1]
    kinds = [(not is_content(word, pair[0]), not is_content(word, pair[1])) for word in words]
    return kinds.count((True, False)) >= 3 + 2 * kinds.count((False, True))
