"""What is known of one way of addressing a reader."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Formality = Literal["formal", "informal"]


@dataclass(frozen=True)
class Form:
    marks: str
    """A pattern for the words that show it."""
    doubtful_marks: str
    """For those that can be of the third person too."""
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
