"""Language tags such as `pt-BR`, and what a language is called."""

import re
from functools import cache

import langcodes

LanguagePair = tuple[str, str]
"""The tags of the source and the target language."""


def primary_language(tag: str) -> str:
    """`pt` for `pt-BR`."""
    return re.split("[-_]", tag)[0].lower()


def is_same_pair(one: LanguagePair, other: LanguagePair) -> bool:
    """Regions and scripts are ignored."""
    return list(map(primary_language, one)) == list(map(primary_language, other))


@cache
def language_name(tag: str, in_language: str = "en") -> str:
    if not (langcodes.tag_is_valid(tag) and langcodes.tag_is_valid(in_language)):
        return tag
    return langcodes.get(primary_language(tag)).display_name(primary_language(in_language))


def is_language_code(text: str) -> bool:
    """For two-letter codes only, with or without a region: most short words are some language's three-letter code."""
    return len(primary_language(text)) == 2 and langcodes.tag_is_valid(text)


def closest_language(wanted: str, offered: list[str]) -> str | None:
    """`en-GB` itself if it is on offer, else any English."""
    same = [tag for tag in offered if primary_language(tag) == primary_language(wanted)]
    exact = [tag for tag in same if tag.lower().replace("_", "-") == wanted.lower().replace("_", "-")]
    return next(iter(exact or same), None)
