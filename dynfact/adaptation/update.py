"""One document, one model: a few SGD steps on a small share of the encoders, undone afterwards."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from dynfact.adaptation.objective import Feedback, Objective, count_predictions
from dynfact.adaptation.reconstruction import Pieces, adapter_of
from dynfact.adaptation.selection import Candidates, pick
from dynfact.adaptation.settings import AdaptationReport, Denoising
from dynfact.decoding.forcing import evaluating
from dynfact.decoding.pieces import Document, fitted
from dynfact.models.context.base import DocumentModel
from dynfact.models.overrides import with_dropout

_MEASURED_TOKENS = 1024  # the reported loss is over as many copies as fit in this, and at least one
_LOSS_SCALES = [1.0, 2**-4, 2**-8, 2**-12]  # tried in turn when half-precision gradients overflow


class _ChosenWeights:
    """The chosen entries of some tensors, with their original values and an fp32 copy to update."""

    def __init__(self, weights: Sequence[nn.Parameter], places: Sequence[Tensor]) -> None:
        self.flat = [weight.detach().view(-1) for weight in weights]
        self.places = [where.to(weights[0].device) for where in places]
        self.originals = self._read()
        self.values = self.originals.to(torch.float32, copy=True)

    def add(self, step: Tensor) -> None:
        self.values += step
        self._write(self.values)

    def count_changed(self) -> int:
        return int((self._read() != self.originals).sum())

    def restore(self) -> None:
        self._write(self.originals)

    def _read(self) -> Tensor:
        return pick(self.flat, self.places)

    def _write(self, values: Tensor) -> None:
        parts = values.split([len(where) for where in self.places])
        for flat, where, part in zip(self.flat, self.places, parts, strict=True):
            flat[where] = part.to(flat.dtype)


class DocumentAdaptation:
    def __init__(self, model: DocumentModel, settings: Denoising, feedback: Feedback | None = None) -> None:
        if settings.task != "translation":
            adapter_of(model)
        self.model, self.settings, self.feedback = model, settings, feedback
        self.candidates = Candidates(model, settings)
        self._random_places = self.candidates.at_random(settings.seed) if settings.select == "random" else None

    @contextmanager
    def adapted_to(self, document: Document) -> Iterator[AdaptationReport | None]:
        """Inside the block the model is adapted. After it, however it ends, every bit is as before.

        The report is None if there was nothing to do.
        """
        sentences = [part for sentence in document for part in fitted(self.model, sentence)]
        if not sentences or not self.settings.copies:
            yield None
            return
        started, chosen = time.perf_counter(), None
        try:
            with evaluating(self.model), torch.inference_mode(False):
                objective = Objective(self.model, sentences, self.settings, self.feedback)
                copies = objective.copies(self.settings.copies)
                sample = copies[: max(1, _MEASURED_TOKENS // sum(map(len, sentences)))]
                measured = [pieces for copy in sample for pieces in copy]
                before = self._measure(objective, measured)
                with self._training(objective.seed):
                    if self._random_places is not None:
                        chosen = _ChosenWeights(self.candidates.weights, self._random_places)
                    for copy in copies:
                        gradient = self._gradient(objective, copy, chosen)
                        if chosen is None:
                            chosen = _ChosenWeights(self.candidates.weights, self.candidates.largest(gradient))
                            gradient = pick(gradient.split([len(flat) for flat in chosen.flat]), chosen.places)
                        chosen.add(self.candidates.step(gradient, chosen.places))
                after = self._measure(objective, measured)
            assert chosen is not None
            seconds = time.perf_counter() - started
            yield AdaptationReport(before, after, self.candidates.count, chosen.count_changed(), seconds)
        finally:
            if chosen is not None:
                chosen.restore()

    @torch.no_grad()
    def _measure(self, objective: Objective, copy: list[Pieces]) -> float:
        return sum(float(objective.loss(pieces)) for pieces in copy) / count_predictions(copy)

    def _gradient(self, objective: Objective, copy: list[Pieces], chosen: _ChosenWeights | None) -> Tensor:
        """Of the copy's mean loss, in fp32: for the chosen weights, or for all candidates until there is a choice."""
        weights = self.candidates.weights
        size = sum(weight.numel() for weight in weights) if chosen is None else self.candidates.count
        total = torch.zeros(size, device=self.model.device)
        for pieces in copy:
            for scale in _LOSS_SCALES:
                loss = objective.loss(pieces) * scale
                gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
                flat = pick(gradients, chosen.places) if chosen else torch.cat([part.flatten() for part in gradients])
                if flat.isfinite().all():
                    total += flat.float() / scale
                    break
        return total / count_predictions(copy)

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
