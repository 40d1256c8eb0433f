"""The words and punctuation marks by which texts are indexed and compared."""

import re
import unicodedata

import regex

from dynfact.documents.words import fold

# Chinese, Thai and most of Japanese go by character, so that a store does not depend on a segmenter's version.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
_WORD = rf"[[a-zA-Z0-9\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+|[\p{{Katakana}}ー]+|{_UNSPACED}"
_WORDS = regex.compile(_WORD, regex.VERSION1)
TOKEN = regex.compile(rf"{_WORD}|[^\s\p{{C}}`]", regex.VERSION1)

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
    return _WORDS.findall(fold(text))


def word_pairs(words: list[str]) -> list[str]:
    """Neighbours as one term each, with the first and the last word paired with the edge."""
    return [f"{left}·{right}" for left, right in zip(["", *words], [*words, ""], strict=True)]
