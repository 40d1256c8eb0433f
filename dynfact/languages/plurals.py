"""Which numbers take which plural form. The rules are those of Unicode's CLDR, as Babel has them."""

import gettext
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from dynfact.languages.codes import primary_language

if TYPE_CHECKING:
    from babel import Locale

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
MILLION = 1_000_000

PluralRule = Mapping[str, Sequence[float]]
"""For each form, some of the numbers that take it. The first makes the best example."""

_COUNTS = (*range(5, 10), 2, 3, 4, *range(10, 200), MILLION, 1, 0)
_RANKS = (*range(24, 200), *range(1, 24))  # a model would spell out a low one
_FRACTION = 1.5


@cache
def plural_rule(tag: str, ordinal: bool = False) -> PluralRule:
    """By category. A language that CLDR lacks gets the rule of English."""
    if ordinal:
        return _sorted_into(CATEGORIES, _RANKS, _locale(tag).ordinal_form, always=["other"])
    return _sorted_into(CATEGORIES, [*_COUNTS, _FRACTION], _locale(tag).plural_form, always=["other"])


def gettext_formula(tag: str) -> str:
    """The value of a PO file's `Plural-Forms`."""
    from babel.messages.plurals import get_plural

    plural = get_plural(_locale(tag))
    if plural.num_plurals == 3 and str(MILLION) in plural.plural_expr:
        # PO files in French and its relatives customarily do without CLDR's form for millions.
        return f"nplurals=2; plural={'(n > 1)' if 0 in plural_rule(tag)['one'] else '(n != 1)'};"
    return plural.plural_forms


def gettext_rule(formula: str) -> PluralRule | None:
    """By the index of each form. None if the formula is not valid."""
    found = re.fullmatch(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)[;\s]*", formula)
    if found is None:
        return None
    forms = [str(index) for index in range(int(found[1]))]
    try:
        index_of = gettext.c2py(found[2].strip())
        return _sorted_into(forms, _COUNTS, lambda number: str(index_of(number)), always=forms)
    except (ValueError, KeyError, ZeroDivisionError):
        return None


def _sorted_into(
    forms: Iterable[str], numbers: Iterable[float], form_of: Callable[[Any], str], always: Sequence[str]
) -> PluralRule:
    rule: dict[str, list[float]] = {form: [] for form in forms}
    for number in numbers:
        rule[form_of(number)].append(number)
    return {form: own for form, own in rule.items() if own or form in always}


def _locale(tag: str) -> "Locale":
    from babel import Locale, UnknownLocaleError

    for name in (tag.replace("-", "_"), primary_language(tag)):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(name)
    return Locale("en")
