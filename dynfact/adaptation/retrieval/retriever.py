"""From a document's sentences and its memory to what the model is given for each."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from rapidfuzz import distance, process
from torch import Tensor

from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.denoising.denoising_settings import Denoising
from dynfact.adaptation.retrieval.key_cache import KeyCache, Pair
from dynfact.adaptation.retrieval.pair_choice import choose_pairs
from dynfact.adaptation.retrieval.retrieval_settings import Retrieval
from dynfact.adaptation.retrieval.source_words import stems_of
from dynfact.decoding.neighbours import Neighbours, Table
from dynfact.memory.similarity import NEAR_PERCENT
from dynfact.memory.tokens import word_pairs
from dynfact.memory.translation_memory import Memory, words_of
from dynfact.models.batch import pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights

BLOCK = 64
"""Consecutive sentences that share a table."""

# A memory that has few of a text's word pairs is about something else. Trust in it grows between these shares.
_LEAST_COVERAGE, _FULL_COVERAGE = 0.35, 0.6
_BUDGET_WITH_CORRECTIONS = 2.4  # times the usual; each correction is read only once, however often it is recalled
_RECENT_PAIRS = 256  # a small block's table is filled up to this with pairs that the document recalled before
_PAIRS_IN_A_PROMPT = 3


class Retriever:
    """What a translator's documents share. `model` is None for a chat model, which gets the pairs in its prompt."""

    def __init__(self, model: DocumentModel | None, settings: Retrieval) -> None:
        self.settings = settings
        self.keys = KeyCache(model) if model else None
        self.tuner = None
        if model and settings.by != "neighbours":
            update = Denoising(task="translation", copies=settings.steps, lr=settings.lr, layers=0, dropout=0.0)
            self.tuner = Denoiser(model, update, reports_loss=False)


class Guidance(NamedTuple):
    """For one sentence."""

    neighbours: Neighbours | None = None
    examples: tuple[Pair, ...] = ()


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

    def adapt(self, texts: Sequence[str], sources: Sequence[str]) -> tuple[list[Guidance], ChangedWeights | None]:
        """`texts` are the next sentences as they are written, and `sources` as the model is given them."""
        keys, tuner, settings = self.retriever.keys, self.retriever.tuner, self.retriever.settings
        if not texts or not len(self.memory):
            return [Guidance()] * len(texts), None
        if keys is None:
            return [Guidance(examples=examples) for examples in map(self._examples, texts, sources)], None
        guidance: list[Guidance] = []
        lessons: dict[Pair, None] = {}
        for run in pack([1] * len(texts), BLOCK):
            block = slice(run.start, run.stop)
            pairs, evidence, relevances = self._of_use(*self.recall(texts[block], sources[block]))
            lessons |= dict.fromkeys(pairs)
            if not pairs or settings.by == "tuning":
                guidance += [Guidance()] * len(run)
                continue
            table, evidence = keys.table(pairs), evidence.to(keys.model.device)
            for source, own, relevance in zip(sources[block], evidence, relevances, strict=True):
                neighbours = Neighbours(table, own, has_words(source, table), relevance * settings.trust)
                guidance.append(Guidance(neighbours if relevance else None))
        return guidance, tuner.learn_pairs(list(map(keys.tokenise, lessons))) if tuner else None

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
        matches = torch.tensor(process.cdist(ours, theirs, scorer=distance.Levenshtein.normalized_similarity))
        ours_paired, theirs_paired = ([set(word_pairs(words)) for words in side] for side in (ours, theirs))
        shared = torch.tensor([[len(own & other) for other in theirs_paired] for own in ours_paired])
        known = set().union(*theirs_paired)
        self._covered.extend((len(own & known), len(own)) for own in ours_paired)
        coverage = sum(count for count, _ in self._covered) / sum(count for _, count in self._covered)
        return pairs, torch.stack([matches, shared.log1p(), torch.full_like(matches, coverage)], 2)

    def _of_use(self, pairs: list[Pair], evidence: Tensor) -> tuple[list[Pair], Tensor, list[float]]:
        """Of a memory about something else, only the near matches. Also gives each sentence its share of the trust."""
        coverage, is_near = float(evidence[0, 0, 2]) if pairs else 0.0, evidence[..., 0] >= NEAR_PERCENT / 100
        relevance = (coverage - _LEAST_COVERAGE) / (_FULL_COVERAGE - _LEAST_COVERAGE)
        relevance = 1.0 if self._has_corrections else min(1.0, max(0.0, relevance))
        relevances = [1.0 if has_near else relevance for has_near in is_near.any(1).tolist()]
        wanted = list(range(len(pairs))) if relevance else is_near.any(0).nonzero()[:, 0].tolist()
        return [pairs[index] for index in wanted], evidence[:, wanted], relevances

    def _examples(self, text: str, source: str) -> tuple[Pair, ...]:
        """The best match goes last, next to the sentence. A pair must share two words in a row with it."""
        own = set(pairwise(words_of(source)))
        pairs = map(self._as_read, choose_pairs(self.memory, [text], self.retriever.settings.budget).items())
        related = [pair for pair in pairs if own & set(pairwise(words_of(pair[0])))]
        return tuple(reversed(related[:_PAIRS_IN_A_PROMPT]))


def has_words(source: str, table: Table) -> Tensor:
    stems = stems_of(source)
    return torch.tensor([word in stems for word in table.words], device=table.keys.device)
