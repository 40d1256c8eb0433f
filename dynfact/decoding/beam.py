"""Beam search with a key-value cache. No sentence's result depends on the others in its batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import torch
from torch import Tensor

from dynfact.decoding.monitor import Monitor
from dynfact.decoding.neighbours import Neighbours
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.strategies import Strategy
from dynfact.models.batch import Tokens
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState

_FULL_ENOUGH = 0.75  # taking finished sentences out of a batch copies its caches, so it waits until it pays


@dataclass(frozen=True)
class Hypothesis:
    """A translation as token ids."""

    tokens: list[int]
    log_probs: list[float]
    """Of each token, and then of the end marker."""
    score: float
    cut_off: bool = False
    flags: tuple[str, ...] = ()
    """What is wrong with it."""
    repairs: tuple[str, ...] = ()
    """What it took to find it."""
    uncertainty: float = 0.0
    """The highest that a monitor saw during the search."""
    trail: Sequence[int] = field(default=(), compare=False)
    """The predictions that it comes from, numbered as the predictor made them in all its calls."""
    attention: np.ndarray | None = field(default=None, compare=False)
    """Its tokens × the source's tokens, if the settings ask for it. Rows add up to 1."""


@dataclass(frozen=True, eq=False)
class Request:
    """One sentence to search for."""

    prefix: Tokens
    """Read in one pass before the search, and not part of the result."""
    max_length: int
    forced: Tokens = ()
    """The tokens that the result must begin with."""
    banned_first: Tensor | None = None
    """Ids that it must not begin with."""
    neighbours: Neighbours | None = None
    avoided: Sequence[Tokens] = ()
    """Runs of tokens that the result must not hold."""
    number: int = 0
    """Tells it from other sentences when tokens are drawn at random."""


@dataclass(frozen=True)
class Predictor:
    """A decoder, as the search sees it."""

    next_log_probs: Callable[[Ragged, DecoderState, list[Request]], Tensor]
    """Read tokens, and give live rows × vocabulary for the one that follows. Each row comes with its request."""
    eos: int
    banned: Tensor
    """Ids that are never produced."""


@torch.no_grad()
def beam_search(
    predictor: Predictor,
    state: DecoderState,
    requests: Sequence[Request],
    settings: SearchSettings,
    monitor: Monitor | None = None,
) -> list[list[Hypothesis]]:
    """For each request, its finished hypotheses, best first.

    The books are kept on the CPU, so a GPU is waited for once in a step: when its best continuations are fetched.
    """
    device, eos = predictor.banned.device, predictor.eos
    beam, strategy = settings.beam, settings.strategy or Strategy()
    finished: list[list[Hypothesis]] = [[] for _ in requests]
    owners = list(range(len(requests)))
    inputs = Ragged.of_tokens([request.prefix for request in requests], device, pad_left=True)
    # The hypotheses: sentences × beam × length. Each sentence starts with a single, empty one.
    tokens = torch.zeros(len(owners), 1, 0, dtype=torch.long)
    log_probs = torch.zeros(len(owners), 1, 0)
    trails, predictions = torch.zeros(len(owners), 1, 0, dtype=torch.long), 0
    totals = torch.zeros(len(owners), 1)  # minus infinity for the dead, which cost no arithmetic

    for step in count():
        live = totals.isfinite()
        places = live.nonzero(as_tuple=True)
        asking = [requests[owners[row]] for row in places[0].tolist()]
        before = state.copy() if monitor else state
        options = predictor.next_log_probs(inputs, state, asking)
        if monitor and monitor.wants_step_redone(state, options, live, owners):
            state, predictions = before, predictions + len(asking)
            options = predictor.next_log_probs(inputs, state, asking)
        trails = torch.cat([trails, predictions + live.flatten().cumsum(0).view(*live.shape, 1) - 1], 2)
        predictions += len(asking)
        _restrict(options, tokens[places], asking, predictor, settings)
        proposals = _fetch(*strategy.propose(options, asking, step, beam))
        del options  # or two steps' scores would be in memory at once
        width, length = proposals[0].shape[1], (step + 1) ** settings.length_penalty
        gains, words = totals.new_zeros(*live.shape, width), tokens.new_zeros(*live.shape, width)
        gains[places], words[places] = proposals
        words, so_far = words.flatten(1), totals.repeat_interleave(width, 1)
        gains = strategy.penalise(gains.flatten(1), words, so_far, step, beam)
        candidates, is_end = gains + so_far, words == eos
        leading, picks = strategy.choose(candidates, is_end, step, beam)

        best = candidates.gather(1, leading)
        ending = is_end.gather(1, leading) & best.isfinite() & (best >= best[:, :1] - settings.beam_margin)
        rows, ranks = ending.nonzero(as_tuple=True)
        if len(rows):
            ends = leading[rows, ranks]
            whole = torch.cat([log_probs[rows, ends // width], gains[rows, ends, None]], 1)
            columns = rows, tokens[rows, ends // width], whole, best[rows, ranks], trails[rows, ends // width]
            for row, own, scores, total, trail in zip(*(column.tolist() for column in columns), strict=True):
                cut_off = step >= requests[owners[row]].max_length
                if not strategy.is_content(len(finished[owners[row]]), beam):
                    finished[owners[row]].append(Hypothesis(own, scores, total / length, cut_off, trail=trail))

        totals = candidates.masked_fill(is_end, -math.inf).gather(1, picks)
        bars = [
            math.inf if strategy.is_content(len(found), beam) else _bar(found, top, length, settings)
            for found, top in zip((finished[owner] for owner in owners), totals.amax(1).tolist(), strict=True)
        ]
        totals = totals.where(totals >= totals.new_tensor(bars)[:, None], -math.inf)
        rows = totals.isfinite().any(1).nonzero()[:, 0]
        if not len(rows):
            break
        if len(rows) <= _FULL_ENOUGH * len(owners):
            owners = [owners[row] for row in rows.tolist()]
            state.keep_sentences(send(rows, device))
        else:
            rows = torch.arange(len(owners))
        totals, picks, rows = totals[rows], picks[rows], rows[:, None]
        parents = picks // width
        state.keep_hypotheses(send((rows * tokens.shape[1] + parents).flatten(), device))
        tokens = torch.cat([tokens[rows, parents], words[rows, picks, None]], 2)
        log_probs = torch.cat([log_probs[rows, parents], gains[rows, picks, None]], 2)
        trails = trails[rows, parents]
        inputs = Ragged.of_mask(tokens[..., -1].reshape(-1, 1), totals.isfinite().view(-1, 1)).to(device)

    return [sorted(found, key=lambda hypothesis: -hypothesis.score)[:beam] for found in finished]


def _bar(finished: list[Hypothesis], leader: float, length: float, settings: SearchSettings) -> float:
    """The log-probability that a hypothesis needs to go on.

    A full list of poor endings must not stop a live hypothesis that is ahead of them all.
    """
    best = max((found.score for found in finished), default=-math.inf) * length
    if not math.isfinite(leader) or (len(finished) >= settings.beam and leader <= best):
        return math.inf
    return max(leader, best) - settings.beam_margin


def _fetch(gains: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
    """Move both to the CPU in one transfer. A float holds any id below 16 million exactly."""
    both = torch.stack([gains, words.to(gains.dtype)]).cpu()
    return both[0], both[1].long()


def _restrict(
    options: Tensor, tokens: Tensor, requests: list[Request], predictor: Predictor, settings: SearchSettings
) -> None:
    """Rule out, in place, what may not come next. All arguments have a row for each live hypothesis."""
    step, size = tokens.shape[1], settings.no_repeat_ngram
    device, required = options.device, []
    for row, request in enumerate(requests):
        if step >= request.max_length or step < len(request.forced):
            required.append((row, predictor.eos if step >= request.max_length else request.forced[step]))
    if required:
        rows, words = send(required, device).T
        gains = options[rows, words]
    for row, request in enumerate(requests if step == 0 else ()):
        if request.banned_first is not None:
            options[row].index_fill_(0, request.banned_first, -math.inf)
    options.index_fill_(1, predictor.banned, -math.inf)
    if step < settings.min_length:
        options[:, predictor.eos].fill_(-math.inf)
    if 0 < size <= step:
        grams = tokens.unfold(1, size, 1)
        hypothesis, gram = (grams[..., :-1] == tokens[:, None, step - size + 1 :]).all(-1).nonzero().T
        repeats = hypothesis * options.shape[1] + grams[hypothesis, gram, -1]
        options.view(-1).index_fill_(0, send(repeats, device), -math.inf)
    if completions := _completions_to_avoid(tokens, requests, options.shape[1]):
        options.view(-1).index_fill_(0, send(completions, device), -math.inf)
    if required:
        options.index_fill_(0, rows, -math.inf).index_put_((rows, words), gains)


def _completions_to_avoid(tokens: Tensor, requests: list[Request], vocabulary_size: int) -> list[int]:
    """The tokens that would complete an avoided run, as places in the flattened rows × vocabulary."""
    places = []
    for row, request in enumerate(requests):
        written = tokens[row].tolist() if request.avoided else []
        for *beginning, last in request.avoided:
            if not beginning or written[-len(beginning) :] == beginning:
                places.append(row * vocabulary_size + last)
    return places
