"""Which scores there are, and how to compute them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dynfact.errors import DynfactError

USUAL = ("s_bleu", "d_bleu", "chrf", "meteor")
ALIGNED = ("ltcr", "ltcr_1", "apt")
METRICS = (*USUAL, "term_recall", *ALIGNED, "comet")
LABELS = {
    "s_bleu": "s-BLEU",
    "d_bleu": "d-BLEU",
    "chrf": "chrF",
    "meteor": "METEOR",
    "term_recall": "Term recall",
    "term_recall_exact": "… in exact form",
    "ltcr": "LTCR",
    "ltcr_copied": "… of it copies",
    "ltcr_variety": "… variety",
    "ltcr_1": "LTCR-1",
    "ltcr_1_fuzzy": "… fuzzy",
    "ltcr_1_copied": "… of it copies",
    "apt": "APT",
    "apt_commonest": "… commonest pronoun",
    "comet": "COMET",
}


@dataclass(frozen=True)
class Scoring:
    metrics: Sequence[str] = USUAL
    lowercase: bool = False
    tokenize: str | None = None
    samples: int = 1000
    aligner: str = "google-bert/bert-base-multilingual-cased"
    alignments: Sequence[Path] = ()
    reference_alignments: Path | None = None
    comet_model: str = "Unbabel/wmt22-comet-da"

    def __post_init__(self) -> None:
        if not 1 <= self.samples <= 100_000:
            raise DynfactError(f"--samples must be between 1 and 100000, not {self.samples}")
        if self.reference_alignments and not self.alignments:
            raise DynfactError("--reference-alignments needs --alignments")
        if "apt" in self.metrics and self.alignments and not self.reference_alignments:
            raise DynfactError("apt needs --reference-alignments beside --alignments")
