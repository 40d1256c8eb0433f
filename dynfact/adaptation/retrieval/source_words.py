"""Which words of its source a token of the memory stands for. Its vote is worth less if our source lacks them."""

from itertools import accumulate, pairwise

import regex

from dynfact.models.batch import Tokens
from dynfact.models.vocabulary import Tokenizer

_WORD = regex.compile(r"\d+|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}]+|[^\s\w]")
_NUMBER_OR_NAME = regex.compile(r"\d+|\p{Lu}[\p{L}\p{M}]+")
_STEM = 5  # letters; enough to tell most words apart, and few enough to overlook their endings


def stem(word: str) -> str:
    return word if word.isdigit() else word.lower().removesuffix("s")[:_STEM] or word


def stems_of(text: str) -> set[str]:
    """With the empty one, which stands for no word."""
    return {"", *map(stem, _WORD.findall(text))}


def words_by_token(tokens: Tokens, tokenizer: Tokenizer) -> list[str]:
    """The first word or mark that each token is part of."""
    starts = [True, *(tokenizer.starts_word(*pair) for pair in pairwise(tokens))]
    pieces = ("" if token == tokenizer.unk else tokenizer.pieces[token].strip("▁@") for token in tokens)
    spelt = [(" " if start else "") + piece for piece, start in zip(pieces, starts, strict=False)]
    words, found = _WORD.finditer("".join(spelt)), []
    word = next(words, None)
    for start, _ in pairwise(accumulate(map(len, spelt), initial=0)):
        while word and word.end() <= start:
            word = next(words, None)
        found.append(word[0] if word else "")
    return found


def copied_words(source: str, target: Tokens, tokenizer: Tokenizer) -> list[str]:
    """For each token of a translation and for its end, the stem of the number or name that it copies, or nothing."""
    # A sentence's first word has its capital in any case.
    in_source = {word[0] for word in _NUMBER_OR_NAME.finditer(source) if word.start() or not word[0].istitle()}
    return [stem(word) if word in in_source else "" for word in [*words_by_token(target, tokenizer), ""]]
