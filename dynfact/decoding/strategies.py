"""Which continuations a beam search follows: the likeliest, diverse ones, or samples."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import torch
from torch import Tensor

from dynfact.errors import DynfactError

_BLOCK = 128


class Sentence(Protocol):
    """A strategy reads only this of the request that a hypothesis belongs to."""

    @property
    def number(self) -> int: ...


class Strategy:
    """The base class follows the likeliest continuations.

    The *candidates* of a sentence are the proposals of its first hypothesis, then those of its second, and so on.
    """

    def is_content(self, finished: int, beam: int) -> bool:
        """Return true to end a sentence with so many finished hypotheses, even if a live one is ahead of them."""
        return False

    def propose(self, options: Tensor, requests: Sequence[Sentence], step: int, beam: int) -> tuple[Tensor, Tensor]:
        """From live hypotheses × vocabulary, a few continuations of each: their log-probabilities and their ids."""
        # At most one of a hypothesis's continuations ends it, so beam + 1 of them are enough.
        return _largest(options, min(beam + 1, options.shape[-1]))

    def penalise(self, gains: Tensor, words: Tensor, totals: Tensor, step: int, beam: int) -> Tensor:
        """The gains to go by. Each tensor is sentences × candidates, and `totals` are those of their hypotheses."""
        return gains

    def choose(self, candidates: Tensor, ends: Tensor, step: int, beam: int) -> tuple[Tensor, Tensor]:
        """The places of the candidates that may finish, and of those that go on. `ends` is true at end markers."""
        beam = min(beam, candidates.shape[1])
        return candidates.topk(beam).indices, candidates.masked_fill(ends, -math.inf).topk(beam).indices


def _largest(options: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` over a vocabulary. Searching only the blocks with the highest peaks is several times faster."""
    blocks, rest = divmod(options.shape[1], _BLOCK)
    if blocks < 4 * count:
        return options.topk(count)
    peaks = options[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(2)
    inside = torch.arange(_BLOCK, device=options.device)
    places = (peaks.topk(count).indices[..., None] * _BLOCK + inside).flatten(1)
    places = torch.cat([places, (blocks * _BLOCK + inside[:rest]).expand(len(places), -1)], 1)
    gains, picks = options.gather(1, places).topk(count)
    return gains, places.gather(1, picks)


# Beam searches that keep their hypotheses apart. As in fairseq, the penalties stay in the scores.


@dataclass(frozen=True)
class DiverseGroups(Strategy):
    """Diverse beam search (Vijayakumar et al. 2016). The groups divide the beam, and take their turns in each step.

    Each shortlists twice as many candidates as it has hypotheses. A token costs `strength` for each time that the
    groups before have shortlisted it.
    """

    groups: int
    strength: float = 0.5

    def is_content(self, finished: int, beam: int) -> bool:
        """The first group's later endings would push those of the other groups out of the list."""
        return self.groups > 1 and finished >= beam

    def propose(self, options: Tensor, requests: Sequence[Sentence], step: int, beam: int) -> tuple[Tensor, Tensor]:
        if beam % self.groups or beam > options.shape[1]:
            raise DynfactError(f"a beam of {beam} must divide into {self.groups} groups, and not exceed the vocabulary")
        gains, words = super().propose(options, requests, step, 2 * beam)  # enough for all the shortlists
        copies = self.groups if step == 0 else 1  # all groups branch from one empty hypothesis
        return gains.repeat(1, copies), words.repeat(1, copies)

    def penalise(self, gains: Tensor, words: Tensor, totals: Tensor, step: int, beam: int) -> Tensor:
        gains, taken = gains.clone(), words[:, :0]
        for own in self._places(gains.shape[1], self.groups if step == 0 else beam):
            gains[:, own] -= self.strength * (words[:, own, None] == taken[:, None]).sum(2)
            scores, picks = self._shortlist((gains + totals)[:, own], beam)
            taken = torch.cat([taken, words.gather(1, own[picks]).where(scores.isfinite(), -1)], 1)
        return gains

    def choose(self, candidates: Tensor, ends: Tensor, step: int, beam: int) -> tuple[Tensor, Tensor]:
        """The first of each group's shortlist, then the second of each, and so on."""
        by_group = self._places(candidates.shape[1], self.groups if step == 0 else beam)
        ranked = torch.stack([own[self._shortlist(candidates[:, own], beam)[1]] for own in by_group], 2).flatten(1)
        going_on_first = ends.gather(1, ranked).argsort(dim=1, stable=True)
        return ranked[:, :beam], ranked.gather(1, going_on_first[:, :beam])

    def _places(self, candidates: int, hypotheses: int) -> list[Tensor]:
        """For each group, the places of its candidates. Hypotheses are dealt to the groups in turn."""
        places = torch.arange(candidates).view(hypotheses, -1)
        return [places[group :: self.groups].flatten() for group in range(self.groups)]

    def _shortlist(self, candidates: Tensor, beam: int) -> tuple[Tensor, Tensor]:
        return candidates.topk(min(2 * beam // self.groups, candidates.shape[1]))


@dataclass(frozen=True)
class DiverseSiblings(Strategy):
    """Li et al. (2016): after the first token, the n-th best continuation of a hypothesis costs n times `rate`."""

    rate: float

    def propose(self, options: Tensor, requests: Sequence[Sentence], step: int, beam: int) -> tuple[Tensor, Tensor]:
        gains, words = super().propose(options, requests, step, beam)
        ranks = torch.arange(1, gains.shape[1] + 1, device=gains.device)
        return (gains - self.rate * ranks if step else gains), words


# Drawing translations at random: each hypothesis of the beam is a sample of its own.


@dataclass(frozen=True)
class Sampling(Strategy):
    """It needs an infinite beam margin, or unlikely samples would be dropped."""

    seed: int = 1
    top_k: int | None = None
    """Draw only from so many of the likeliest tokens."""
    top_p: float | None = None
    """Draw only from the fewest tokens whose probabilities reach this sum."""

    def propose(self, options: Tensor, requests: Sequence[Sentence], step: int, beam: int) -> tuple[Tensor, Tensor]:
        """The token that leads once Gumbel noise is added is a fair draw.

        Unlike a draw by cumulative probabilities, it does not move with the rounding that the batch's shape causes.
        """
        allowed = options.masked_fill(options < self._least_allowed(options), -math.inf)
        draws = beam if step == 0 else 1  # the samples branch from one empty hypothesis
        generator, words = torch.Generator(options.device), []
        for request, own in groupby(range(len(requests)), requests.__getitem__):
            rows = list(own)
            generator.manual_seed(zlib.crc32(f"{self.seed} {request.number} {step}".encode()))
            uniform = options.new_empty(len(rows), draws, options.shape[1]).uniform_(1e-10, generator=generator)
            noise = uniform.log_().neg_().log_().neg_()
            words.append(noise.add_(allowed[rows[0] : rows[-1] + 1, None]).argmax(2))
        drawn = torch.cat(words)
        return options.gather(1, drawn), drawn

    def choose(self, candidates: Tensor, ends: Tensor, step: int, beam: int) -> tuple[Tensor, Tensor]:
        every_one = torch.arange(beam).expand_as(candidates)
        return every_one, every_one

    def _least_allowed(self, options: Tensor) -> Tensor | float:
        """For each row, the log-probability of the last token that may be drawn."""
        if not (self.top_k or self.top_p):
            return -math.inf
        likeliest = options.topk(min(self.top_k or options.shape[1], options.shape[1])).values
        if not self.top_p:
            return likeliest[:, -1:]
        short_of_it = (likeliest.exp().cumsum(1) < self.top_p).sum(1, keepdim=True)
        return likeliest.gather(1, short_of_it.clamp(max=likeliest.shape[1] - 1))
