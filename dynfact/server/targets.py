"""The languages that the server offers, and which of them a request means."""

from collections.abc import Mapping
from dataclasses import dataclass

from dynfact import DynfactError, Translator
from dynfact.languages.address import has_forms_of_address
from dynfact.languages.codes import closest_language, language_name, primary_language


@dataclass(frozen=True)
class Target:
    language: str
    translator: Translator

    @property
    def name(self) -> str:
        return language_name(self.language)

    @property
    def has_formality(self) -> bool:
        return has_forms_of_address(self.language)


class Targets:
    def __init__(self, source_lang: str, translators: Mapping[str, Translator]) -> None:
        self.source_lang, self.source_name = source_lang, language_name(primary_language(source_lang))
        self.by_language = {language: Target(language, translator) for language, translator in translators.items()}

    def find(self, source_lang: str | None, target_lang: str | None) -> Target:
        """What is not named is the server's source, and its first target."""
        if source_lang and primary_language(source_lang) != primary_language(self.source_lang):
            raise DynfactError(f"Value for 'source_lang' not supported: this server translates from {self.source_lang}")
        found = closest_language(target_lang or next(iter(self.by_language)), self.by_language)
        if found is None:
            offered = ", ".join(self.by_language)
            raise DynfactError(f"Value for 'target_lang' not supported: this server translates into {offered}")
        return self.by_language[found]

    def glossary_pair(self, target: Target) -> tuple[str, str]:
        """As at DeepL, a glossary serves all variants of its languages."""
        return primary_language(self.source_lang), primary_language(target.language)
