"""Searching for some rows of an encoded batch together, and checking what comes back."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from dynfact.decoding.attention_trace import AttentionTrace
from dynfact.decoding.beam import Hypothesis, Predictor, Request, beam_search
from dynfact.decoding.faults import find_faults
from dynfact.decoding.monitor import Monitor, Watch
from dynfact.decoding.neighbours import add_votes, keys_of
from dynfact.decoding.search_settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.errors import DynfactError
from dynfact.kernels import operations
from dynfact.kernels.library import can_compute
from dynfact.models.batch import Encoded, History
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState
from dynfact.models.vocabulary import Tokenizer


def banned_ids(model: DocumentModel, tokenizer: Tokenizer, allow_unknown: bool = False) -> Tensor:
    allowed = {model.vocabulary.eos, tokenizer.unk} if allow_unknown else {model.vocabulary.eos}
    banned = [index for index in tokenizer.special if index not in allowed]
    return torch.tensor(banned, dtype=torch.long, device=model.device)


def log_softmax(logits: Tensor) -> Tensor:
    """In fp32. The logits may be overwritten."""
    return operations.log_softmax(logits) if can_compute(logits) else logits.log_softmax(-1, torch.float32)


def search_rows(
    model: DocumentModel,
    encoded: Encoded,
    history: History,
    wanted: Mapping[int, Source],
    settings: SearchSettings,
    retry: bool = True,
    watch: Watch | None = None,
) -> dict[int, list[Hypothesis]]:
    """`wanted` has the rows to translate.

    With `retry`, what fails is searched again, without unknown tokens or repetition.
    """
    found = _search_once(model, encoded, history, wanted, settings, retry, watch)
    if not retry:
        return found
    misspelt = [row for row in found if found[row][0].flags == ("unknown",)]
    others = [row for row in found if found[row][0].flags and row not in misspelt]
    without_repeats = replace(settings, no_repeat_ngram=min(settings.no_repeat_ngram or 3, 3))
    for rows, stricter in [(misspelt, settings), (others, without_repeats)]:
        if not rows:
            continue
        for row, second in _search_once(model, encoded, history, {row: wanted[row] for row in rows}, stricter).items():
            if not second[0].flags:
                uncertainty = found[row][0].uncertainty
                found[row] = [replace(better, repairs=("retried",), uncertainty=uncertainty) for better in second]
    return found


def _search_once(
    model: DocumentModel,
    encoded: Encoded,
    history: History,
    wanted: Mapping[int, Source],
    settings: SearchSettings,
    may_spell_unknown: bool = False,
    watch: Watch | None = None,
) -> dict[int, list[Hypothesis]]:
    rows, sources, target = list(wanted), encoded.batch.sentences, model.vocabulary.target
    has_context = history.tokens or any(source.lead_in for source in wanted.values())
    inside_words = torch.tensor(target.never_first, dtype=torch.long, device=model.device) if has_context else None

    def next_log_probs(tokens: Ragged, state: DecoderState, requests: list[Request]) -> Tensor:
        features, neighbours = model.decode(tokens, state).features, [request.neighbours for request in requests]
        if trace:
            trace.record(state)
        log_probs = log_softmax(model.logits(features.last()))
        if any(neighbours):
            add_votes(log_probs, keys_of(model, state, features).last(), neighbours)
        return log_probs

    def request(row: int) -> Request:
        prefix = [*model.prefix(encoded, row, history), *wanted[row].lead_in]
        longest = int(settings.max_length_a * len(sources[row]) + settings.max_length_b)
        room = model.config.transformer.decoder.max_positions - len(prefix)
        # T5 would glue a sentence to its context, in the few pieces that can stand inside a word.
        follows_context = len(prefix) > len(model.vocabulary.target_start)
        return Request(
            prefix,
            min(longest, room),
            wanted[row].forced,
            inside_words if follows_context else None,
            wanted[row].neighbours,
            wanted[row].avoided,
        )

    banned = banned_ids(model, target, may_spell_unknown and target.spells_unknown)
    monitor = Monitor(model, watch, len(rows)) if watch else None
    state, requests = model.start(encoded, rows, history), list(map(request, rows))
    trace = AttentionTrace(model, state) if settings.attention else None
    found = beam_search(Predictor(next_log_probs, model.vocabulary.eos, banned), state, requests, settings, monitor)
    if not all(found):
        raise DynfactError("the model's scores are not numbers: its weights are damaged, or its precision is too low")
    if trace:
        found = trace.add_attention(found, [len(sources[row]) for row in rows])
    peaks = monitor.peaks if monitor else [0.0] * len(rows)
    return {
        row: [
            replace(hypothesis, flags=tuple(find_faults(sources[row], hypothesis, target)), uncertainty=peak)
            for hypothesis in hypotheses
        ]
        for row, hypotheses, peak in zip(rows, found, peaks, strict=True)
    }
