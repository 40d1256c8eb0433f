"""What the translation of text asks of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor, nn

from dynfact.decoding.monitor import Watch
from dynfact.decoding.neighbours import Neighbours
from dynfact.decoding.settings import Progress, no_progress
from dynfact.languages.address import Formality
from dynfact.models.copies import ChangedWeights
from dynfact.models.lora import Lora


@dataclass(frozen=True)
class Query:
    """A sentence to translate."""

    source: str
    prefix: str = ""
    """What the translation must begin with."""
    hints: tuple[tuple[str, str], ...] = ()
    summary: str = ""
    """Terms, and the story so far. Only a model that is prompted reads them."""
    changes: ChangedWeights | None = None
    """What its document has changed in a translation model's encoders."""
    neighbours: Neighbours | None = None
    examples: tuple[tuple[str, str], ...] = ()
    """The pairs that were recalled for it: as a translation model reads them, and as a chat model does."""
    formality: Formality | None = None
    primer: tuple[str, str] | None = None
    """How the translation is to address the reader, and a pair in that form for a translation model to go on from."""
    avoided: tuple[str, ...] = ()
    """What no word of the translation may begin with. Only a translation model obeys it."""


class Settled(NamedTuple):
    """A sentence that is there to be read as context."""

    source: str
    translation: str | None
    """None if it failed a check."""


Passage = Sequence[Query | Settled]
"""Consecutive sentences of one document."""


class Lesson(NamedTuple):
    query: Query
    translation: str
    """The one that the query should get."""
    context: tuple[Settled, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A translation that a back end offers, as text."""

    text: str
    flags: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    uncertainty: float = 0.0
    """The highest that a `Watch` saw during the search."""
    log_probs: tuple[float, ...] = ()
    """Of each of its tokens, and then of the end marker."""
    omission: float = 0.0
    """The chance that it leaves out a part of the source."""
    pieces: tuple[str, ...] = ()
    """The text of each token, with any space before it. Only a query with hints gets them."""


Candidates = Sequence[Candidate]
"""Those of one query, best first."""


class Backend(Protocol):
    """A subclass gets the defaults."""

    network: nn.Module
    width: int
    """Of the vectors that the network reads."""
    drafts_together: bool
    """True if it can draft consecutive sentences in one go, and documents side by side."""
    batch_sentences: int
    """How many sentences it searches at once."""
    is_accelerated: bool = False
    """True if a call takes about as long for a full batch as for one sentence, and the processor only waits for it."""

    def for_document(self, lora: Lora | None = None) -> "Backend":
        """A back end for one document to use, over the same weights and any LoRA weights of its own."""

    def unreadable(self, text: str) -> list[tuple[int, int]]:
        """The spans of characters that the model cannot read."""

    def context_start(self, index: int) -> int:
        """The first of the earlier sentences that are read with a document's sentence `index`."""

    def reads_translations(self, source: str) -> bool:
        """Whether the translations of those sentences are read too, for this one."""

    def stands_alone(self, source: str) -> bool:
        """True if it is sure that neither this sentence nor a later one reads any before it."""
        return False

    def draft(
        self, passages: Sequence[Passage], watch: Watch | None = None, progress: Progress = no_progress
    ) -> Sequence[Candidates]:
        """The candidates of each query of all passages, best first."""

    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        """For each lesson, minus the log-probability of its translation."""

    def align(self, source: str, target: str) -> np.ndarray:
        """Target characters × source characters: where each comes from. Rows add up to at most 1."""

    def align_all(self, pairs: Sequence[tuple[str, str]]) -> list[np.ndarray]:
        """The same for several sources and their translations."""
        return [self.align(source, target) for source, target in pairs]
