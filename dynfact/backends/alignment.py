"""Aligning translations with their sources by a translation model's attention."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from dynfact.decoding.attention import by_character, middle_layers, reading_layer, source_attention
from dynfact.models.batch import Batch, History, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.devices import in_batches_that_fit
from dynfact.models.ragged import Ragged
from dynfact.models.vocabulary import Tokenizer


class _Spelling(NamedTuple):
    tokens: list[int]
    spread: np.ndarray
    """Characters × tokens, with 1 where a character is in a token."""

    @classmethod
    def of(cls, text: str, tokenizer: Tokenizer, limit: int) -> "_Spelling":
        tokens: list[int] = []
        owner = np.full(len(text), -1)
        for word in re.finditer(r"\S+", text):
            in_word = tokenizer.encode(word[0])
            lengths = np.array([len(tokenizer.letters(token)) for token in in_word])
            if lengths.sum():
                middles = (np.arange(len(word[0])) + 0.5) * lengths.sum() / len(word[0])
                owner[word.start() : word.end()] = len(tokens) + np.searchsorted(lengths.cumsum(), middles)
            tokens += in_word
        tokens = tokens[:limit]
        return cls(tokens, (owner[:, None] == np.arange(len(tokens))).astype(np.float32))


def align_all(model: DocumentModel, pairs: Sequence[tuple[str, str]], tokens_at_once: int) -> list[np.ndarray]:
    """For each source and translation, target characters × source characters."""
    vocabulary = model.vocabulary
    spelt = [
        (
            _Spelling.of(source, vocabulary.source, model.max_source_tokens),
            _Spelling.of(target, vocabulary.target, model.max_target_tokens),
        )
        for source, target in pairs
    ]
    sizes = [len(source.tokens) + len(target.tokens) for source, target in spelt]
    order = sorted(range(len(spelt)), key=sizes.__getitem__)
    batches = ([spelt[index] for index in order[run.start : run.stop]] for run in pack(sorted(sizes), tokens_at_once))
    found = (
        own for _, batch in in_batches_that_fit(partial(_align, model.recast("sentence")), batches) for own in batch
    )
    by_index = dict(zip(order, found, strict=True))
    return [by_index[index] for index in range(len(spelt))]


@torch.no_grad()
def _align(model: DocumentModel, pairs: Sequence[tuple[_Spelling, _Spelling]]) -> list[np.ndarray]:
    """A low layer attends to the source of the token that it has just read.

    The middle layers attend to that of the token they are about to write. The two are averaged.
    """
    start, first = model.vocabulary.target_start, len(model.vocabulary.source_prefix)
    encoded = model.encode(Batch([[source.tokens] for source, _ in pairs]))
    state = model.start(encoded, encoded.batch.rows, History())
    model.decode(Ragged.of_tokens([[*start, *target.tokens] for _, target in pairs], model.device), state)
    both = torch.stack([source_attention(state, own) for own in ([reading_layer(model)], middle_layers(model))]).cpu()
    aligned = []
    by_pair = both.split([len(start) + len(target.tokens) for _, target in pairs], 1)
    for (source, target), weights in zip(pairs, by_pair, strict=True):
        reading, writing = weights[:, len(start) - 1 :, first : first + len(source.tokens)].numpy()
        aligned.append(by_character(reading[1:] + writing[:-1], source.spread, target.spread))
    return aligned
