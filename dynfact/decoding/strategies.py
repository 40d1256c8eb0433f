"""Which continuations a beam search follows: the likeliest, diverse ones, or samples."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.errors import DynfactError
from dynfact.models.products import largest
from dynfact.models.ragged import Ragged


class Draw(NamedTuple):
    """What tells one random draw from another."""

    hypotheses: Ragged
    numbers: Tensor
    """sentences × 1."""
    step: Tensor


class Strategy:
    """The base class follows the likeliest continuations. No strategy reads anything back from the device.

    The *candidates* of a sentence are the proposals of its first hypothesis, then those of its second, and so on. In
    the first step it has only one.
    """

    @property
    def stops_when_full(self) -> bool:
        """True to end a sentence that has a beam of finished hypotheses, even if a live one is ahead of them."""
        return False

    def propose(self, options: Tensor, beam: int, is_first: bool, draw: Draw) -> tuple[Tensor, Tensor]:
        """From hypotheses × vocabulary, a few continuations of each: their log-probabilities and their ids."""
        # At most one of a hypothesis's continuations ends it, so beam + 1 of them are enough.
        if (lacking := beam + 1 - options.shape[1]) <= 0:
            return largest(options, beam + 1)
        gains, words = options.sort(1, descending=True)
        return F.pad(gains, (0, lacking), value=-math.inf), F.pad(words, (0, lacking))

    def penalise(self, gains: Tensor, words: Tensor, totals: Tensor, beam: int, is_first: bool) -> Tensor:
        """The gains to go by. Each tensor is sentences × candidates, and `totals` are those of their hypotheses."""
        return gains

    def choose(self, candidates: Tensor, ends: Tensor, beam: int, is_first: bool) -> tuple[Tensor, Tensor]:
        """The places of the candidates that may finish, and of those that go on. `ends` is true at end markers."""
        return candidates.topk(beam).indices, candidates.masked_fill(ends, -math.inf).topk(beam).indices


# Beam searches that keep their hypotheses apart. As in fairseq, the penalties stay in the scores.


@dataclass(frozen=True)
class DiverseGroups(Strategy):
    """Diverse beam search (Vijayakumar et al. 2016). The groups divide the beam, and take their turns in each step.

    Each shortlists twice as many candidates as it has hypotheses. A token costs `strength` for each time that the
    groups before have shortlisted it.
    """

    groups: int
    strength: float = 0.5

    @property
    def stops_when_full(self) -> bool:
        """The first group's later endings would push those of the other groups out of the list."""
        return self.groups > 1

    def propose(self, options: Tensor, beam: int, is_first: bool, draw: Draw) -> tuple[Tensor, Tensor]:
        if beam % self.groups or beam > options.shape[1]:
            raise DynfactError(f"a beam of {beam} must divide into {self.groups} groups, and not exceed the vocabulary")
        gains, words = super().propose(options, 2 * beam, is_first, draw)  # enough for all the shortlists
        copies = self.groups if is_first else 1  # all groups branch from one empty hypothesis
        return gains.repeat(1, copies), words.repeat(1, copies)

    def penalise(self, gains: Tensor, words: Tensor, totals: Tensor, beam: int, is_first: bool) -> Tensor:
        gains, taken = gains.clone(), words[:, :0]
        for own in self._places(gains, self.groups if is_first else beam):
            gains[:, own] -= self.strength * (words[:, own, None] == taken[:, None]).sum(2)
            scores, picks = self._shortlist((gains + totals)[:, own], beam)
            taken = torch.cat([taken, words.gather(1, own[picks]).where(scores.isfinite(), -1)], 1)
        return gains

    def choose(self, candidates: Tensor, ends: Tensor, beam: int, is_first: bool) -> tuple[Tensor, Tensor]:
        """The first of each group's shortlist, then the second of each, and so on."""
        by_group = self._places(candidates, self.groups if is_first else beam)
        ranked = torch.stack([own[self._shortlist(candidates[:, own], beam)[1]] for own in by_group], 2).flatten(1)
        going_on_first = ends.gather(1, ranked).byte().argsort(dim=1, stable=True)
        return ranked[:, :beam], ranked.gather(1, going_on_first[:, :beam])

    def _places(self, candidates: Tensor, hypotheses: int) -> list[Tensor]:
        """For each group, the places of its candidates. Hypotheses are dealt to the groups in turn."""
        places = torch.arange(candidates.shape[1], device=candidates.device).view(hypotheses, -1)
        return [places[group :: self.groups].flatten() for group in range(self.groups)]

    def _shortlist(self, candidates: Tensor, beam: int) -> tuple[Tensor, Tensor]:
        return candidates.topk(min(2 * beam // self.groups, candidates.shape[1]))


@dataclass(frozen=True)
class DiverseSiblings(Strategy):
    """Li et al. (2016): after the first token, the n-th best continuation of a hypothesis costs n times `rate`."""

    rate: float

    def propose(self, options: Tensor, beam: int, is_first: bool, draw: Draw) -> tuple[Tensor, Tensor]:
        gains, words = super().propose(options, beam, is_first, draw)
        ranks = torch.arange(1, gains.shape[1] + 1, device=gains.device)
        return (gains if is_first else gains - self.rate * ranks), words


# Drawing translations at random: each hypothesis of the beam is a sample of its own.


@dataclass(frozen=True)
class Sampling(Strategy):
    """It needs an infinite beam margin, or unlikely samples would be dropped."""

    seed: int = 1
    top_k: int | None = None
    """Draw only from so many of the likeliest tokens."""
    top_p: float | None = None
    """Draw only from the fewest tokens whose probabilities reach this sum."""

    def propose(self, options: Tensor, beam: int, is_first: bool, draw: Draw) -> tuple[Tensor, Tensor]:
        """The token that leads once Gumbel noise is added is a fair draw.

        Unlike a draw by cumulative probabilities, it does not move with the rounding that the batch's shape causes.
        """
        allowed = options.masked_fill(options < self._least_allowed(options), -math.inf)
        keys = _hashed(_hashed(_hashed(draw.numbers) + self.seed) + draw.step)
        keys = _hashed(keys + torch.arange(beam, device=options.device))  # sentences × samples
        # At first the samples branch from one empty hypothesis.
        columns = keys.unbind(1) if is_first else [draw.hypotheses.pack(keys.view(-1, 1))]
        drawn = torch.stack([_gumbel(own, options.shape[1]).add_(allowed).argmax(1) for own in columns], 1)
        return options.gather(1, drawn), drawn

    def choose(self, candidates: Tensor, ends: Tensor, beam: int, is_first: bool) -> tuple[Tensor, Tensor]:
        every_one = torch.arange(beam, device=candidates.device).expand_as(candidates)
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


def _gumbel(keys: Tensor, count: int) -> Tensor:
    """keys × count. Noise that is a function of the key needs no generator, whose state would depend on the batch."""
    bits = _hashed(keys[:, None] + torch.arange(count, device=keys.device)) & (2**23 - 1)
    return bits.float().add_(0.5).div_(2**23).log_().neg_().log_().neg_()


def _hashed(numbers: Tensor) -> Tensor:
    """The mixing function of SplitMix64 (Steele et al. 2014), in signed integers."""
    numbers = numbers * (0x9E3779B97F4A7C15 - 2**64)
    for shift, factor in [(30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1)]:
        numbers = (numbers ^ ((numbers >> shift) & (2 ** (64 - shift) - 1))).mul_(factor)
    return numbers
