"""Dynamic-FACT's hook on recalled pairs: 1% of the encoders learns to translate them, with Adam and small batches."""

from collections.abc import Sequence
from random import Random

import torch

from dynfact.adaptation.fitting import PairFitting, TokenPair, batches_of, is_fast_in_bf16
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights

_SHARE = 0.01
_BATCH = 16  # pairs
_BATCHES_TO_CHOOSE_BY = 4


class PairTuner:
    documents_at_once = 50
    """Their changes add up to half of the encoders."""

    def __init__(self, model: DocumentModel, settings: Retrieval) -> None:
        self._model, self._settings, self._start = model, settings, model.encoder_parameters()

    @torch.inference_mode(False)
    def learn_pairs(self, pairs: Sequence[TokenPair]) -> ChangedWeights | None:
        """It draws on no shared randomness, so the result depends on the pairs alone."""
        if not pairs:
            return None
        fitting, random = PairFitting(self._model, self._start, is_fast_in_bf16(self._model.device)), Random(0)
        for batch in batches_of(pairs, _BATCH, random)[:_BATCHES_TO_CHOOSE_BY]:
            fitting.add_gradients(batch)
        gradients = {name: weight.grad for name, weight in fitting.weights.items() if weight.grad is not None}
        gains = {name: own.abs() * fitting.sizes[name] for name, own in gradients.items()}
        together = torch.cat([own.flatten() for own in gains.values()])
        least = together.topk(max(1, round(_SHARE * len(together))), sorted=False).values.min()
        fitting.masks = {name: own >= least for name, own in gains.items()}
        batches = [batch for _ in range(self._settings.steps) for batch in batches_of(pairs, _BATCH, random)]
        for step, batch in enumerate(batches):
            fitting.step(batch, self._settings.lr * (1 - step / len(batches)))
        chosen = ((name, mask.flatten().nonzero()[:, 0]) for name, mask in fitting.masks.items())
        places = {name: own for name, own in chosen if len(own)}
        learnt = {name: fitting.weights[name].detach().to(self._start[name].dtype) for name in places}
        return ChangedWeights(places, {name: learnt[name].flatten()[own] for name, own in places.items()})
