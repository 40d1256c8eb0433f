"""Searching for some rows of an encoded batch together, and checking what comes back."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from dynfact.decoding.attention import AttentionTrace
from dynfact.decoding.beam import Hypothesis, Predictor, Request, beam_search
from dynfact.decoding.ensemble import Decoding, decode_together, with_mean_attention
from dynfact.decoding.monitor import Monitor, Watch
from dynfact.decoding.neighbours import add_votes, keys_of
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.errors import DynfactError
from dynfact.kernels import operations
from dynfact.kernels.library import can_compute
from dynfact.models.batch import Encoded, History, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState
from dynfact.models.vocabulary import Tokenizer


def banned_ids(model: DocumentModel, tokenizer: Tokenizer, allow_unknown: bool = False) -> Tensor:
    allowed = {model.vocabulary.eos, tokenizer.unk} if allow_unknown else {model.vocabulary.eos}
    banned = [index for index in tokenizer.special if index not in allowed]
    return torch.tensor(banned, dtype=torch.long, device=model.device)


def log_softmax(logits: Tensor) -> Tensor:
    """Return log-probabilities in fp32. The logits may be overwritten."""
    return operations.log_softmax(logits) if can_compute(logits) else logits.log_softmax(-1, torch.float32)


class Rows(NamedTuple):
    """The sentences to translate, as one model has read them."""

    model: DocumentModel
    encoded: Encoded
    history: History
    wanted: Mapping[int, Source]
    """By their row in the encoded batch."""

    def only(self, places: Sequence[int]) -> "Rows":
        wanted = list(self.wanted.items())
        return self._replace(wanted=dict(wanted[place] for place in places))


def search_rows(
    model: DocumentModel,
    encoded: Encoded,
    history: History,
    wanted: Mapping[int, Source],
    settings: SearchSettings,
    retry: bool = True,
) -> dict[int, list[Hypothesis]]:
    """Run `search_and_check` for a single model, and return the hypotheses by row."""
    return dict(zip(wanted, search_and_check([Rows(model, encoded, history, wanted)], settings, retry), strict=True))


def search_and_check(
    ensemble: Sequence[Rows], settings: SearchSettings, retry: bool = True, watch: Watch | None = None
) -> list[list[Hypothesis]]:
    """Each sentence's hypotheses. All of the ensemble's models have the same sentences, in the same order.

    With `retry`, what fails is searched again, without unknown tokens or repetition.
    """
    found = _search_once(ensemble, settings, retry, watch)
    if not retry:
        return found
    misspelt = [place for place, own in enumerate(found) if own[0].flags == ("unknown",)]
    others = [place for place, own in enumerate(found) if own[0].flags and place not in misspelt]
    without_repeats = replace(settings, no_repeat_ngram=min(settings.no_repeat_ngram or 3, 3))
    for places, stricter in [(misspelt, settings), (others, without_repeats)]:
        if not places:
            continue
        for place, second in zip(places, _search_once([rows.only(places) for rows in ensemble], stricter), strict=True):
            if not second[0].flags:
                uncertainty = found[place][0].uncertainty
                found[place] = [replace(better, repairs=("retried",), uncertainty=uncertainty) for better in second]
    return found


def _search_once(
    ensemble: Sequence[Rows], settings: SearchSettings, may_spell_unknown: bool = False, watch: Watch | None = None
) -> list[list[Hypothesis]]:
    model, encoded, _, wanted = ensemble[0]
    sources, target = [encoded.batch.sentences[row] for row in wanted], model.vocabulary.target
    banned = banned_ids(model, target, may_spell_unknown and target.spells_unknown)
    monitor = Monitor(model, watch, len(sources)) if watch else None
    decodings, traces = zip(*(_start(rows, settings, banned) for rows in ensemble), strict=True)
    found = beam_search(*decode_together(decodings), settings, monitor)
    if not all(found):
        raise DynfactError("the model's scores are not numbers: its weights are damaged, or its precision is too low")
    if settings.attention:
        found = with_mean_attention([trace.add_attention(found, list(map(len, sources))) for trace in traces])
    peaks = monitor.peaks if monitor else [0.0] * len(sources)
    return [
        [
            replace(hypothesis, flags=tuple(find_faults(source, hypothesis, target)), uncertainty=peak)
            for hypothesis in hypotheses
        ]
        for source, hypotheses, peak in zip(sources, found, peaks, strict=True)
    ]


def _start(rows: Rows, settings: SearchSettings, banned: Tensor) -> tuple[Decoding, AttentionTrace | None]:
    model, encoded, history, wanted = rows
    has_context = history.tokens or any(source.lead_in for source in wanted.values())
    inside_words = send(model.vocabulary.target.never_first, model.device, torch.long) if has_context else None

    def next_log_probs(tokens: Ragged, state: DecoderState, requests: list[Request]) -> Tensor:
        features, neighbours = model.decode(tokens, state).features, [request.neighbours for request in requests]
        if trace:
            trace.record(state)
        log_probs = log_softmax(model.logits(features.last()))
        if any(neighbours):
            add_votes(log_probs, keys_of(model, state, features).last(), neighbours)
        return log_probs if settings.temperature == 1 else log_softmax(log_probs / settings.temperature)

    def request(row: int, source: Source) -> Request:
        prefix = [*model.prefix(encoded, row, history), *source.lead_in]
        longest = int(settings.max_length_a * len(encoded.batch.sentences[row]) + settings.max_length_b)
        room = model.config.transformer.decoder.max_positions - len(prefix)
        # T5 would glue a sentence to its context, in the few pieces that can stand inside a word.
        follows_context = len(prefix) > len(model.vocabulary.target_start)
        return Request(
            prefix,
            min(longest, room),
            source.forced,
            inside_words if follows_context else None,
            source.neighbours,
            source.avoided,
            source.number,
        )

    state, requests = model.start(encoded, list(wanted), history), [request(*own) for own in wanted.items()]
    trace = AttentionTrace(model, state) if settings.attention else None
    return Decoding(Predictor(next_log_probs, model.vocabulary.eos, banned), state, requests), trace


# The ways in which a search fails that can be told without a reference.

_LONGEST_PERIOD = 24


def most_repeats(tokens: Tokens) -> int:
    """How often any one stretch of tokens stands in a row."""
    most = 1
    for period in range(1, min(_LONGEST_PERIOD, len(tokens) // 2) + 1):
        is_repeat = bytes(map(operator.eq, tokens, tokens[period:]))
        while b"\1" * (most * period) in is_repeat:
            most += 1
    return most


def loops(source: Tokens, translation: Tokens) -> bool:
    # "No, no, no!" repeats itself, and so may its translation.
    return (repeats := most_repeats(translation)) >= 4 and repeats >= most_repeats(source) + 3


def find_faults(source: Tokens, hypothesis: Hypothesis, tokenizer: Tokenizer) -> list[str]:
    faults = []
    if not tokenizer.decode(hypothesis.tokens):
        faults.append("empty")
    if tokenizer.loses_letters(hypothesis.tokens):
        faults.append("unknown")
    if hypothesis.cut_off:
        faults.append("cut-off")
    if loops(source, hypothesis.tokens):
        faults.append("loop")
    return faults


def strays_from_draft(translation: Tokens, draft: Tokens) -> bool:
    """With no separator, a model sometimes skips part of the sentence, or translates the context again."""
    return not 0.75 * len(draft) - 1 <= len(translation) <= 1.35 * len(draft) + 2
