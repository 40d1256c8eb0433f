"""Parts of speech in English and German, from the Hanover Tagger."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import regex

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
