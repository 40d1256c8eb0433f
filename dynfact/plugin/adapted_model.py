"""One model of `fairseq-generate`, with the ways in which the flags adapt it to each document."""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.denoising.denoising_settings import Denoising
from dynfact.adaptation.denoising.feedback import CorrectedAnswers, OwnAnswers
from dynfact.adaptation.denoising.objective import Feedback
from dynfact.adaptation.flags import given_flags
from dynfact.adaptation.retrieval.retrieval_settings import Retrieval
from dynfact.adaptation.retrieval.retriever import Recollection, Retriever
from dynfact.data.prepared import Split
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.sources import Source, as_sources
from dynfact.errors import DynfactError
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.models.context.base import DocumentModel
from dynfact.plugin.datasets import Passage


class AdaptedModel:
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

    def sources(self, passage: Passage, studied: Passage) -> list[Source]:
        """The passage's sentences, with all that this model has learnt for them. `studied` is what it denoises."""
        changes = self._denoiser.learn(studied.sources, passage.number + 1)[0] if self._denoiser else None
        sources = as_sources(passage.sources, changes)
        if self._retriever is None or self._memory is None:
            return sources
        texts = list(map(self.model.vocabulary.source.decode, passage.sources))
        guidance, tuned = Recollection(self._retriever, self._memory).adapt(texts, texts)
        return [
            replace(source, neighbours=own.neighbours, changes=tuned or changes)
            for source, own in zip(sources, guidance, strict=True)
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


def adapted_models(models: Sequence[DocumentModel], args: Namespace, split: Split | None) -> list[AdaptedModel]:
    """In an ensemble, the flags for denoising are meant for those models that have an adapter."""
    tuning, feedback, vocabulary = given_flags(args, Denoising), _feedback(models[0], args), models[0].vocabulary
    denoising, memory = Denoising(**tuning), None
    is_for_all = denoising.task == "translation" or ((tuning or feedback) and not any(own.adapter for own in models))
    if split:
        pairs = ((split.source.text(index), split.target.text(index)) for index in chain(*split.documents))
        memory = open_memory([pairs], (vocabulary.source.language, vocabulary.target.language))

    def denoiser(model: DocumentModel) -> Denoiser | None:
        return Denoiser(model, denoising, feedback) if denoising.copies and (model.adapter or is_for_all) else None

    return [AdaptedModel(model, denoiser(model), args, memory) for model in models]


def _retriever(model: DocumentModel, args: Namespace, denoiser: Denoiser | None) -> Retriever | None:
    given = given_flags(args, Retrieval)
    if not args.adapt_memory:
        if given:
            raise DynfactError(f"--memory-{next(iter(given))} needs --adapt-memory")
        return None
    if args.score_reference:
        raise DynfactError("--adapt-memory cannot be used with --score-reference")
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
