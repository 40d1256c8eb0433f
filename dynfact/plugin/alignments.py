"""`--print-alignment`. As in fairseq, it counts what spaces divide in the `S-` and `H-` lines, which here is words."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from dynfact.decoding.beam import Hypothesis
from dynfact.errors import DynfactError
from dynfact.models.batch import Tokens
from dynfact.models.vocabulary import Tokenizer, Vocabulary


def word_attention(vocabulary: Vocabulary, source: str, source_tokens: Tokens, hypothesis: Hypothesis) -> np.ndarray:
    """Target words × source words. Rows add up to 1."""
    target = vocabulary.target.decode(hypothesis.tokens)
    if not target or not source_tokens:
        return np.zeros((len(target.split()), len(source.split())))
    if hypothesis.attention is None:
        raise DynfactError("--print-alignment needs attention to the source, which this architecture does not show")
    rows = _membership(target.split(), hypothesis.tokens, vocabulary.target)
    weights = rows @ hypothesis.attention @ _membership(source.split(), source_tokens, vocabulary.source).T
    return weights / weights.sum(1, keepdims=True).clip(min=1e-9)


def hard_alignment(weights: np.ndarray) -> list[tuple[int, int]]:
    """For each target word, the source word that it attends to most, and then its own place."""
    return [(int(row.argmax()), place) for place, row in enumerate(weights) if row.any()]


def soft_alignment(weights: np.ndarray) -> list[list[str]]:
    """fairseq's form has a last row and column for the two end markers. Here they go only with each other."""
    with_ends = np.pad(weights, (0, 1))
    with_ends[-1, -1] = 1
    return [[f"{weight:.6f}" for weight in row] for row in with_ends]


def _membership(words: Sequence[str], tokens: Tokens, tokenizer: Tokenizer) -> np.ndarray:
    """Words × tokens, with 1 where a token is part of a word.

    The tokens need not spell the text exactly: some letters are unknown or normalised, and punctuation may stand apart.
    """
    text, spelt, starts = " ".join(words), "", []
    for place, token in enumerate(tokens):
        spelt += " " * (place > 0 and tokenizer.starts_word(tokens[place - 1], token))
        starts.append(len(spelt))
        spelt += "\N{REPLACEMENT CHARACTER}" if token == tokenizer.unk else tokenizer.pieces[token].strip("▁@")
    in_text = np.full(len(spelt) + 1, len(text))
    for edit in Levenshtein.opcodes(spelt, text):
        places = np.arange(edit.src_start, edit.src_end)
        in_text[places] = (places - edit.src_start + edit.dest_start).clip(max=edit.dest_end)
    owners = [text.count(" ", 0, in_text[start]) for start in starts]
    return (np.arange(len(words))[:, None] == owners).astype(np.float32)
