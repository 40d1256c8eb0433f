"""What the translation of text asks of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor, nn

Result = TypeVar("Result")
Progress = Callable[[float], object]
"""Told each further share of the work that is done. The shares add up to 1."""


@dataclass(frozen=True)
class Candidate:
    text: str
    flags: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    uncertainty: float = 0.0
    """The highest score that a `Watch` saw during the search."""


@dataclass(frozen=True)
class Query:
    """A sentence to translate, after others that have been."""

    source: str
    context: tuple[tuple[str, str], ...] = ()
    prefix: str = ""
    """What the translation must begin with."""
    hints: tuple[tuple[str, str], ...] = ()
    summary: str = ""
    """Terms, and the story so far. Only a model that is prompted reads them."""


Lesson = tuple[Query, str]
"""A query, and the translation that it should get."""


@dataclass(frozen=True)
class Watch:
    """Asks for each token's uncertainty, from the attention heads named here."""

    layer: int | None = None
    heads: tuple[int, ...] = ()
    pause: Callable[[float], bool] = lambda score: False
    """Told the score before a token is committed. True means that the weights changed, and the step is to be redone."""


class Backend(Protocol):
    batch_sentences: int
    """How many sentences it translates at once."""

    def unknown(self, text: str) -> list[tuple[int, int]]:
        """The spans of characters that the model cannot read."""

    def adapt_and_translate(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], progress: Progress
    ) -> tuple[list[list[Candidate]], list[Any]]:
        """`translate`, adapted to each document if the back end adapts. Also returns a report for each."""

    def translate(self, documents: Sequence[Sequence[str]], progress: Progress) -> list[list[Candidate]]:
        """For each sentence of all documents, its translations, best first."""

    def align(self, source: str, target: str) -> np.ndarray:
        """Target characters × source characters: where each comes from. Rows add up to at most 1."""


class Student(Backend, Protocol):
    """A back end that can be held to terms, and taught them."""

    network: "nn.Module"
    width: int
    soft_prefix: "Callable[[], Tensor] | None"
    """Gives vectors × width to be read with every sentence."""

    def adapted(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], work: Callable[[slice], list[Result]]
    ) -> tuple[list[Result], list[Any]]:
        """Call `work` on slices of `documents` while adapted to them. Returns its results, and a report for each."""

    def context_start(self, index: int) -> int:
        """The first of the earlier sentences that are read with a document's sentence `index`."""

    def answer(self, queries: Sequence[Query], watch: Watch | None = None) -> list[list[Candidate]]:
        """For each query, its translations, best first."""

    def losses(self, lessons: Sequence[Lesson]) -> "Tensor":
        """For each lesson, minus the log-probability of its translation."""

    def forget(self) -> None:
        """Drop whatever is cached of earlier queries."""
