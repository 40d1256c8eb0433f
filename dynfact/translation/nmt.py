"""Our Transformer as a back end."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np
import regex
import torch
from torch import Tensor

from dynfact.adaptation.settings import AdaptationReport
from dynfact.decoding.alignment import align
from dynfact.decoding.backend import Candidate, Lesson, Progress, Query, Result, Watch
from dynfact.decoding.checks import find_faults
from dynfact.decoding.continuing import Continuation, context_size, read_context, search_continuations, token_losses
from dynfact.decoding.documents import decode_documents
from dynfact.decoding.pieces import with_context
from dynfact.decoding.sentences import Outcome
from dynfact.documents.words import is_in_source_language
from dynfact.models.batch import Tokens
from dynfact.translation.engine import Engine

_LONGER_THAN_TITLES = 6  # words; a name or a title may rightly stay in its language


class TransformerBackend:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.source, self.target = engine.model.vocabulary.source, engine.model.vocabulary.target
        self._unknown_in_word = lru_cache(maxsize=2**16)(self._find_unknown)
        self.network: torch.nn.Module = engine.model.transformer
        self.width = engine.model.config.transformer.width
        self.batch_sentences = engine.search.batch_sentences
        self._reader = with_context(engine.model, engine.search.context)

    @property
    def soft_prefix(self) -> Callable[[], Tensor] | None:
        return self.engine.model.transformer.decoder.latents

    @soft_prefix.setter
    def soft_prefix(self, vectors: Callable[[], Tensor] | None) -> None:
        self.engine.model.transformer.decoder.latents = vectors

    def unknown(self, text: str) -> list[tuple[int, int]]:
        words = regex.finditer(r"\S{1,200}", text)
        return [(it.start() + start, it.start() + end) for it in words for start, end in self._unknown_in_word(it[0])]

    def _find_unknown(self, word: str) -> list[tuple[int, int]]:
        has_unknown = self.source.unk in self.source.encode(word)
        if not has_unknown and word.isascii():
            return []
        spans = [it.span() for it in regex.finditer(r"\X", word) if self._is_lost(it[0])]
        return spans or [(0, len(word))] * has_unknown  # a vocabulary of whole words

    def _is_lost(self, character: str) -> bool:
        tokens = self.source.encode(character)
        # Tokenizers normalise ² to 2 and ™ to TM, which reads as something else.
        is_symbol = unicodedata.category(character[0]) in ("No", "So")
        return self.source.unk in tokens or (is_symbol and self.source.decode(tokens) != character)

    def adapted(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], work: Callable[[slice], list[Result]]
    ) -> tuple[list[Result], list[AdaptationReport | None]]:
        return self.engine.run(self._encode(documents), names, work)

    def adapt_and_translate(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], progress: Progress
    ) -> tuple[list[list[Candidate]], list[AdaptationReport | None]]:
        tokens = self._encode(documents)
        outcomes, reports = self.engine.decode(tokens, names, progress=progress)
        return list(map(self._candidates, chain(*tokens), outcomes)), reports

    def translate(self, documents: Sequence[Sequence[str]], progress: Progress) -> list[list[Candidate]]:
        tokens = self._encode(documents)
        outcomes = decode_documents(self.engine.model, tokens, self.engine.search, progress=progress)
        return list(map(self._candidates, chain(*tokens), outcomes))

    def align(self, source: str, target: str) -> np.ndarray:
        return align(self.engine.model, source, target)

    def context_start(self, index: int) -> int:
        return max(0, index - context_size(self._reader, self.engine.search.context))

    def answer(self, queries: Sequence[Query], watch: Watch | None = None) -> list[list[Candidate]]:
        model, search = self.engine.model, self.engine.search
        items = [Continuation.of(model, query.source, query.context) for query in queries]
        outcomes = search_continuations(model, items, [self.target.encode(it.prefix) for it in queries], search, watch)
        return [
            [replace(it, uncertainty=uncertainty) for it in self._candidates(item.source, outcome)]
            for item, (outcome, uncertainty) in zip(items, outcomes, strict=True)
        ]

    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        model = self._reader
        items = [Continuation.of(model, query.source, query.context) for query, _ in lessons]
        items = [replace(item, source=item.source[: model.max_source_tokens]) for item in items]
        encoded, history, rows = read_context(model, items, self.engine.search.context)
        targets = [self.target.encode(target)[: model.max_target_tokens // 2] for _, target in lessons]
        losses = token_losses(model, encoded, history, dict(zip(rows, targets, strict=True)))
        return torch.stack([loss.sum() for loss in losses])

    def forget(self) -> None:
        """Nothing is kept between queries."""

    def _encode(self, documents: Sequence[Sequence[str]]) -> list[list[list[int]]]:
        return [list(map(self.source.encode, document)) for document in documents]

    def _candidates(self, source: Tokens, outcome: Outcome) -> list[Candidate]:
        candidates, pair = [], (self.source.language, self.target.language)
        for rank, hypothesis in enumerate(outcome.hypotheses):
            flags = {*find_faults(source, hypothesis, self.target), *(() if rank else outcome.flags)}
            if len(source) >= 14 and len(hypothesis.tokens) < 0.45 * len(source):
                flags.add("short")
            text = self.target.decode(hypothesis.tokens)
            if len(text.split()) >= _LONGER_THAN_TITLES and is_in_source_language(text, pair):
                flags.add("untranslated")
            candidates.append(Candidate(text, tuple(sorted(flags)), outcome.repairs))
        return candidates
