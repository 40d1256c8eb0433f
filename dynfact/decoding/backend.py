"""What the translation of text asks of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

Result = TypeVar("Result")
Progress = Callable[[float], object]
"""Told each further share of the work that is done. The shares add up to 1."""


@dataclass(frozen=True)
class Candidate:
    text: str
    flags: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()


class Backend(Protocol):
    def unknown(self, text: str) -> list[tuple[int, int]]:
        """The spans of characters that the model cannot read."""

    def adapted(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], work: Callable[[slice], list[Result]]
    ) -> tuple[list[Result], list[Any]]:
        """Call `work` on slices of `documents` while adapted to them. Returns its results, and a report for each."""

    def translate(self, documents: Sequence[Sequence[str]], progress: Progress) -> list[list[Candidate]]:
        """For each sentence of all documents, its translations, best first."""

    def align(self, source: str, target: str) -> np.ndarray:
        """Target characters × source characters: where each comes from. Rows add up to at most 1."""
