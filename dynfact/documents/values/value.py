"""A value that a text states."""

from dataclasses import dataclass
from typing import Literal

from dynfact.documents.spans import Span
from dynfact.languages.units import Unit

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
    unit: Unit | None = None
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
