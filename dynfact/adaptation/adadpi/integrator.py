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

from dynfact.adaptation.adadpi.optimizers import Adam, clipped
from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.decoding.backend import Lesson, Student
from dynfact.errors import DynfactError

Weights = dict[str, Tensor]

_ATTENTION = r"(q|k|v|o|out|qkv)_proj|query_key_value"
_MLP = r"(gate|up|down|gate_up)_proj|expand|gated|contract|fc[12]|dense_h_to_4h|dense_4h_to_h"
_MODULES = {
    "qv": r"(q|v|qkv)_proj|query_key_value",
    "attention": _ATTENTION,
    "mlp": _MLP,
    "encoder-mlp": rf"encoder\..*\.({_MLP})",
    "all": f"{_ATTENTION}|{_MLP}",
}
_LATENT_WIDTH = 128
_LESSONS_AT_ONCE = 12


class Integrator:
    def __init__(self, student: Student, settings: TermLearning, start: Weights | None = None) -> None:
        self.student, self.settings = student, settings
        self.layers = {
            name: module
            for name, module in student.network.named_modules()
            if isinstance(module, nn.Linear) and re.search(rf"(^|\.)({_MODULES[settings.modules]})$", name)
        }
        if not self.layers:
            raise DynfactError(f"this model has no projections that --terms-modules {settings.modules} knows")
        fresh = self._fresh()
        if start and {name: it.shape for name, it in start.items()} != {name: it.shape for name, it in fresh.items()}:
            raise DynfactError("the tuned weights are for another model, or another rank, modules or latents")
        device = next(student.network.parameters()).device
        self.start = {name: weight.to(device) for name, weight in (start or fresh).items()}
        self.weights = self.start
        self._is_no_op = start is None

    def _fresh(self) -> Weights:
        generator, rank = torch.Generator().manual_seed(self.settings.seed), self.settings.rank

        def random(rows: int, columns: int) -> Tensor:
            return (2 * torch.rand(rows, columns, generator=generator) - 1) * columns**-0.5

        weights: Weights = {}
        for name, layer in self.layers.items():
            weights |= {
                f"{name}.A": random(rank, layer.in_features),
                f"{name}.B": torch.zeros(layer.out_features, rank),
            }
        if count := self.settings.latents:
            weights["latents.vectors"] = random(count, _LATENT_WIDTH)
            weights["latents.projection"] = torch.zeros(self.student.width, _LATENT_WIDTH)
        return weights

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

    def reset(self) -> None:
        self.weights = self.start
        self.student.forget()

    def _add(self, name: str, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        if self._is_no_op and self.weights is self.start:
            return output
        low = F.linear(inputs[0].float(), self.weights[f"{name}.A"]) * (self.settings.alpha / self.settings.rank)
        return output + F.linear(low, self.weights[f"{name}.B"]).to(output.dtype)

    def learn(self, lessons: Sequence[Lesson], steps: int, lr: float) -> tuple[float, float]:
        """Returns the mean loss at the first step and at the last. A failure leaves the weights as they were."""
        before = self.weights
        try:
            trainable = {name: weight.detach().requires_grad_() for name, weight in before.items()}
            losses, weights = self.update(trainable, lessons, steps, lr)
        finally:
            self.weights = before
        self.weights = {name: weight.detach() for name, weight in weights.items()}
        return losses[0], losses[-1]

    @torch.enable_grad()
    def update(
        self, weights: Weights, lessons: Sequence[Lesson], steps: int, lr: float, second_order: bool = False
    ) -> tuple[list[float], Weights]:
        """Equations 6 and 7, `steps` times over the lessons: the mean loss of each pass, and the new weights."""
        parts, losses = math.ceil(len(lessons) / _LESSONS_AT_ONCE), [0.0] * steps
        direction = Adam() if self.settings.optimizer == "adam" else clipped
        for step, part in product(range(steps), range(parts)):
            self.weights = weights
            loss = self.student.losses(lessons[part::parts]).sum()
            gradients = torch.autograd.grad(
                loss, [*weights.values()], create_graph=second_order, materialize_grads=True
            )
            losses[step] += loss.item() / len(lessons)
            if all(gradient.isfinite().all() for gradient in gradients):
                weights = {
                    name: it - lr * by for (name, it), by in zip(weights.items(), direction(gradients), strict=True)
                }
        return losses, weights
