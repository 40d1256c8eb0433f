"""Aligning a translation with its source by the model's attention, afterwards or during the search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dynfact.decoding.beam import Hypothesis
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged, send
from dynfact.models.stacks import Layer
from dynfact.models.state import DecoderState


def reading_layer(model: DocumentModel) -> Layer:
    layers = model.transformer.decoder.each_layer()
    return layers[len(layers) // 4]


def middle_layers(model: DocumentModel) -> list[Layer]:
    layers = model.transformer.decoder.each_layer()
    return layers[len(layers) // 3 : len(layers) // 2 + 1]


def source_attention(state: DecoderState, layers: list[Layer]) -> Tensor:
    """The tokens that were read last × source positions: the mean over these layers and their heads."""
    each = []
    for layer in layers:
        attention, states, source = layer.source_attention, state.source_queries[layer], state.sentences[layer]
        queries = attention.split_heads(states.like(attention.q_proj(states.values)))
        scores = queries.float() @ source.keys.float().mT * attention.scale
        each.append(states.pack(scores.masked_fill(~source.mask[:, None, None], -torch.inf).softmax(-1).mean(1)))
    return torch.stack(each).mean(0)


def by_character(weights: np.ndarray, source_spread: np.ndarray, target_spread: np.ndarray) -> np.ndarray:
    """From target tokens × source tokens to target characters × source characters, whose rows add up to 1."""
    weights = target_spread @ weights @ (source_spread / source_spread.sum(0).clip(min=1)).T
    return weights / weights.sum(1, keepdims=True).clip(min=1e-9)


# Which source tokens each token of a hypothesis comes from, without running the model again. The search keeps the
# states that attended to the source. Afterwards, attention is computed for those few of them that a finished hypothesis
# descends from.


class AttentionTrace:
    """`state` is that of a search which has not begun."""

    def __init__(self, model: DocumentModel, state: DecoderState) -> None:
        self._model, self._sentences = model, dict(state.sentences)
        self._reading, self._writing = [reading_layer(model)], middle_layers(model)
        self._queries: dict[Layer, list[Tensor]] = {layer: [] for layer in [*self._reading, *self._writing]}

    def record(self, state: DecoderState) -> None:
        """After each of the search's predictions."""
        for layer, queries in self._queries.items():
            if layer in state.source_queries:
                queries.append(state.source_queries[layer].last())

    def add_attention(self, found: list[list[Hypothesis]], source_lengths: Sequence[int]) -> list[list[Hypothesis]]:
        if not all(self._queries.values()):  # an architecture with a decoder of its own
            return found
        needed = [sorted({number for hypothesis in own for number in hypothesis.trail}) for own in found]
        numbers = Ragged.of_tokens(needed, self._model.device)
        state = DecoderState(self._sentences)
        for layer, steps in self._queries.items():
            state.source_queries[layer] = numbers.like(torch.cat(steps)[numbers.values])
        both = torch.stack([source_attention(state, layers) for layers in (self._reading, self._writing)])
        columns = self._own_columns(source_lengths)
        both = both.gather(2, numbers.per_token(columns).expand(2, -1, -1)).cpu()
        traced = []
        by_sentence = both.split(list(map(len, needed)), 1)
        for own, trail, weights, length in zip(found, needed, by_sentence, source_lengths, strict=True):
            weights = weights[..., :length]
            reading, writing = (weights / weights.sum(2, keepdim=True).clamp(min=1e-9)).numpy()
            place_of = {number: place for place, number in enumerate(trail)}
            places = [[place_of[number] for number in hypothesis.trail] for hypothesis in own]
            traced.append(
                [
                    replace(hypothesis, attention=(reading[steps[1:]] + writing[steps[:-1]]) / 2)
                    for hypothesis, steps in zip(own, places, strict=True)
                ]
            )
        return traced

    def _own_columns(self, source_lengths: Sequence[int]) -> Tensor:
        """sentences × longest: where a sentence's tokens stand among its context, markers and latent vectors."""
        model, mask = self._model, self._sentences[self._reading[0]].mask
        latents = model.transformer.decoder.latents
        after = len(model.vocabulary.source_suffix) + (len(latents()) if latents else 0)
        starts = mask.sum(1) - after - send(source_lengths, model.device)
        columns = starts[:, None] + torch.arange(max(source_lengths), device=model.device)
        return columns.clamp(0, mask.shape[1] - 1)
