"""Meta-initialisation (appendix A.3): LoRA weights to start from, such that an update teaches a term well."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.fitting import Fitting
from dynfact.backends.protocol import Lesson
from dynfact.models.weights import Weights


@dataclass(frozen=True)
class Episode:
    lessons: Sequence[Lesson]
    tests: Sequence[Lesson]
    """What should be translated well after the update."""
    document: Sequence[Lesson] = ()
    """Other text that the model has read."""


def loss_after_update(integrator: Integrator, start: Weights, episode: Episode, second_order: bool) -> Tensor:
    """Equation 11, summed over the tests."""
    update, names = integrator.settings.update, integrator.trained(focused=True)
    integrator.reset()
    with torch.no_grad(), integrator.observing():
        integrator.backend.losses([*episode.document, *episode.lessons[:1]])
    start = start | {name: start[name].detach().requires_grad_() for name in names if not start[name].requires_grad}
    # Fused attention has no second derivative.
    with sdpa_kernel([SDPBackend.MATH] if second_order else [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        _, integrator.lora.weights = integrator.update(
            start, names, episode.lessons, update.steps, update.lr, second_order
        )
    return integrator.backend.losses(episode.tests).sum()


class MetaFitting(Fitting[Episode]):
    """Equation 12, with Adam. First order takes the update's own gradient as a constant.

    Of a focused layer only B is trained. Its A stays zero, so the model is unchanged until a term is missed.
    """

    def __init__(self, integrator: Integrator, second_order: bool) -> None:
        super().__init__({name: integrator.lora.start[name] for name in integrator.trained(True, factor="B")})
        self._integrator, self._second_order = integrator, second_order

    def add_gradients(self, batch: Sequence[Episode]) -> None:
        start = self._integrator.lora.start | self.weights
        for episode in batch:
            loss_after_update(self._integrator, start, episode, self._second_order).backward()

    def mean_loss(self, weights: Weights, examples: Sequence[Episode]) -> float:
        start = self._integrator.lora.start | weights
        return fmean(loss_after_update(self._integrator, start, episode, False).item() for episode in examples)
