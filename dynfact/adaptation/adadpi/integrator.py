"""AdaDPI's integrator (section 3.3): one document's LoRA weights, their update, and the threshold for it."""

import math
from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.adadpi.starting_weights import Start
from dynfact.backends.protocol import Backend, Lesson
from dynfact.models.lora import Lora
from dynfact.models.weights import Weights

_LESSONS_AT_ONCE = 12


class Integrator:
    def __init__(self, shared: Backend, settings: TermLearning, start: Start) -> None:
        self.settings = settings
        self.lora = Lora(start.weights, settings.update.alpha / settings.update.rank)
        self.backend = shared.for_document(self.lora)
        """It translates with the LoRA weights as they are at the moment."""
        self._focus = {layer: _Focus() for layer in start.focused_layers}

    def trained(self, focused: bool, factor: str = "A") -> list[str]:
        """The weights that an update changes. A focused one changes one factor, of layers that no other touches."""
        names = self.lora.start
        if not (focused and self._focus):
            return [name for name in names if _layer_of(name) not in self._focus]
        of_focused_layers = {f"{layer}.{factor}" for layer in self._focus}
        return [name for name in names if name in of_focused_layers or _layer_of(name) == "latents"]

    @contextmanager
    def observing(self) -> Iterator[None]:
        """What the model reads inside the block is the text that focused updates try to leave alone."""
        self.lora.observers = self._focus
        try:
            yield
        finally:
            self.lora.observers = {}

    def reset(self) -> None:
        self.lora.reset()
        self._focus = {layer: _Focus() for layer in self._focus}

    def learn(self, lessons: Sequence[Lesson], steps: int, lr: float, focused: bool = False) -> tuple[float, float]:
        """Returns the mean loss at the first step and at the last. A failure leaves the weights as they were."""
        before, names = self.lora.weights, self.trained(focused)
        try:
            trainable = before | {name: before[name].detach().requires_grad_() for name in names}
            losses, weights = self.update(trainable, names, lessons, steps, lr)
        finally:
            self.lora.weights = before
        self.lora.weights = before | {name: weights[name].detach() for name in names}
        return losses[0], losses[-1]

    @torch.enable_grad()
    def update(
        self,
        weights: Weights,
        names: Sequence[str],
        lessons: Sequence[Lesson],
        steps: int,
        lr: float,
        second_order: bool = False,
    ) -> tuple[list[float], Weights]:
        """Equations 6 and 7, `steps` times over the lessons: the mean loss of each pass, and the new weights."""
        batches, losses = math.ceil(len(lessons) / _LESSONS_AT_ONCE), [0.0] * steps
        optimizer = _optimizer(self.settings.update.optimizer)
        focused = [name for name in names if _layer_of(name) in self._focus]
        plain = [name for name in names if name not in focused]
        moments: Weights = {}
        for step, batch in product(range(steps), range(batches)):
            self.lora.weights = weights
            loss = self.backend.losses(lessons[batch::batches]).sum()
            trainable = [weights[name] for name in names]
            found = torch.autograd.grad(loss, trainable, create_graph=second_order, materialize_grads=True)
            everything = torch.cat([gradient.detach().flatten() for gradient in found])
            total, is_finite = torch.stack([loss.detach(), everything.isfinite().all().to(loss.dtype)]).tolist()
            losses[step] += total / len(lessons)
            if not is_finite:
                continue
            gradients = dict(zip(names, found, strict=True))
            directions = dict(zip(plain, optimizer([gradients[name] for name in plain]), strict=True)) if plain else {}
            for name in focused:
                directions[name], moments[name] = self._focus[_layer_of(name)].step(gradients[name], moments.get(name))
            weights = weights | {name: weights[name] - lr * directions[name] for name in names}
        return losses, weights


def _layer_of(weight_name: str) -> str:
    return weight_name.rpartition(".")[0]


# An update that changes what the model makes of a term, and little else. A plain LoRA step moves every token, because
# its gradient is mostly what all tokens share: the instruction, function words, the mean. Here a layer's A starts at
# zero, and its steps are whitened against the layer's inputs on the document's own text. So A comes to answer only to
# the term, and B says where the answer goes.

_MOST_TOKENS = 1024
_MOMENTUM = 0.5
_REACH = 100  # sizes a step so that one learning rate serves this and Adam


class _Focus:
    """What one layer's inputs are usually like, from the first tokens of a document."""

    def __init__(self) -> None:
        self._seen: list[tuple[Tensor, Tensor]] = []
        self._room = _MOST_TOKENS
        self._whitening: tuple[Tensor, Tensor, Tensor] | None = None

    def observe(self, inputs: Tensor, outputs: Tensor) -> None:
        """Keep a layer's inputs and the sizes of its outputs. Both are any shape × width."""
        if self._room:
            rows, results = (side.detach().flatten(0, -2)[: self._room].float() for side in (inputs, outputs))
            self._seen.append((rows.clone(), results.norm(dim=-1)))
            self._room -= len(rows)
            self._whitening = None

    def whiten(self, gradient: Tensor) -> Tensor:
        """Remove from a gradient (rank × width) what the observed inputs explain, by a ridge regression done twice."""
        rows, factor, _ = self._prepared(gradient)
        for _ in range(2):
            gradient = gradient - torch.cholesky_solve(rows @ gradient.T, factor).T @ rows
        return gradient

    def step(self, gradient: Tensor, earlier: Tensor | None) -> tuple[Tensor, Tensor]:
        """The direction, at the scale of this layer's outputs, and the momentum to pass as `earlier` next time."""
        moment = self.whiten(gradient) + (0 if earlier is None else _MOMENTUM * earlier)
        return moment / (moment.square().sum() + 1e-20).sqrt() * _REACH * self._prepared(gradient)[2], moment

    def _prepared(self, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not self._seen:
            return like[:0], like[:0, :0], like.new_ones(())
        if self._whitening is None:
            inputs, output_sizes = map(torch.cat, zip(*self._seen, strict=True))
            rows = F.normalize(inputs, dim=-1)
            factor = torch.linalg.cholesky(rows @ rows.T + torch.eye(len(rows), device=rows.device))
            self._whitening = rows, factor, output_sizes.median() / inputs.norm(dim=-1).median().clamp(min=1e-6)
        return self._whitening


# From gradients to the direction of a step. Unlike torch's optimisers, these can be differentiated through.


def _optimizer(name: str) -> Callable[[Sequence[Tensor]], list[Tensor]]:
    if name == "adam":
        return _Adam()
    return _clipped if name == "sgd" else list


def _clipped(gradients: Sequence[Tensor]) -> list[Tensor]:
    """SGD, with a norm of at most 1."""
    norm = (torch.stack([gradient.square().sum() for gradient in gradients]).sum() + 1e-20).sqrt()
    return [gradient / norm.clamp(min=1) for gradient in gradients]


class _Adam:
    """Adam with an epsilon that follows each tensor's own scale, which keeps second derivatives bounded."""

    def __init__(self) -> None:
        self._steps = 0
        self._moments: dict[int, tuple[Tensor, Tensor]] = {}

    def __call__(self, gradients: Sequence[Tensor]) -> list[Tensor]:
        self._steps += 1
        directions = []
        for index, gradient in enumerate(gradients):
            mean, square = self._moments.get(index, (0.0, 0.0))
            self._moments[index] = mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            size = ((square + 0.01 * square.mean()) / (1 - 0.999**self._steps) + 1e-12).sqrt()
            directions.append(mean / (1 - 0.9**self._steps) / size)
        return directions


# When uncertainty is high enough for an update.

_ENOUGH_TO_CALIBRATE = 5


class Threshold:
    """The threshold is the fixed one, or else the score that the wanted share of sentences has passed so far."""

    def __init__(self, settings: TermLearning) -> None:
        self.settings = settings
        self._scores: list[float] = []

    def add(self, score: float) -> None:
        insort(self._scores, score)

    @property
    def value(self) -> float | None:
        if self.settings.threshold:
            return self.settings.threshold
        count = len(self._scores)
        if count < _ENOUGH_TO_CALIBRATE or not self.settings.rate:
            return None
        place = count - 1 - round(self.settings.rate * count)
        return self._scores[place] if place >= 0 else 0.0

    def is_passed(self, score: float) -> bool:
        return self.value is not None and score > self.value
