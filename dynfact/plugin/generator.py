"""Our adaptation, search and alignments in the place of fairseq's sequence generator."""

import logging
import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.denoising.reconstruction import CorrectedAnswers, Feedback, OwnAnswers
from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.flags import given_flags
from dynfact.adaptation.retrieval.retriever import Recollection, Retriever
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.backends.model import batches_for
from dynfact.data.prepared import Split
from dynfact.decoding.beam import mean_probability
from dynfact.decoding.encoding import Member
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.hypotheses import Hypotheses, Hypothesis
from dynfact.decoding.search import search_with_ensemble
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source, as_sources, longest_part, with_context
from dynfact.errors import DynfactError
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.models.batch import Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights, light_copy
from dynfact.models.importers.stock_vocabulary import is_verbatim
from dynfact.models.vocabulary import Tokenizer, Vocabulary
from dynfact.plugin.datasets import Passage, WholeDocuments
from dynfact.plugin.search_flags import generation_settings, like_fairseq

logger = logging.getLogger(__name__)

_Adapted = list[list[list[Source]]]
"""For each model, each passage's sources."""


class DocumentGenerator:
    def __init__(
        self,
        models: Sequence[DocumentModel],
        args: Namespace,
        memory: Split | None = None,
        others: WholeDocuments | None = None,
    ) -> None:
        """With `others`, each document is adapted to another one of those, as a control."""
        usual = batches_for(models[0].device)
        self.search = generation_settings(args, like_fairseq(usual) if is_verbatim(models[0].vocabulary) else usual)
        self.args, self.vocabulary = args, models[0].vocabulary
        self.eos = self.vocabulary.eos  # fairseq reads it
        for model in models:
            with_context(model, self.search.context)  # refuses a context that the model cannot give, before any work
        models = list(map(light_copy, models))  # the caller's may yet be trained, or moved
        for model in models:
            model.transformer.freeze()
        self.ensemble = _adapted_models(models, args, memory)
        self._others = others
        if others and not any(own.denoises for own in self.ensemble):
            raise DynfactError("--adapt-to-another needs a model that has an adapter, and --adapt-copies above 0")

    def generate(self, passages: list[Passage]) -> list[list[dict[str, Any]]]:
        """For each sentence, its hypotheses in fairseq's form."""
        found: list[Hypotheses] = []
        for run in pack([1] * len(passages), min(own.documents_at_once for own in self.ensemble)):
            group = passages[run.start : run.stop]
            studied = [self._others.half_away(passage) for passage in group] if self._others else group
            adapted = [own.sources(group, studied) for own in self.ensemble]
            if self.args.score_reference:
                found += self._score(group, adapted)
            else:
                found += self._search(group, adapted, self.search, max(0, self.args.prefix_size))
        sentences = (
            own for passage in passages for own in zip(passage.ids, passage.texts, passage.sources, strict=True)
        )
        results = []
        for (index, text, tokens), hypotheses in zip(sentences, found, strict=True):
            if remarks := hypotheses[0].repairs + hypotheses[0].flags:
                logger.warning("sentence %d: %s", index, ", ".join(remarks))
            results.append([self._for_fairseq(hypothesis, text, tokens) for hypothesis in hypotheses])
        return results

    def _search(
        self, passages: list[Passage], adapted: _Adapted, settings: SearchSettings, prefix_size: int
    ) -> list[Hypotheses]:
        def begun(passage: Passage, sources: list[Source]) -> list[Source]:
            targets = passage.targets or [[]] * len(sources)
            return [
                replace(source, number=index, forced=[*target, self.eos][:prefix_size])
                for source, index, target in zip(sources, passage.ids, targets, strict=True)
            ]

        members = [
            Member(own.model, list(map(begun, passages, documents)))
            for own, documents in zip(self.ensemble, adapted, strict=True)
        ]
        return search_with_ensemble(members, settings)

    def _score(self, passages: list[Passage], adapted: _Adapted) -> list[Hypotheses]:
        targets = [target for passage in passages for target in passage.targets]
        by_model = [
            own.score(passages, documents, self.search.context)
            for own, documents in zip(self.ensemble, adapted, strict=True)
        ]
        attentions = (
            self._attention_of_references(passages, adapted) if self.search.attention else [None] * len(targets)
        )
        found: list[Hypotheses] = []
        for target, attention, *scores in zip(targets, attentions, *by_model, strict=True):
            log_probs = mean_probability(list(map(torch.tensor, scores))).tolist()
            score = sum(log_probs) / len(log_probs) ** self.search.length_penalty
            found.append([Hypothesis(list(target), log_probs, score, attention=attention)])
        return found

    def _attention_of_references(self, passages: list[Passage], adapted: _Adapted) -> list[Any]:
        """Get each reference's attention from a search that is forced to write it."""
        limit = min(longest_part(own.model) for own in self.ensemble)
        for passage in passages:
            for index, source, target in zip(passage.ids, passage.sources, passage.targets, strict=True):
                if max(len(source), len(target)) > limit:
                    raise DynfactError(f"sentence {index} is too long to align: it has over {limit} tokens")
        forcing = replace(self.search, beam=1, max_length_a=0, max_length_b=limit)
        return [best.attention for best, *_ in self._search(passages, adapted, forcing, limit + 1)]

    def _for_fairseq(self, hypothesis: Hypothesis, source: str, source_tokens: Tokens) -> dict[str, Any]:
        alignment = None
        if kind := self.args.print_alignment:
            printed = _soft_alignment if kind == "soft" else hard_alignment
            alignment = printed(word_attention(self.vocabulary, source, source_tokens, hypothesis))
        return {
            "tokens": torch.tensor([*hypothesis.tokens, self.eos]),
            "score": hypothesis.score,
            "positional_scores": torch.tensor(hypothesis.log_probs),
            "alignment": alignment,
        }


# One model of `fairseq-generate`, with the ways in which the flags adapt it to each document.


class _AdaptedModel:
    def __init__(self, model: DocumentModel, denoiser: Denoiser | None, args: Namespace, memory: Memory | None) -> None:
        self.model, self._denoiser, self._memory = model, denoiser, memory
        self._retriever = _retriever(model, args, denoiser)

    @property
    def documents_at_once(self) -> float:
        tuner = self._denoiser or (self._retriever.tuner if self._retriever else None)
        return tuner.documents_at_once if tuner else math.inf

    @property
    def denoises(self) -> bool:
        return self._denoiser is not None

    def sources(self, passages: list[Passage], studied: list[Passage]) -> list[list[Source]]:
        """Each passage's sentences, with all that this model has learnt for them. `studied` are what it denoises."""
        changes: list[ChangedWeights | None] = [None] * len(passages)
        if self._denoiser:
            learnt = self._denoiser.learn_each([own.sources for own in studied], [own.number + 1 for own in passages])
            changes = [own for own, _ in learnt]
        if self._retriever is None or self._memory is None:
            return [as_sources(passage.sources, own) for passage, own in zip(passages, changes, strict=True)]
        texts = [list(map(self.model.vocabulary.source.decode, passage.sources)) for passage in passages]
        adapted = self._retriever.adapt([(Recollection(self._retriever, self._memory), own, own) for own in texts])
        return [
            [
                Source(tokens, tuned or denoised, neighbours=own.neighbours)
                for tokens, own in zip(passage.sources, guidance, strict=True)
            ]
            for passage, denoised, (guidance, tuned) in zip(passages, changes, adapted, strict=True)
        ]

    def score(self, passages: list[Passage], documents: list[list[Source]], context: int | None) -> list[list[float]]:
        """The log-probabilities of each reference's tokens and end marker. `documents` are the passages' `sources`."""
        scores = []
        changes_of = (sources[0].changes if sources else None for sources in documents)
        for changes, group in groupby(zip(changes_of, passages, strict=True), key=lambda pair: pair[0]):
            model, alike = changes.applied_to(self.model) if changes else self.model, [own for _, own in group]
            targets = [target for passage in alike for target in passage.targets]
            scores += score_documents(model, [passage.sources for passage in alike], targets, context)
        return scores


def _adapted_models(models: Sequence[DocumentModel], args: Namespace, split: Split | None) -> list[_AdaptedModel]:
    """In an ensemble, the flags for denoising are meant for those models that have an adapter."""
    tuning, feedback, vocabulary = given_flags(args, Denoising), _feedback(models[0], args), models[0].vocabulary
    denoising, memory = Denoising(**tuning), None
    is_for_all = denoising.task == "translation" or ((tuning or feedback) and not any(own.adapter for own in models))
    if split:
        pairs = ((split.source.text(index), split.target.text(index)) for index in chain(*split.documents))
        memory = open_memory([pairs], (vocabulary.source.language, vocabulary.target.language))

    def denoiser(model: DocumentModel) -> Denoiser | None:
        return Denoiser(model, denoising, feedback) if denoising.copies and (model.adapter or is_for_all) else None

    return [_AdaptedModel(model, denoiser(model), args, memory) for model in models]


def _retriever(model: DocumentModel, args: Namespace, denoiser: Denoiser | None) -> Retriever | None:
    given = given_flags(args, Retrieval)
    if not args.adapt_memory:
        if given:
            raise DynfactError(f"--memory-{next(iter(given))} needs --adapt-memory")
        return None
    if args.score_reference:
        raise DynfactError("--adapt-memory cannot be used with --score-reference")
    if not denoiser:  # here, unlike in `dynfact translate`, tuning adds enough to pay for its time
        given.setdefault("by", "both")
    retriever = Retriever(model, Retrieval(**given))
    if retriever.tuner and denoiser:
        raise DynfactError("tuning on the memory and denoising change the same weights: pass --adapt-copies 0")
    return retriever


def _feedback(model: DocumentModel, args: Namespace) -> Feedback | None:
    tokenizer, source, sheet = model.vocabulary.source, args.adapt_feedback, args.adapt_feedback_sheet
    if sheet and source != "own":
        raise DynfactError("--adapt-feedback-sheet needs --adapt-feedback own")
    if source and args.adapt_task in ("fake", "translation"):
        raise DynfactError(f"--adapt-feedback cannot be used with --adapt-task {args.adapt_task}")
    if source != "own":
        return CorrectedAnswers(tokenizer, Path(source)) if source else None
    try:  # an existing sheet may hold a person's corrections
        return OwnAnswers(tokenizer, Path(sheet).open("x", encoding="utf-8") if sheet else None)
    except OSError as error:
        raise DynfactError(f"cannot write {sheet}: {error.strerror}") from error


# `--print-alignment`. As in fairseq, it counts what spaces divide in the `S-` and `H-` lines, which here is words.


def word_attention(vocabulary: Vocabulary, source: str, source_tokens: Tokens, hypothesis: Hypothesis) -> np.ndarray:
    """Target words × source words. Rows add up to 1."""
    target = vocabulary.target.decode(hypothesis.tokens)
    if not target or not source_tokens:
        return np.zeros((len(target.split()), len(source.split())))
    if hypothesis.attention is None:
        raise DynfactError("--print-alignment needs attention to the source, which this architecture does not show")
    if is_verbatim(vocabulary):
        return hypothesis.attention
    rows = _membership(target.split(), hypothesis.tokens, vocabulary.target)
    weights = rows @ hypothesis.attention @ _membership(source.split(), source_tokens, vocabulary.source).T
    return weights / weights.sum(1, keepdims=True).clip(min=1e-9)


def hard_alignment(weights: np.ndarray) -> list[tuple[int, int]]:
    """For each target word, the source word that it attends to most, and then its own place."""
    return [(int(row.argmax()), place) for place, row in enumerate(weights) if row.any()]


def _soft_alignment(weights: np.ndarray) -> list[list[str]]:
    """fairseq's form has a last row and column for the two end markers. Here they go only with each other."""
    with_ends = np.pad(weights, (0, 1))
    with_ends[-1, -1] = 1
    return [[f"{weight:.6f}" for weight in row] for row in with_ends]


def _membership(words: Sequence[str], tokens: Tokens, tokenizer: Tokenizer) -> np.ndarray:
    """Words × tokens, with 1 where a token is part of a word.

    The tokens need not spell the text exactly: some letters are unknown or normalised, and punctuation may stand apart.
    """
    text, (spelt, spans) = " ".join(words), tokenizer.locate(tokens)
    in_text = np.full(len(spelt) + 1, len(text))
    for edit in Levenshtein.opcodes(spelt, text):
        places = np.arange(edit.src_start, edit.src_end)
        in_text[places] = (places - edit.src_start + edit.dest_start).clip(max=edit.dest_end)
    owners = [text.count(" ", 0, in_text[span.start]) for span in spans]
    return (np.arange(len(words))[:, None] == owners).astype(np.float32)
