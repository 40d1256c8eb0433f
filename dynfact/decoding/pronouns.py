"""Context for pronouns alone.

A model that was trained on single sentences translates a little worse with context, and much more slowly. So it
translates without, and the sentence before is read only to choose among the genders of a pronoun.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from dynfact.decoding.encoding import Member
from dynfact.decoding.hypotheses import Hypotheses, Hypothesis
from dynfact.decoding.rows import log_softmax
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source, encode_sources
from dynfact.languages import language_of
from dynfact.languages.conventions import compiled
from dynfact.models.batch import History, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.devices import in_batches_that_fit
from dynfact.models.ragged import Ragged, send

# Finding a translation's pronouns among its tokens, and putting those of another gender in their place.

_LEAST_ATTENTION = 0.1  # to the source's pronoun; with less, this one translates another word
_SURE = 0.5  # nats by which a gender must win if the sentence before shows no noun of it; chosen on dev data
_SETTLED_BY_MEMORY = math.log(0.9)
_OPENING_MARKS = ("", '"', "„")  # a word is cut differently after one


class _Swap(NamedTuple):
    old: str
    new: str
    chosen: tuple[bool, ...]
    """For each of the old pronoun's occurrences, whether it changes."""


class _Occurrence(NamedTuple):
    span: slice
    mark: str
    has_capital: bool


class _Pronouns:
    def __init__(self, reader: DocumentModel) -> None:
        assert reader.cues is not None
        self._cues, self._source, self._target = reader.cues, reader.vocabulary.source, reader.vocabulary.target
        self._others = language_of(self._target.language).other_genders
        self._spell = cache(self._tokens_of)

    def swaps(self, source: Source, best: Hypothesis) -> Iterator[_Swap]:
        """Yield the swaps for the pronouns that translate the source's: each alone, and all of one form together."""
        for old, others in self._others.items():
            free = tuple(self._is_free(source, best, own.span) for own in self._find(old, best.tokens))
            numbers = range(len(free))
            singly = [tuple(other == number for other in numbers) for number in numbers if free[number]]
            choices = [*singly, free] if len(singly) > 1 else singly
            yield from (_Swap(old, new, chosen) for chosen in choices for new in others)

    def swapped(self, hypothesis: Hypothesis, swap: _Swap) -> Hypothesis:
        """The new pronoun takes over the old one's probability and attention.

        A hypothesis that has the old one more or less often than the swap expects stays as it is.
        """
        occurrences = self._find(swap.old, hypothesis.tokens)
        if len(occurrences) != len(swap.chosen):
            return hypothesis
        tokens, log_probs = list(hypothesis.tokens), list(hypothesis.log_probs)
        rows = list(range(len(tokens)))
        for (span, mark, has_capital), is_chosen in reversed(list(zip(occurrences, swap.chosen, strict=True))):
            if is_chosen:
                new = self._spell(swap.new, mark, has_capital)
                tokens[span], rows[span] = new, [span.stop - 1] * len(new)
                log_probs[span] = [sum(log_probs[span]) / len(new)] * len(new)
        attention = None if hypothesis.attention is None else hypothesis.attention[rows]
        return replace(hypothesis, tokens=tokens, log_probs=log_probs, attention=attention)

    def _tokens_of(self, pronoun: str, mark: str, has_capital: bool) -> list[int]:
        return self._target.encode(mark + (pronoun.capitalize() if has_capital else pronoun))

    def _find(self, pronoun: str, tokens: Tokens) -> list[_Occurrence]:
        """Find where the pronoun stands as a whole word, from left to right."""
        found = []
        for mark in _OPENING_MARKS:
            for has_capital in (False, True):
                run = self._spell(pronoun, mark, has_capital)
                spans = (slice(start, start + len(run)) for start, token in enumerate(tokens) if token == run[0])
                whole = (span for span in spans if list(tokens[span]) == run and self._ends_word(tokens, span.stop))
                found += [_Occurrence(span, mark, has_capital) for span in whole if self._target.unk not in run]
        return sorted(found, key=lambda own: own.span.start)

    def _ends_word(self, tokens: Tokens, end: int) -> bool:
        if end == len(tokens) or self._target.starts_word(tokens[end - 1], tokens[end]):
            return True
        return not self._target.pieces[tokens[end]][0].isalpha()

    def _is_free(self, source: Source, best: Hypothesis, span: slice) -> bool:
        if span.start < len(source.forced) or (source.neighbours and sum(best.log_probs[span]) > _SETTLED_BY_MEMORY):
            return False
        if best.attention is None:
            return True
        is_cue = [bool(self._cues.search(self._source.letters(token))) for token in source.tokens]
        return best.attention[span][:, is_cue].sum(1).max() >= _LEAST_ATTENTION


# Scoring translations of a sentence that differ in a word or two. What they share is read only once.

_PREDICTIONS_AT_ONCE = 256  # each has a score for the whole vocabulary


class Variants(NamedTuple):
    before: Source
    """The sentence before, with its translation."""
    source: Source
    translations: list[Tokens]


@torch.no_grad()
def score_variants(reader: DocumentModel, asked: Sequence[Variants]) -> list[list[float]]:
    """The log-probability of each translation in its context, from the first token at which some of them differ."""
    encoded = encode_sources(reader, [[own.before, own.source] for own in asked], None, math.inf)
    history = History()
    reader.remember(history, encoded, {2 * number: own.before.translation or () for number, own in enumerate(asked)})
    rows, width, device = range(1, 2 * len(asked), 2), max(len(own.translations) for own in asked), reader.device
    beginnings, endings = [], []
    for row, own in zip(rows, asked, strict=True):
        prefix = [*reader.prefix(encoded, row, history), *own.source.lead_in]
        whole = [[*prefix, *tokens, reader.vocabulary.eos] for tokens in own.translations]
        last_shared = next(place for place, tokens in enumerate(zip(*whole, strict=False)) if len(set(tokens)) > 1) - 1
        beginnings.append(whole[0][:last_shared])
        endings += [tokens[last_shared:] for tokens in whole] + [[]] * (width - len(whole))

    state = reader.start(encoded, rows, history)
    if any(beginnings):
        reader.decode(Ragged.of_tokens(beginnings, device, pad_left=True), state)
    state.keep_hypotheses(torch.arange(len(asked), device=device).repeat_interleave(width))
    features = reader.decode(Ragged.of_tokens([tokens[:-1] for tokens in endings], device), state).features
    wanted = send([token for tokens in endings for token in tokens[1:]], device)
    totals = features.like(_log_probs(reader, features.values, wanted)).padded().sum(1).view(-1, width).tolist()
    return [scores[: len(own.translations)] for scores, own in zip(totals, asked, strict=True)]


def _log_probs(reader: DocumentModel, features: Tensor, tokens: Tensor) -> Tensor:
    parts = zip(features.split(_PREDICTIONS_AT_ONCE), tokens.split(_PREDICTIONS_AT_ONCE), strict=True)
    return torch.cat(
        [log_softmax(reader.logits_to_score(own, wanted)).gather(1, wanted[:, None])[:, 0] for own, wanted in parts]
    )


def choose_pronouns(
    reader: DocumentModel,
    documents: Sequence[Sequence[Source]],
    found: dict[int, Hypotheses],
    settings: SearchSettings,
) -> dict[int, Hypotheses]:
    """`found` has hypotheses that were searched without context, by their sentence's index among all."""
    member, found = Member(reader, documents), dict(found)
    sources, readers = member.sources, member.sentences_with_context()
    pronouns, target = _Pronouns(reader), reader.vocabulary.target
    waiting = {index: swaps for index in readers if (swaps := list(pronouns.swaps(sources[index], found[index][0])))}
    # A pronoun may refer to the one in the sentence before, which therefore is settled first.
    while ready := {index: waiting[index] for index in waiting if index - 1 not in waiting}:
        waiting = {index: waiting[index] for index in waiting if index not in ready}
        asked = {}
        for index, swaps in ready.items():
            if before := _as_context(sources[index - 1], found.get(index - 1)):
                best = found[index][0]
                others = [pronouns.swapped(best, swap).tokens for swap in swaps]
                asked[index] = Variants(before, sources[index], [best.tokens, *others])
        for index, scores in zip(asked, _scores(reader, list(asked.values()), settings), strict=True):
            said = target.decode(asked[index].before.translation or ())
            for swap in _winners(ready[index], scores, said, target.language):
                found[index] = [pronouns.swapped(own, swap) for own in found[index]]
    return found


def _as_context(source: Source, hypotheses: Hypotheses | None) -> Source | None:
    """Return the sentence with its translation, or None if that failed."""
    if hypotheses and not hypotheses[0].flags:
        return replace(source, translation=[*source.lead_in, *hypotheses[0].tokens])
    return source if source.translation else None


def _scores(reader: DocumentModel, asked: Sequence[Variants], settings: SearchSettings) -> list[list[float]]:
    sizes = [len(own.before.tokens) + sum(map(len, own.translations)) for own in asked]
    batches = (asked[run.start : run.stop] for run in pack(sizes, settings.batch_tokens, settings.batch_size))
    return [scores for _, batch in in_batches_that_fit(partial(score_variants, reader), batches) for scores in batch]


def _winners(swaps: Sequence[_Swap], scores: Sequence[float], before: str, language: str) -> list[_Swap]:
    """For each pronoun its best swap, if that beats the translation as it is, whose score comes first.

    `before` is the translation of the sentence before.
    """
    best: dict[str, _Swap] = {}
    known = language_of(language)
    head_starts = known.head_starts
    margins = {pronoun: _SURE for pronoun, noun in known.antecedents.items() if not compiled(noun).search(before)}
    gains = [
        score - scores[0] + head_starts.get(swap.new, 0.0) - head_starts.get(swap.old, 0.0)
        for score, swap in zip(scores[1:], swaps, strict=True)
    ]
    for gain, swap in sorted(zip(gains, swaps, strict=True), reverse=True):
        # A swap that makes another of the sentence's pronouns would upset the count of that one's occurrences.
        clashes = any(swap.old == other.new or swap.new == other.old for other in best.values())
        if gain > margins.get(swap.new, 0.0) and not clashes:
            best.setdefault(swap.old, swap)
    return list(best.values())
