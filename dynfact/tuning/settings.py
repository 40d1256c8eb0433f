"""How to tune."""

import math
from dataclasses import dataclass

from dynfact.errors import DynfactError

METHODS = {"sft": 2e-4, "grpo": 5e-5, "dapo": 5e-5, "dpo": 5e-5, "meta": 1e-3}
"""With the learning rate of each."""


@dataclass(frozen=True)
class Tuning:
    method: str
    steps: int = 200
    batch_size: int = 8
    lr: float | None = None
    context: int = 1
    held_out: int = 64
    max_words: int = 40
    generations: int = 4
    constraint_weight: float = 0.5
    reward: str = "chrf"
    comet_model: str | None = None
    validate_every: int | None = None
    pass_size: int | None = None
    first_order: bool = False
    seed: int = 1

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "held_out", "max_words"):
            if getattr(self, name) < 1:
                raise DynfactError(f"--{name.replace('_', '-')} must be at least 1, not {getattr(self, name)}")
        if not (self.rate > 0 and self.context >= 0):
            raise DynfactError("--lr must be above 0, and --context 0 or more")
        if self.method in ("grpo", "dapo") and (self.generations < 2 or self.batch_size % self.generations):
            raise DynfactError("--generations must be at least 2, and divide --batch-size")
        if self.reward != "chrf" and self.method not in ("grpo", "dapo"):
            raise DynfactError("--reward is for grpo and dapo")
        if self.comet_model and self.reward != "comet":
            raise DynfactError("--comet-model needs --reward comet")
        for name in ("validate_every", "pass_size"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise DynfactError(f"--{name.replace('_', '-')} must be at least 1, not {value}")
        if self.pass_size and self.method == "meta":
            raise DynfactError("--pass-size is not for meta")
        if self.batch_size % (self.pass_size or 1):
            raise DynfactError("--pass-size must divide --batch-size")

    @property
    def rate(self) -> float:
        return METHODS[self.method] if self.lr is None else self.lr


@dataclass(frozen=True, kw_only=True)
class MemoryTuning:
    """`sft` of a translation model. None leaves a setting to the data, the model and the device."""

    minutes: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    lr: float = 3e-3
    """A share of each weight's size."""
    dropout: float = 0.1
    held_out: int = 200
    seed: int = 1
    device: str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        for name in ("minutes", "steps", "batch_size", "lr", "held_out"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise DynfactError(f"--{name.replace('_', '-')} must be above 0, not {value}")
        if not 0 <= self.dropout < 1:
            raise DynfactError(f"--dropout must be 0 or more and below 1, not {self.dropout}")
