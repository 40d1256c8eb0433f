"""Which of the memory's pairs to recall: the near matches, and then those that best cover the words."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from dynfact.memory.translation_memory import Memory, words_of

Phrase = tuple[str, ...]
"""One word, or two in a row."""

_LEAST_PERCENT = (40, 55)  # for a sentence's best match, and its second best, to be recalled in any case
_MATCHES = 6
_PAIRS_FOR_A_PHRASE = {1: 4, 2: 2}
_COVERED = 0.35  # what is left of a phrase's worth each time that a recalled pair has it
_OVERHEAD = 6  # words' worth of computing that any pair costs
_MOST_WORDS = 120


def choose_pairs(memory: Memory, sentences: Sequence[str], budget: float) -> dict[str, str]:
    """Translations by source. After the best matches, others fill up `budget` times the sentences' length."""
    chosen: dict[str, str] = {}
    offered: dict[str, str] = {}
    for sentence in sentences:
        matches = memory.matches(sentence, _MATCHES)
        offered |= {match.source: match.target for match in matches}
        for match, least in zip(matches, _LEAST_PERCENT, strict=False):
            if match.percent >= least:
                chosen[match.source] = match.target
    worth, size = _worth_of_phrases(memory, sentences), len(memory)
    for phrase in worth:
        if min(map(memory.frequency, phrase)) < size / 20 + 10:  # common words are covered along the way
            offered.update(memory.with_phrase(phrase, _PAIRS_FOR_A_PHRASE[len(phrase)]))
    phrases = {source: [phrase for phrase in _phrases(source) if phrase in worth] for source in offered}

    def gain(source: str) -> float:
        return sum(worth[phrase] for phrase in phrases[source]) / _cost(source)

    def cover(source: str) -> int:
        for phrase in phrases[source]:
            worth[phrase] *= _COVERED
        return _cost(source)

    room = budget * sum(map(_cost, sentences)) - sum(map(cover, chosen))
    queue = sorted((-gain(source), source) for source in offered.keys() - chosen if _cost(source) <= _MOST_WORDS)
    while queue and room > 0:
        _, source = heapq.heappop(queue)
        if queue and -gain(source) > queue[0][0]:  # gains only fall, so only the leader's needs updating
            heapq.heappush(queue, (-gain(source), source))
        else:
            chosen[source] = offered[source]
            room -= cover(source)
    return chosen


def _worth_of_phrases(memory: Memory, sentences: Sequence[str]) -> dict[Phrase, float]:
    """Of those whose words the memory has: more for rare words, and for each sentence that needs them."""
    size, worth = len(memory), {}
    for phrase, count in Counter(phrase for sentence in sentences for phrase in _phrases(sentence)).items():
        frequencies = list(map(memory.frequency, phrase))
        if all(frequencies):
            rarity = sum(math.log((size + 2) / (frequency + 1)) for frequency in frequencies)
            worth[phrase] = count * rarity / len(phrase) ** 1.5
    return worth


def _phrases(text: str) -> list[Phrase]:
    words = words_of(text)
    return list(dict.fromkeys([*zip(words), *pairwise(words)]))


def _cost(text: str) -> int:
    return len(words_of(text)) + _OVERHEAD
