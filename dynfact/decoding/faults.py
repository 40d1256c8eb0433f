"""The ways in which a search fails that can be told without a reference."""

import operator

from dynfact.decoding.beam import Hypothesis
from dynfact.models.batch import Tokens
from dynfact.models.vocabulary import Tokenizer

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
