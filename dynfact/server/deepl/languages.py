"""Languages as DeepL spells them. Its clients refuse other spellings before they ask."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import PlainSerializer

from dynfact.languages.codes import closest_language, language_name, primary_language
from dynfact.server.targets import Target, Targets

_VARIANTS = {"en": ["en-GB", "en-US"], "pt": ["pt-BR", "pt-PT"], "no": ["nb"]}


def deepl_code(tag: str) -> str:
    """Of the language alone."""
    return "nb" if (code := primary_language(tag)) == "no" else code


Code = Annotated[str, PlainSerializer(deepl_code, str)]
"""A language that is answered in DeepL's spelling."""


def offered(targets: Targets) -> Iterator[tuple[str, str, Target]]:
    """Each target's tag and name. A bare `pt` cannot be asked for, so it is listed as the variants that it serves."""
    for language, target in targets.by_language.items():
        if language.lower() not in _VARIANTS:
            yield language.replace("_", "-"), target.name, target
        for variant in _VARIANTS.get(language.lower(), []):
            if closest_language(variant, targets.by_language) == language:
                yield variant, language_name(variant), target
