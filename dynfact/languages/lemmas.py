"""Dictionary forms, from simplemma's word lists. A list takes a second or more to load, so that waits for a term."""

from collections.abc import Mapping
from functools import cache, lru_cache

_LISTED_AS = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


@cache
def word_list(code: str) -> Mapping[str, str]:
    """From each known form to its lemma. It is empty for a language that the library lacks."""
    from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

    try:
        return DEFAULT_DICTIONARY_FACTORY.get_dictionary(_LISTED_AS.get(code, code))
    except ValueError:
        return {}


@lru_cache(maxsize=2**16)
def lemma_of(word: str, code: str) -> str | None:
    """The spelling that is given comes first, since German's `Last` and `last` are different words."""
    return next(filter(None, map(word_list(code).get, [word, word.lower(), word.capitalize()])), None)


def forms_of(lemma: str, code: str) -> list[str]:
    """The lemma, and then its other forms."""
    return [lemma, *_forms_by_lemma(code).get(lemma, "").split()]


@cache
def _forms_by_lemma(code: str) -> dict[str, str]:
    """The forms share one string, which for Polish saves some hundred megabytes."""
    forms: dict[str, str] = {}
    for form, lemma in word_list(code).items():
        if form != lemma and " " not in form:
            forms[lemma] = f"{forms.get(lemma, '')} {form}"
    return forms
