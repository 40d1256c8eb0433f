"""Adam on sentence pairs: the steps of `dynfact tune sft`, and of tuning on what a document recalls."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from random import Random
from statistics import median

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy
from dynfact.models.devices import in_batches_that_fit, without_cudnn_attention
from dynfact.models.dropout import with_dropout

TokenPair = tuple[Tokens, Tokens]

_TOKENS_IN_A_BATCH = 4096


def batches_of(pairs: Sequence[TokenPair], size: int, random: Random) -> list[Sequence[TokenPair]]:
    """One pass in a random order. A batch has pairs of roughly like length."""
    ordered = sorted(pairs, key=lambda pair: sum(map(len, pair)) * random.uniform(0.7, 1.3))
    runs = pack([sum(map(len, pair)) for pair in ordered], _TOKENS_IN_A_BATCH, size)
    return [ordered[run.start : run.stop] for run in random.sample(runs, len(runs))]


def usual_size(weights: Mapping[str, Tensor]) -> float:
    """Of an entry of a matrix. Adam's steps do not depend on it, and T5's weights are ten times as large as others'."""
    return median(float(it.detach().float().square().mean().sqrt()) for it in weights.values() if it.dim() == 2)


class Fitting:
    """Its own copies of some of a model's weights, which learn. `half` is a precision for the products."""

    def __init__(
        self, model: DocumentModel, start: Mapping[str, Tensor], dropout: float = 0.0, half: torch.dtype | None = None
    ) -> None:
        self.weights = {name: it.detach().to(torch.float32, copy=True).requires_grad_() for name, it in start.items()}
        self.masks: Mapping[str, Tensor] = {}
        """By a weight's name, the entries that may change. Without one, all may."""
        self._quiet, self._half = model, half
        self._noisy = with_dropout(model, dropout) if dropout else model
        is_fused = model.device.type in ("cpu", "cuda")
        self._optimiser = torch.optim.Adam(self.weights.values(), betas=(0.9, 0.98), fused=is_fused)

    @torch.enable_grad()
    def add_gradients(self, batch: Sequence[TokenPair]) -> None:
        """Of the mean loss of a token."""
        with without_cudnn_attention():
            for _, loss in in_batches_that_fit(lambda some: self._loss(self._noisy, some, self._half), [batch]):
                (loss / _predictions(batch)).backward(inputs=list(self.weights.values()))

    def step(self, batch: Sequence[TokenPair], rate: float) -> None:
        self._optimiser.zero_grad()
        self.add_gradients(batch)
        for name, mask in self.masks.items():
            if (gradient := self.weights[name].grad) is not None:
                gradient *= mask
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()

    @torch.no_grad()
    def mean_loss(self, pairs: Sequence[TokenPair]) -> float:
        """Nats for each token, without dropout."""
        losses = in_batches_that_fit(lambda some: self._loss(self._quiet, some, None), batches_of(pairs, 32, Random(0)))
        return sum(float(loss) for _, loss in losses) / _predictions(pairs)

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

    def _loss(self, model: DocumentModel, pairs: Sequence[TokenPair], half: torch.dtype | None) -> Tensor:
        sources, targets = zip(*pairs, strict=True)
        dtype = model.transformer.source_embedding.dtype
        model = light_copy(model, {name: weight.to(dtype) for name, weight in self.weights.items()})
        with torch.autocast(model.device.type, half) if half else nullcontext():
            logits = forced_logits(model, Batch([[source] for source in sources]), targets)
        return F.cross_entropy(logits.float(), with_end_markers(model, targets), reduction="sum")


def _predictions(pairs: Sequence[TokenPair]) -> int:
    return sum(len(target) + 1 for _, target in pairs)
