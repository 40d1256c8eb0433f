"""Aligning a translation with its source by the model's attention, afterwards or during the search."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.hypotheses import Endings
from dynfact.models.attention import mask_to_bias
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import send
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
    return state.source_queries[layers[0]].pack(
        _mean_weights(state, layers).view(*state.source_queries[layers[0]].mask.shape, -1)
    )


def _mean_weights(state: DecoderState, layers: list[Layer]) -> Tensor:
    """sentences × the tokens that their hypotheses read last × source positions."""
    return torch.cat([source_weights(state, layer) for layer in layers], 1).mean(1, dtype=torch.float32)


def source_weights(state: DecoderState, layer: Layer) -> Tensor:
    """sentences × heads × the tokens that their hypotheses read last × source positions."""
    if layer in state.source_weights:
        return state.source_weights[layer]
    attention, states, source = layer.source_attention, state.source_queries[layer], state.sentences[layer]
    queries = attention.split_heads(states.like(attention.q_proj(states.values)), len(source.mask))
    return attention.weights(
        queries.float(), source.keys.float(), mask_to_bias(source.mask[:, None, None], torch.float32)
    )


def by_character(weights: np.ndarray, source_spread: np.ndarray, target_spread: np.ndarray) -> np.ndarray:
    """From target tokens × source tokens to target characters × source characters, whose rows add up to 1."""
    weights = target_spread @ weights @ (source_spread / source_spread.sum(0).clip(min=1)).T
    return weights / weights.sum(1, keepdims=True).clip(min=1e-9)


class AttentionTrace:
    """Which source tokens each token of a hypothesis comes from, by the attention that the search computes anyway.

    `state` is that of a search which has not begun, and that takes at most so many `steps`.
    """

    def __init__(self, model: DocumentModel, state: DecoderState, steps: int, beam: int) -> None:
        self._model, self._layers = model, ([reading_layer(model)], middle_layers(model))
        state.watched.update(*self._layers)
        self._mask = state.sentences[self._layers[0][0]].mask
        count, length = self._mask.shape
        self._weights = torch.empty(steps, count, beam, 2, length, device=model.device)
        self._step = torch.zeros(1, dtype=torch.long, device=model.device)
        self._owners = torch.arange(count, device=model.device)

    def follow(self, sentences: list[int]) -> None:
        self._owners = send(sentences, self._model.device)

    def record(self, state: DecoderState, length: int) -> None:
        """After each of the search's predictions, for which a hypothesis read `length` tokens."""
        both = torch.stack([_mean_weights(state, own)[:, length - 1 :: length] for own in self._layers], 2)
        self._weights.index_put_((self._step, self._owners), both)
        self._step += 1

    def attention(self, endings: Endings, source_lengths: Sequence[int]) -> np.ndarray:
        """The tokens of all hypotheses, each with its end marker, laid end to end × the longest source's tokens."""
        device, steps = self._model.device, np.arange(endings.trails.shape[2])
        sentence, rank, step = np.nonzero(steps <= endings.lengths[..., None])
        step, sentence, place = send(np.stack([step, sentence, endings.trails[sentence, rank, step]]), device)
        lengths, columns = send(source_lengths, device)[:, None], torch.arange(max(source_lengths), device=device)
        own = (self._first_columns(lengths) + columns).clamp(0, self._mask.shape[1] - 1)[sentence]
        both = self._weights[step, sentence, place].gather(2, own[:, None].expand(-1, 2, -1))
        reading, writing = F.normalize(both * (columns < lengths)[sentence, None], p=1, dim=2, eps=1e-9).unbind(1)
        return ((reading.roll(-1, 0) + writing) / 2).cpu().numpy()

    def _first_columns(self, source_lengths: Tensor) -> Tensor:
        """sentences × 1: where a sentence's tokens begin among its context, markers and latent vectors."""
        latents = self._model.transformer.decoder.latents
        after = len(self._model.vocabulary.source_suffix) + (len(latents()) if latents else 0)
        return self._mask.sum(1, keepdim=True) - after - source_lengths
