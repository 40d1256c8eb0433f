"""Dynamic-FACT's update, a few SGD steps on a small share of the encoders, and its rehearsal in training."""

import logging
import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate, chain, pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.denoising.reconstruction import (
    Example,
    Feedback,
    Objective,
    Pieces,
    adapter_of,
    count_predictions,
    reconstruction_logits,
)
from dynfact.adaptation.denoising.settings import AdaptationReport, Denoising
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.decoding.sources import Document, cut_to_fit
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights, light_copy
from dynfact.models.devices import in_batches_that_fit
from dynfact.models.dropout import with_dropout

logger = logging.getLogger(__name__)

_MEASURED_TOKENS = 512  # the reported loss is over as many batches as fit in this, and at least one
_LOSS_SCALES = [1.0, 2**-4, 2**-8, 2**-12]  # tried in turn when half-precision gradients overflow
_HELD_SHARE = 0.5  # the changes that are held at once add up to this share of the encoders' weights


class Denoiser:
    def __init__(
        self, model: DocumentModel, settings: Denoising, feedback: Feedback | None = None, *, reports_loss: bool = True
    ) -> None:
        """Without `reports_loss` the losses in a report are NaN, which saves a quarter of a short document's time."""
        if settings.task != "translation":
            adapter_of(model)
        self.model, self.settings, self.feedback = model, settings, feedback
        self.adaptable, self._reports_loss = _AdaptableWeights(model, settings), reports_loss
        self._random_places = self.adaptable.at_random(settings.seed) if settings.select == "random" else None

    @property
    def documents_at_once(self) -> int:
        return max(1, int(_HELD_SHARE / self.settings.share))

    def learn(self, document: Document, name: object = None) -> tuple[ChangedWeights | None, AdaptationReport | None]:
        """With nothing to do, there are no changes and no report. The report is logged if there is a `name`."""
        sentences = [part for sentence in document for part in cut_to_fit(self.model, sentence)]
        if not sentences or not self.settings.copies:
            return None, None
        started = time.perf_counter()
        with self._trainable_copy() as (model, weights):
            objective = Objective(model, sentences, self.settings, self.feedback)
            copies = objective.copies(self.settings.copies)
            before = self._measure(objective, model, copies)
            changes = self._train(objective, model, copies, weights)
            after = self._measure(objective, model, copies)
        changed = sum(
            int((self.adaptable.named[key].flatten()[places] != changes.values[key]).sum())
            for key, places in changes.places.items()
        )
        report = AdaptationReport(before, after, self.adaptable.count, changed, time.perf_counter() - started)
        if name is not None:
            logger.info("document %s: %s", name, report)
        return changes, report

    def learn_pairs(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> ChangedWeights | None:
        """The same update, on sources and their translations in the place of corrupted copies."""
        if not pairs:
            return None
        with self._trainable_copy() as (model, weights):
            objective = Objective(
                model, [source for source, _ in pairs], replace(self.settings, task="translation"), None
            )
            batches = objective.batches([[Example(*pair)] for pair in sorted(pairs, key=lambda pair: len(pair[0]))])
            return self._train(objective, model, [batches] * self.settings.copies, weights)

    @contextmanager
    def _trainable_copy(self) -> Iterator[tuple[DocumentModel, dict[str, Tensor]]]:
        with torch.inference_mode(False):
            weights = {key: weight.detach().clone().requires_grad_() for key, weight in self.adaptable.named.items()}
            frozen = {key: weight.detach() for key, weight in self.model.named_parameters() if weight.requires_grad}
            yield light_copy(self.model, frozen | weights).eval(), weights

    @torch.enable_grad()
    def _train(
        self, objective: Objective, model: DocumentModel, copies: list[list[Pieces]], weights: dict[str, Tensor]
    ) -> ChangedWeights:
        """One step on each copy, written into `weights`. The chosen entries are kept in fp32 beside them."""
        tensors = list(weights.values())
        noisy = with_dropout(model, self.settings.dropout, torch.Generator(model.device).manual_seed(objective.seed))
        gradients = _gradients(objective, noisy, copies[0], tensors)
        chosen = self._random_places or self.adaptable.largest(torch.cat([part.flatten() for part in gradients]))
        choice = [places.to(model.device) for places in chosen]
        for tensor, places in zip(tensors, choice, strict=True):
            tensor.requires_grad_(len(places) > 0)
        values = _pick([tensor.detach() for tensor in tensors], choice).float()
        for number, copy in enumerate(copies):
            if number > 0:
                gradients = _gradients(objective, noisy, copy, tensors)
            values += self.adaptable.step(_pick(gradients, choice), choice).detach()
            parts = values.to(tensors[0].dtype).split([len(places) for places in choice])
            for tensor, places, part in zip(tensors, choice, parts, strict=True):
                tensor.detach().view(-1).index_copy_(0, places, part)
        return ChangedWeights(
            {name: places for name, places in zip(weights, choice, strict=True) if len(places)},
            {name: part for name, part in zip(weights, parts, strict=True) if len(part)},
        )

    @torch.no_grad()
    def _measure(self, objective: Objective, model: DocumentModel, copies: list[list[Pieces]]) -> float:
        if not self._reports_loss:
            return math.nan
        batches = list(chain.from_iterable(copies))
        sizes = [sum(len(example.source) for example in chain(*pieces)) for pieces in batches]
        sample = batches[: pack(sizes, _MEASURED_TOKENS)[0].stop] if batches else []
        return sum(float(objective.loss(model, pieces)) for pieces in sample) / count_predictions(sample)


def _gradients(
    objective: Objective, model: DocumentModel, copy: list[Pieces], tensors: Sequence[Tensor]
) -> list[Tensor]:
    """Return the gradients of the copy's mean loss, in fp32. That of a frozen tensor is zero."""
    totals = [torch.zeros_like(tensor, dtype=torch.float32) for tensor in tensors]
    trained = [index for index, tensor in enumerate(tensors) if tensor.requires_grad]

    def of_batch(pieces: Pieces) -> tuple[Sequence[Tensor], float]:
        """The gradients, and the scale at which they were finite. There are none if they never were."""
        for scale in _LOSS_SCALES:
            loss = objective.loss(model, pieces) * scale
            found = torch.autograd.grad(loss, [tensors[index] for index in trained], materialize_grads=True)
            if torch.stack([gradient.sum(dtype=torch.float32) for gradient in found]).isfinite().all():
                return found, scale
        return [], 1.0

    for _, (found, scale) in in_batches_that_fit(of_batch, copy):
        for index, gradient in zip(trained, found, strict=False):
            totals[index].add_(gradient, alpha=1 / scale)
    return [total.div_(count_predictions(copy)) for total in totals]


# Which of the encoders' weights an adaptation may change, and by how much.


def _pick(tensors: Sequence[Tensor], choice: Sequence[Tensor]) -> Tensor:
    """The chosen entries of each tensor, laid end to end."""
    return torch.cat([tensor.reshape(-1)[where] for tensor, where in zip(tensors, choice, strict=True)])


def _height(name: str) -> float:
    """The layer that a weight belongs to. What has none stands above all layers, unless it prepares their input."""
    if found := re.search(r"\.layers\.(\d+)\.", name):
        return int(found[1])
    return 0 if re.search(r"\.(positions|embedding_norm)\.", name) else float("inf")


class _AdaptableWeights:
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


# Rehearsing the update in training, so that a step on reconstruction is optimised to help translation.


def rehearsed_logits(
    model: DocumentModel,
    sources: Sequence[Tokens],
    targets: Sequence[Tokens],
    corrupted: Sequence[Example],
    settings: Denoising,
) -> Tensor:
    """predictions × vocabulary, of translating one piece after adapting to it. Gradients flow through the update.

    One step of K times the length stands in for the K steps.
    """
    adaptable, learns = _AdaptableWeights(model, settings), torch.is_grad_enabled()
    start = {name: weight.clone().requires_grad_() for name, weight in adaptable.named.items()}
    # Fused attention has no second derivative.
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        noisy = with_dropout(light_copy(model, start), settings.dropout if learns else 0.0)
        logits = reconstruction_logits(noisy, [corrupted])
        loss = F.cross_entropy(logits.float(), with_end_markers(model, [example.target for example in corrupted]))
        gradients = torch.autograd.grad(loss, list(start.values()), create_graph=learns, materialize_grads=True)
    if settings.select == "random":
        places = adaptable.at_random(settings.seed)
    else:
        places = adaptable.largest(torch.cat([gradient.detach().flatten() for gradient in gradients]))
    places = [where.to(model.device) for where in places]
    changes = (settings.copies * adaptable.step(_pick(gradients, places).float(), places)).split(list(map(len, places)))
    adapted = {
        name: weight.flatten().index_add(0, where, change.to(weight.dtype)).view_as(weight)
        for (name, weight), where, change in zip(start.items(), places, changes, strict=True)
    }
    return forced_logits(light_copy(model, adapted), Batch([sources]), targets)
