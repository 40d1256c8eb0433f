"""One document, one model: a few SGD steps on a small share of the encoders, undone afterwards."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain

import torch
from torch import Tensor, nn

from dynfact.adaptation.objective import Feedback, Objective, count_predictions
from dynfact.adaptation.reconstruction import Pieces, adapter_of
from dynfact.adaptation.selection import Candidates, pick
from dynfact.adaptation.settings import AdaptationReport, Denoising
from dynfact.decoding.forcing import evaluating
from dynfact.decoding.pieces import Document, fitted
from dynfact.models.batch import Scope, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.overrides import with_dropout

_MEASURED_TOKENS = 512  # the reported loss is over as many batches as fit in this, and at least one
_LOSS_SCALES = [1.0, 2**-4, 2**-8, 2**-12]  # tried in turn when half-precision gradients overflow


class Update:
    """One document's values for the chosen entries of some tensors. They are kept in fp32, beside the originals."""

    def __init__(self, weights: Sequence[nn.Parameter], places: Sequence[Tensor]) -> None:
        self.places = [where.to(weights[0].device) for where in places]
        self.weights = [weight for weight, where in zip(weights, places, strict=True) if len(where)]
        """Those that have a chosen entry."""
        self._places = [where for where in self.places if len(where)]
        self._originals = self.pick([weight.detach() for weight in self.weights])
        self._values = self._originals.to(torch.float32, copy=True)

    def pick(self, tensors: Sequence[Tensor]) -> Tensor:
        """The chosen entries of tensors that are shaped like `weights`."""
        return pick(tensors, self._places)

    def add(self, step: Tensor) -> None:
        self._values += step

    def count_changed(self) -> int:
        return int((self._values.to(self._originals.dtype) != self._originals).sum())

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Inside the block the model is adapted. After it, however it ends, every bit is as before."""
        try:
            self._write(self._values)
            yield
        finally:
            self._write(self._originals)

    def _write(self, values: Tensor) -> None:
        parts = values.to(self._originals.dtype).split([len(where) for where in self._places])
        for weight, where, part in zip(self.weights, self._places, parts, strict=True):
            weight.detach().view(-1).index_copy_(0, where, part)


class DocumentAdaptation:
    def __init__(
        self, model: DocumentModel, settings: Denoising, feedback: Feedback | None = None, *, reports_loss: bool = True
    ) -> None:
        """Without `reports_loss` the losses in a report are NaN, which saves a quarter of a short document's time."""
        if settings.task != "translation":
            adapter_of(model)
        self.model, self.settings, self.feedback = model, settings, feedback
        self.candidates, self._reports_loss = Candidates(model, settings), reports_loss
        self._random_places = self.candidates.at_random(settings.seed) if settings.select == "random" else None

    @contextmanager
    def adapted_to(self, document: Document) -> Iterator[AdaptationReport | None]:
        scope, report = self.learn(document)
        with scope():
            yield report

    def learn(self, document: Document) -> tuple[Scope, AdaptationReport | None]:
        """The model is left as it was, and is adapted inside the scope. With nothing to do, there is no report."""
        sentences = [part for sentence in document for part in fitted(self.model, sentence)]
        if not sentences or not self.settings.copies:
            return nullcontext, None
        started, weights = time.perf_counter(), self.candidates.weights
        with evaluating(self.model), torch.inference_mode(False):
            objective = Objective(self.model, sentences, self.settings, self.feedback)
            copies = objective.copies(self.settings.copies)
            measured = _sample(copies)
            before = self._measure(objective, measured)
            update = None if self._random_places is None else Update(weights, self._random_places)
            with self._training(objective.seed):
                for copy in copies:
                    if update is None:
                        gradient = self._gradient(objective, copy, weights, _flatten)
                        update = Update(weights, self.candidates.largest(gradient))
                        gradient = pick(gradient.split([weight.numel() for weight in weights]), update.places)
                    else:
                        with update.applied():
                            gradient = self._gradient(objective, copy, update.weights, update.pick)
                    update.add(self.candidates.step(gradient, update.places))
            assert update is not None
            with update.applied():
                after = self._measure(objective, measured)
        seconds = time.perf_counter() - started
        return update.applied, AdaptationReport(before, after, self.candidates.count, update.count_changed(), seconds)

    @torch.no_grad()
    def _measure(self, objective: Objective, copy: list[Pieces]) -> float:
        if not self._reports_loss:
            return math.nan
        return sum(float(objective.loss(pieces)) for pieces in copy) / count_predictions(copy)

    def _gradient(
        self,
        objective: Objective,
        copy: list[Pieces],
        weights: Sequence[nn.Parameter],
        gather: Callable[[Sequence[Tensor]], Tensor],
    ) -> Tensor:
        """Of the copy's mean loss, in fp32: what `gather` takes from the gradients of `weights`."""
        total = None
        for pieces in copy:
            for scale in _LOSS_SCALES:
                flat = gather(torch.autograd.grad(objective.loss(pieces) * scale, weights, materialize_grads=True))
                if flat.sum(dtype=torch.float32).isfinite():
                    total = flat.float() / scale if total is None else total.add_(flat, alpha=1 / scale)
                    break
        if total is None:
            return torch.zeros_like(gather([weight.detach() for weight in weights]), dtype=torch.float32)
        return total.div_(count_predictions(copy))

    @contextmanager
    def _training(self, seed: int) -> Iterator[None]:
        """Seeded dropout, and gradients for the candidates alone."""
        device, candidates = self.model.device, set(self.candidates.weights)
        trainable = {weight: weight.requires_grad for weight in self.model.parameters()}
        on_gpu = device.type == "cuda"
        dropout = with_dropout(self.model, self.settings.dropout)
        with torch.random.fork_rng([device] if on_gpu else []), torch.enable_grad(), dropout:
            try:
                generator = torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
                generator.manual_seed(seed)
                for weight in trainable:
                    weight.requires_grad_(weight in candidates)
                yield
            finally:
                for weight, was_trainable in trainable.items():
                    weight.requires_grad_(was_trainable)


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])


def _sample(copies: list[list[Pieces]]) -> list[Pieces]:
    batches = list(chain.from_iterable(copies))
    sizes = [sum(len(example.source) for example in chain(*pieces)) for pieces in batches]
    return batches[: pack(sizes, _MEASURED_TOKENS)[0].stop] if batches else []
