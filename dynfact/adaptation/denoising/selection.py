"""Which of the encoders' weights an adaptation may change, and by how much."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from dynfact.adaptation.denoising.denoising_settings import Denoising
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel


def pick(tensors: Sequence[Tensor], choice: Sequence[Tensor]) -> Tensor:
    """The chosen entries of each tensor, laid end to end."""
    return torch.cat([tensor.reshape(-1)[where] for tensor, where in zip(tensors, choice, strict=True)])


def _height(name: str) -> float:
    """The layer that a weight belongs to. What has none stands above all layers, unless it prepares their input."""
    if found := re.search(r"\.layers\.(\d+)\.", name):
        return int(found[1])
    return 0 if re.search(r"\.(positions|embedding_norm)\.", name) else float("inf")


class AdaptableWeights:
    """The weights to choose among: the shared encoders', never an embedding table's.

    A choice is a list of flat indices for each of `named`.
    """

    def __init__(self, model: DocumentModel, settings: Denoising) -> None:
        shared = model.encoder_parameters(model.config.adapter.shares if model.config.adapter else "both")
        parts = [part.strip() for part in settings.modules.split(",") if part.strip()] or [""]
        for part in parts:
            if not any(part in name for name in shared):
                raise DynfactError(f"no encoder weight has {part} in its name; the last is {list(shared)[-1]}")
        self.named = {name: weight for name, weight in shared.items() if any(part in name for part in parts)}
        if settings.layers and parts == [""]:
            lowest = model.config.transformer.encoder.layers - settings.layers
            self.named = {name: weight for name, weight in shared.items() if _height(name) >= lowest} or self.named
        self._adapter, self._settings = model.adapter, settings
        self._numbers = [number for number, name in enumerate(shared) if name in self.named]
        self._ends = list(accumulate((weight.numel() for weight in self.named.values()), initial=0))
        wanted = max(1, round(settings.share * sum(weight.numel() for weight in shared.values())))
        self.count = min(wanted, self._ends[-1])

    def at_random(self, seed: int) -> list[Tensor]:
        generator = np.random.default_rng(abs(seed))
        return self._by_weight(torch.from_numpy(generator.choice(self._ends[-1], self.count, replace=False)))

    def largest(self, gradient: Tensor) -> list[Tensor]:
        return self._by_weight(gradient.abs().topk(self.count, sorted=False).indices)

    def step(self, gradient: Tensor, choice: Sequence[Tensor]) -> Tensor:
        """What clipped SGD adds to the chosen weights. Both it and `gradient` are theirs, laid end to end."""
        step, clip = -self._settings.lr * gradient, self._settings.clip
        if clip:
            step = step * clip / gradient.norm().clamp(min=clip)
        if self._adapter is None or (factors := self._adapter.rate_factors()) is None:
            return step
        sizes = torch.tensor(list(map(len, choice)), device=step.device)
        return step * factors[self._numbers].repeat_interleave(sizes)

    def _by_weight(self, places: Tensor) -> list[Tensor]:
        places = places.sort().values
        cuts = torch.searchsorted(places, places.new_tensor(self._ends)).tolist()
        return [places[low:high] - start for (low, high), start in zip(pairwise(cuts), self._ends, strict=False)]
