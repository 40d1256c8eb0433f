"""What a search is asked for, and what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

from dynfact.models.batch import Tokens

Item = TypeVar("Item")


@dataclass(frozen=True)
class Request:
    """One sentence to search for."""

    max_length: int
    forced: Tokens = ()
    """The tokens that the result must begin with."""
    starts_word: bool = False
    """True if its first token must be one that can begin a word."""
    avoided: Sequence[Tokens] = ()
    """Runs of tokens that the result must not hold."""
    number: int = 0
    """Tells it from other sentences when tokens are drawn at random."""


class Alphabet(NamedTuple):
    """What a search must know of a vocabulary. The tensors hold ids, on the model's device."""

    eos: int
    banned: Tensor
    """Never produced."""
    inside_words: Tensor | None = None


@dataclass(frozen=True)
class Hypothesis:
    """A translation as token ids."""

    tokens: list[int]
    log_probs: list[float]
    """Of each token, and then of the end marker."""
    score: float
    cut_off: bool = False
    flags: tuple[str, ...] = ()
    """What is wrong with it."""
    repairs: tuple[str, ...] = ()
    """What it took to find it."""
    uncertainty: float = 0.0
    """The highest that a monitor saw during the search."""
    attention: np.ndarray | None = field(default=None, compare=False)
    """Its tokens × the source's tokens, if the settings ask for it. Rows add up to 1."""


class Ranked(Sequence[Item]):
    """A sentence's translations, best first. Each is made when it is first read, and of most only the best ever is."""

    def __init__(self, count: int, make: Callable[[int], Item]) -> None:
        self._ranks, self._make = range(count), make
        self._made: dict[int, Item] = {}

    def __len__(self) -> int:
        return len(self._ranks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[rank] for rank in self._ranks[index]]
        if (rank := self._ranks[index]) not in self._made:
            self._made[rank] = self._make(rank)
        return self._made[rank]


Hypotheses = Sequence[Hypothesis]
"""Those of one sentence, best first."""


class Endings:
    """The best finished hypotheses of a batch, traced back through the record of a search.

    `record` is steps × sentences × beam × 6. For each hypothesis that went on after a step it has the place of its
    parent in the beam, its token, and that token's log-probability. For each that ended there it has its parent, the
    end marker's log-probability, and the total, which is minus infinity in an empty place.
    """

    def __init__(self, record: np.ndarray, requests: Sequence[Request], length_penalty: float) -> None:
        steps, sentences, beam, _ = record.shape
        lengths = np.arange(1.0, steps + 1)[:, None, None] ** length_penalty
        scores = (record[..., 5] / lengths).transpose(1, 0, 2).reshape(sentences, -1)
        order = np.argsort(-scores, 1, kind="stable")[:, :beam]
        self._requests, self._scores = requests, np.take_along_axis(scores, order, 1)
        is_real, owners = np.isfinite(self._scores), np.arange(sentences)[:, None]
        self.counts: list[int] = is_real.sum(1).tolist()
        self.lengths = np.where(is_real, order // beam, -1)
        """sentences × ranks: the number of tokens, or -1 where a sentence has no hypothesis of that rank."""
        self.trails = np.zeros((sentences, beam, steps), np.int64)
        """sentences × ranks × steps: the place in the beam that each token, and the end marker, was predicted from."""
        self._tokens, self._log_probs = np.zeros_like(self.trails), np.zeros(self.trails.shape, np.float32)
        endings, places = record[order // beam, owners, order % beam][..., [3, 3, 4]], np.zeros_like(order)
        for step in reversed(range(self.lengths.max() + 1)):
            entries = np.where((self.lengths == step)[..., None], endings, record[step, owners, places, :3])
            entries[self.lengths < step] = 0
            places = self.trails[..., step] = entries[..., 0].astype(np.int64)
            self._tokens[..., step], self._log_probs[..., step] = entries[..., 1], entries[..., 2]

    def hypothesis(self, sentence: int, rank: int) -> Hypothesis:
        length = int(self.lengths[sentence, rank])
        return Hypothesis(
            self._tokens[sentence, rank, :length].tolist(),
            self._log_probs[sentence, rank, : length + 1].tolist(),
            float(self._scores[sentence, rank]),
            cut_off=length >= self._requests[sentence].max_length,
        )
