"""Dynamic-FACT's update: a few SGD steps on a small share of the encoders, in a copy of them."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import torch
from torch import Tensor

from dynfact.adaptation.denoising.corruption import Example
from dynfact.adaptation.denoising.denoising_settings import AdaptationReport, Denoising
from dynfact.adaptation.denoising.objective import Feedback, Objective, count_predictions
from dynfact.adaptation.denoising.reconstruction import Pieces, adapter_of
from dynfact.adaptation.denoising.selection import AdaptableWeights, pick
from dynfact.decoding.cutting import Document, cut_to_fit
from dynfact.models.batch import Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights, light_copy, with_dropout
from dynfact.models.halving import in_batches_that_fit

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
        self.adaptable, self._reports_loss = AdaptableWeights(model, settings), reports_loss
        self._random_places = self.adaptable.at_random(settings.seed) if settings.select == "random" else None

    @property
    def documents_at_once(self) -> int:
        """An architecture from another package cannot be told which of a batch's rows have which weights."""
        is_ours = type(self.model).__module__.startswith("dynfact.")
        return max(1, int(_HELD_SHARE / self.settings.share)) if is_ours else 1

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
        values = pick([tensor.detach() for tensor in tensors], choice).float()
        for number, copy in enumerate(copies):
            if number > 0:
                gradients = _gradients(objective, noisy, copy, tensors)
            values += self.adaptable.step(pick(gradients, choice), choice).detach()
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
    """Of the copy's mean loss, in fp32. That of a frozen tensor is zero."""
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
