"""Finding a translation's pronouns among its tokens, and putting those of another gender in their place."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.sources import Source
from dynfact.languages.pronouns import other_genders
from dynfact.models.batch import Tokens
from dynfact.models.context.base import DocumentModel

_LEAST_ATTENTION = 0.1  # to the source's pronoun; with less, this one translates another word
_SETTLED_BY_MEMORY = math.log(0.9)
_OPENING_MARKS = ("", '"', "„")  # a word is cut differently after one


class Swap(NamedTuple):
    old: str
    new: str
    chosen: tuple[bool, ...]
    """For each of the old pronoun's occurrences, whether it changes."""


class _Occurrence(NamedTuple):
    span: slice
    mark: str
    has_capital: bool


class Pronouns:
    def __init__(self, reader: DocumentModel) -> None:
        assert reader.cues is not None
        self._cues, self._source, self._target = reader.cues, reader.vocabulary.source, reader.vocabulary.target
        self._others = other_genders(self._target.language)
        self._spell = cache(self._tokens_of)

    def swaps(self, source: Source, best: Hypothesis) -> Iterator[Swap]:
        """Of the pronouns that translate the source's: each alone, and all of one form together."""
        for old, others in self._others.items():
            free = tuple(self._is_free(source, best, own.span) for own in self._find(old, best.tokens))
            numbers = range(len(free))
            singly = [tuple(other == number for other in numbers) for number in numbers if free[number]]
            choices = [*singly, free] if len(singly) > 1 else singly
            yield from (Swap(old, new, chosen) for chosen in choices for new in others)

    def swapped(self, hypothesis: Hypothesis, swap: Swap) -> Hypothesis:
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
        """As a whole word, from left to right."""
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
        is_cue = [bool(self._cues.search(self._source.pieces[token].strip("▁"))) for token in source.tokens]
        return best.attention[span][:, is_cue].sum(1).max() >= _LEAST_ATTENTION
