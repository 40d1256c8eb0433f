"""Several decoders as one: the search sees the mean of their probabilities."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dynfact.decoding.beam import Hypothesis, Predictor, Request
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState


class Decoding(NamedTuple):
    """What a search starts from."""

    predictor: Predictor
    state: DecoderState
    requests: list[Request]


class _AllStates(DecoderState):
    """Passes the search's reordering on to each decoder's own state."""

    def __init__(self, states: Sequence[DecoderState]) -> None:
        super().__init__()
        self._states = states

    def keep_hypotheses(self, rows: Tensor) -> None:
        for state in self._states:
            state.keep_hypotheses(rows)

    def keep_sentences(self, rows: Tensor) -> None:
        for state in self._states:
            state.keep_sentences(rows)


def mean_probability(log_probs: Sequence[Tensor]) -> Tensor:
    """Return the logarithm of the mean probability, from each decoder's log-probabilities."""
    return torch.stack(list(log_probs)).logsumexp(0) - math.log(len(log_probs))


def decode_together(decodings: Sequence[Decoding]) -> Decoding:
    """Each decoder reads its own prefix, and consults its own neighbours. They share the tokens that follow."""
    first = decodings[0]
    if len(decodings) == 1:
        return first
    requests = [_strictest(own) for own in zip(*(decoding.requests for decoding in decodings), strict=True)]
    place_of = {request: place for place, request in enumerate(requests)}
    has_begun = False

    def next_log_probs(tokens: Ragged, _: DecoderState, asking: list[Request]) -> Tensor:
        nonlocal has_begun
        each = []
        for predictor, state, own_requests in decodings:
            own = [own_requests[place_of[request]] for request in asking]
            if not has_begun:
                tokens = Ragged.of_tokens([request.prefix for request in own], tokens.mask.device, pad_left=True)
            each.append(predictor.next_log_probs(tokens, state, own))
        has_begun = True
        return mean_probability(each)

    states = _AllStates([decoding.state for decoding in decodings])
    return Decoding(replace(first.predictor, next_log_probs=next_log_probs), states, requests)


def _strictest(requests: Sequence[Request]) -> Request:
    banned_first = next((request.banned_first for request in requests if request.banned_first is not None), None)
    return replace(requests[0], max_length=min(request.max_length for request in requests), banned_first=banned_first)


def with_mean_attention(traced: Sequence[list[list[Hypothesis]]]) -> list[list[Hypothesis]]:
    """`traced` has the same sentences and hypotheses for each decoder, with that one's attention."""
    if len(traced) == 1:
        return traced[0]

    def merged(alike: Sequence[Hypothesis]) -> Hypothesis:
        known = [hypothesis.attention for hypothesis in alike if hypothesis.attention is not None]
        return replace(alike[0], attention=np.mean(known, axis=0) if known else None)

    return [list(map(merged, zip(*sentence, strict=True))) for sentence in zip(*traced, strict=True)]
