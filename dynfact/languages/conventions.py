"""The records in which a language states how it writes values and negations, and how it addresses a reader."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import regex


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """For a language's patterns. The functions of `regex` take longer to find a pattern again than to match it."""
    return regex.compile(pattern)


@dataclass(frozen=True, kw_only=True, eq=False)
class Conventions:
    """What is needed to compare a text with its translation, beyond the names and marks that CLDR has.

    Words are in lower case, and patterns are matched against text in lower case.
    """

    leading_abbreviations: frozenset[str]
    """Without their last full stop. These lead up to the next word, and so never end a sentence."""
    numbering_abbreviations: frozenset[str]
    """These are abbreviations only before a number, and may be ordinary words elsewhere."""
    other_abbreviations: frozenset[str]
    """These may end a sentence."""

    numerals: Mapping[str, float]
    """The words of which numbers below a hundred are made."""
    scales: Mapping[str, int]
    """The words that multiply what stands before them."""
    numeral_joint: str
    """A pattern for what stands between two words of one number."""
    number_hints: Mapping[str, float]
    """Beginnings of other words that can translate a number, such as ordinals."""
    rough_numbers: Mapping[str, float]
    """Words such as "hundreds" and "several"."""
    range_joint: str
    """A pattern for what stands between the ends of a range."""
    unit_joint: str
    """A pattern for what may stand between a number and its unit, besides a space or a hyphen."""
    unit_names: Mapping[str, str]
    """By CLDR's name of a unit, further names for it, with commas between them."""

    clock_before: str = "(?!)"
    clock_after: str
    """Patterns for the words that make a number a time of day."""
    morning: str
    evening: str
    night: str
    """Patterns for what follows a time to say which half of the day it is in."""
    late_words: str
    """A pattern for the words that speak of an afternoon or evening anywhere in a sentence."""
    minutes_before_hour: Mapping[str, int]
    minutes_after_hour: Mapping[str, int]
    """By a pattern that stands before or after the hour, the minutes that it adds."""
    named_hours: Mapping[str, int]
    """Beginnings of the words for noon and midnight."""
    time_formats: tuple[str, str]
    """For a full hour and for any other time, with the fields `hour`, `minute`, `hour12` and `half`."""
    has_twelve_hours: bool = False
    """True if a bare 6:30 may be in the evening."""

    negation: str
    """A pattern for the words that negate a sentence."""
    false_negation: str
    """A pattern for the phrases in which such a word negates nothing, or need not be translated by one."""
    implied_negation: str
    """A pattern for the words that can translate a negation without being one."""

    function_words: frozenset[str]
    """Common words that give the language away, and that other languages do not borrow."""
    own_endings: str
    """A pattern for the endings of its words that other languages do not borrow."""


def several(text: str) -> dict[str, float]:
    """Words such as "several" get a value that no text states, so that they match only each other."""
    return dict.fromkeys(text.split(), 10 / 3)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def counted(text: str, values: Iterable[int]) -> dict[str, int]:
    """Each word of the text has the next value. A slash stands between two spellings."""
    return {word: value for group, value in zip(text.split(), values, strict=True) for word in group.split("/")}


Formality = Literal["formal", "informal"]


@dataclass(frozen=True)
class Form:
    """One way of addressing a reader."""

    marks: str
    """A pattern for the words that show it."""
    doubtful_marks: str
    """A pattern for those of its words that can be of the third person too."""
    words: Sequence[str]
    """What the search avoids when the other form is wanted."""
    primers: Sequence[Mapping[str, str]]
    """Sentences that lead a model to go on in this form, the best first. Each is given by language."""
    agrees: Callable[[str], bool]
    """Whether a text's verbs agree with this form's pronouns."""
    rewrite: Callable[[str, int, bool], str | None] | None = None
    """Puts a text into this form by rule, or gives None if it cannot be sure.

    It is told how often the source has the pronoun for the reader, and whether it has one of the third person.
    """
