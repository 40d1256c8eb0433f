"""Which of the encoders' weights an adaptation may change."""

from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from dynfact.adaptation.settings import Denoising
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel


class Candidates:
    """The weights to choose among: the shared encoders', never an embedding table's.

    A choice is a list of flat indices for each of `weights`.
    """

    def __init__(self, model: DocumentModel, settings: Denoising) -> None:
        shared = model.encoder_parameters(model.config.adapter.shares if model.config.adapter else "both")
        parts = [part.strip() for part in settings.modules.split(",") if part.strip()] or [""]
        for part in parts:
            if not any(part in name for name in shared):
                raise DynfactError(f"no encoder weight has {part} in its name; the last is {list(shared)[-1]}")
        self.weights: list[nn.Parameter] = [it for name, it in shared.items() if any(part in name for part in parts)]
        self._ends = list(accumulate((weight.numel() for weight in self.weights), initial=0))
        wanted = max(1, round(settings.share * sum(weight.numel() for weight in shared.values())))
        self.count = min(wanted, self._ends[-1])

    def at_random(self, seed: int) -> list[Tensor]:
        generator = np.random.default_rng(abs(seed))
        return self._by_weight(torch.from_numpy(generator.choice(self._ends[-1], self.count, replace=False)))

    def largest(self, gradient: Tensor) -> list[Tensor]:
        return self._by_weight(gradient.abs().topk(self.count, sorted=False).indices.cpu())

    def _by_weight(self, places: Tensor) -> list[Tensor]:
        places = places.sort().values
        cuts = torch.searchsorted(places, torch.tensor(self._ends)).tolist()
        return [places[a:b] - start for (a, b), start in zip(pairwise(cuts), self._ends, strict=False)]
