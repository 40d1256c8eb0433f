"""Beam search. No sentence's result depends on the others in its batch.

It goes in stretches of steps. Within a stretch, all the books are kept on the device and no tensor changes its shape,
so a GPU replays one recorded step, and is asked only now and then whether all is done. Finished sentences leave between
stretches. A processor keeps the same books, but gives the model only the hypotheses that are alive.
"""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from dynfact.decoding.constraints import UNWRITTEN, Constraints
from dynfact.decoding.graphs import recorded
from dynfact.decoding.hypotheses import Alphabet, Endings, Request
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.strategies import Draw, Strategy
from dynfact.models.batch import Tokens
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState

# A longer stretch holds more tokens of dead hypotheses, and a shorter one copies the past more often.
_STRETCH = 12
# Recording a step takes as long as several replays, so a small batch, whose slots cost next to nothing, goes further.
_LONGEST_STRETCH, _SLOTS_OF_A_STRETCH = 64, 16384
_STEPS_UNASKED = 4
_FULL_ENOUGH = 0.9  # taking finished sentences out of a batch copies its sources' keys, so it waits until it pays
_ROW_MULTIPLE = 4  # oneDNN compiles a kernel for each number of rows


class Predictor:
    """A decoder, as the search sees it. It reads each sentence's prefix in one pass, which is no part of the result."""

    is_static = False
    """True if a call of `predict` can be recorded (see `graphs.Step`), and does no harm for a dead hypothesis."""

    def __init__(self, state: DecoderState, prefixes: Sequence[Tokens]) -> None:
        self.state, self.prefixes = state, prefixes

    def predict(self, tokens: Ragged) -> Tensor:
        """Read tokens, and give the log-probabilities of the one that follows: rows that have a token × vocabulary."""
        raise NotImplementedError

    def follow(self, sentences: list[int]) -> None:
        """From now on the batch has only these of the sentences that it began with."""


def mean_probability(log_probs: Sequence[Tensor]) -> Tensor:
    """Return the logarithm of the mean probability, from each decoder's log-probabilities."""
    if len(log_probs) == 1:
        return log_probs[0]
    return torch.stack(list(log_probs)).logsumexp(0) - math.log(len(log_probs))


@torch.no_grad()
def beam_search(
    ensemble: Sequence[Predictor], requests: Sequence[Request], settings: SearchSettings, alphabet: Alphabet
) -> Endings:
    """Search by the mean of the predictors' probabilities."""
    device, limit = alphabet.banned.device, max(0, *(request.max_length for request in requests)) + 1
    is_static = all(predictor.is_static for predictor in ensemble)
    is_recorded = is_static and device.type != "cpu"
    books, sentences = _Books(requests, limit, settings, alphabet), list(range(len(requests)))

    def advance(inputs: Sequence[Ragged], rows: Ragged, constraints: Constraints, is_first: bool = False) -> None:
        options = mean_probability([own.predict(tokens) for own, tokens in zip(ensemble, inputs, strict=True)])
        parents = books.advance(rows.like(options), constraints, is_first)
        for predictor in ensemble:
            predictor.state.keep_hypotheses(parents)

    def step(constraints: Constraints) -> None:
        tokens = Ragged.dense(books.latest) if is_recorded else books.live_tokens(_ROW_MULTIPLE if is_static else 1)
        advance([tokens] * len(ensemble), tokens, constraints)

    prefixes = [Ragged.of_tokens(predictor.prefixes, device, pad_left=True) for predictor in ensemble]
    advance(prefixes, Ragged.dense(books.numbers), Constraints(requests, range(1), settings, alphabet), is_first=True)
    done = 1
    while going := [row for row, is_live in enumerate(books.live().any(1).tolist()) if is_live]:
        steps = range(done, min(limit, done + _stretch(len(going) * settings.beam, is_recorded)))
        live, kept = books.live(), send(going, device) if len(going) <= _FULL_ENOUGH * len(sentences) else None
        for predictor in ensemble:
            predictor.state.make_room(len(steps), live, kept)
        if kept is not None:
            books.keep(kept)
            sentences = [sentences[row] for row in going]
            for predictor in ensemble:
                predictor.follow(sentences)
        run = partial(step, Constraints([requests[number] for number in sentences], steps, settings, alphabet))
        take_step, unasked = (recorded(run, device), _STEPS_UNASKED) if is_recorded else (run, 1)
        for _ in steps:
            take_step()
            done += 1
            if done < steps.stop and done % unasked == 0 and not books.live().any():
                break
    return Endings(books.record[:done].cpu().numpy(), requests, settings.length_penalty)


def _stretch(hypotheses: int, is_recorded: bool) -> int:
    return min(_LONGEST_STRETCH, max(_STRETCH, _SLOTS_OF_A_STRETCH // hypotheses)) if is_recorded else _STRETCH


class _Books:
    """The hypotheses of the sentences that are still in the batch. A step changes these tensors only in place."""

    def __init__(self, requests: Sequence[Request], limit: int, settings: SearchSettings, alphabet: Alphabet) -> None:
        self._settings, self._strategy, self._eos = settings, settings.strategy or Strategy(), alphabet.eos
        count, beam, device = len(requests), settings.beam, alphabet.banned.device
        self._step, self._owners = torch.zeros(1, dtype=torch.long, device=device), torch.arange(count, device=device)
        self.numbers = send([[request.number] for request in requests], device)
        self.latest = self._step.new_zeros(count * beam, 1)
        self._written = self._step.new_full((count * beam, limit), UNWRITTEN)
        self._totals = torch.zeros(count, beam, device=device)
        """Each hypothesis's log-probability, which is minus infinity for the dead."""
        self._finished, self._best = self._step.new_zeros(count, 1), self._totals.new_full((count, 1), -math.inf)
        """How many hypotheses each sentence has finished, and the best score among them."""
        self.record = self._totals.new_full((limit, count, beam, 6), -math.inf)
        """As `Endings` reads it. A float holds any id below 16 million exactly."""

    def live(self) -> Tensor:
        return self._totals > -math.inf

    def live_tokens(self, multiple: int) -> Ragged:
        """The latest tokens of the live hypotheses, and of enough dead ones to make their number a `multiple`."""
        live = self.live().view(-1, 1)
        if multiple > 1 and (count := int(live.sum())) > 2 * multiple:
            live = live | ((~live).cumsum(0) <= -count % multiple)
        return Ragged.of_mask(self.latest, live)

    def keep(self, rows: Tensor) -> None:
        count = len(self._owners)
        self.latest, self._written = (
            own.unflatten(0, (count, -1))[rows].flatten(0, 1) for own in (self.latest, self._written)
        )
        self._owners, self.numbers, self._totals = self._owners[rows], self.numbers[rows], self._totals[rows]
        self._finished, self._best = self._finished[rows], self._best[rows]

    def advance(self, options: Ragged, constraints: Constraints, is_first: bool) -> Tensor:
        """Take one token further, and return the row of each new hypothesis's parent.

        `options` is hypotheses × vocabulary. At first a sentence has a single, empty hypothesis.
        """
        strategy, (count, beam), step = self._strategy, self._totals.shape, self._step
        present = 1 if is_first else beam
        constraints.apply(options, self._written[:: beam // present], step)
        proposals = strategy.propose(options.values, beam, is_first, Draw(options, self.numbers, step))
        gains, words = (options.like(own).padded().view(count, -1) for own in proposals)
        width = proposals[0].shape[1]
        so_far = self._totals[:, :present, None].expand(-1, -1, width).flatten(1)
        gains = strategy.penalise(gains, words, so_far, beam, is_first)
        candidates, is_end = (gains + so_far).nan_to_num_(-math.inf, neginf=-math.inf), words == self._eos
        leading, picks = strategy.choose(candidates, is_end, beam, is_first)

        ended = self._finish(candidates.gather(1, leading), is_end.gather(1, leading))
        self._totals.copy_(self._without_laggards(candidates.masked_fill(is_end, -math.inf).gather(1, picks)))
        parents, chosen = picks // width, words.gather(1, picks)
        entries = parents, chosen, gains.gather(1, picks), leading // width, gains.gather(1, leading), ended
        self.record.index_put_((step, self._owners), torch.stack([own.float() for own in entries], 2))
        rows = (torch.arange(0, count * present, present, device=step.device)[:, None] + parents).flatten()
        self.latest.copy_(chosen.view(-1, 1))
        if not is_first:
            self._written.copy_(self._written.index_select(0, rows))
        self._written.index_copy_(1, step, self.latest)
        step += 1
        return rows

    def _length(self) -> Tensor:
        return (self._step + 1.0) ** self._settings.length_penalty

    def _finish(self, totals: Tensor, is_end: Tensor) -> Tensor:
        """From the leading candidates (sentences × beam), the totals of those that finish, or minus infinity."""
        ending = is_end & (totals > -math.inf) & (totals >= totals[:, :1] - self._settings.beam_margin)
        if self._strategy.stops_when_full:
            ending &= self._finished + ending.cumsum(1) <= self._settings.beam
        ended = totals.where(ending, -math.inf)
        self._finished += ending.sum(1, keepdim=True)
        self._best.clamp_(min=ended.amax(1, keepdim=True) / self._length())
        return ended

    def _without_laggards(self, totals: Tensor) -> Tensor:
        """A full list of poor endings must not stop a live hypothesis that is ahead of them all."""
        best, leader = self._best * self._length(), totals.amax(1, keepdim=True)
        is_over = self._finished >= self._settings.beam
        if not self._strategy.stops_when_full:
            is_over &= leader <= best
        return totals.masked_fill(is_over | (totals < leader.maximum(best) - self._settings.beam_margin), -math.inf)
