"""Drawing translations at random: each hypothesis of the beam is a sample of its own."""

import math
import zlib
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor

from dynfact.decoding.beam import Request, Strategy


@dataclass(frozen=True)
class Sampling(Strategy):
    """It needs an infinite beam margin, or unlikely samples would be dropped."""

    seed: int = 1
    top_k: int | None = None
    """Draw only from so many of the likeliest tokens."""
    top_p: float | None = None
    """Draw only from the fewest tokens whose probabilities reach this sum."""

    def propose(self, options: Tensor, requests: list[Request], step: int, beam: int) -> tuple[Tensor, Tensor]:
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
