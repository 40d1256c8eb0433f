"""Which characters of a translation come from which of its source, read off the model's attention."""

import re
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dynfact.models.attention import Attention
from dynfact.models.batch import Batch
from dynfact.models.context.base import DocumentModel
from dynfact.models.vocabulary import Tokenizer


def _tokens_and_spread(text: str, tokenizer: Tokenizer, limit: int) -> tuple[list[int], np.ndarray]:
    """The tokens, and characters × tokens with 1 where a character is in a token."""
    tokens: list[int] = []
    owner = np.full(len(text), -1)
    for word in re.finditer(r"\S+", text):
        pieces = tokenizer.encode(word[0])
        lengths = np.array([len(tokenizer.pieces[it].strip("▁@")) if it != tokenizer.unk else 1 for it in pieces])
        if lengths.sum():
            middles = (np.arange(len(word[0])) + 0.5) * lengths.sum() / len(word[0])
            owner[word.start() : word.end()] = len(tokens) + np.searchsorted(lengths.cumsum(), middles)
        tokens += pieces
    tokens = tokens[:limit]
    return tokens, (owner[:, None] == np.arange(len(tokens))).astype(np.float32)


@torch.no_grad()
def align(model: DocumentModel, source: str, target: str) -> np.ndarray:
    """Target characters × source characters.

    A low layer attends to the source of the token that it has just read, and the middle layers to
    that of the token they are about to write. The two are averaged.
    """
    vocabulary = model.vocabulary
    source_tokens, source_spread = _tokens_and_spread(source, vocabulary.source, model.max_source_tokens)
    target_tokens, target_spread = _tokens_and_spread(target, vocabulary.target, model.max_target_tokens)
    layers: list[Tensor] = []

    def record(attention: Attention, inputs: Any, _: Tensor) -> None:
        states, memory = inputs
        queries = attention.split_heads(states.like(attention.q_proj(states.values)))
        weights = (queries.float() @ memory.keys.float().mT * attention.scale).softmax(-1)[0].mean(0)
        layers.append(
            model.without_markers(weights.T[: len(vocabulary.frame(source_tokens))]).T[-len(target_tokens) - 1 :]
        )

    hooks = [layer.source_attention.register_forward_hook(record) for layer in model.transformer.decoder.each_layer()]
    try:
        model.recast("sentence")(Batch([[source_tokens]]), [target_tokens])
    finally:
        for hook in hooks:
            hook.remove()
    count = len(layers)
    reading, writing = layers[count // 4][1:], torch.stack(layers[count // 3 : count // 2 + 1]).mean(0)[:-1]
    weights = target_spread @ (reading + writing).cpu().numpy() @ (source_spread / source_spread.sum(0).clip(min=1)).T
    return weights / weights.sum(1, keepdims=True).clip(min=1e-9)
