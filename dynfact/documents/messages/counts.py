"""Finding the placeholder that a plural message counts with."""

from collections.abc import Mapping

import regex

from dynfact.documents.messages.plural_forms import Form, target_forms
from dynfact.documents.messages.printf import GUESSED_DIRECTIVE
from dynfact.documents.stand_ins import Spoken
from dynfact.languages.plurals import PluralRule

_PLACEHOLDER = regex.compile(
    rf"%%(*SKIP)(*FAIL)|\{{\{{[^{{}}]{{1,80}}\}}\}}|[%$]?\{{[^{{}}]{{0,60}}\}}|%count%|{GUESSED_DIRECTIVE}|%\d\b"
)
_NAMED = regex.compile(r"[({%]\W*(?:count|counter|num|number|n)\b")
_WHOLE_NUMBER = regex.compile(r"%.*(?:[diu]|<PRI[diu]\w+>)")
_NEXT_WORDS = regex.compile(r"(?: \p{L}+){1,2}")


def counted_forms(
    texts: Mapping[str, str], source_rule: PluralRule, target_rule: PluralRule
) -> dict[str, tuple[Form, Spoken | None]]:
    """By name, each form that a message with these texts needs, and its count if it shows one."""
    singular, plural = texts.get("one", ""), texts["other"]
    counts = {name: _count_in(text, singular if name == "other" else plural) for name, text in texts.items()}
    forms = target_forms({name: bool(count) for name, count in counts.items()}, source_rule, target_rule)
    return {form.name: (form, form.count(counts[form.source]) if counts[form.source] else None) for form in forms}


def _count_in(text: str, other_form: str) -> str:
    """It is called so, or is the only number, or stands before the words in which the forms differ."""
    found = list(_PLACEHOLDER.finditer(text))
    if named := [it[0] for it in found if _NAMED.search(it[0])]:
        return named[0]
    numbers = [it for it in found if _WHOLE_NUMBER.fullmatch(it[0])]
    if len(numbers) == 1:
        return numbers[0][0]
    for placeholder in numbers or found:
        words = _NEXT_WORDS.match(text, placeholder.end())
        differs = words and not regex.search(regex.escape(placeholder[0] + words[0]) + r"\b", other_form)
        if differs and text.index(placeholder[0]) == placeholder.start():
            return placeholder[0]
    return ""
