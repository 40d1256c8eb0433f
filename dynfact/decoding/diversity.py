"""Beam searches that keep their hypotheses apart. As in fairseq, the penalties stay in the scores."""

from dataclasses import dataclass

import torch
from torch import Tensor

from dynfact.decoding.beam import Hypothesis, Request, Strategy
from dynfact.errors import DynfactError


@dataclass(frozen=True)
class DiverseGroups(Strategy):
    """Diverse beam search (Vijayakumar et al. 2016). The groups divide the beam, and take their turns in each step.

    Each shortlists twice as many candidates as it has hypotheses. A token costs `strength` for each time that the
    groups before have shortlisted it.
    """

    groups: int
    strength: float = 0.5

    def is_content(self, finished: list[Hypothesis], beam: int) -> bool:
        """The first group's later endings would push those of the other groups out of the list."""
        return self.groups > 1 and len(finished) >= beam

    def propose(self, options: Tensor, requests: list[Request], step: int, beam: int) -> tuple[Tensor, Tensor]:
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

    def propose(self, options: Tensor, requests: list[Request], step: int, beam: int) -> tuple[Tensor, Tensor]:
        gains, words = super().propose(options, requests, step, beam)
        ranks = torch.arange(1, gains.shape[1] + 1, device=gains.device)
        return (gains - self.rate * ranks if step else gains), words
