"""How each family is told its languages: by tags in its vocabulary, or by an instruction."""

import re
from collections.abc import Mapping
from typing import Any

from dynfact.errors import DynfactError
from dynfact.languages.codes import (
    LanguagePair,
    check_tag,
    has_unusual_script,
    is_part_of,
    language_name,
    primary_language,
)
from dynfact.languages.model_tags import model_tag, related_tags

_TAGS = {
    "t5": r"<2(\w*)>",  # MADLAD-400
    "marian": r">>(\w+)<<",
    "m2m_100": r"__(\w+)__|([a-z]{3}_[A-Z][a-z]{3})",  # the second form is NLLB's
    "mbart": r"(\w\w)_[A-Z]{2}",  # what follows is no region: `ar_AR` is not Argentina's Arabic
}


class LanguageTags:
    """The pieces of a vocabulary that name languages."""

    def __init__(self, model_name: str, family: str, ids: Mapping[str, int]) -> None:
        self._model_name = model_name
        matches = (re.fullmatch(_TAGS.get(family, "(?!)"), piece) for piece in ids)
        self.pieces = {match[match.lastindex or 0]: match[0] for match in matches if match}
        """By the tag, such as `por` for `>>por<<`."""

    def piece(self, language: str, to_read: bool = False) -> str:
        if tag := model_tag(language, self.pieces, to_read):
            return self.pieces[tag]
        check_tag(language)
        fault = f"{self._model_name} has no language {language} ({language_name(language)})"
        if related := related_tags(language, self.pieces):
            fault += " in that script, only " + ", ".join(self.pieces[tag] for tag in related.values())
        raise DynfactError(f"{fault}; dynfact models lists other models")


def t5_instruction(name: str, config: Any, pair: LanguagePair, any_pair: bool) -> str:
    source, target = map(primary_language, pair)
    tasks = {
        task.removeprefix("translation_").replace("_", " "): settings.get("prefix", "")
        for task, settings in (getattr(config, "task_specific_params", None) or {}).items()
        if task.startswith("translation_")
    }
    if f"{source} to {target}" in tasks:
        return tasks[f"{source} to {target}"]
    if tasks and not any_pair:
        raise DynfactError(f"{name} translates {', '.join(tasks)}, not {pair[0]} to {pair[1]}")
    # Unlike a chat model, it knows only the wording that it was trained on, and a region would change that.
    source, target = (language_name(tag if has_unusual_script(tag) else primary_language(tag)) for tag in pair)
    return f"translate {source} to {target}:"


def check_marian_pair(name: str, original: Any, pair: LanguagePair) -> None:
    own = original.source_lang, original.target_lang
    for code, asked in zip(own, pair, strict=True):
        # Others, such as `zlw` or `en_el_es_fi`, name groups of languages.
        is_one_language = code and code.isalpha() and len(primary_language(code)) == 2
        if is_one_language and not is_part_of(asked, code):
            raise DynfactError(f"{name} translates {own[0]} to {own[1]}, not {pair[0]} to {pair[1]}")
