"""Language tags such as `pt-BR`: what they mean, which of them serve for each other, and what a language is called.

This is the one place that parses a tag. Everywhere else a tag stays as the user wrote it, since it also names files.
"""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache

import langcodes
from langcodes.data_dicts import MACROLANGUAGES

from dynfact.errors import DynfactError

LanguagePair = tuple[str, str]
"""The tags of the source and the target language."""

_NOT_BCP_47 = {"@latin": "-Latn", "@cyrillic": "-Cyrl", "-chs": "-Hans", "-cht": "-Hant"}  # gettext's and .NET's
_USUAL_CODES = {"nb": "no", "fil": "tl", "fuv": "ff", "pbt": "ps", "quy": "qu"}  # pairs that langcodes keeps apart
_USUAL_SCRIPTS = {"Hang": "Kore"}


@lru_cache(maxsize=1024)
def _parse_tag(tag: str) -> langcodes.Language | None:
    """None for a label that is no language's, such as `l1`. A locale such as `sr_RS.UTF-8@latin` is read too."""
    text = re.sub(r"\.[\w-]+", "", tag.lower()).replace("_", "-")
    for ending, script in _NOT_BCP_47.items():
        if text.endswith(ending):
            language, dash, rest = text.removesuffix(ending).partition("-")
            text = language + script + dash + rest
    text = text.partition("@")[0]
    parsed = langcodes.get(text) if text.isascii() and langcodes.tag_is_valid(text) else None
    return parsed if parsed and parsed.language else None


def tag_named(text: str) -> str | None:
    """For a language's code, or its name in any language, such as `ger`, `German` or `Deutsch`."""
    if len(text) > 100 or text.lower() in ("", "all", "any"):
        return None
    if _parse_tag(text):
        return text
    with suppress(LookupError):
        return str(langcodes.find(text))
    return None


def check_tag(tag: str) -> None:
    """For where a label that is no language's cannot serve."""
    if _parse_tag(tag) is None:
        advice = "use one such as en or pt-BR"
        with suppress(LookupError):
            advice = f"did you mean {langcodes.find(tag)}?"
        raise DynfactError(f"{tag!r} is not a language code: {advice}")


@lru_cache(maxsize=1024)
def primary_language(tag: str) -> str:
    """The usual code of the language alone: `pt` for `pt-BR`, and `zh` for `zho_Hant` or `cmn`."""
    parsed = _parse_tag(tag)
    code = str(parsed.prefer_macrolanguage().language) if parsed else re.split("[-_]", tag)[0].lower()
    return _USUAL_CODES.get(code, code)


def as_language_tag(tag: str) -> str:
    """As files must state it, by BCP 47: `pt-BR` for `pt_BR`, and `sr-Latn` for `sr@latin`."""
    parsed = _parse_tag(tag) if re.search("[_@.]", tag) else None
    return parsed.to_tag() if parsed else tag.replace("_", "-")


def region_of(tag: str) -> str | None:
    parsed = _parse_tag(tag)
    return parsed.territory if parsed else None


def script_of(tag: str) -> str | None:
    """As stated, or else the likely one: `Hant` for `zh-TW`, and `Hans` for `zh`."""
    parsed = _parse_tag(tag)
    script = parsed.prefer_macrolanguage().maximize().script if parsed else None
    return script and _USUAL_SCRIPTS.get(script, script)


def has_unusual_script(tag: str) -> bool:
    return script_of(tag) != script_of(primary_language(tag))


def is_bare(tag: str) -> bool:
    """Whether it names neither a script nor a region."""
    parsed = _parse_tag(tag)
    return not (parsed and (parsed.script or parsed.territory))


def is_same_language(one: str, other: str) -> bool:
    """Scripts must agree, and regions need not."""
    scripts = {script_of(one), script_of(other)} - {None}
    return primary_language(one) == primary_language(other) and len(scripts) < 2


def is_part_of(tag: str, wider: str) -> bool:
    """In any script. Croatian is part of `sh`, and Cantonese of `zh`."""
    own = primary_language(tag)
    return primary_language(wider) in (own, primary_language(MACROLANGUAGES.get(own, own)))


def is_same_pair(one: LanguagePair, other: LanguagePair) -> bool:
    """Whether what was made for one may serve the other. What was made for a bare `sr` can be in either script."""
    return all(
        primary_language(a) == primary_language(b) if is_bare(a) or is_bare(b) else is_same_language(a, b)
        for a, b in zip(one, other, strict=True)
    )


def closest_language(wanted: str, offered: Iterable[str]) -> str | None:
    """`en-GB` itself if it is on offer, else the nearest English. Never one in another script."""
    same = [tag for tag in offered if is_same_language(tag, wanted)]
    return min(same, key=lambda tag: _remoteness(wanted, tag), default=None)


def _remoteness(wanted: str, offered: str) -> tuple[int, ...]:
    ours, theirs = _parse_tag(wanted), _parse_tag(offered)
    if not (ours and theirs):
        return (wanted.lower() != offered.lower(),)
    here, there = ("-".join(filter(None, [primary_language(tag), region_of(tag)])) for tag in (wanted, offered))
    return (
        theirs.territory != ours.territory,
        langcodes.tag_distance(here, there, ignore_script=True),
        theirs.territory is not None,
        theirs.script is None,  # `cmn_Hans` is surer to be in the script than `cmn`
        theirs.language != ours.language,
        theirs.variants != ours.variants,
    )


def language_name(tag: str, in_language: str = "en") -> str:
    """With its script and region: `Portuguese (Brazil)`, or `Chinese (Traditional, Taiwan)` for `zh-TW`.

    For the language's name alone, pass `primary_language(tag)`.
    """
    parsed, spoken = _parse_tag(tag), _parse_tag(primary_language(in_language))
    if not (parsed and spoken):
        return tag
    script = script_of(tag) if has_unusual_script(tag) else parsed.script
    return parsed.prefer_macrolanguage().update_dict({"script": script}).display_name(spoken)


def is_language_code(text: str) -> bool:
    """For two-letter codes only, with or without a region: most short words are some language's three-letter code."""
    return bool(re.fullmatch(r"[A-Za-z]{2}([-_@]\S+)?", text) and _parse_tag(text))


# The names that multilingual models have for languages: `por_Latn`, `pt_XX` or `pob` for `pt-BR`.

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
