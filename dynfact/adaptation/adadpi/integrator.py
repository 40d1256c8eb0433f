"""The context-to-parameter integrator (section 3.3): LoRA weights, and the update that teaches them.

They are added through hooks, from a plain dictionary. The model itself is never changed, so nothing has to
be restored, and meta-training can differentiate through an update.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.adaptation.adadpi.focus import Focus
from dynfact.adaptation.adadpi.optimizers import Adam, clipped
from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.decoding.backend import Lesson, Student
from dynfact.errors import DynfactError

Weights = dict[str, Tensor]

_ATTENTION = r"(q|k|v|o|out|qkv)_proj|query_key_value"
_MLP = r"(gate|up|down|gate_up)_proj|expand|gated|contract|fc[12]|dense_h_to_4h|dense_4h_to_h"
_QV = r"(q|v|qkv)_proj|query_key_value"
_FOCUSED = r"down_proj|contract|fc2|dense_4h_to_h"
_MODULES = {
    "focused": _QV,
    "qv": _QV,
    "attention": _ATTENTION,
    "mlp": _MLP,
    "all": f"{_ATTENTION}|{_MLP}",
}
_LATENT_WIDTH = 128
_LESSONS_AT_ONCE = 12


class Integrator:
    def __init__(self, student: Student, settings: TermLearning, start: Weights | None = None) -> None:
        self.student, self.settings = student, settings
        self.layers = self._find(_MODULES[settings.modules])
        if not self.layers:
            raise DynfactError(f"this model has no projections that --terms-modules {settings.modules} knows")
        # Where the source is read: an encoder, or the first half of a chat model.
        exits = self._find(_FOCUSED) if settings.modules == "focused" else {}
        reading = [name for name in exits if name.startswith("encoder.")] or [*exits][: math.ceil(len(exits) / 2)]
        self._focus = {name: Focus() for name in reading}
        self.layers |= {name: exits[name] for name in reading}
        fresh = self._fresh()
        if start and {name: it.shape for name, it in start.items()} != {name: it.shape for name, it in fresh.items()}:
            raise DynfactError("the tuned weights are for another model, or another rank, modules or latents")
        device = next(student.network.parameters()).device
        self.start = {name: weight.to(device) for name, weight in (start or fresh).items()}
        self.weights = self.start
        self._zeros = {name for name, weight in self.start.items() if not weight.any()}
        self._is_observing = False

    def _find(self, pattern: str) -> dict[str, nn.Linear]:
        modules = self.student.network.named_modules()
        return {
            name: it for name, it in modules if isinstance(it, nn.Linear) and re.search(rf"(^|\.)({pattern})$", name)
        }

    def _fresh(self) -> Weights:
        generator, rank = torch.Generator().manual_seed(self.settings.seed), self.settings.rank

        def random(rows: int, columns: int) -> Tensor:
            return (2 * torch.rand(rows, columns, generator=generator) - 1) * columns**-0.5

        weights: Weights = {}
        for name, layer in self.layers.items():
            if name in self._focus:
                a, b = torch.zeros(rank, layer.in_features), F.normalize(random(layer.out_features, rank), dim=0)
            else:
                a, b = random(rank, layer.in_features), torch.zeros(layer.out_features, rank)
            weights |= {f"{name}.A": a, f"{name}.B": b}
        if count := self.settings.latents:
            weights["latents.vectors"] = random(count, _LATENT_WIDTH)
            weights["latents.projection"] = torch.zeros(self.student.width, _LATENT_WIDTH)
        return weights

    def trained(self, focused: bool, factor: str = "A") -> list[str]:
        """The weights that an update changes. A focused one changes one factor, of layers that no other touches."""
        layer_of = {name: name.rpartition(".")[0] for name in self.start}
        if focused and self._focus:
            return [
                name for name, it in layer_of.items() if it == "latents" or (it in self._focus and name[-1] == factor)
            ]
        return [name for name, it in layer_of.items() if it not in self._focus]

    @contextmanager
    def attached(self) -> Iterator[None]:
        """Inside the block the model has the LoRA weights, fresh from their start."""
        hooks = [layer.register_forward_hook(partial(self._add, name)) for name, layer in self.layers.items()]
        try:
            if self.settings.latents:
                self.student.soft_prefix = lambda: (
                    self.weights["latents.vectors"] @ self.weights["latents.projection"].T
                )
            self.reset()
            yield
        finally:
            for hook in hooks:
                hook.remove()
            self.student.soft_prefix = None
            self.reset()

    @contextmanager
    def observing(self) -> Iterator[None]:
        """What the model reads inside the block is the text that focused updates try to leave alone."""
        before, self._is_observing = self._is_observing, True
        try:
            yield
        finally:
            self._is_observing = before

    def reset(self) -> None:
        self.weights, self._focus = self.start, {name: Focus() for name in self._focus}
        self.student.forget()

    def _add(self, name: str, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        if self._is_observing and name in self._focus:
            self._focus[name].observe(inputs[0], output)
        if any(it in self._zeros and self.weights[it] is self.start[it] for it in (f"{name}.A", f"{name}.B")):
            return output
        low = F.linear(inputs[0].float(), self.weights[f"{name}.A"]) * (self.settings.alpha / self.settings.rank)
        return output + F.linear(low, self.weights[f"{name}.B"]).to(output.dtype)

    def learn(self, lessons: Sequence[Lesson], steps: int, lr: float, focused: bool = False) -> tuple[float, float]:
        """Returns the mean loss at the first step and at the last. A failure leaves the weights as they were."""
        before, names = self.weights, self.trained(focused)
        try:
            trainable = before | {name: before[name].detach().requires_grad_() for name in names}
            losses, weights = self.update(trainable, names, lessons, steps, lr)
        finally:
            self.weights = before
        self.weights = before | {name: weights[name].detach() for name in names}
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
        parts, losses = math.ceil(len(lessons) / _LESSONS_AT_ONCE), [0.0] * steps
        optimizer = Adam() if self.settings.optimizer == "adam" else clipped
        plain = [name for name in names if name[:-2] not in self._focus]
        moments: Weights = {}
        for step, part in product(range(steps), range(parts)):
            self.weights = weights
            loss = self.student.losses(lessons[part::parts]).sum()
            found = torch.autograd.grad(
                loss, [weights[name] for name in names], create_graph=second_order, materialize_grads=True
            )
            losses[step] += loss.item() / len(lessons)
            if all(gradient.isfinite().all() for gradient in found):
                by = dict(zip(names, found, strict=True))
                by |= zip(plain, optimizer([by[name] for name in plain]) if plain else [], strict=True)
                for name in by.keys() - plain:
                    by[name], moments[name] = self._focus[name[:-2]].step(by[name], moments.get(name))
                weights = weights | {name: weights[name] - lr * by[name] for name in names}
        return losses, weights
