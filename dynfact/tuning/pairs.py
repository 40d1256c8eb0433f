"""What a translation model is tuned on: sound pairs, as it is given them when it translates, and some held out."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import median

from dynfact.adaptation.fitting import TokenPair
from dynfact.checks.untranslated import is_copy
from dynfact.decoding.sources import longest_part
from dynfact.errors import DynfactError
from dynfact.formats.parallel import ParallelDocument
from dynfact.languages.codes import LanguagePair
from dynfact.memory.corpora import in_runs
from dynfact.memory.sentence_pairs import contradict, length_deviation, sentence_pairs
from dynfact.models.context.base import DocumentModel
from dynfact.text.markup import plain_text

Pair = tuple[str, str]
Pairs = list[Pair]
"""One document."""

_MOST_DEVIATION = 4.0
_LONGEST_DOCUMENT = 60  # pairs; a longer one is cut, so that a part of it can be held out
_HELD_OUT_SHARE = 0.1
_MOST_TOKENS = 256
_STAND_IN = re.compile(r"\[\d+\]")


def sound_pairs(documents: Sequence[ParallelDocument], dropped: Counter[str]) -> list[Pairs]:
    """`dropped` counts the others by their fault."""
    paired = [[(source.strip(), target.strip()) for source, target in zip(*own, strict=True)] for own in documents]
    ratio = median([len(target) / len(source) for own in paired for source, target in own if source and target] or [1])
    seen: set[Pair] = set()

    def is_sound(source: str, target: str) -> bool:
        if not (source and target):
            dropped["empty"] += 1
        elif is_copy(source, target):
            dropped["untranslated"] += 1
        elif length_deviation(len(source), len(target), ratio) > _MOST_DEVIATION or contradict(source, target):
            dropped["misaligned"] += 1
        elif (source, target) in seen:
            dropped["repeated"] += 1
        else:
            seen.add((source, target))
            return True
        return False

    kept = ([pair for pair in own if is_sound(*pair)] for own in paired)
    return [run for own in kept if own for run in (in_runs(own) if len(own) > _LONGEST_DOCUMENT else [own])]


def hold_out(documents: Sequence[Pairs], most: int) -> tuple[list[Pairs], list[Pairs]]:
    """Documents to train on, and others with about `most` pairs, none of whose sources is trained on.

    Their text decides which, so a memory that has grown does not hold out what an earlier tuning has learnt.
    """
    rest = sorted(documents, key=lambda own: zlib.crc32(own[0][0][::-1].encode()))
    wanted, held = min(most, _HELD_OUT_SHARE * sum(map(len, rest))), list[Pairs]()
    while len(rest) > 1 and sum(map(len, held)) < wanted:
        held.append(rest.pop(0))
    trained = {source for own in rest for source, _ in own}
    held = [unseen for own in held if (unseen := [pair for pair in own if pair[0] not in trained])]
    if not held:
        raise DynfactError("there are too few usable pairs to hold some out: give more, or --valid, or use --memory")
    return rest, held


def as_given(
    documents: Sequence[Pairs], model: DocumentModel, as_read: Callable[[Pair], Pair], dropped: Counter[str]
) -> list[TokenPair]:
    """By sentences, with stand-ins, and after the sentence before wherever the model reads that by default."""
    source_side, target_side = model.vocabulary.source, model.vocabulary.target
    found: list[TokenPair] = []

    def fits(source: Sequence[int], target: Sequence[int]) -> bool:
        most = min(_MOST_TOKENS, longest_part(model))
        return len(source) <= most and len(target) <= 2 * most

    for document in documents:
        before: TokenPair = [], []
        for text, translation in map(as_read, _by_sentences(document, (source_side.language, target_side.language))):
            source, target = source_side.encode(text), target_side.encode(translation)
            joined, before = ([*before[0], *source], [*before[1], *target]), ([], [])
            if not fits(source, target):
                dropped["too long"] += 1
            elif not source or target_side.loses_letters(target) or _stand_ins(text) != _stand_ins(translation):
                dropped["that the model could not write"] += 1
            else:
                reads_context = model.cues and model.wants_context(source) and fits(*joined)
                found.append(joined if reads_context else (source, target))
                before = source, target
    return found


def _by_sentences(document: Pairs, languages: LanguagePair) -> Iterator[Pair]:
    for source, target in document:
        parts = sentence_pairs([source], [target], languages) or [([source], [target])]
        yield from ((plain_text(left), plain_text(right)) for left, right in parts)


def _stand_ins(text: str) -> list[str]:
    return sorted(_STAND_IN.findall(text))
