"""Words, their stems, and which of them carry content."""

import logging
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import regex
import snowballstemmer
import stopwordsiso

from dynfact.documents.spans import LETTER
from dynfact.documents.text import primary_language
from dynfact.errors import DynfactError

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
_WORD = regex.compile(rf"{LETTER}+|\p{{Han}}+|[\p{{Katakana}}ー]+|\p{{Hiragana}}+|\p{{Thai}}+")


class Word(NamedTuple):
    text: str
    start: int
    end: int


def import_jieba(module: str = "jieba") -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            import_module("jieba").setLogLevel(logging.WARNING)
            return import_module(module)
    except ImportError as error:
        raise DynfactError("Chinese word segmentation needs jieba: pip install jieba") from error


def find_words(text: str, language: str) -> list[Word]:
    """Without punctuation. jieba cuts Chinese; Japanese is cut where its script changes."""
    if primary_language(language) == "zh":
        return [Word(*found) for found in import_jieba().tokenize(text) if _WORD.search(found[0])]
    return [Word(found[0], *found.span()) for found in _WORD.finditer(text)]


def fold(text: str) -> str:
    """The same for every letter case, and for every way of encoding one letter."""
    return unicodedata.normalize("NFC", text).casefold().replace("’", "'")


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """From a word to its folded Snowball stem. A language that Snowball lacks is only folded."""
    from dynfact.documents.languages import language_name

    name = language_name(language).lower()
    if name not in snowballstemmer.algorithms():
        return fold
    snowball = snowballstemmer.stemmer(name)
    return lru_cache(maxsize=2**17)(lambda word: snowball.stemWord(fold(word)))


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(map(fold, stopwordsiso.stopwords(primary_language(language))))


def is_content(word: str, language: str) -> bool:
    return len(word) > 1 and any(map(str.isalpha, word)) and fold(word) not in _stop_words(language)


def is_in_source_language(text: str, pair: tuple[str, str]) -> bool:
    """By the function words that only one of the two languages has."""
    words = [fold(word.text) for word in find_words(text, "en") if len(word.text) > 1]
    kinds = [(not is_content(word, pair[0]), not is_content(word, pair[1])) for word in words]
    return kinds.count((True, False)) >= 3 + 2 * kinds.count((False, True))
