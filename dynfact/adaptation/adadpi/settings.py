"""The settings of AdaDPI, and the report of what a document learnt."""

import math
import re
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from dynfact.adaptation.fields import all_values, check_fields, flag, optional_flag


@dataclass(frozen=True)
class Update:
    """Meta-initialised weights are trained for these settings, and bring their own values of them."""

    steps: int = 4
    lr: float = 3e-3
    optimizer: str = "adam"
    modules: str = "focused"
    rank: int = 16
    alpha: float = 32.0
    latents: int = 0


PAPER: dict[str, Any] = {
    "threshold": 0.6,
    "entropy": "nats",  # scaled, 0.6 would take a model that hesitates between hundreds of tokens
    "window": 1,
    "by": "weights",
    "lessons": "pair",
    "missed": "leave",
    "steps": 1,
    "lr": 2e-4,
    "memory_lr": 2e-4,
    "optimizer": "gd",
    "modules": "qv",
}


@dataclass(frozen=True, kw_only=True)
class TermLearning:
    """AdaDPI's update. Each field is also a flag, with `--terms-` before its name."""

    trigger: Literal["sentence", "token", "always", "missed"] = flag(
        "sentence", "update after an uncertain draft, before an uncertain token, always, or only at a missed term"
    )
    rate: float = flag(0.184, "the share of sentences that uncertainty should trigger")
    threshold: float = flag(0.0, "a fixed uncertainty to trigger at, in the place of the rate")
    entropy: Literal["scaled", "nats"] = flag("scaled", "the attention's entropy: scaled to at most 1, or as it is")
    layer: int = flag(-1, "the decoder layer whose attention is watched, from 0; -1 for the middle one")
    heads: str = flag("", "its heads, from 0, separated by commas")
    window: int = flag(16, "sentences drafted together between updates; 1 wherever they depend on each other")
    by: Literal["both", "weights", "prompt"] = flag("both", "how an LLM is told of terms")
    lessons: Literal["sentence", "pair"] = flag(
        "sentence", "learn a term from a sentence too, or only from the bare pair"
    )
    missed: Literal["repair", "leave"] = flag(
        "repair", "leave: a missed term triggers nothing, and no term is repaired or harmonised"
    )
    steps: int | None = optional_flag(Update.steps, "steps on a missed term's lessons; 0 for no updates at all")
    lr: float | None = optional_flag(Update.lr, "their learning rate")
    memory_lr: float = flag(1e-3, "the rate of the single step on a close match or a correction")
    reminder_lr: float = flag(2e-4, "the rate of the single step that uncertainty triggers")
    optimizer: Literal["adam", "sgd", "gd"] | None = optional_flag(
        Update.optimizer, "for all but the focused weights, afresh in each update; sgd clips its gradient, gd does not"
    )
    keep: Literal["document", "sentence"] = flag("document", "how long what was learnt stays")
    modules: Literal["focused", "qv", "attention", "mlp", "all"] | None = optional_flag(
        Update.modules, "which projections get LoRA weights; focused is qv, with missed terms in feed-forward layers"
    )
    rank: int | None = optional_flag(Update.rank, "LoRA's rank")
    alpha: float | None = optional_flag(Update.alpha, "LoRA's alpha")
    latents: int | None = optional_flag(Update.latents, "vectors of latent memory")
    noise: float = flag(0.0, "a control: the share of lessons that teach a wrong term")
    seed: int = flag(1, "seeds the LoRA weights and the noise")

    def __post_init__(self) -> None:
        values = all_values(self)
        rules = {
            **{name: (0 <= values[name] <= 1, "from 0 to 1") for name in ("rate", "noise")},
            **{name: (1 <= values[name] <= 1024, "from 1 to 1024") for name in ("window", "rank")},
            **{name: (0 <= values[name] <= 1024, "from 0 to 1024") for name in ("steps", "latents")},
            **{
                name: (0 <= values[name] < math.inf, "0 or more")
                for name in ("threshold", "lr", "memory_lr", "reminder_lr", "alpha")
            },
            "layer": (self.layer >= -1, "-1 or more"),
            "heads": (bool(re.fullmatch(r"(\d+(, ?\d+)*)?", self.heads)), "numbers separated by commas"),
        }
        check_fields(self, "terms", rules)

    @classmethod
    def paper(cls, **changes: Any) -> "TermLearning":
        """The paper's own update (its equation 8 and appendix A.7), which is `--terms-preset paper`."""
        return cls(**PAPER | changes)

    @property
    def update(self) -> Update:
        """It has the optional fields, with their defaults where they are None."""
        values = all_values(self)
        return Update(**{setting.name: values[setting.name] for setting in fields(Update)})


def with_tuned_settings(settings: TermLearning, tuned: dict[str, Any]) -> TermLearning:
    """Meta-initialised weights bring the settings that they were trained for, unless others are given."""
    return replace(settings, **{name: value for name, value in tuned.items() if getattr(settings, name) is None})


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
