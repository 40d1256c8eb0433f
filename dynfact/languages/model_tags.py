"""The names that multilingual models have for languages: `por_Latn`, `pt_XX` or `pob` for `pt-BR`."""

from collections.abc import Collection

from dynfact.languages.codes import closest_language, is_bare, primary_language

_MEANINGS = {
    "ns": "nso",  # M2M100's Northern Sotho
    "sat_Beng": "sat-Olck",  # NLLB's Santali is in Ol Chiki, whatever its tag says
    "pob": "pt-BR",  # this one and the next two are OPUS-MT's
    "zhs": "zh-Hans",
    "zht": "zh-Hant",
}
_WITHDRAWN = {"mo", "mol", "sh", "hbs"}  # they are read as Romanian and Serbian, whose own tags should win


def model_tag(language: str, tags: Collection[str], to_read: bool = False) -> str | None:
    """Which of a model's tags serves a language. A script that was asked for is never swapped for another.

    `to_read` is for a source language, which a model with a bare `zh` reads in either script.
    """
    if language in tags:
        return language
    related = related_tags(language, tags)
    if found := closest_language(language, related):
        return related[found]
    return next((tag for meaning, tag in related.items() if is_bare(language) or (to_read and is_bare(meaning))), None)


def related_tags(language: str, tags: Collection[str]) -> dict[str, str]:
    """The model's tags for the language in any script, each under the standard tag that it means."""
    meanings = {_MEANINGS.get(tag, tag): tag for tag in sorted(tags, key=lambda tag: (tag in _WITHDRAWN, tag))}
    primary = primary_language(language)
    return {meaning: tag for meaning, tag in meanings.items() if primary_language(meaning) == primary}
