"""Runs of letters, their dictionary forms, and their parts of speech."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import regex

from dynfact.languages.word_lists import WordTable, word_tables

LETTERS = regex.compile(r"[\p{L}\p{M}]+")

# Dictionary forms, from simplemma's word lists. A list takes a second or more to load, so that waits for a term.


def word_list(code: str) -> WordTable:
    """From each known form to its lemma. It is empty for a language that the library lacks."""
    return word_tables(code).lemmas


@lru_cache(maxsize=2**16)
def lemma_of(word: str, code: str) -> str | None:
    """The spelling that is given comes first, since German's `Last` and `last` are different words."""
    return next(filter(None, map(word_list(code).get, [word, word.lower(), word.capitalize()])), None)


def is_common_word(word: str, code: str) -> bool:
    """Whether the list has it in lower case, and not as a form of a name."""
    return word_list(code).get(word.lower(), "").islower()


def forms_of(lemma: str, code: str) -> list[str]:
    """The lemma, and then its other forms."""
    return [lemma, *word_tables(code).forms.get(lemma, "").split()]


# Parts of speech in English and German, from the Hanover Tagger.

WordClass = Literal["noun", "name", "verb", "other"]

_MODELS = {"en": "morphmodel_en.pgz", "de": "morphmodel_ger.pgz"}
_TOKENS = {
    "en": regex.compile(r"[\p{L}\p{M}\p{N}]+?(?=n['’]t\b)|n['’]t\b|(?<=\w)['’]\p{L}{1,2}\b|[\p{L}\p{M}\p{N}]+|\S"),
    "de": regex.compile(r"[\p{L}\p{M}\p{N}]+(?:-[\p{L}\p{M}\p{N}]+)*(?:-(?=[ ,]))?|\S"),
}
_LONGEST_WORD = 40  # the tagger's time grows faster than a word's length, and a word's end says most


class Tagged(NamedTuple):
    text: str
    start: int
    end: int
    tag: str
    """CLAWS5 for English and STTS for German, as the tagger spells them."""


@cache
def tagger(code: str) -> Any:
    from HanTa.HanoverTagger import HanoverTagger

    # The model is a pickle, and a bare name would be looked for in the working folder first.
    loaded = HanoverTagger(str(files("HanTa") / _MODELS[code]))
    # Nearly all of its time goes into words that are not in its own list, which it would analyse at each sight.
    loaded.analyze_forward = lru_cache(maxsize=2**16)(loaded.analyze_forward)
    return loaded


@lru_cache(maxsize=2**13)  # a GPU's group of documents fits
def tag(text: str, code: str) -> tuple[Tagged, ...]:
    tokens = list(_TOKENS[code].finditer(text))
    words = [token[0][0] + token[0][1:][-_LONGEST_WORD:] for token in tokens]
    tags = tagger(code).tag_sent([word.replace("’", "'") for word in words], taglevel=0)
    return tuple(Tagged(it[0], it.start(), it.end(), name) for it, name in zip(tokens, tags, strict=True))
