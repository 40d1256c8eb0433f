"""The reconstruction task of section 2.1: what the adapter reads, and what it should write."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from dynfact.models.batch import Tokens
from dynfact.models.context.base import DocumentModel

TOKEN_SHARE = 0.15
OMITTED_SHARE = 0.1


@dataclass(frozen=True)
class Example:
    """One sentence of a corrupted piece."""

    source: Tokens
    target: Tokens
    omitted: bool = False
    """If true, `source` is the two neighbours and `target` the whole sentence. Else `target` is the corrections."""


def corrupt(piece: Sequence[Tokens], model: DocumentModel, random: Random, masked: bool = False) -> list[Example]:
    """Damage 15% of the tokens and omit a tenth of the sentences. With `masked`, only mask tokens, as BERT does."""
    examples = [_corrupt_sentence(sentence, model, random, masked) for sentence in piece]
    omitted = [] if masked else _choose_omitted(len(piece), random)
    for index in omitted:
        around = [examples[other].source for other in (index - 1, index + 1) if 0 <= other < len(piece)]
        examples[index] = Example([token for sentence in around for token in sentence], piece[index], omitted=True)
    source_limit, target_limit = model.max_source_tokens, model.max_target_tokens
    return [
        Example(example.source[:source_limit], example.target[:target_limit], example.omitted) for example in examples
    ]


def _corrupt_sentence(sentence: Tokens, model: DocumentModel, random: Random, masked: bool) -> Example:
    """The target is the chosen tokens in order: each was replaced, deleted, or had another put before it."""
    tokenizer = model.vocabulary.source
    chosen = set(random.sample(range(len(sentence)), int(TOKEN_SHARE * len(sentence) + random.random())))
    damaged: list[int] = []
    for place, token in enumerate(sentence):
        if place not in chosen:
            damaged.append(token)
        elif masked:
            damaged.append(tokenizer.unk)
        else:
            stranger = random.choice(tokenizer.ordinary)
            damaged += random.choice([[stranger], [], [stranger, token]])
    return Example(damaged, [sentence[place] for place in sorted(chosen)])


def _choose_omitted(count: int, random: Random) -> list[int]:
    """Never two neighbours, since each is written from the other."""
    wanted = max(1, round(OMITTED_SHARE * count)) if count > 1 else 0
    omitted: list[int] = []
    for index in random.sample(range(count), count):
        if len(omitted) < wanted and all(abs(index - other) > 1 for other in omitted):
            omitted.append(index)
    return omitted
