"""Forms of address: whether a reader is "Sie" or "du"."""

import regex

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair, primary_language
from dynfact.languages.conventions import Formality
from dynfact.languages.german import address as german_address
from dynfact.languages.morphology import LETTERS

FORMALITIES: tuple[Formality, ...] = ("formal", "informal")

SECOND_PERSON = {"en": ["you", "your"], "fr": ["vous", "votre", "tu", "ton"]}
"""By language, the commonest words with which a source addresses someone. The plain pronoun comes first."""

_MAY_BE_THIRD_PERSON = {
    "en": regex.compile(r"(?i)\b(?:they|them|their|theirs|her|hers|its|these|those)\b"),
    "fr": regex.compile(r"(?i)\b(?:ils|elles?|leurs?|son|sa|ses|lui)\b"),
}
_FORMS = {"de": german_address.FORMS}


def has_forms_of_address(language: str) -> bool:
    return primary_language(language) in _FORMS


def check_formality(formality: str | None, language: str) -> None:
    if formality is None:
        return
    if formality not in FORMALITIES:
        raise DynfactError(f"the formality is formal or informal, not {formality!r}")
    if not has_forms_of_address(language):
        raise DynfactError(f"there are no rules for addressing a reader in {language}: leave --formality out")


def forms_used(source: str, translation: str, pair: LanguagePair) -> set[Formality]:
    """A word that can be of the third person counts only if the source has the second person and no third."""
    source_lang, target_lang = map(primary_language, pair)
    forms = _FORMS.get(target_lang, {})
    used = {name for name, form in forms.items() if regex.search(form.marks, translation)}
    if used or not forms or not addresses_someone(source, source_lang):
        return used
    doubtful = [name for name, form in forms.items() if regex.search(form.doubtful_marks, translation)]
    return set() if _MAY_BE_THIRD_PERSON[source_lang].search(source) else set(doubtful[-1:])


def addresses_someone(source: str, language: str) -> bool:
    return bool(set(LETTERS.findall(source.lower())) & set(SECOND_PERSON.get(primary_language(language), ())))


def rewritten(formality: Formality, source: str, translation: str, pair: LanguagePair) -> str | None:
    """The translation in this form, if there are rules for that and they are sure of it."""
    source_lang, target_lang = map(primary_language, pair)
    rewrite = _FORMS[target_lang][formality].rewrite
    if not rewrite or source_lang not in SECOND_PERSON:
        return None
    pronouns = len(regex.findall(rf"(?i)\b{SECOND_PERSON[source_lang][0]}\b", source))
    return rewrite(translation, pronouns, bool(_MAY_BE_THIRD_PERSON[source_lang].search(source)))


def verbs_agree(formality: Formality, translation: str, language: str) -> bool:
    return _FORMS[primary_language(language)][formality].agrees(translation)


def primers(formality: Formality, pair: LanguagePair) -> list[tuple[str, str]]:
    """Sources and their translations. In a source language that has none, the translation stands on both sides."""
    source_lang, target_lang = map(primary_language, pair)
    return [
        (own.get(source_lang, own[target_lang]), own[target_lang]) for own in _FORMS[target_lang][formality].primers
    ]


def words_of_other_form(formality: Formality, source: str, pair: LanguagePair) -> list[str]:
    """Without those that the translation of this source may need for the third person."""
    source_lang, target_lang = map(primary_language, pair)
    third_person = _MAY_BE_THIRD_PERSON.get(source_lang)
    is_needed = not third_person or third_person.search(source)
    others = [form for name, form in _FORMS[target_lang].items() if name != formality]
    return [
        word for form in others for word in form.words if not (is_needed and regex.match(form.doubtful_marks, word))
    ]
