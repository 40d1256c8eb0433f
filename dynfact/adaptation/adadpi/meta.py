"""Meta-initialisation (appendix A.3): LoRA weights to start from, such that an update teaches a term well."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.adadpi.integrator import Integrator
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


def held_out_loss(integrator: Integrator, start: Weights, episodes: Sequence[Episode]) -> float:
    return sum(loss_after_update(integrator, start, episode, False).item() for episode in episodes) / len(episodes)


def meta_train(
    integrator: Integrator, batches: Iterable[Sequence[Episode]], rates: Iterable[float], second_order: bool
) -> Weights:
    """Equation 12, with AdamW. First order takes the update's own gradient as a constant.

    Of a focused layer only B is trained. Its A stays zero, so the model is unchanged until a term is missed.
    """
    start = {
        name: integrator.lora.start[name].clone().requires_grad_() for name in integrator.trained(True, factor="B")
    }
    optimizer = torch.optim.AdamW(start.values(), weight_decay=0)
    for episodes, rate in zip(batches, rates, strict=False):
        optimizer.zero_grad()
        for episode in episodes:
            loss_after_update(integrator, integrator.lora.start | start, episode, second_order).backward()
        if torch.nn.utils.clip_grad_norm_(start.values(), 1.0).isfinite():
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
    return integrator.lora.start | {name: weight.detach() for name, weight in start.items()}
