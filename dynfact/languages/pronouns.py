"""Pronouns whose gender is that of an earlier noun."""

from collections.abc import Sequence

from dynfact.languages.codes import primary_language

_GERMAN_POSSESSIVES = [(f"sein{ending}", f"ihr{ending}") for ending in ("", "e", "em", "en", "er", "es")]

_SAME_BUT_FOR_GENDER: dict[str, Sequence[Sequence[str]]] = {
    "de": [("er", "sie", "es"), ("ihn", "sie", "es"), ("ihm", "ihr"), *_GERMAN_POSSESSIVES],
}
_ALSO_OFFERED = {"de": {"es": ["dieser"]}}  # a model that avoids "er" for a thing may still choose this
# In nats, chosen on dev data. Models have seen "er" and "ihn" mostly for men, and so avoid them for things.
_HEAD_STARTS = {"de": {"er": 1.0, "ihn": 1.0}}


def head_start(pronoun: str, language: str) -> float:
    return _HEAD_STARTS.get(primary_language(language), {}).get(pronoun, 0.0)


def other_genders(language: str) -> dict[str, list[str]]:
    """For each such pronoun, those that could stand in its place."""
    others: dict[str, list[str]] = {}
    for group in _SAME_BUT_FOR_GENDER.get(primary_language(language), ()):
        for form in group:
            known = others.setdefault(form, [])
            known += [other for other in group if other != form and other not in known]
    for form, more in _ALSO_OFFERED.get(primary_language(language), {}).items():
        others[form] += more
    return others
