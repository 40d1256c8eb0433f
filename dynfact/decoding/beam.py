"""Beam search with a key-value cache. No sentence's result depends on the others in its batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor

from dynfact.decoding.settings import SearchSettings
from dynfact.models.batch import Tokens
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    log_probs: list[float]
    """Of each token, and then of the end marker."""
    score: float
    cut_off: bool = False


@dataclass(frozen=True)
class Request:
    """One sentence to search for."""

    prefix: Tokens
    """Read in one pass before the search, and not part of the result."""
    max_length: int
    forced: Tokens = ()
    """The tokens that the result must begin with."""


@dataclass(frozen=True)
class Stepper:
    next_logits: Callable[[Ragged, DecoderState], Tensor]
    """Read tokens, and give rows × vocabulary for the one that follows."""
    eos: int
    banned: Tensor
    """Ids that are never produced."""


@torch.no_grad()
def beam_search(
    stepper: Stepper, state: DecoderState, requests: Sequence[Request], settings: SearchSettings
) -> list[list[Hypothesis]]:
    """For each request, its finished hypotheses, best first."""
    device, eos = stepper.banned.device, stepper.eos
    finished: list[list[Hypothesis]] = [[] for _ in requests]
    alive = list(range(len(requests)))
    inputs = Ragged.of_tokens([request.prefix for request in requests], device, pad_left=True)
    # The live hypotheses: sentences × beam × length. Each sentence starts with a single, empty one.
    tokens = torch.zeros(len(alive), 1, 0, dtype=torch.long, device=device)
    log_probs = torch.zeros(len(alive), 1, 0, device=device)
    totals = torch.zeros(len(alive), 1, device=device)

    for step in count():
        options = stepper.next_logits(inputs, state).float().log_softmax(-1).unflatten(0, totals.shape)
        _restrict(options, tokens, [requests[index] for index in alive], stepper, settings)
        # At most one of a hypothesis's continuations ends it, so beam + 1 of them are enough.
        gains, words = options.topk(min(settings.beam + 1, options.shape[-1]))
        width = words.shape[-1]
        gains, words = gains.flatten(1), words.flatten(1)
        candidates = gains + totals.repeat_interleave(width, 1)
        beam, length = min(settings.beam, candidates.shape[1]), (step + 1) ** settings.length_penalty

        best, picks = candidates.topk(beam)
        for row, rank in ((words.gather(1, picks) == eos) & best.isfinite()).nonzero().tolist():
            pick = int(picks[row, rank])
            finished[alive[row]].append(
                Hypothesis(
                    tokens[row, pick // width].tolist(),
                    [*log_probs[row, pick // width].tolist(), float(gains[row, pick])],
                    float(best[row, rank]) / length,
                    cut_off=step >= requests[alive[row]].max_length,
                )
            )

        totals, picks = candidates.masked_fill(words == eos, -math.inf).topk(beam)
        leaders = (totals[:, 0] / length).tolist()
        going = [row for row, index in enumerate(alive) if _goes_on(finished[index], leaders[row], settings.beam)]
        if not going:
            break
        rows = torch.tensor(going, device=device)
        if len(going) < len(alive):
            alive = [alive[row] for row in going]
            state.keep_sentences(rows)
        totals, picks, rows = totals[rows], picks[rows], rows[:, None]
        parents = picks // width
        state.keep_hypotheses((rows * tokens.shape[1] + parents).flatten())
        tokens = torch.cat([tokens[rows, parents], words[rows, picks, None]], 2)
        log_probs = torch.cat([log_probs[rows, parents], gains[rows, picks, None]], 2)
        inputs = Ragged.dense(tokens[..., -1].reshape(-1, 1))

    return [sorted(found, key=lambda hypothesis: -hypothesis.score)[: settings.beam] for found in finished]


def _goes_on(finished: list[Hypothesis], leader: float, beam: int) -> bool:
    """A full list of poor endings must not stop a live hypothesis that is ahead of them all."""
    return math.isfinite(leader) and (len(finished) < beam or leader > max(found.score for found in finished))


def _restrict(
    options: Tensor, tokens: Tensor, requests: list[Request], stepper: Stepper, settings: SearchSettings
) -> None:
    """Rule out, in place, what may not come next. `options` is sentences × beam × vocabulary."""
    step, size = tokens.shape[2], settings.no_repeat_ngram
    required = {}
    for row, request in enumerate(requests):
        if step >= request.max_length or step < len(request.forced):
            word = stepper.eos if step >= request.max_length else request.forced[step]
            required[row, word] = options[row, :, word].clone()
    options.index_fill_(2, stepper.banned, -math.inf)
    if step < settings.min_length:
        options[..., stepper.eos] = -math.inf
    if 0 < size <= step:
        grams = tokens.unfold(2, size, 1)
        sentence, hypothesis, gram = (grams[..., :-1] == tokens[:, :, None, step - size + 1 :]).all(-1).nonzero().T
        options[sentence, hypothesis, grams[sentence, hypothesis, gram, -1]] = -math.inf
    for (row, word), gains in required.items():
        options[row] = -math.inf
        options[row, :, word] = gains
