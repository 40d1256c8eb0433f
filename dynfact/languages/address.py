"""Forms of address: whether a reader is "Sie" or "du"."""

from typing import Literal

from dynfact.errors import DynfactError
from dynfact.languages.codes import primary_language

Formality = Literal["formal", "informal"]
FORMALITIES: tuple[Formality, ...] = ("formal", "informal")


def has_forms_of_address(language: str) -> bool:
    return primary_language(language) == "de"


def check_formality(formality: str | None, language: str) -> None:
    if formality is None:
        return
    if formality not in FORMALITIES:
        raise DynfactError(f"the formality is formal or informal, not {formality!r}")
    if not has_forms_of_address(language):
        raise DynfactError(f"there are no rules for addressing a reader in {language}: leave --formality out")
