"""Recalling pairs from the memory for a document, and giving them to the model as votes, tuning or examples."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dynfact.adaptation.retrieval.key_cache import KeyCache, Pair, stems_of
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.adaptation.retrieval.tuner import PairTuner
from dynfact.decoding.neighbours import Neighbours, Table
from dynfact.memory.translation_memory import Memory
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights
from dynfact.models.ragged import send
from dynfact.text.diff import NEAR_PERCENT, word_shares
from dynfact.text.words import word_pairs, words_of

BLOCK = 64
"""Consecutive sentences that share a table."""

# A memory that has few of a text's word pairs is about something else. Trust in it grows between these shares.
_LEAST_COVERAGE, _FULL_COVERAGE = 0.35, 0.6
_BUDGET_WITH_CORRECTIONS = 2.4  # times the usual; each correction is read only once, however often it is recalled
_ENOUGH_CORRECTIONS = 32  # for full trust; the few words of a smaller table would be voted into every sentence
_RECENT_PAIRS = 256  # a small block's table is filled up to this with pairs that the document recalled before
_PAIRS_IN_A_PROMPT = 3


class Retriever:
    """What a translator's documents share. `model` is None for a chat model, which gets the pairs in its prompt.

    `share` is how much of a tuning's change it has.
    """

    def __init__(self, model: DocumentModel | None, settings: Retrieval, share: float = 0.0) -> None:
        self.settings, self._share = settings, share
        self.keys = KeyCache(model) if model else None
        self.tuner = PairTuner(model, settings) if model and settings.by != "neighbours" else None

    def adapt(self, requests: Sequence["Request"]) -> list["Adapted"]:
        """For the next sentences of several documents. The model reads all their new pairs together."""
        if self.keys is None:
            return [(own.examples(texts, sources), None) for own, texts, sources in requests]
        recalled = [own.recall_blocks(texts, sources) for own, texts, sources in requests]
        voting = [block for block in chain(*recalled) if block.pairs and self.settings.by != "tuning"]
        tables = dict(zip(voting, self.keys.tables([block.pairs for block in voting]), strict=True))
        adapted = []
        for blocks in recalled:
            by_block = (block.guidance(tables.get(block), self.settings.trust, self._share) for block in blocks)
            guidance = list(chain(*by_block))
            lessons = map(self.keys.tokenise, dict.fromkeys(pair for block in blocks for pair in block.pairs))
            adapted.append((guidance, self.tuner.learn_pairs(list(lessons)) if self.tuner else None))
        return adapted


class Guidance(NamedTuple):
    """What the memory gives the model for one sentence."""

    neighbours: Neighbours | None = None
    examples: tuple[Pair, ...] = ()


Request = tuple["Recollection", Sequence[str], Sequence[str]]
"""A document's recollection, its next sentences as they are written, and the same as the model is given them."""
Adapted = tuple[list[Guidance], ChangedWeights | None]


@dataclass(frozen=True, eq=False)
class _Block:
    """Consecutive sentences, and the pairs that are of use to them."""

    sources: Sequence[str]
    pairs: list[Pair]
    evidence: Tensor
    relevances: list[float]

    def guidance(self, table: Table | None, trust: float, share: float) -> list[Guidance]:
        if table is None:
            return [Guidance()] * len(self.sources)
        rows = zip(send(self.evidence, table.keys.device), has_words(self.sources, table), self.relevances, strict=True)
        return [
            Guidance(Neighbours(table, evidence, has_word, relevance * trust, share) if relevance else None)
            for evidence, has_word, relevance in rows
        ]


class Recollection:
    """What one document has recalled. `as_read` gives a pair as the model would be given it, with stand-ins."""

    def __init__(
        self, retriever: Retriever, memory: Memory, as_read: Callable[[Pair], Pair] = lambda pair: pair
    ) -> None:
        self.retriever, self.memory, self._as_read = retriever, memory, as_read
        self._recent: dict[str, Pair] = {}
        self._covered: deque[tuple[int, int]] = deque(maxlen=BLOCK)
        self._has_corrections = False

    def note_correction(self, source: str) -> None:
        """Corrections are about this very document, however little of it they cover."""
        self._recent = {old: pair for old, pair in self._recent.items() if old not in source}
        self._has_corrections = True

    def recall_blocks(self, texts: Sequence[str], sources: Sequence[str]) -> list[_Block]:
        blocks = []
        for start in range(0, len(texts), BLOCK):
            own = slice(start, start + BLOCK)
            recalled = self.recall(texts[own], sources[own]) if len(self.memory) else ([], torch.zeros(0, 0, 3))
            blocks.append(_Block(sources[own], *self._of_use(*recalled)))
        return blocks

    def examples(self, texts: Sequence[str], sources: Sequence[str]) -> list[Guidance]:
        """For a chat model's prompt."""
        if not len(self.memory):
            return [Guidance()] * len(texts)
        return [Guidance(examples=examples) for examples in map(self._examples, texts, sources)]

    def recall(self, texts: Sequence[str], sources: Sequence[str]) -> tuple[list[Pair], Tensor]:
        """A block's pairs, and the evidence for them: sentences × pairs × (match, shared word pairs, coverage)."""
        assert self.retriever.keys is not None
        budget = self.retriever.settings.budget * (_BUDGET_WITH_CORRECTIONS if self._has_corrections else 1)
        for source, target in choose_pairs(self.memory, texts, budget).items():
            self._recent.pop(source, None)
            if self.retriever.keys.fits(pair := self._as_read((source, target))):
                self._recent[source] = pair
        pairs = list(self._recent.values())
        if not pairs:
            return [], torch.zeros(len(texts), 0, 3)
        if len(texts) == BLOCK:
            self._recent = {}
        else:
            self._recent = dict(list(self._recent.items())[-_RECENT_PAIRS:])
        ours, theirs = list(map(words_of, sources)), [words_of(source) for source, _ in pairs]
        matches = torch.tensor(word_shares(ours, theirs))
        ours_paired, theirs_paired = ([set(word_pairs(words)) for words in side] for side in (ours, theirs))
        shared = torch.tensor([[len(own & other) for other in theirs_paired] for own in ours_paired])
        known = set().union(*theirs_paired)
        self._covered.extend((len(own & known), len(own)) for own in ours_paired)
        coverage = sum(count for count, _ in self._covered) / sum(count for _, count in self._covered)
        return pairs, torch.stack([matches, shared.log1p(), torch.full_like(matches, coverage)], 2)

    def _of_use(self, pairs: list[Pair], evidence: Tensor) -> tuple[list[Pair], Tensor, list[float]]:
        """Keep only near matches if the memory is about something else. Give each sentence its share of the trust."""
        coverage, is_near = float(evidence[0, 0, 2]) if pairs else 0.0, evidence[..., 0] >= NEAR_PERCENT / 100
        relevance = (coverage - _LEAST_COVERAGE) / (_FULL_COVERAGE - _LEAST_COVERAGE)
        if self._has_corrections:
            relevance = len(pairs) / _ENOUGH_CORRECTIONS
        relevance = min(1.0, max(0.0, relevance))
        relevances = [1.0 if has_near else relevance for has_near in is_near.any(1).tolist()]
        wanted = list(range(len(pairs))) if relevance else is_near.any(0).nonzero()[:, 0].tolist()
        return [pairs[index] for index in wanted], evidence[:, wanted], relevances

    def _examples(self, text: str, source: str) -> tuple[Pair, ...]:
        """The best match goes last, next to the sentence. A pair must share two words in a row with it."""
        own = set(pairwise(words_of(source)))
        pairs = map(self._as_read, choose_pairs(self.memory, [text], self.retriever.settings.budget).items())
        related = [pair for pair in pairs if own & set(pairwise(words_of(pair[0])))]
        return tuple(reversed(related[:_PAIRS_IN_A_PROMPT]))


def has_words(sources: Sequence[str], table: Table) -> Tensor:
    """sources × the table's words, true where the source has the word."""
    numbers = {word: number for number, word in enumerate(table.words)}
    found = np.zeros((len(sources), len(numbers)), dtype=bool)
    for row, source in zip(found, sources, strict=True):
        row[[numbers[stem] for stem in stems_of(source) if stem in numbers]] = True
    return send(torch.from_numpy(found), table.keys.device)


# Which of the memory's pairs to recall: the near matches, and then those that best cover the words.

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
    """Weigh the phrases whose words the memory has: more for rare words, and for each sentence that needs them."""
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
