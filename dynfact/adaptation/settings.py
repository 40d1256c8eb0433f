"""How to adapt, and what an adaptation reports."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from dynfact.errors import DynfactError

Selection = Literal["random", "gradient"]
Task = Literal["denoise", "masked", "noisy", "fake", "translation"]


def check_fields(settings: Any, prefix: str, rules: dict[str, tuple[bool, str]]) -> None:
    """`rules` says for some fields whether they are right, and what would be. Choices are checked by their types."""
    choices = {it.name: get_args(it.type) for it in fields(settings) if get_args(it.type)}
    rules = rules | {name: (getattr(settings, name) in own, " or ".join(own)) for name, own in choices.items()}
    for name, (holds, rule) in rules.items():
        if not holds:
            raise DynfactError(f"--{prefix}-{name.replace('_', '-')} must be {rule}, not {getattr(settings, name)}")


@dataclass(frozen=True, kw_only=True)
class Denoising:
    """Dynamic-FACT's update. Each field is also a flag, with `--adapt-` before its name."""

    copies: int = field(default=5, metadata={"help": "K: corrupted copies of the document, one SGD step on each"})
    share: float = field(default=0.01, metadata={"help": "share of the encoders' weights that may change"})
    select: Selection = field(default="gradient", metadata={"help": "how those weights are chosen"})
    modules: str = field(
        default="",
        metadata={"help": "choose only in weights whose names contain one of these, separated by commas"},
    )
    layers: int = field(
        default=1, metadata={"help": "unless modules are named, choose only in this many top layers; 0 for all"}
    )
    lr: float = field(default=0.003, metadata={"help": "learning rate"})
    clip: float = field(default=1.0, metadata={"help": "largest gradient norm; 0 for no clipping"})
    dropout: float = field(default=0.2, metadata={"help": "dropout during the update"})
    task: Task = field(
        default="denoise", metadata={"help": "what to train on; all but denoise are the paper's controls"}
    )
    seed: int = field(default=1, metadata={"help": "seeds the random choice of weights and, with the text, the noise"})

    def __post_init__(self) -> None:
        rules = {
            "copies": (self.copies >= 0, "0 or more"),
            "layers": (self.layers >= 0, "0 or more"),
            "share": (0 < self.share <= 1, "above 0 and at most 1"),
            "lr": (0 <= self.lr < float("inf"), "0 or more"),
            "clip": (self.clip >= 0, "0 or more"),
            "dropout": (0 <= self.dropout < 1, "0 or more and below 1"),
        }
        check_fields(self, "adapt", rules)


@dataclass(frozen=True)
class AdaptationReport:
    loss_before: float
    loss_after: float
    """Nats for each predicted token of the first copies, without dropout."""
    weights_chosen: int
    weights_changed: int
    """Fewer than were chosen where a gradient was zero, or a step too small for the weight's precision."""
    seconds: float

    def __str__(self) -> str:
        return (
            f"reconstruction loss {self.loss_before:.4f} -> {self.loss_after:.4f}, "
            f"{self.weights_changed} weights changed of {self.weights_chosen} chosen, {self.seconds:.1f} s"
        )
