"""How to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dynfact.errors import DynfactError


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The fields are the flags of `dynfact score`."""

    metrics: Sequence[str] = ()
    """Their names, `bleu` for both kinds of it, or `all`. Without any, the usual ones."""
    lowercase: bool = False
    tokenize: str | None = None
    samples: int = 1000
    aligner: str = "google-bert/bert-base-multilingual-cased"
    alignments: Sequence[str | Path] = ()
    reference_alignments: str | Path | None = None
    comet_model: str = "Unbabel/wmt22-comet-da"
    device: str = "auto"
    """For the aligner and COMET."""

    def __post_init__(self) -> None:
        if not 1 <= self.samples <= 100_000:
            raise DynfactError(f"--samples must be between 1 and 100000, not {self.samples}")
        if self.reference_alignments and not self.alignments:
            raise DynfactError("--reference-alignments needs --alignments")
