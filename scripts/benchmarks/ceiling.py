"""The most that Dynamic-FACT's update could gain: a control that the product does not offer."""

from dataclasses import replace

from dynfact import Denoising
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.models.batch import Tokens
from dynfact.models.copies import ChangedWeights

FOLDS = 4


class ReferenceTuner(Denoiser):
    """The ceiling: the same weights and steps, trained on a document's own references."""

    def __init__(self, model, settings: Denoising) -> None:
        super().__init__(model, replace(settings, task="translation"))

    def learn_without(self, fold: int, sources: list[Tokens], references: list[Tokens]) -> ChangedWeights | None:
        """From the sentences outside `fold`, in their order. One that repeats a sentence of the fold is left out."""
        held = sources[fold::FOLDS]
        pairs = [pair for pair in zip(sources, references, strict=True) if pair[0] not in held]
        return self.learn_pairs(pairs) if held else None
