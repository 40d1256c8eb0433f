"""Numbers and names that a translation copies from its source. A vote for one counts only if ours has it too."""

from itertools import accumulate, pairwise

import regex

from dynfact.models.batch import Tokens
from dynfact.models.vocabulary import Tokenizer

_WORD = regex.compile(r"\d+|\p{Lu}[\p{L}\p{M}]+")
_ANY_WORD = regex.compile(r"\d+|[\p{L}\p{M}]+")


def copied_words(source: str, target: Tokens, tokenizer: Tokenizer) -> list[str]:
    """For each token of a translation and for its end, the copied word that it is part of, or nothing."""
    # A sentence's first word has its capital in any case.
    in_source = {word[0] for word in _WORD.finditer(source) if word.start() or not word[0].istitle()}
    spelt = _spellings(target, tokenizer)
    spans = list(pairwise(accumulate(map(len, spelt), initial=0)))
    words = [""] * (len(target) + 1)
    for word in _ANY_WORD.finditer("".join(spelt)):
        if word[0] in in_source:
            for index, (start, end) in enumerate(spans):
                if start < word.end() and word.start() < end:
                    words[index] = word[0].lower()
    return words


def words_to_copy(source: str) -> set[str]:
    return {"", *_ANY_WORD.findall(source.lower())}


def _spellings(target: Tokens, tokenizer: Tokenizer) -> list[str]:
    """Each token's letters, after a space if it begins a word."""
    starts = [True, *(tokenizer.starts_word(*pair) for pair in pairwise(target))]
    return [
        (" " if start else "") + tokenizer.pieces[token].strip("▁@")
        for token, start in zip(target, starts, strict=True)
    ]
