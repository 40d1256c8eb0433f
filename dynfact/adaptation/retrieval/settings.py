"""How to adapt to a translation memory."""

import math
from dataclasses import dataclass
from typing import Literal

from dynfact.adaptation.fields import check_fields, flag


@dataclass(frozen=True, kw_only=True)
class Retrieval:
    """Each field is also a flag, with `--memory-` before its name."""

    by: Literal["neighbours", "tuning", "both"] = flag(
        "neighbours", "let the recalled pairs vote on each token, or tune 1%% of the encoder on them"
    )
    budget: float = flag(2.5, "how much text is recalled, as a multiple of the document's")
    trust: float = flag(2.0, "multiplies the odds of the pairs' votes")
    steps: int = flag(1, "tuning: passes over the pairs, in batches of 16")
    lr: float = flag(0.03, "tuning: Adam's rate, as a share of each weight's size")

    def __post_init__(self) -> None:
        rules = {
            "budget": (0 <= self.budget <= 20, "from 0 to 20"),
            "trust": (0 < self.trust <= 1000, "above 0 and at most 1000"),
            "steps": (1 <= self.steps <= 1024, "from 1 to 1024"),
            "lr": (0 <= self.lr < math.inf, "0 or more"),
        }
        check_fields(self, "memory", rules)
