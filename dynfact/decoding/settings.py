"""The settings of the search, and how it reports its progress."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from dynfact.errors import DynfactError

if TYPE_CHECKING:  # it needs torch
    from dynfact.decoding.strategies import Strategy

Progress = Callable[[float], object]
"""Told each further share of the work that is done. The shares add up to 1."""


def no_progress(share: float) -> None:
    pass


def scaled(progress: Progress, weight: float) -> Progress:
    """Return the progress of a part of the work, which is `weight` of all of it."""
    return lambda share: progress(share * weight)


@dataclass(frozen=True)
class SearchSettings:
    """All that the search can be told, with a value for each."""

    beam: int = 5
    context: int | None = None
    """How many previous sentences to read. None leaves that to the model."""
    length_penalty: float = 1.0
    """A hypothesis scores its log-probability over its length to this power."""
    beam_margin: float = 4.0
    """A hypothesis is dropped once its log-probability is this far behind the best one's."""
    min_length: int = 1
    max_length_a: float = 3.0
    max_length_b: int = 16
    """A translation has at most a × source length + b tokens."""
    no_repeat_ngram: int = 0
    temperature: float = 1.0
    """Each model's log-probabilities are divided by this, and made to add up again."""
    strategy: "Strategy | None" = None
    """None is plain beam search."""
    as_fairseq: bool = False
    """Whether to write unknown tokens and to keep a faulty translation, as fairseq's own search does."""
    attention: bool = False
    """Whether to give each hypothesis its attention to the source."""
    batch_tokens: int = 2000
    batch_size: int = 48
    """How many tokens and sentences are searched at once. They change speed and memory, not the result."""
    batch_multiple: int = 1
    """A batch has fewer sentences than this, or a multiple of it."""

    def __post_init__(self) -> None:
        if self.beam < 1:
            raise DynfactError(f"the beam must be at least 1, not {self.beam}")
        if not self.beam_margin > 0:
            raise DynfactError(f"the beam margin must be above 0, not {self.beam_margin}")
        if not self.temperature > 0:
            raise DynfactError(f"the temperature must be above 0, not {self.temperature}")
        if self.context is not None and self.context < 0:
            raise DynfactError(f"the context must be 0 or more sentences, not {self.context}")
        if min(self.batch_tokens, self.batch_size, self.batch_multiple) < 1:
            raise DynfactError("a batch must hold at least 1 token and 1 sentence")


@dataclass(frozen=True, kw_only=True)
class Search:
    """A user may override these fields of `SearchSettings`. None leaves one to the model and the device."""

    context: int | None = None
    beam: int | None = None
    beam_margin: float | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        SearchSettings(**self.given)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
