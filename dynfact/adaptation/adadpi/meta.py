"""Meta-initialisation (appendix A.3): LoRA weights to start from, such that an update teaches a term well."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.adadpi.integrator import Integrator, Weights
from dynfact.decoding.backend import Lesson


@dataclass(frozen=True)
class Episode:
    lessons: Sequence[Lesson]
    tests: Sequence[Lesson]
    """What should be translated well after the update."""


def loss_after_update(integrator: Integrator, start: Weights, episode: Episode, second_order: bool) -> Tensor:
    """Equation 11, summed over the tests."""
    settings = integrator.settings
    # Fused attention has no second derivative.
    with sdpa_kernel([SDPBackend.MATH] if second_order else [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        _, integrator.weights = integrator.update(start, episode.lessons, settings.steps, settings.lr, second_order)
    return integrator.student.losses(episode.tests).sum()


def held_out_loss(integrator: Integrator, start: Weights, episodes: Sequence[Episode]) -> float:
    trainable = {name: weight.detach().requires_grad_() for name, weight in start.items()}
    with integrator.attached():
        return sum(loss_after_update(integrator, trainable, it, False).item() for it in episodes) / len(episodes)


def meta_train(
    integrator: Integrator, batches: Iterable[Sequence[Episode]], rates: Iterable[float], second_order: bool
) -> Weights:
    """Equation 12, with AdamW. First order takes the update's own gradient as a constant."""
    start = {name: weight.clone().requires_grad_() for name, weight in integrator.start.items()}
    optimizer = torch.optim.AdamW(start.values(), weight_decay=0)
    with integrator.attached():
        for episodes, rate in zip(batches, rates, strict=False):
            optimizer.zero_grad()
            for episode in episodes:
                loss_after_update(integrator, start, episode, second_order).backward()
            if torch.nn.utils.clip_grad_norm_(start.values(), 1.0).isfinite():
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
    return {name: weight.detach() for name, weight in start.items()}
