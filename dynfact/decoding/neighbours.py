"""Nearest neighbours (Khandelwal et al. 2021): the decoder's states in known translations vote on the next token.

Each vote is weighed by several signs of whether it is right, and not by distance alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.models.context.base import DocumentModel
from dynfact.models.linear import project
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState

TRUST = {
    "constant": -7.34,
    "closeness": 1.13,
    "agreement": 3.93,
    "likelihood here": 0.33,
    "likelihood in its pair": -0.45,
    "model's confidence": -1.53,
    "match": -1.17,
    "shared word pairs": 0.24,
    "coverage": 1.87,
}
"""A vote's log-odds against the model are the sum of its signs times these. scripts/benchmarks/trust.py fits them."""

_VOTERS = 8
_AGREEMENT_TEMPERATURE = 0.05
_LEAST_LOG_PROB = -15.0
_LEAST_ODDS = 0.05  # weaker votes for a token are dropped, so that they leave the model's choice alone
_MOST_DROP = 4.0  # nats; a token that is so much likelier in its pair than here translates what the sentence lacks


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
    copies: Tensor
    """Where in `words` the number or name is that the token copies from its source."""
    words: Sequence[str]
    """The first is empty, for the tokens that copy nothing."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    """What one sentence consults."""

    table: Table
    evidence: Tensor
    """pairs × 3: the last three signs of `TRUST`, which come from the sources alone."""
    may_copy: Tensor
    """For each of the table's words: true if the sentence has it."""
    trust: float = 1.0


class Votes(NamedTuple):
    """Each is rows × voters."""

    rows: Tensor
    """In the table."""
    tokens: Tensor
    signs: Tensor
    """With a last dimension in the order of `TRUST`."""
    drops: Tensor
    """How much less likely the model finds the token here than in its pair."""


def keys_of(model: DocumentModel, state: DecoderState, features: Ragged) -> Ragged:
    """For the tokens that were read last: the input of the last feed-forward network, which retrieves best."""
    if state.attended is None:  # an architecture with a decoder of its own
        return features.like(F.normalize(features.values.float()))
    residual, values = model.transformer.decoder.each_layer()[-1].ffn_residual, state.attended.values
    return state.attended.like(F.normalize((residual.norm(values) if residual.pre_norm else values).float()))


def find_votes(table: Table, evidence: Tensor, keys: Tensor, log_probs: Tensor) -> Votes:
    """`evidence` is rows × pairs × 3, `keys` rows × width, and `log_probs` rows × vocabulary."""
    similarity, found = project(F.normalize(keys - table.centre), table.keys).topk(min(_VOTERS, len(table.keys)))
    tokens, there = table.tokens[found], table.log_probs[found]
    here = log_probs.gather(1, tokens)
    agreement = _summed_by_token((similarity / _AGREEMENT_TEMPERATURE).softmax(1), tokens)
    of_states = [
        torch.ones_like(similarity),
        -(1.01 - similarity).log(),
        agreement,
        here.clamp(min=_LEAST_LOG_PROB),
        there.clamp(min=_LEAST_LOG_PROB),
        log_probs.amax(1, keepdim=True).exp().expand_as(here),
    ]
    of_sources = evidence[torch.arange(len(keys), device=keys.device)[:, None], table.pairs[found]]
    return Votes(found, tokens, torch.cat([torch.stack(of_states, 2), of_sources], 2), there - here)


def add_votes(log_probs: Tensor, keys: Tensor, neighbours: Sequence[Neighbours | None]) -> None:
    """Mix the votes into `log_probs`, in place. All arguments have a row for each hypothesis."""
    groups: dict[tuple[Table, float], dict[int, Neighbours]] = {}
    for row, own in enumerate(neighbours):
        if own:
            groups.setdefault((own.table, own.trust), {})[row] = own
    coefficients = keys.new_tensor(list(TRUST.values()))
    for (table, trust), by_row in groups.items():
        rows = torch.tensor(list(by_row), device=keys.device)
        before = log_probs[rows]
        votes = find_votes(table, torch.stack([own.evidence for own in by_row.values()]), keys[rows], before)
        may_copy = torch.stack([own.may_copy for own in by_row.values()]).gather(1, table.copies[votes.rows])
        odds = (votes.signs @ coefficients + math.log(trust)).exp().where(may_copy & (votes.drops <= _MOST_DROP), 0)
        for_token = _summed_by_token(odds, votes.tokens)
        for_token = for_token.where(for_token >= _LEAST_ODDS, 0)
        total = odds.where(for_token > 0, 0).sum(1, keepdim=True)
        before.scatter_(1, votes.tokens, before.gather(1, votes.tokens).logaddexp(for_token.log()))
        log_probs[rows] = before.sub_(total.log1p())


def _summed_by_token(values: Tensor, tokens: Tensor) -> Tensor:
    """For each voter, the sum over all of its row that vote for its token."""
    return torch.where(tokens[:, :, None] == tokens[:, None], values[:, None], 0).sum(2)
