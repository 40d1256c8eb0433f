"""A value that a text states, and the names and marks that CLDR gives for a language's values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Literal

from dynfact.languages import conventions_of
from dynfact.languages.codes import primary_language, region_of
from dynfact.languages.units import PERCENT, UNITS, Measure
from dynfact.text.spans import Span

if TYPE_CHECKING:
    from babel import Locale

Kind = Literal["number", "time", "month", "weekday"]
Meaning = tuple[Kind, float]
"""A time is in minutes since midnight. January is 1, and Monday is 0."""


@dataclass(frozen=True, eq=False)
class Value:
    kind: Kind
    amount: float
    span: Span
    certainty: Literal["stated", "worded", "hinted"] = "stated"
    """A translation must have what is `stated`, as in digits. It may put what is `worded` in another way, but not as
    another value. What is `hinted`, as 2 is by "both", only ever accounts for a value of the other text."""
    others: frozenset[Meaning] = frozenset()
    """What else a translator may take it for."""
    unit: Measure | None = None
    unit_span: Span | None = None
    """None if it only shares the unit of the next value, as in "5 to 10 miles"."""
    is_rough: bool = False
    """True for "hundreds"."""
    is_part: bool = False
    """True if it is only a part of a word or a figure, such as a date in digits, and cannot be rewritten alone."""

    @property
    def meaning(self) -> Meaning:
        return self.kind, self.amount

    def may_be(self, other: "Value") -> bool:
        """Units are not looked at."""
        return self.meaning == other.meaning or self.meaning in other.others or other.meaning in self.others


# What Unicode's CLDR says of a language, and the names that are made from it.

_SAME_LETTERS = dict(zip("şţ\u00a0\u202f\u2009‐‑％٪٫٬．：－", "șț   --%%.,.:-", strict=True))
_ODD_LETTER = re.compile(rf"[{''.join(_SAME_LETTERS)}]|[^\D0-9]")


def folded(text: str) -> str:
    """In lower case, with one kind of digit, space and hyphen. Every character keeps its place."""
    if text.isascii():
        return text.lower()
    lower = text.replace("İ", "i").lower()
    return _ODD_LETTER.sub(lambda found: _SAME_LETTERS.get(found[0]) or str(int(found[0])), lower)


def any_of(words: Iterable[str]) -> str:
    """A pattern that prefers the longest. Words that begin alike share a branch, which makes it faster."""
    branches = []
    words = set(words)
    for first, alike in groupby(sorted(words - {""}), key=itemgetter(0)):
        rests = [word[1:] for word in alike]
        branches.append(re.escape(first) + (re.escape(rests[0]) if len(rests) == 1 else f"(?:{any_of(rests)})"))
    return "|".join([*branches, *words & {""}]) if words else "(?!)"


@cache
def locale_of(tag: str) -> "Locale":
    from babel import Locale, localedata

    language, region = primary_language(tag), region_of(tag)
    return Locale(language, region if localedata.exists(f"{language}_{region}") else None)


@cache
def has_locale(tag: str) -> bool:
    from babel import localedata

    return localedata.exists(primary_language(tag))


@cache
def percent_stem(tag: str) -> str:
    """How the word for the sign begins, whatever its ending."""
    from babel.units import get_unit_name

    name = folded(get_unit_name(PERCENT.name, locale=locale_of(tag)) or "%")
    return name[: max(4, len(name) - 3)]


@cache
def decimal_mark(tag: str) -> str:
    return str(locale_of(tag).number_symbols["latn"]["decimal"])


@cache
def calendar_names(tag: str) -> dict[str, tuple[Meaning, bool]]:
    """Each name of a month or weekday, with its meaning and whether it is cut short."""
    locale, names = locale_of(tag), dict[str, tuple[Meaning, bool]]()
    for month, name in locale.months["format"]["wide"].items():
        for short in (name[:3], name[:4], locale.months["format"]["abbreviated"][month].rstrip(".")):
            names[folded(short)] = ("month", month), True
    for language in (locale_of(locale.language), locale):
        names |= {folded(name): (("month", n), False) for n, name in language.months["format"]["wide"].items()}
    return names | {folded(name): (("weekday", n), False) for n, name in locale.days["format"]["wide"].items()}


def unit_name(unit: Measure, amount: float, tag: str) -> str:
    """In the form that follows this amount."""
    from babel.units import format_unit

    if unit.name == unit.measures:
        return conventions_of(tag).unit_names[unit.name].split(", ")[0]
    name = re.sub(r"^[\d\s.,'’]+", "", format_unit(amount, unit.name, locale=locale_of(tag)))
    name = re.sub(f"^(?:{conventions_of(tag).unit_joint})", "", name)
    # CLDR is wordier than writers are: "acres anglo-saxonnes", "tone metrice".
    usual = conventions_of(tag).unit_names.get(unit.name, "").split(", ")
    return name.split()[0] if name.split()[0] in usual else name


@cache
def units_by_name(tag: str) -> dict[str, Measure]:
    names = {}
    for unit in UNITS:
        further = f"{unit.symbols}, {conventions_of(tag).unit_names.get(unit.name, '')}".split(", ")
        for name in filter(None, [unit_name(unit, 1, tag), unit_name(unit, 5, tag), *further]):
            names[folded(name).replace("’", "'")] = unit
    return names
