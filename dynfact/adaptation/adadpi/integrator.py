"""The context-to-parameter integrator (section 3.3): one document's LoRA weights, and the update that teaches them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import torch

from dynfact.adaptation.adadpi.focus import Focus
from dynfact.adaptation.adadpi.learning_settings import TermLearning
from dynfact.adaptation.adadpi.optimizers import Adam, clipped
from dynfact.adaptation.adadpi.starting_weights import Start
from dynfact.backends.protocol import Backend, Lesson
from dynfact.models.lora import Lora
from dynfact.models.weights import Weights

_LESSONS_AT_ONCE = 12


class Integrator:
    def __init__(self, shared: Backend, settings: TermLearning, start: Start) -> None:
        self.settings = settings
        self.lora = Lora(start.weights, settings.alpha / settings.rank)
        self.backend = shared.for_document(self.lora)
        """It translates with the LoRA weights as they are at the moment."""
        self._focus = {layer: Focus() for layer in start.focused_layers}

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
        self._focus = {layer: Focus() for layer in self._focus}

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
        optimizer = Adam() if self.settings.optimizer == "adam" else clipped
        focused = [name for name in names if _layer_of(name) in self._focus]
        plain = [name for name in names if name not in focused]
        moments: Weights = {}
        for step, batch in product(range(steps), range(batches)):
            self.lora.weights = weights
            loss = self.backend.losses(lessons[batch::batches]).sum()
            trainable = [weights[name] for name in names]
            found = torch.autograd.grad(loss, trainable, create_graph=second_order, materialize_grads=True)
            losses[step] += loss.item() / len(lessons)
            if not all(gradient.isfinite().all() for gradient in found):
                continue
            gradients = dict(zip(names, found, strict=True))
            directions = dict(zip(plain, optimizer([gradients[name] for name in plain]), strict=True)) if plain else {}
            for name in focused:
                directions[name], moments[name] = self._focus[_layer_of(name)].step(gradients[name], moments.get(name))
            weights = weights | {name: weights[name] - lr * directions[name] for name in names}
        return losses, weights


def _layer_of(weight_name: str) -> str:
    return weight_name.rpartition(".")[0]
