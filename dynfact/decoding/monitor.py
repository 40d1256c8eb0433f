"""AdaDPI's uncertainty monitor (section 3.2): lexical entropy, scaled to at most 1, times attention entropy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from dynfact.decoding.attention import source_weights
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState


@dataclass(frozen=True)
class Watch:
    """Asks a search for each token's uncertainty, from the attention heads named here."""

    layer: int | None = None
    heads: tuple[int, ...] = ()
    pause: Callable[[float], bool] | None = None
    """Told the uncertainty before a token is chosen. True means that the weights changed, and the step is redone."""
    scaled: bool = True
    """Whether the attention's entropy is scaled to at most 1 too. Equation 4 leaves it in nats."""

    def layer_and_heads(self, layers: int, heads: int) -> tuple[int, list[int]]:
        """Return the layer and heads to watch. The default is all of the middle layer, where models align words."""
        layer = layers // 2 if self.layer is None else self.layer
        if not 0 <= layer < layers or not all(0 <= head < heads for head in self.heads):
            raise DynfactError(f"this model's decoder has layers 0 to {layers - 1}, and heads 0 to {heads - 1}")
        return layer, list(self.heads or range(heads))


def uncertainty(log_probs: Tensor, scores: Tensor, mask: Tensor, scaled: bool = True) -> Tensor:
    """Return each row's uncertainty. `scores` is rows × heads × keys, and `mask` (rows × keys) marks real keys."""
    lexical = -(log_probs.exp() * log_probs).nansum(-1) / math.log(log_probs.shape[-1])
    weights = scores.float().masked_fill(~mask[:, None], -math.inf).softmax(-1)
    in_nats = lexical * torch.special.entr(weights).sum(-1).mean(-1)
    return in_nats / mask.sum(-1).clamp(min=2).log() if scaled else in_nats


class Monitor:
    """Follows each sentence's leading hypothesis through a search, by its attention to the source."""

    def __init__(self, model: DocumentModel, watch: Watch, sentences: int) -> None:
        layers = model.transformer.decoder.each_layer()
        number, heads = watch.layer_and_heads(len(layers), layers[0].source_attention.heads)
        self._layer, self._heads, self._watch = layers[number], send(heads, model.device), watch
        self.peaks = [0.0] * sentences
        """Each sentence's highest uncertainty so far."""

    def wants_step_redone(self, state: DecoderState, tokens: Ragged, log_probs: Tensor, sentences: list[int]) -> bool:
        """`log_probs` follow `tokens`. `sentences` gives the place in `peaks` of each that is still in the batch."""
        live = tokens.mask[:, -1].view(len(sentences), -1)
        leaders = (live.flatten().cumsum(0) - 1).view_as(live)[:, 0]
        weights = source_weights(state, self._layer)[:, self._heads, tokens.mask.shape[1] - 1]
        found = uncertainty(log_probs[leaders], weights.log(), state.sentences[self._layer].mask, self._watch.scaled)
        scores = found.where(live[:, 0], 0).tolist()
        for sentence, score in zip(sentences, scores, strict=True):
            self.peaks[sentence] = max(self.peaks[sentence], score)
        return self._watch.pause is not None and self._watch.pause(max(scores))
