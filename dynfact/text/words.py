"""What counts as a word, how words are folded and stemmed, and which of them carry content."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import regex
import snowballstemmer
import stopwordsiso

from dynfact.languages import language_of
from dynfact.languages.codes import language_name, primary_language
from dynfact.languages.morphology import LETTERS

# Scripts without spaces between words are cut in different ways for different uses.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
UNSPACED = regex.compile(_UNSPACED)
LETTER = rf"(?:(?!{_UNSPACED})[\p{{L}}\p{{M}}\p{{N}}])"
"""A pattern for a letter or digit of a script that puts spaces between its words."""
SPACED_WORD = regex.compile(rf"[[a-zA-Z\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+", regex.VERSION1)
"""It skips the other scripts, where a word's edges cannot be seen."""
ANY_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
"""In any script, so a Chinese clause is one."""
_WORD_BY_SCRIPT = regex.compile(
    rf"{SPACED_WORD.pattern}|\p{{Han}}+|[\p{{Katakana}}ー]+|\p{{Hiragana}}+|\p{{Thai}}+", regex.VERSION1
)

# Punctuation inside a word.
CASED_WORD = regex.compile(rf"{ANY_WORD.pattern}(?:['’.]{LETTERS.pattern})*")
"""What has one letter case: `U.S` and `don't` are one each, and `X-ray` is two."""
COUNTED_WORD = regex.compile(r"\w+(?:['’.-]\w+)*")
"""As a reader counts them: `X-ray`, `2.5` and `file_name` are one each."""
PROSE_WORD = re.compile(r"(?<![\w./\\@=#-])[^\W\d_]+(?:['’-][^\W\d_]+)*(?![\w/\\(=-]|\.\w)")
"""Never a part of a path, an address or a program's name for something."""

# Digits apart from letters, since a translation copies the 3 of `3rd` and not the rest.
_OWN_LETTER = rf"(?:(?!{_UNSPACED})[\p{{L}}\p{{M}}])"
NUMBER_WORD_OR_MARK = regex.compile(rf"\d+|{_UNSPACED}|{_OWN_LETTER}+|[^\s\w]")
_NUMBER_OR_NAME = regex.compile(rf"\d+|\p{{Lu}}{_OWN_LETTER}+")

_HAN = regex.compile(r"\p{Han}")
_PREFIX = 5  # letters; enough to tell most words apart, and few enough to overlook their endings


class Word(NamedTuple):
    text: str
    start: int
    end: int


def find_words(text: str, language: str) -> list[Word]:
    """Without punctuation. Text that has no spaces is cut by its language's segmenter, or where its script changes."""
    segmented = language_of(language).segment(text)
    if segmented is None:
        return [Word(found[0], *found.span()) for found in _WORD_BY_SCRIPT.finditer(text)]
    return [Word(*found) for found in segmented if _WORD_BY_SCRIPT.search(found[0])]


def numbers_and_names(text: str) -> set[str]:
    """What a translation tends to copy. The first word's capital does not make it a name."""
    return {word[0] for word in _NUMBER_OR_NAME.finditer(text) if word.start() or not word[0].istitle()}


def length_in_letters(text: str) -> int:
    """A Chinese character says about as much as three letters do."""
    return len(text) if text.isascii() else len(text) + 2 * len(_HAN.findall(text))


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


def prefix_stem(word: str) -> str:
    """A rough stem that is the same in every language, for comparing a text's words with its translation's."""
    return word if word.isdigit() else word.lower().removesuffix("s")[:_PREFIX] or word


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(map(fold, stopwordsiso.stopwords(primary_language(language))))


@lru_cache(maxsize=2**16)
def is_content(word: str, language: str) -> bool:
    return len(word) > 1 and any(map(str.isalpha, word)) and fold(word) not in _stop_words(language)


def is_in_source_language(text: str, pair: tuple[str, str]) -> bool:
    """By the function words that only one of the two languages has."""
    words = _WORD_BY_SCRIPT.findall(fold(text))
    ours, theirs = (sum(map(_own_function_words(*own).__contains__, words)) for own in (pair, pair[::-1]))
    return ours >= 3 + 2 * theirs


@cache
def _own_function_words(language: str, other: str) -> frozenset[str]:
    return frozenset(word for word in _stop_words(language) if is_content(word, other))


# The words and punctuation marks by which texts are indexed and compared. Stored keys are made of these words.

# Chinese, Thai and most of Japanese go by character, so that a store does not depend on a segmenter's version.
_BY_CHARACTER = f"[{_UNSPACED}ー]"
_INDEXED_WORD = rf"[[a-zA-Z0-9\p{{L}}\p{{M}}\p{{N}}]--{_BY_CHARACTER}]+|[\p{{Katakana}}ー]+|{_BY_CHARACTER}"
_INDEXED_WORDS = regex.compile(_INDEXED_WORD, regex.VERSION1)
TOKEN = regex.compile(rf"{_INDEXED_WORD}|[^\s\p{{C}}`]", regex.VERSION1)

# The same for ASCII, several times faster.
_ASCII_TOKEN = re.compile(r"[a-zA-Z0-9]+|[!-_{-~]")
_ASCII_FOLDED = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))


def tidy(text: str) -> str:
    """With single spaces, and one encoding for each letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def tokens_of(text: str) -> list[str]:
    """Words and punctuation marks. Backticks are markup, and do not count."""
    return (_ASCII_TOKEN if text.isascii() else TOKEN).findall(text)


def words_of(text: str) -> list[str]:
    """In lower case and without punctuation. The script decides where words end, whatever the language."""
    if text.isascii():
        return text.encode().translate(_ASCII_FOLDED).decode().split()
    return _INDEXED_WORDS.findall(fold(text))


def word_pairs(words: list[str]) -> list[str]:
    """Neighbours as one term each, with the first and the last word paired with the edge."""
    return [f"{left}·{right}" for left, right in zip(["", *words], [*words, ""], strict=True)]
