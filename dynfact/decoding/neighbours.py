"""Nearest neighbours (Khandelwal et al. 2021): the decoder's states in known translations vote on the next token.

Each vote is weighed by several signs of whether it is right, and not by distance alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dynfact.models.context.base import DocumentModel
from dynfact.models.linear import project
from dynfact.models.products import largest
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState

TRUST = {
    "constant": (-6.71, -5.51),
    "closeness": (0.92, 1.12),
    "agreement": (3.02, 2.46),
    "likelihood here": (0.36, 0.13),
    "likelihood in its pair": (-0.43, -0.21),
    "model's confidence": (-1.47, -3.01),
    "support": (1.38, 0.66),
    "match": (-0.83, -1.33),
    "shared word pairs": (-0.12, -0.03),
    "coverage": (1.93, 1.05),
}
"""A vote's log-odds against the model are the sum of its signs times these, which scripts/benchmarks/trust.py fits.

The second of each is for a tuned model. That has learnt the pairs, so it needs their votes only where it is unsure.
"""

_VOTERS = 8
_AGREEMENT_TEMPERATURE = 0.05
_LEAST_LOG_PROB = -15.0
_NOBODY = -2.0  # the similarity of a voter that a small table lacks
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


_OF_A_ROW = "tokens", "log_probs", "pairs", "attended", "shares", "copies"


@dataclass(frozen=True, eq=False)
class Neighbours:
    """What one sentence consults."""

    table: Table
    evidence: Tensor
    """pairs × 3: the last three signs of `TRUST`, which come from the sources alone."""
    has_word: Tensor
    """For each of the table's words: true if the sentence has it."""
    trust: float = 1.0
    share: float = 0.0
    """The share of a tuning's change that the model has."""


class Votes(NamedTuple):
    """The nearest neighbours' votes. Each field is rows × voters."""

    tokens: Tensor
    signs: Tensor
    """With a last dimension in the order of `TRUST`."""
    counts: Tensor
    """False if the token seems to stand for something that the sentence lacks."""


def coefficients_for(share: float) -> list[float]:
    return [(1 - share) * of_base + share * of_tuned for of_base, of_tuned in TRUST.values()]


def keys_of(model: DocumentModel, state: DecoderState, features: Ragged) -> Ragged:
    """Return the latest tokens' keys (tokens × width): the last feed-forward input, which retrieves best."""
    if state.attended is None:  # an architecture with a decoder of its own
        return features.like(F.normalize(features.values.float()))
    residual, values = model.transformer.decoder.each_layer()[-1].ffn_residual, state.attended.values
    return state.attended.like(F.normalize((residual.norm(values) if residual.pre_norm else values).float()))


class Voters:
    """What the sentences of a batch consult. Only the search for the nearest goes table by table."""

    def __init__(self, neighbours: Sequence[Neighbours | None]) -> None:
        """At least one sentence must have neighbours."""
        stand_in = next(filter(None, neighbours))
        self._tables = [own.table if own else None for own in neighbours]
        tables = list(dict.fromkeys(filter(None, self._tables)))
        self._starts = dict(zip(tables, accumulate((len(table.keys) for table in tables), initial=0), strict=False))
        self._rows = {name: torch.cat([getattr(table, name) for table in tables]) for name in _OF_A_ROW}
        self._evidence = pad_sequence([(own or stand_in).evidence for own in neighbours], batch_first=True)
        self._has_word = pad_sequence([(own or stand_in).has_word for own in neighbours], batch_first=True)
        self._device = stand_in.table.keys.device
        self._trust = send([[own.trust if own else 0.0] for own in neighbours], self._device, torch.float32)
        self._coefficients = send(coefficients_for(stand_in.share), self._device)
        self.follow(list(range(len(neighbours))))

    def follow(self, sentences: list[int]) -> None:
        """From now on the batch has only these sentences."""
        by_table: dict[Table, list[int]] = {}
        for row, sentence in enumerate(sentences):
            if table := self._tables[sentence]:
                by_table.setdefault(table, []).append(row)
        self._owners = send(sentences, self._device)
        self._readers = {table: send(rows, self._device) for table, rows in by_table.items()}

    def votes(self, keys: Ragged, log_probs: Tensor) -> Votes:
        """`keys` (tokens × width) and `log_probs` have a row for each prediction."""
        (similarity, found), owners = self._nearest(keys), keys.per_token(self._owners)[:, None]
        tokens, there, pairs, attended, shares, copies = (self._rows[name][found] for name in _OF_A_ROW)
        here, is_real = log_probs.gather(1, tokens), similarity > _NOBODY
        support = (self._has_word[owners[..., None], attended] * shares).sum(2)
        of_states = [
            torch.ones_like(similarity),
            -(1.01 - similarity).log(),
            _summed_by_token((similarity / _AGREEMENT_TEMPERATURE).softmax(1), tokens),
            here.clamp(min=_LEAST_LOG_PROB),
            there.clamp(min=_LEAST_LOG_PROB),
            log_probs.amax(1, keepdim=True).exp().expand_as(here),
            support,
        ]
        signs = torch.cat([torch.stack(of_states, 2), self._evidence[owners, pairs]], 2)
        is_supported = self._has_word[owners, copies] & (there - here <= _MOST_DROP) & (support >= _LEAST_SUPPORT)
        return Votes(tokens, signs, is_real & is_supported)

    def add_votes(self, keys: Ragged, log_probs: Tensor) -> None:
        """Mix the votes into `log_probs`, in place."""
        votes = self.votes(keys, log_probs)
        odds = (votes.signs @ self._coefficients).exp().where(votes.counts, 0) * keys.per_token(
            self._trust[self._owners]
        )
        odds = odds.where(_summed_by_token(odds, votes.tokens) >= _LEAST_ODDS, 0)
        voted = log_probs.gather(1, votes.tokens).logaddexp(_summed_by_token(odds, votes.tokens).log())
        log_probs.scatter_(1, votes.tokens, voted).sub_(odds.sum(1, keepdim=True).log1p())

    def _nearest(self, keys: Ragged) -> tuple[Tensor, Tensor]:
        """Both are tokens × voters: how alike each voter's key is, and its row among those of all tables."""
        similarity = keys.values.new_full((len(keys.values), _VOTERS), _NOBODY)
        found = torch.zeros_like(similarity, dtype=torch.long)
        numbers = keys.like(torch.arange(1, len(found) + 1, device=self._device))
        by_sentence = numbers.padded().view(len(self._owners), -1) - 1
        for table, sentences in self._readers.items():
            rows, count = by_sentence[sentences].flatten(), min(_VOTERS, len(table.keys))
            if len(found) < by_sentence.numel() and not len(rows := rows[rows >= 0]):
                continue
            own, places = largest(project(F.normalize(keys.values[rows] - table.centre), table.keys), count)
            similarity[rows, :count], found[rows, :count] = own, places + self._starts[table]
        return similarity, found


def _summed_by_token(values: Tensor, tokens: Tensor) -> Tensor:
    """For each voter, the sum over all of its row that vote for its token."""
    return torch.where(tokens[:, :, None] == tokens[:, None], values[:, None], 0).sum(2)
