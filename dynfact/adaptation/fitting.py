"""Adam's steps on copies of some weights, for `dynfact tune` and for tuning on what a document recalls."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from random import Random
from statistics import median
from typing import Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy
from dynfact.models.devices import in_batches_that_fit, without_cudnn_attention
from dynfact.models.dropout import with_dropout
from dynfact.models.products import multiplies_bf16
from dynfact.models.weights import Weights

TokenPair = tuple[Tokens, Tokens]
Example = TypeVar("Example")

_TOKENS_IN_A_BATCH = 4096
_BETAS = 0.6, 0.98  # with the usual momentum of 0.9, a short run learns less
_LEAST_SIZE = 0.05  # of a usual weight's, so that one that starts at 0 learns too
_TEMPERATURES = 1.0, 1.1, 1.2, 1.35, 1.5


class Fitting(ABC, Generic[Example]):
    """Its own copies of some weights, which learn. `sizes` multiply the rate of each."""

    def __init__(
        self,
        start: Mapping[str, Tensor],
        sizes: Mapping[str, float] | None = None,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        self.weights = {name: it.detach().to(torch.float32, copy=True).requires_grad_() for name, it in start.items()}
        self.masks: Mapping[str, Tensor] = {}
        """By a weight's name, the entries that may change. Without one, all may."""
        self.sizes = sizes or dict.fromkeys(start, 1.0)
        groups = [{"params": [weight]} for weight in self.weights.values()]
        is_fused = all(weight.device.type in ("cpu", "cuda") for weight in self.weights.values())
        self._optimiser = torch.optim.Adam(groups, betas=betas, fused=is_fused)

    @abstractmethod
    def add_gradients(self, batch: Sequence[Example]) -> None: ...

    @abstractmethod
    def mean_loss(self, weights: Weights, examples: Sequence[Example]) -> float:
        """With these weights in the place of its own."""

    def step(self, batch: Sequence[Example], rate: float) -> None:
        self._optimiser.zero_grad()
        self.add_gradients(batch)
        for name, mask in self.masks.items():
            if (gradient := self.weights[name].grad) is not None:
                gradient *= mask
        if torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0).isfinite():
            for group, name in zip(self._optimiser.param_groups, self.weights, strict=True):
                group["lr"] = rate * self.sizes[name]
            self._optimiser.step()

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs to go on."""
        moments = {
            f"{kind}/{name}": value
            for name, weight in self.weights.items()
            for kind, value in self._optimiser.state[weight].items()
        }
        return moments | {f"weight/{name}": weight.detach() for name, weight in self.weights.items()}

    @torch.no_grad()
    def restore(self, state: Mapping[str, Tensor]) -> None:
        for key, value in state.items():
            kind, name = key.split("/")
            weight = self.weights[name]
            if kind == "weight":
                weight.copy_(value)
            else:
                self._optimiser.state[weight][kind] = value.to(weight.device, copy=True)


class PairFitting(Fitting[TokenPair]):
    """Some of a translation model's weights learn sentence pairs. With `in_bf16`, so are the products.

    The rate is a share of each weight's own size, as in Adafactor, since those of one model differ thirtyfold.
    """

    def __init__(self, model: DocumentModel, start: Mapping[str, Tensor], in_bf16: bool = False) -> None:
        sizes = {name: float(it.detach().float().square().mean().sqrt()) for name, it in start.items()}
        least = _LEAST_SIZE * median(sizes.values())
        super().__init__(start, {name: max(size, least) for name, size in sizes.items()}, _BETAS)
        # Autocast cannot mix the two kinds of 16 bits.
        self._model, self._in_bf16 = model, in_bf16 and model.transformer.source_embedding.dtype != torch.float16
        self.dropout = 0.0

    @torch.enable_grad()
    def add_gradients(self, batch: Sequence[TokenPair]) -> None:
        """Of the mean loss of a token."""

        def loss(pairs: Sequence[TokenPair]) -> Tensor:
            with torch.autocast(self._model.device.type, torch.bfloat16) if self._in_bf16 else nullcontext():
                logits, wanted = self._predict(self.weights, pairs, self.dropout)
            return F.cross_entropy(logits, wanted, reduction="sum")

        with without_cudnn_attention():
            for _, own in in_batches_that_fit(loss, [batch]):
                (own / _predictions(batch)).backward(inputs=list(self.weights.values()))

    @torch.no_grad()
    def mean_loss(self, weights: Weights, examples: Sequence[TokenPair]) -> float:
        """Nats for each token, at the best temperature: a model grows too sure of itself while it still gets better."""

        def losses(pairs: Sequence[TokenPair]) -> Tensor:
            logits, wanted = self._predict(weights, pairs)
            return torch.stack([F.cross_entropy(logits / own, wanted, reduction="sum") for own in _TEMPERATURES])

        found = [own for _, own in in_batches_that_fit(losses, batches_of(examples, 32, Random(0)))]
        return float(torch.stack(found).sum(0).min()) / _predictions(examples)

    def _predict(self, weights: Weights, pairs: Sequence[TokenPair], dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        """The logits (tokens × vocabulary), and the right tokens."""
        sources, targets = zip(*pairs, strict=True)
        dtype = self._model.transformer.source_embedding.dtype
        model = light_copy(self._model, {name: weight.to(dtype) for name, weight in weights.items()})
        batch = Batch([[source] for source in sources])
        logits = forced_logits(with_dropout(model, dropout) if dropout else model, batch, targets)
        return logits.float(), with_end_markers(model, targets)


def is_fast_in_bf16(device: torch.device) -> bool:
    return multiplies_bf16() if device.type == "cpu" else device.type == "cuda" and torch.cuda.is_bf16_supported(False)


def batches_of(pairs: Sequence[TokenPair], size: int, random: Random) -> list[Sequence[TokenPair]]:
    """One pass in a random order. A batch has pairs of roughly like length."""
    ordered = sorted(pairs, key=lambda pair: sum(map(len, pair)) * random.uniform(0.7, 1.3))
    runs = pack([sum(map(len, pair)) for pair in ordered], _TOKENS_IN_A_BATCH, size)
    return [ordered[run.start : run.stop] for run in random.sample(runs, len(runs))]


def _predictions(pairs: Sequence[TokenPair]) -> int:
    return sum(len(target) + 1 for _, target in pairs)
