"""Forms of address: whether a reader is "Sie" or "du"."""

from functools import lru_cache

import regex

from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.languages.conventions import Formality, compiled
from dynfact.languages.morphology import LETTERS

FORMALITIES: tuple[Formality, ...] = ("formal", "informal")


def has_forms_of_address(language: str) -> bool:
    return bool(language_of(language).forms_of_address)


def check_formality(formality: str | None, language: str) -> None:
    if formality is None:
        return
    if formality not in FORMALITIES:
        raise DynfactError(f"the formality is formal or informal, not {formality!r}")
    if not has_forms_of_address(language):
        raise DynfactError(f"there are no rules for addressing a reader in {language}: leave --formality out")


@lru_cache(maxsize=2**12)
def forms_used(source: str, translation: str, pair: LanguagePair) -> frozenset[Formality]:
    """A word that can be of the third person counts only if the source has the second person and no third."""
    forms = language_of(pair[1]).forms_of_address
    used = frozenset(name for name, form in forms.items() if compiled(form.marks).search(translation))
    if used or not forms or not addresses_someone(source, pair[0]):
        return used
    doubtful = [name for name, form in forms.items() if compiled(form.doubtful_marks).search(translation)]
    return frozenset(() if _may_have_third_person(source, pair[0]) else doubtful[-1:])


def addresses_someone(source: str, language: str) -> bool:
    text = source.lower()
    return any(word in text and word in LETTERS.findall(text) for word in language_of(language).second_person)


def _may_have_third_person(source: str, language: str) -> bool:
    return bool(compiled(language_of(language).third_person).search(source))


def rewritten(formality: Formality, source: str, translation: str, pair: LanguagePair) -> str | None:
    """The translation in this form, if there are rules for that and they are sure of it."""
    rewrite = language_of(pair[1]).forms_of_address[formality].rewrite
    second_person = language_of(pair[0]).second_person
    if not (rewrite and second_person):
        return None
    pronouns = len(regex.findall(rf"(?i)\b{second_person[0]}\b", source))
    return rewrite(translation, pronouns, _may_have_third_person(source, pair[0]))


def verbs_agree(formality: Formality, translation: str, language: str) -> bool:
    return language_of(language).forms_of_address[formality].agrees(translation)


def primers(formality: Formality, pair: LanguagePair) -> list[tuple[str, str]]:
    """Sources and their translations. In a source language that has none, the translation stands on both sides."""
    source, target = map(language_of, pair)
    return [
        (own.get(source.code, own[target.code]), own[target.code]) for own in target.forms_of_address[formality].primers
    ]


def words_of_other_form(formality: Formality, source: str, pair: LanguagePair) -> list[str]:
    """The words to avoid, apart from those that the translation of this source may need for the third person."""
    is_needed = _may_have_third_person(source, pair[0])
    others = [form for name, form in language_of(pair[1]).forms_of_address.items() if name != formality]
    return [
        word for form in others for word in form.words if not (is_needed and regex.match(form.doubtful_marks, word))
    ]
