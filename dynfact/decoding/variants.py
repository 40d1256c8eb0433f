"""Scoring translations of a sentence that differ in a word or two. What they share is read only once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dynfact.decoding.rows import log_softmax
from dynfact.decoding.sources import Source, encode_sources
from dynfact.models.batch import History, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged, send

_PREDICTIONS_AT_ONCE = 256  # each has a score for the whole vocabulary


class Variants(NamedTuple):
    before: Source
    """The sentence before, with its translation."""
    source: Source
    translations: list[Tokens]


@torch.no_grad()
def score_variants(reader: DocumentModel, asked: Sequence[Variants]) -> list[list[float]]:
    """The log-probability of each translation in its context, from the first token at which some of them differ."""
    encoded = encode_sources(reader, [[own.before, own.source] for own in asked], None, math.inf)
    history = History()
    reader.remember(history, encoded, {2 * number: own.before.translation or () for number, own in enumerate(asked)})
    rows, width, device = range(1, 2 * len(asked), 2), max(len(own.translations) for own in asked), reader.device
    beginnings, endings = [], []
    for row, own in zip(rows, asked, strict=True):
        prefix = [*reader.prefix(encoded, row, history), *own.source.lead_in]
        whole = [[*prefix, *tokens, reader.vocabulary.eos] for tokens in own.translations]
        last_shared = next(place for place, tokens in enumerate(zip(*whole, strict=False)) if len(set(tokens)) > 1) - 1
        beginnings.append(whole[0][:last_shared])
        endings += [tokens[last_shared:] for tokens in whole] + [[]] * (width - len(whole))

    state = reader.start(encoded, rows, history)
    if any(beginnings):
        reader.decode(Ragged.of_tokens(beginnings, device, pad_left=True), state)
    state.keep_hypotheses(torch.arange(len(asked), device=device).repeat_interleave(width))
    features = reader.decode(Ragged.of_tokens([tokens[:-1] for tokens in endings], device), state).features
    wanted = send([token for tokens in endings for token in tokens[1:]], device)
    totals = features.like(_log_probs(reader, features.values, wanted)).padded().sum(1).view(-1, width).tolist()
    return [scores[: len(own.translations)] for scores, own in zip(totals, asked, strict=True)]


def _log_probs(reader: DocumentModel, features: Tensor, tokens: Tensor) -> Tensor:
    parts = zip(features.split(_PREDICTIONS_AT_ONCE), tokens.split(_PREDICTIONS_AT_ONCE), strict=True)
    return torch.cat([log_softmax(reader.logits(own)).gather(1, wanted[:, None])[:, 0] for own, wanted in parts])
