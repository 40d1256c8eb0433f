"""How to learn terms, and what a document's learning reports."""

import math
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from dynfact.adaptation.settings import check_fields


def _flag(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True, kw_only=True)
class TermLearning:
    """AdaDPI's update. Each field is also a flag, with `--terms-` before its name."""

    trigger: Literal["sentence", "token", "always", "missed"] = _flag(
        "sentence", "update after an uncertain draft, before an uncertain token, always, or only at a missed term"
    )
    rate: float = _flag(0.184, "the share of sentences that uncertainty should trigger")
    threshold: float = _flag(0.0, "a fixed uncertainty to trigger at, in the place of the rate")
    layer: int = _flag(-1, "the decoder layer whose attention is watched, from 0; -1 for the middle one")
    heads: str = _flag("", "its heads, from 0, separated by commas")
    window: int = _flag(16, "sentences drafted together between updates; 1 wherever they depend on each other")
    by: Literal["both", "weights", "prompt"] = _flag("both", "how an LLM is told of terms")
    lessons: Literal["sentence", "pair"] = _flag(
        "sentence", "learn a term from a sentence too, or only from the bare pair"
    )
    steps: int = _flag(4, "steps on a missed term's lessons; 0 for no updates at all")
    lr: float = _flag(3e-3, "their learning rate")
    memory_lr: float = _flag(1e-3, "the rate of the single step on a close match or a correction")
    reminder_lr: float = _flag(2e-4, "the rate of the single step that uncertainty triggers")
    optimizer: Literal["adam", "sgd"] = _flag("adam", "for all but the focused weights; each update starts it afresh")
    keep: Literal["document", "sentence"] = _flag("document", "how long what was learnt stays")
    modules: Literal["focused", "qv", "attention", "mlp", "all"] = _flag(
        "focused", "which projections get LoRA weights; focused is qv, with missed terms in feed-forward layers"
    )
    rank: int = _flag(16, "LoRA's rank")
    alpha: float = _flag(32.0, "LoRA's alpha")
    latents: int = _flag(0, "vectors of latent memory")
    noise: float = _flag(0.0, "a control: the share of lessons that teach a wrong term")
    seed: int = _flag(1, "seeds the LoRA weights and the noise")

    def __post_init__(self) -> None:
        rules = {
            **{name: (0 <= getattr(self, name) <= 1, "from 0 to 1") for name in ("rate", "threshold", "noise")},
            **{name: (1 <= getattr(self, name) <= 1024, "from 1 to 1024") for name in ("window", "rank")},
            **{name: (0 <= getattr(self, name) <= 1024, "from 0 to 1024") for name in ("steps", "latents")},
            **{
                name: (0 <= getattr(self, name) < math.inf, "0 or more")
                for name in ("lr", "memory_lr", "reminder_lr", "alpha")
            },
            "layer": (self.layer >= -1, "-1 or more"),
            "heads": (bool(re.fullmatch(r"(\d+(, ?\d+)*)?", self.heads)), "numbers separated by commas"),
        }
        check_fields(self, "terms", rules)


@dataclass(frozen=True)
class Moment:
    """One sentence of a document."""

    uncertainty: float
    threshold: float | None
    """None until there are enough sentences to calibrate it."""
    trigger: str | None
    """`uncertain`, `missed`, `memory` or `always`, if the weights were updated for it."""


@dataclass
class LearningReport:
    sentences: list[Moment] = field(default_factory=list)
    losses: list[tuple[float, float]] = field(default_factory=list)
    """For each update, the lessons' mean loss at its first step and at its last."""
    seconds: float = 0.0
    """Spent in updates."""

    def __str__(self) -> str:
        triggered = sum(moment.trigger is not None for moment in self.sentences)
        updates = f"{len(self.losses)} updates, {self.seconds:.1f} s"
        return f"{triggered} of {len(self.sentences)} sentences triggered, {updates}"
