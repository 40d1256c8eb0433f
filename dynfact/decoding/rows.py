"""Searching for some rows of an encoded batch together, and checking what comes back."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dynfact.decoding.attention import AttentionTrace
from dynfact.decoding.beam import Predictor, beam_search
from dynfact.decoding.hypotheses import Alphabet, Endings, Hypotheses, Hypothesis, Ranked, Request
from dynfact.decoding.monitor import Monitor, Watch
from dynfact.decoding.neighbours import Voters, keys_of
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.errors import DynfactError
from dynfact.models.batch import Encoded, History, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged, send
from dynfact.models.vocabulary import Tokenizer


def alphabet_of(model: DocumentModel, tokenizer: Tokenizer, allow_unknown: bool = False) -> Alphabet:
    eos = model.vocabulary.eos
    allowed = {eos, tokenizer.unk} if allow_unknown else {eos}
    return Alphabet(eos, send([index for index in tokenizer.special if index not in allowed], model.device, torch.long))


def log_softmax(logits: Tensor) -> Tensor:
    """Return log-probabilities in fp32. The logits may be overwritten, since fresh memory of that size is slow."""
    if logits.is_cpu and logits.dtype == torch.float32 and logits.is_contiguous() and not logits.requires_grad:
        return torch.log_softmax(logits, -1, out=logits)
    return logits.log_softmax(-1, torch.float32)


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
) -> dict[int, Hypotheses]:
    """Run `search_and_check` for a single model, and return the hypotheses by row."""
    return dict(zip(wanted, search_and_check([Rows(model, encoded, history, wanted)], settings, retry), strict=True))


def search_and_check(
    ensemble: Sequence[Rows], settings: SearchSettings, retry: bool = True, watch: Watch | None = None
) -> list[Hypotheses]:
    """Each sentence's hypotheses. All of the ensemble's models have the same sentences, in the same order.

    With `retry`, what fails is searched again, without unknown tokens or repetition.
    """
    found = _search_once(ensemble, settings, retry, watch)
    if not retry or settings.as_fairseq:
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
) -> list[Hypotheses]:
    model, encoded, _, wanted = ensemble[0]
    sources, target = [encoded.batch.sentences[row] for row in wanted], model.vocabulary.target
    predictors = [_Translating(rows, settings, watch) for rows in ensemble]
    requests = [_strictest(own) for own in zip(*(predictor.requests for predictor in predictors), strict=True)]
    alphabet = alphabet_of(model, target, settings.as_fairseq or (may_spell_unknown and target.spells_unknown))
    if any(request.starts_word for request in requests):
        alphabet = alphabet._replace(inside_words=send(target.never_first, model.device, torch.long))
    endings = beam_search(predictors, requests, settings, alphabet)
    if not all(endings.counts):
        raise DynfactError("the model's scores are not numbers: its weights are damaged, or its precision is too low")
    traced = [own.trace.attention(endings, list(map(len, sources))) for own in predictors if own.trace]
    peaks = predictors[0].monitor.peaks if predictors[0].monitor else [0.0] * len(sources)
    found = _Found(endings, sum(traced[1:], traced[0]) / len(traced) if traced else None, target)
    return [
        Ranked(count, partial(found.checked, sentence, source, peak))
        for sentence, (count, source, peak) in enumerate(zip(endings.counts, sources, peaks, strict=True))
    ]


def _strictest(requests: Sequence[Request]) -> Request:
    """From what each model of an ensemble asks for one sentence."""
    if len(requests) == 1:
        return requests[0]
    longest, starts_word = min(own.max_length for own in requests), any(own.starts_word for own in requests)
    return replace(requests[0], max_length=longest, starts_word=starts_word)


class _Found:
    """`attention` is as `AttentionTrace` gives it."""

    def __init__(self, endings: Endings, attention: np.ndarray | None, tokenizer: Tokenizer) -> None:
        self._endings, self._attention, self._tokenizer = endings, attention, tokenizer
        self._stops = (endings.lengths + 1).cumsum().reshape(endings.lengths.shape) - 1

    def checked(self, sentence: int, source: Tokens, uncertainty: float, rank: int) -> Hypothesis:
        hypothesis, stop, attention = self._endings.hypothesis(sentence, rank), self._stops[sentence, rank], None
        if self._attention is not None:
            attention = self._attention[stop - len(hypothesis.tokens) : stop, : len(source)]
        flags = tuple(find_faults(source, hypothesis, self._tokenizer))
        return replace(hypothesis, flags=flags, uncertainty=uncertainty, attention=attention)


class _Translating(Predictor):
    """One model's predictions, with its memory's votes."""

    def __init__(self, rows: Rows, settings: SearchSettings, watch: Watch | None) -> None:
        model, encoded, history, wanted = rows
        prefixes = [[*model.prefix(encoded, row, history), *source.lead_in] for row, source in wanted.items()]
        super().__init__(model.start(encoded, list(wanted), history), prefixes)
        self._model, self._settings, self._sentences = model, settings, list(range(len(wanted)))
        lengths = (len(encoded.batch.sentences[row]) for row in wanted)
        self.requests = list(map(self._request, wanted.values(), lengths, prefixes))
        neighbours, steps = (
            [source.neighbours for source in wanted.values()],
            max(own.max_length for own in self.requests),
        )
        self._voters = Voters(neighbours) if any(neighbours) else None
        self.trace = AttentionTrace(model, self.state, max(0, steps) + 1, settings.beam) if settings.attention else None
        self.monitor = Monitor(model, watch, len(wanted)) if watch else None
        # A hook, which is how LoRA weights are attached and observed, is Python that a replay would not run.
        has_hooks = any(module._forward_hooks for module in model.modules())
        self.is_static = model.has_static_decoder and not (watch or has_hooks or model.training)

    def _request(self, source: Source, length: int, prefix: Tokens) -> Request:
        longest = int(self._settings.max_length_a * length + self._settings.max_length_b)
        room = self._model.config.transformer.decoder.max_positions - len(prefix)
        # T5 would glue a sentence to its context, in the few pieces that can stand inside a word.
        follows_context = len(prefix) > len(self._model.vocabulary.target_start)
        return Request(min(longest, room), source.forced, follows_context, source.avoided, source.number)

    def follow(self, sentences: list[int]) -> None:
        self._sentences = sentences
        if self._voters:
            self._voters.follow(sentences)
        if self.trace:
            self.trace.follow(sentences)

    def predict(self, tokens: Ragged) -> Tensor:
        before = self.state.copy() if self.monitor else self.state
        log_probs = self._log_probs(tokens)
        if self.monitor and self.monitor.wants_step_redone(self.state, tokens, log_probs, self._sentences):
            self.state = before
            log_probs = self._log_probs(tokens)
        if not self.state.source_queries:  # an architecture with a decoder of its own
            self.trace = None
        if self.trace:
            self.trace.record(self.state, tokens.mask.shape[1])
        return log_probs

    def _log_probs(self, tokens: Ragged) -> Tensor:
        model, temperature = self._model, self._settings.temperature
        features = model.decode(tokens, self.state).features
        # After its context a model would mostly rather end, so that no token that may come is on a shortlist.
        if model.transformer.has_shortlist and tokens.mask.shape[1] > len(model.vocabulary.target_start):
            log_probs = log_softmax(model.transformer.logits(features.last().values, is_exact=True))
        else:
            log_probs = log_softmax(model.logits(features.last().values))
        if self._voters:
            self._voters.add_votes(keys_of(model, self.state, features).last(), log_probs)
        return log_probs if temperature == 1 else log_softmax(log_probs / temperature)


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
