"""What may not come next in a hypothesis. It is all worked out on the device, with shapes that do not change."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.hypotheses import Alphabet, Request
from dynfact.decoding.settings import SearchSettings
from dynfact.models.ragged import Ragged, send

UNWRITTEN, _ANY = -1, -2


class Constraints:
    """Those of some sentences, for some steps. One that none of them has in these steps costs nothing."""

    def __init__(self, requests: Sequence[Request], steps: range, settings: SearchSettings, alphabet: Alphabet) -> None:
        self._steps, self._settings, self._alphabet = steps, settings, alphabet
        device = alphabet.banned.device
        required = _required_tokens(requests, steps, alphabet.eos)
        self._required = send(required, device) if (required != _ANY).any() else None
        self._avoided = send(_avoided_runs(requests), device) if any(own.avoided for own in requests) else None
        starting = [row for row, own in enumerate(requests) if own.starts_word and not steps.start]
        self._starting = send(starting, device) if starting else None

    def apply(self, options: Ragged, written: Tensor, step: Tensor) -> None:
        """Rule out, in place, some of live hypotheses × vocabulary. `written` (hypotheses × steps) has their tokens."""
        scores, (eos, banned, inside_words) = options.values, self._alphabet
        if self._required is not None:
            required = options.per_token(self._required.index_select(1, step - self._steps.start))
            words, is_bound = required.clamp(min=0), required != _ANY
            gains = scores.gather(1, words)
        if self._starting is not None and inside_words is not None:
            scores.index_put_((self._starting[:, None], inside_words), scores.new_full((), -math.inf))
        scores.index_fill_(1, banned, -math.inf)
        if self._steps.start < self._settings.min_length:
            scores[:, eos].masked_fill_(step < self._settings.min_length, -math.inf)
        if 0 < self._settings.no_repeat_ngram < self._steps.stop:
            own = options.pack(written[:, None, : self._steps.stop])
            _ban_completions(scores, own.unfold(1, self._settings.no_repeat_ngram, 1), own, step)
        if self._avoided is not None:
            _ban_completions(scores, options.per_token(self._avoided), options.pack(written[:, None]), step)
        if self._required is not None:
            scores.add_(torch.where(is_bound, -math.inf, 0.0))
            scores.scatter_(1, words, gains.where(is_bound, scores.gather(1, words)))


def _ban_completions(scores: Tensor, runs: Tensor, written: Tensor, step: Tensor) -> None:
    """Rule out the last token of each run (hypotheses × runs × length) whose others have just been written."""
    before = runs.shape[2] - 1
    recent = F.pad(written, (before, 0), value=UNWRITTEN).index_select(
        1, step + torch.arange(before, device=step.device)
    )
    beginnings, last = runs[..., :-1], runs[..., -1]
    is_next = ((beginnings == recent[:, None]) | (beginnings == _ANY)).all(2) & (last >= 0)
    scores.scatter_add_(1, last.clamp(min=0), torch.where(is_next, -math.inf, 0.0))


def _required_tokens(requests: Sequence[Request], steps: range, eos: int) -> np.ndarray:
    """sentences × steps."""
    required = np.full((len(requests), len(steps)), _ANY)
    for row, request in enumerate(requests):
        if forced := request.forced[steps.start : steps.stop]:
            required[row, : len(forced)] = forced
        if request.max_length < steps.stop:
            required[row, max(0, request.max_length - steps.start) :] = eos
    return required


def _avoided_runs(requests: Sequence[Request]) -> np.ndarray:
    """sentences × runs × length, padded on the left."""
    longest = max(len(run) for request in requests for run in request.avoided)
    runs = np.full((len(requests), max(len(request.avoided) for request in requests), longest), _ANY)
    for row, request in enumerate(requests):
        for number, run in enumerate(request.avoided):
            runs[row, number, -len(run) :] = run
    return runs
