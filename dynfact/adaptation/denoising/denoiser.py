"""Dynamic-FACT's update, a few SGD steps on a small share of the encoders, and its rehearsal in training."""

import logging
import math
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, groupby, pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.denoising.passes import Losses, Part
from dynfact.adaptation.denoising.reconstruction import (
    Example,
    Feedback,
    Objective,
    Pieces,
    adapter_of,
    reconstruction_logits,
)
from dynfact.adaptation.denoising.settings import AdaptationReport, Denoising
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.decoding.sources import Document, cut_to_fit
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.context.stacked import documents_in_a_stack, is_limited_by_launches
from dynfact.models.copies import ChangedWeights, light_copy
from dynfact.models.devices import in_batches_that_fit
from dynfact.models.dropout import with_dropout
from dynfact.models.ragged import send

logger = logging.getLogger(__name__)

_MEASURED_TOKENS = 512  # the reported loss is over as many parts as fit in this, and at least one
_LOSS_SCALES = [1.0, 2**-4, 2**-8, 2**-12]  # tried in turn when fp16 gradients overflow
_HELD_SHARE = 0.5  # the changes that are held at once add up to this share of the encoders' weights
_PASS_TOKENS = 2**14

Learnt = tuple[ChangedWeights | None, AdaptationReport | None]
Copies = Sequence[Sequence[Part]]
"""For each step, the parts of all documents."""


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

    @property
    def _stacked_at_once(self) -> int:
        """How many documents take their steps together, and how many parts share a pass."""
        return documents_in_a_stack(self.adaptable.size) if is_limited_by_launches(self.model.device) else 1

    def learn(self, document: Document) -> Learnt:
        return self.learn_each([document])[0]

    def learn_each(self, documents: Sequence[Document], names: Sequence[object] = ()) -> list[Learnt]:
        """The same as `learn` on each. With nothing to do, there are no changes and no report.

        The reports are logged if there are `names`.
        """
        cut = [[part for sentence in own for part in cut_to_fit(self.model, sentence)] for own in documents]
        waiting = [number for number, own in enumerate(cut) if own and self.settings.copies]
        learnt: list[Learnt] = [(None, None)] * len(documents)
        for run in pack([1] * len(waiting), self._stacked_at_once):
            started, numbers = time.perf_counter(), waiting[run.start : run.stop]
            objectives = [Objective(self.model, cut[number], self.settings, self.feedback) for number in numbers]
            lessons = [(objective.seed, objective.copies(self.settings.copies)) for objective in objectives]
            train = partial(self._train, self.settings, self._reports_loss)
            results = [own for _, some in in_batches_that_fit(train, [lessons]) for own in some]
            seconds = (time.perf_counter() - started) / len(numbers)
            for number, (changes, report) in zip(numbers, results, strict=True):
                learnt[number] = changes, replace(report, seconds=seconds)
                if names:
                    logger.info("document %s: %s", names[number], learnt[number][1])
        return learnt

    def learn_pairs(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> ChangedWeights | None:
        """The same update, on a document's sentences and their translations in the place of corrupted copies."""
        if not pairs:
            return None
        settings, examples = replace(self.settings, task="translation"), [Example(*pair) for pair in pairs]
        objective = Objective(self.model, [example.source for example in examples], settings, None)
        copy = objective.of_pairs(examples)
        return self._train(settings, False, [(objective.seed, [copy] * settings.copies)])[0][0]

    @torch.inference_mode(False)
    def _train(
        self, settings: Denoising, reports_loss: bool, documents: Sequence[tuple[int, list[list[Pieces]]]]
    ) -> list[tuple[ChangedWeights, AdaptationReport]]:
        """One step on each copy of each document, which is given as its seed and its copies."""
        steps = [
            [
                Part(number, hash((seed, step, place)), pieces)
                for number, (seed, copies) in enumerate(documents)
                for place, pieces in enumerate(copies[step])
            ]
            for step in range(settings.copies)
        ]
        update = _Update(self.adaptable, len(documents), self._stacked_at_once)
        losses = partial(Losses, self.model, self.adaptable.named, settings)
        quiet, noisy = losses(noisy=False) if reports_loss else None, losses(noisy=True)
        measured = _sample(steps) if quiet else []
        before = update.mean_losses(quiet, measured) if quiet else [math.nan] * len(documents)
        if self._random_places is not None:
            update.choose(self._random_places.expand(len(documents), -1))
        for parts in steps:
            update.take_step(noisy, parts)
        after = update.mean_losses(quiet, measured) if quiet else before
        reports = (
            AdaptationReport(first, last, self.adaptable.count, changed, math.nan)
            for first, last, changed in zip(before, after, update.count_changed(), strict=True)
        )
        return list(zip(update.changes(), reports, strict=True))


def _sample(steps: Copies) -> list[Part]:
    """The first parts of each document."""
    by_document = sorted(chain(*steps), key=lambda part: part.document)
    each = [list(parts) for _, parts in groupby(by_document, key=lambda part: part.document)]
    return [part for own in each for part in own[: pack([part.size for part in own], _MEASURED_TOKENS)[0].stop]]


class _Update:
    """The weights of some documents while they learn. All the adaptable weights are laid end to end."""

    def __init__(self, adaptable: "_AdaptableWeights", documents: int, parts_at_once: int) -> None:
        self._adaptable, self._documents, self._parts_at_once = adaptable, documents, parts_at_once
        weights = [weight.detach().flatten().expand(documents, -1) for weight in adaptable.named.values()]
        self._current = torch.cat(weights, 1)
        """documents × adaptable weights, in the model's precision. The chosen ones are also kept in fp32."""
        self._places: Tensor | None = None
        """documents × chosen weights, once they have been chosen."""
        self._trained: Collection[str] = adaptable.named

    def choose(self, places: Tensor) -> None:
        self._places = send(places, self._current.device)
        self._before = self._current.gather(1, self._places)
        self._values = self._before.to(torch.float32, copy=True)
        self._counts = self._adaptable.count_by_weight(self._places)
        self._trained = {
            name for name, *counts in zip(self._adaptable.named, *self._counts, strict=True) if any(counts)
        }

    @torch.enable_grad()
    def take_step(self, losses: Losses, parts: Sequence[Part]) -> None:
        """The first step chooses each document's largest gradients, unless weights have been chosen."""
        width = self._adaptable.size if self._places is None else self._adaptable.count
        gradient = self._current.new_zeros(self._documents, width, dtype=torch.float32)
        for documents, found in self._in_passes(partial(self._gradients, losses), parts):
            gradient.index_add_(0, documents, found)
        gradient /= self._predictions(parts)[:, None]
        if self._places is None:
            self.choose(places := self._adaptable.largest(gradient))
            gradient = gradient.gather(1, places)
        assert self._places is not None
        self._values += self._adaptable.step(gradient, self._places).detach()
        self._current.scatter_(1, self._places, self._values.to(self._current.dtype))

    @torch.no_grad()
    def mean_losses(self, losses: Losses, parts: Sequence[Part]) -> list[float]:
        totals = self._current.new_zeros(self._documents, dtype=torch.float32)
        for documents, found in self._in_passes(lambda some: losses(some, self._weights(some)), parts):
            totals.index_add_(0, documents, found)
        return (totals / self._predictions(parts)).tolist()

    def changes(self) -> Iterator[ChangedWeights]:
        assert self._places is not None
        within, values = self._adaptable.within_weights(self._places), self._values.to(self._current.dtype)
        for counts, *rows in zip(self._counts, within, values, strict=True):
            by_name = (zip(self._adaptable.named, row.split(counts), strict=True) for row in rows)
            yield ChangedWeights(*({name: part for name, part in own if len(part)} for own in by_name))

    def count_changed(self) -> list[int]:
        assert self._places is not None
        return (self._current.gather(1, self._places) != self._before).sum(1).tolist()

    def _predictions(self, parts: Sequence[Part]) -> Tensor:
        counts = [0] * self._documents
        for part in parts:
            counts[part.document] += part.predictions
        return send([max(1, count) for count in counts], self._current.device)

    def _documents_of(self, parts: Sequence[Part]) -> Tensor:
        return send([part.document for part in parts], self._current.device)

    def _in_passes(
        self, work: Callable[[Sequence[Part]], Tensor], parts: Sequence[Part]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each pass's documents, and the rows that `work` gives for them. Only a lack of memory divides a part."""

        def joined(pieces: Sequence[tuple[Part, Sequence[Example]]]) -> list[Part]:
            groups = groupby(pieces, key=lambda pair: pair[0])
            return [part._replace(pieces=[piece for _, piece in own]) for part, own in groups]

        runs = pack([part.size for part in parts], _PASS_TOKENS, self._parts_at_once)
        passes = ([(part, piece) for part in parts[run.start : run.stop] for piece in part.pieces] for run in runs)
        for pieces, found in in_batches_that_fit(lambda some: work(joined(some)), passes):
            yield self._documents_of(joined(pieces)), found

    def _weights(self, parts: Sequence[Part]) -> dict[str, Tensor]:
        """By name, parts × the weight's shape."""
        views = self._adaptable.by_name(self._current)
        if self._documents == len(parts) == 1:
            return views
        documents = self._documents_of(parts)
        return {name: own.index_select(0, documents) for name, own in views.items()}

    def _gradients(self, losses: Losses, parts: Sequence[Part], scales: Sequence[float] = _LOSS_SCALES) -> Tensor:
        """parts × chosen weights, or all before the choice, in fp32. It is zero for a part where it is never finite."""
        weights = self._weights(parts)
        trained = {name: weight.requires_grad_() for name, weight in weights.items() if name in self._trained}
        loss = losses(parts, weights).sum() * scales[0]
        found = dict(zip(trained, torch.autograd.grad(loss, [*trained.values()], materialize_grads=True), strict=True))
        # An untrained weight has no chosen place, so anything of its shape will do.
        gradient = torch.cat([found.get(name, weight).flatten(1) for name, weight in weights.items()], 1)
        if self._places is not None:
            gradient = gradient.gather(1, self._places[self._documents_of(parts)])
        gradient = gradient.float()
        has_overflowed = ~gradient.sum(1).isfinite()
        gradient.masked_fill_(has_overflowed[:, None], 0).div_(scales[0])
        if self._current.dtype == torch.float16 and scales[1:] and (again := has_overflowed.nonzero()[:, 0].tolist()):
            smaller = self._gradients(losses, [parts[index] for index in again], scales[1:])
            gradient.index_copy_(0, send(again, gradient.device), smaller)
        return gradient


# Which of the encoders' weights an adaptation may change, and by how much.


def _height(name: str) -> float:
    """The layer that a weight belongs to. What has none stands above all layers, unless it prepares their input."""
    if found := re.search(r"\.layers\.(\d+)\.", name):
        return int(found[1])
    return 0 if re.search(r"\.(positions|embedding_norm)\.", name) else float("inf")


class _AdaptableWeights:
    """The weights to choose among: the shared encoders', never an embedding table's.

    A place is an index into all of `named`, laid end to end. A choice is ... × `count` places, in ascending order.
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
        self._numbers = send([number for number, name in enumerate(shared) if name in self.named], model.device)
        self._sizes = [weight.numel() for weight in self.named.values()]
        self._bounds = send(list(accumulate(self._sizes, initial=0)), model.device)
        self.size = sum(self._sizes)
        wanted = max(1, round(settings.share * sum(weight.numel() for weight in shared.values())))
        self.count = min(wanted, self.size)

    def at_random(self, seed: int) -> Tensor:
        return torch.from_numpy(np.sort(np.random.default_rng(abs(seed)).choice(self.size, self.count, replace=False)))

    def largest(self, gradient: Tensor) -> Tensor:
        """`gradient` is ... × `size`."""
        return gradient.abs().topk(self.count, sorted=False).indices.sort().values

    def step(self, gradient: Tensor, places: Tensor) -> Tensor:
        """What clipped SGD adds to the chosen weights. Both it and `gradient` have the shape of `places`."""
        step, clip = -self._settings.lr * gradient, self._settings.clip
        if clip:
            step = step * clip / gradient.norm(dim=-1, keepdim=True).clamp(min=clip)
        if self._adapter is None or (factors := self._adapter.rate_factors()) is None:
            return step
        return step * factors[self._numbers][self._weight_of(places)]

    def by_name(self, values: Tensor) -> dict[str, Tensor]:
        """From ... × `size` to ... × each weight's shape."""
        parts = zip(self.named.items(), values.split(self._sizes, -1), strict=True)
        return {name: part.unflatten(-1, weight.shape) for (name, weight), part in parts}

    def within_weights(self, places: Tensor) -> Tensor:
        """Each place as an index into its own weight."""
        return places - self._bounds[self._weight_of(places)]

    def count_by_weight(self, places: Tensor) -> list[list[int]]:
        """For each of several choices, how many of its places are in each weight."""
        cuts = torch.searchsorted(places.contiguous(), self._bounds.repeat(len(places), 1)).tolist()
        return [[high - low for low, high in pairwise(own)] for own in cuts]

    def _weight_of(self, places: Tensor) -> Tensor:
        return torch.bucketize(places.contiguous(), self._bounds, right=True) - 1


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
    gradient, weights = (torch.cat([part.flatten() for part in own]) for own in (gradients, start.values()))
    places = adaptable.at_random(settings.seed) if settings.select == "random" else adaptable.largest(gradient.detach())
    places = send(places, model.device)
    change = settings.copies * adaptable.step(gradient[places].float(), places)
    adapted = adaptable.by_name(weights.index_add(0, places, change.to(weights.dtype)))
    return forced_logits(light_copy(model, adapted), Batch([sources]), targets)
