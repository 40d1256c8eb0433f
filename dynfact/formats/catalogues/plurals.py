"""From the plural forms that a message has to those that its translation needs."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import regex

from dynfact.formats.catalogues.placeholders import GUESSED_DIRECTIVE
from dynfact.languages.plurals import MILLION, PluralRule
from dynfact.text.stand_ins import Spoken

_EXAMPLES = 3  # the message may hold the first as a number of its own


@dataclass(frozen=True)
class Form:
    name: str
    source: str
    """The category of the source's text that it is translated from."""
    examples: tuple[str, ...] = ()
    """Numbers that take this form. The model reads one in the place of the count, and so inflects for it."""
    needs_example: bool = False
    """True if nothing but the example tells it from another form."""

    def count(self, placeholder: str) -> Spoken:
        return Spoken(placeholder, readings=self.examples, needs_reading=self.needs_example)


def target_forms(
    shows_count: Mapping[str, bool], source_rule: PluralRule, target_rule: PluralRule, covered: Container[float] = ()
) -> list[Form]:
    """`shows_count` has the source's categories, and `covered` the numbers that have a text of their own."""
    forms = []
    for name, all_numbers in target_rule.items():
        numbers = [number for number in all_numbers if number not in covered]
        is_left_out = name not in shows_count and source_rule.keys() == target_rule.keys()
        if not is_left_out and (numbers or not all_numbers or name in shows_count):
            forms.append(_form(name, numbers or all_numbers, shows_count, source_rule))
    uses = Counter(form.source for form in forms if form.examples != (str(MILLION),))
    forms = [replace(form, needs_example=uses[form.source] > 1) for form in forms]
    # Many libraries use a `zero` even in a language that has no such category.
    if "other" in target_rule:
        forms += [Form(name, name) for name in shows_count if name not in source_rule and name not in target_rule]
    return forms


def _form(name: str, numbers: Sequence[float], shows_count: Mapping[str, bool], source_rule: PluralRule) -> Form:
    def source_of(number: float) -> str:
        category = next((category for category, own in source_rule.items() if number in own), "other")
        return category if category in shows_count else "other"

    if not numbers:
        return Form(name, "other")
    if list(numbers) == [0] and "zero" in shows_count:
        return Form(name, "zero", ("0",))
    is_singular = 1 in numbers and not (2 in numbers and 5 in numbers)
    if is_singular:
        # "One file" will not do where the form is also that of 21, as in Russian, or of 0, as in French.
        needs_count = len(numbers) > 1 and shows_count["other"] and not shows_count[source_of(1)]
        if not needs_count:
            return Form(name, source_of(1), ("1",))
        if numbers[0] == 1:
            return Form(name, "other", ("1",))
    source = source_of(numbers[0])
    alike = [str(number) for number in numbers[: 3 * _EXAMPLES] if source_of(number) == source]
    return Form(name, source, tuple(alike[:_EXAMPLES]))


# Finding the placeholder that a plural message counts with.

_PLACEHOLDER = regex.compile(
    rf"%%(*SKIP)(*FAIL)|\{{\{{[^{{}}]{{1,80}}\}}\}}|[%$]?\{{[^{{}}]{{0,60}}\}}|%count%|%arg|{GUESSED_DIRECTIVE}|%\d\b"
)
_NAMED = regex.compile(r"[({%]\W*(?:count|counter|num|number|n|arg)\b")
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
    """The placeholder that is named as a count, or is the only number, or stands before the words that differ."""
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
