"""Nearest neighbours (Khandelwal et al. 2021): the decoder's states in known translations vote on the next token.

Each vote is weighed by several signs of whether it is right, and not by distance alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.models.context.base import DocumentModel
from dynfact.models.linear import project
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState

TRUST = {
    "constant": -6.71,
    "closeness": 0.92,
    "agreement": 3.02,
    "likelihood here": 0.36,
    "likelihood in its pair": -0.43,
    "model's confidence": -1.47,
    "support": 1.38,
    "match": -0.83,
    "shared word pairs": -0.12,
    "coverage": 1.93,
}
"""A vote's log-odds against the model are the sum of its signs times these. scripts/benchmarks/trust.py fits them."""

_VOTERS = 8
_AGREEMENT_TEMPERATURE = 0.05
_LEAST_LOG_PROB = -15.0
_LEAST_ODDS = 0.05  # weaker votes for a token are dropped, so that they leave the model's choice alone
_LEAST_SUPPORT = 0.4  # of the attention behind a token, to words that the sentence has too
_MOST_DROP = 2.5  # nats; a token that is so much likelier in its pair than here translates what the sentence lacks


@dataclass(frozen=True, eq=False)
class Table:
    """A row for each token of some translations."""

    keys: Tensor
    """rows × width, of length 1: the state from which the token was to be predicted, less `centre`."""
    centre: Tensor
    """What the states have in common. In some models that is most of them, and would make all look alike."""
    tokens: Tensor
    log_probs: Tensor
    """What the model gave the token there."""
    pairs: Tensor
    """The number of the translation."""
    words: Sequence[str]
    """Those of the sources. The first is empty, and stands for none."""
    attended: Tensor
    shares: Tensor
    """rows × a few: the words that the token translates, by the model's attention, and the share of each."""
    copies: Tensor
    """The word that it copies, if that is a number or a name."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    """What one sentence consults."""

    table: Table
    evidence: Tensor
    """pairs × 3: the last three signs of `TRUST`, which come from the sources alone."""
    has_word: Tensor
    """For each of the table's words: true if the sentence has it."""
    trust: float = 1.0


class Votes(NamedTuple):
    """The nearest neighbours' votes. Each field is rows × voters."""

    tokens: Tensor
    signs: Tensor
    """With a last dimension in the order of `TRUST`."""
    counts: Tensor
    """False if the token seems to stand for something that the sentence lacks."""


def keys_of(model: DocumentModel, state: DecoderState, features: Ragged) -> Ragged:
    """Return the latest tokens' keys (tokens × width): the last feed-forward input, which retrieves best."""
    if state.attended is None:  # an architecture with a decoder of its own
        return features.like(F.normalize(features.values.float()))
    residual, values = model.transformer.decoder.each_layer()[-1].ffn_residual, state.attended.values
    return state.attended.like(F.normalize((residual.norm(values) if residual.pre_norm else values).float()))


def find_votes(table: Table, evidence: Tensor, has_word: Tensor, keys: Tensor, log_probs: Tensor) -> Votes:
    """The tensors have a row for each hypothesis: of its `Neighbours`, its key, and its log-probabilities."""
    similarity, found = project(F.normalize(keys - table.centre), table.keys).topk(min(_VOTERS, len(table.keys)))
    rows, tokens = torch.arange(len(keys), device=keys.device)[:, None], table.tokens[found]
    here, there = log_probs.gather(1, tokens), table.log_probs[found]
    support = (has_word[rows[..., None], table.attended[found]] * table.shares[found]).sum(2)
    of_states = [
        torch.ones_like(similarity),
        -(1.01 - similarity).log(),
        _summed_by_token((similarity / _AGREEMENT_TEMPERATURE).softmax(1), tokens),
        here.clamp(min=_LEAST_LOG_PROB),
        there.clamp(min=_LEAST_LOG_PROB),
        log_probs.amax(1, keepdim=True).exp().expand_as(here),
        support,
    ]
    signs = torch.cat([torch.stack(of_states, 2), evidence[rows, table.pairs[found]]], 2)
    counts = has_word[rows, table.copies[found]] & (there - here <= _MOST_DROP) & (support >= _LEAST_SUPPORT)
    return Votes(tokens, signs, counts)


def add_votes(log_probs: Tensor, keys: Tensor, neighbours: Sequence[Neighbours | None]) -> None:
    """Mix the votes into `log_probs`, in place. All arguments have a row for each hypothesis."""
    groups: dict[Table, dict[int, Neighbours]] = {}
    for row, own in enumerate(neighbours):
        if own:
            groups.setdefault(own.table, {})[row] = own
    coefficients = send(list(TRUST.values()), keys.device)
    for table, by_row in groups.items():
        rows = send(list(by_row), keys.device)
        evidence, has_word = map(
            torch.stack, zip(*((own.evidence, own.has_word) for own in by_row.values()), strict=True)
        )
        mixed = log_probs[rows]
        votes = find_votes(table, evidence, has_word, keys[rows], mixed)
        trust = send([[own.trust] for own in by_row.values()], keys.device, keys.dtype)
        odds = (votes.signs @ coefficients).exp().where(votes.counts, 0) * trust
        odds = odds.where(_summed_by_token(odds, votes.tokens) >= _LEAST_ODDS, 0)
        voted = mixed.gather(1, votes.tokens).logaddexp(_summed_by_token(odds, votes.tokens).log())
        log_probs[rows] = mixed.scatter_(1, votes.tokens, voted).sub_(odds.sum(1, keepdim=True).log1p())


def _summed_by_token(values: Tensor, tokens: Tensor) -> Tensor:
    """For each voter, the sum over all of its row that vote for its token."""
    return torch.where(tokens[:, :, None] == tokens[:, None], values[:, None], 0).sum(2)
