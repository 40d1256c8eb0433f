"""Plural forms as keys: `one` and `other` in Rails, `files_one` and `files_other` in i18next."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dynfact.documents.messages.counts import counted_forms
from dynfact.documents.stand_ins import Spoken
from dynfact.languages.codes import LanguagePair
from dynfact.languages.plurals import CATEGORIES, gettext_formula, gettext_rule, plural_rule

_FORM = re.compile(rf"(.*[_.]|)({'|'.join(CATEGORIES)})", re.DOTALL)
_COUNT = re.compile(r"\{\s*count\b")


@dataclass(frozen=True)
class PluralKey:
    name: str
    source: str
    """The key whose text it is translated from."""
    count: Spoken | None


def plural_keys(texts: Mapping[str, str], keys: Collection[str], pair: LanguagePair) -> dict[str, list[PluralKey]]:
    """For each plural form among the `keys` of a mapping, those that take its place in the translation."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    result: dict[str, list[PluralKey]] = {}
    for key, text in texts.items():
        if form := _FORM.fullmatch(key):
            groups[form[1]][form[2]] = text
        elif key.endswith("_plural") and key.removesuffix("_plural") in texts:
            result |= _numbered_keys(key.removesuffix("_plural"), texts, pair)
    for stem, group in groups.items():
        is_whole = all(name in group for name in CATEGORIES if stem + name in keys)
        if is_whole and "other" in group and (stem or len(group) == len(keys)):
            result |= _category_keys(stem, group, pair)
    return result


def _category_keys(stem: str, group: Mapping[str, str], pair: LanguagePair) -> dict[str, list[PluralKey]]:
    source_rule, target_rule = (plural_rule(language, stem.endswith("_ordinal_")) for language in pair)
    # Neither `gender_other` nor `step_one`, `step_two` and `step_other` are plurals.
    has_only_forms = len(group) > 1 and group.keys() <= {"zero", *source_rule}
    if not (has_only_forms or _COUNT.search(group["other"])):
        return {}
    forms = counted_forms(group, source_rule, target_rule)
    keys = {name: PluralKey(stem + name, stem + form.source, count) for name, (form, count) in forms.items()}
    result = {stem + name: [keys[name]] if name in keys else [] for name in group}
    result[stem + "other"][:0] = [key for name, key in keys.items() if name not in group]
    return result


def _numbered_keys(stem: str, texts: Mapping[str, str], pair: LanguagePair) -> dict[str, list[PluralKey]]:
    """Before version 21, i18next had `files` and `files_plural`, or `files_0` and so on for other languages."""
    sources = {"one": stem, "other": f"{stem}_plural"}
    rule = gettext_rule(gettext_formula(pair[1]))
    assert rule is not None
    forms = counted_forms({name: texts[key] for name, key in sources.items()}, plural_rule("en"), rule)
    names = list(sources.values()) if len(forms) == 2 else [f"{stem}_{index}" for index in forms]
    keys = [
        PluralKey(name, sources[form.source], count) for name, (form, count) in zip(names, forms.values(), strict=True)
    ]
    return {stem: keys[:1], sources["other"]: keys[1:]}
