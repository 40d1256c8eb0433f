"""The settings of Dynamic-FACT, and the report of an adaptation."""

from dataclasses import dataclass
from typing import Literal

from dynfact.adaptation.fields import check_fields, flag


@dataclass(frozen=True, kw_only=True)
class Denoising:
    """Dynamic-FACT's update. Each field is also a flag, with `--adapt-` before its name."""

    copies: int = flag(5, "K: corrupted copies of the document, one SGD step on each")
    share: float = flag(0.01, "share of the encoders' weights that may change")
    select: Literal["random", "gradient"] = flag("gradient", "how those weights are chosen")
    modules: str = flag("", "choose only in weights whose names contain one of these, separated by commas")
    layers: int = flag(1, "unless modules are named, choose only in this many top layers; 0 for all")
    lr: float = flag(0.003, "learning rate")
    clip: float = flag(1.0, "largest gradient norm; 0 for no clipping")
    dropout: float = flag(0.2, "dropout during the update")
    task: Literal["denoise", "masked", "noisy", "fake", "translation"] = flag(
        "denoise", "what to train on; all but denoise are the paper's controls"
    )
    seed: int = flag(1, "seeds the random choice of weights and, with the text, the noise")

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
