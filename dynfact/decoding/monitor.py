"""AdaDPI's uncertainty monitor (section 3.2): lexical entropy times attention entropy, both scaled to at most 1."""

import math
from typing import Any

import torch
from torch import Tensor

from dynfact.decoding.backend import Watch
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel


def uncertainty(log_probs: Tensor, scores: Tensor, mask: Tensor) -> Tensor:
    """For each row. `scores` is rows × heads × keys, and `mask` (rows × keys) is true where a key is real."""
    lexical = -(log_probs.exp() * log_probs).nansum(-1) / math.log(log_probs.shape[-1])
    weights = scores.float().masked_fill(~mask[:, None], -math.inf).softmax(-1)
    return lexical * torch.special.entr(weights).sum(-1).mean(-1) / mask.sum(-1).clamp(min=2).log()


def watched(watch: Watch, layers: int, heads: int) -> tuple[int, list[int]]:
    """The layer and its heads. By default all of the middle one, which is where models align words."""
    layer = layers // 2 if watch.layer is None else watch.layer
    if not 0 <= layer < layers or not all(0 <= head < heads for head in watch.heads):
        raise DynfactError(f"this model's decoder has layers 0 to {layers - 1}, and heads 0 to {heads - 1}")
    return layer, list(watch.heads or range(heads))


class Monitor:
    """Follows each sentence's leading hypothesis through a search, by its attention to the source."""

    def __init__(self, model: DocumentModel, watch: Watch | None, sentences: int) -> None:
        self.watch, self.peaks = watch or Watch(), [0.0] * sentences
        layers = model.transformer.decoder.each_layer()
        layer, self.heads = watched(self.watch, len(layers), layers[0].source_attention.heads)
        self.attention = layers[layer].source_attention
        self._seen: Any = None

    def __enter__(self) -> "Monitor":
        self._hook = self.attention.register_forward_pre_hook(lambda _, inputs: setattr(self, "_seen", inputs))
        return self

    def __exit__(self, *_: object) -> None:
        self._hook.remove()

    def pauses(self, log_probs: Tensor, live: Tensor, owners: list[int]) -> bool:
        (states, memory), going = self._seen, live[:, 0]
        leaders = (live.flatten().cumsum(0) - 1).view_as(live)[going, 0]
        queries = self.attention.q_proj(states.last()[leaders])
        queries = queries.new_zeros(len(live), queries.shape[1]).index_put_((going,), queries)
        scores = queries.view(len(live), self.attention.heads, 1, -1) @ memory.keys.mT * self.attention.scale
        found = uncertainty(log_probs[leaders], scores[going][:, self.heads, 0], memory.mask[going]).tolist()
        for row, score in zip(going.nonzero()[:, 0].tolist(), found, strict=True):
            self.peaks[owners[row]] = max(self.peaks[owners[row]], score)
        return self.watch.pause(max(found))
