"""Runs of letters, their dictionary forms, and their parts of speech."""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import regex

LETTERS = regex.compile(r"[\p{L}\p{M}]+")

# Dictionary forms, from simplemma's word lists. A list takes a second or more to load, so that waits for a term.

_LISTED_AS = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


@cache
def word_list(code: str) -> Mapping[str, str]:
    """From each known form to its lemma. It is empty for a language that the library lacks."""
    from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

    try:
        return DEFAULT_DICTIONARY_FACTORY.get_dictionary(_LISTED_AS.get(code, code))
    except ValueError:
        return {}


@lru_cache(maxsize=2**16)
def lemma_of(word: str, code: str) -> str | None:
    """The spelling that is given comes first, since German's `Last` and `last` are different words."""
    return next(filter(None, map(word_list(code).get, [word, word.lower(), word.capitalize()])), None)


def forms_of(lemma: str, code: str) -> list[str]:
    """The lemma, and then its other forms."""
    return [lemma, *_forms_by_lemma(code).get(lemma, "").split()]


@cache
def _forms_by_lemma(code: str) -> dict[str, str]:
    """The forms share one string, which for Polish saves some hundred megabytes."""
    forms: dict[str, str] = {}
    for form, lemma in word_list(code).items():
        if form != lemma and " " not in form:
            forms[lemma] = f"{forms.get(lemma, '')} {form}"
    return forms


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
    return HanoverTagger(str(files("HanTa") / _MODELS[code]))


@lru_cache(maxsize=2**10)
def tag(text: str, code: str) -> tuple[Tagged, ...]:
    tokens = list(_TOKENS[code].finditer(text))
    words = [token[0][0] + token[0][1:][-_LONGEST_WORD:] for token in tokens]
    tags = tagger(code).tag_sent([word.replace("’", "'") for word in words], taglevel=0)
    return tuple(Tagged(it[0], it.start(), it.end(), name) for it, name in zip(tokens, tags, strict=True))
