"""Our adaptation and search in the place of fairseq's sequence generator."""

import logging
import math
from argparse import Namespace
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.denoising.denoising_settings import Denoising
from dynfact.adaptation.denoising.feedback import CorrectedAnswers, OwnAnswers
from dynfact.adaptation.denoising.objective import Feedback
from dynfact.adaptation.flags import given_flags
from dynfact.adaptation.retrieval.retrieval_settings import Retrieval
from dynfact.adaptation.retrieval.retriever import Recollection, Retriever
from dynfact.data.prepared import Split
from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.cutting import with_context
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.search import search_documents
from dynfact.decoding.search_settings import SearchSettings
from dynfact.decoding.sources import Source, as_sources
from dynfact.errors import DynfactError
from dynfact.memory.translation_memory import open_memory
from dynfact.models.batch import pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights
from dynfact.plugin.datasets import Passage

logger = logging.getLogger(__name__)

SEARCH_FLAGS = {
    "beam": "beam",
    "beam_margin": "margin",
    "context": "context",
    "lenpen": "length_penalty",
    "min_len": "min_length",
    "max_len_a": "max_length_a",
    "max_len_b": "max_length_b",
    "no_repeat_ngram_size": "no_repeat_ngram",
    "max_tokens": "batch_tokens",
    "batch_size": "batch_sentences",
}


def search_settings(flags: dict[str, Any]) -> SearchSettings:
    given = {ours: flags[flag] for flag, ours in SEARCH_FLAGS.items() if flags.get(flag) is not None}
    if flags.get("unnormalized"):
        given["length_penalty"] = 0.0
    if flags.get("nbest", 1) > 1:  # pruning would leave the list short
        if math.isfinite(given.get("margin", math.inf)):
            raise DynfactError("--beam-margin cannot be used with --nbest")
        given["margin"] = math.inf
    return SearchSettings(**given)


class DocumentGenerator:
    def __init__(self, model: DocumentModel, args: Namespace, memory: Split | None = None) -> None:
        if not 1 <= args.nbest <= args.beam:
            raise DynfactError(f"--nbest must be between 1 and --beam {args.beam}, not {args.nbest}")
        tuning = given_flags(args, Denoising)
        feedback = _feedback(model, args)
        denoising = Denoising(**tuning) if model.adapter or tuning or feedback else None
        self.model, self.search, self.args = model, search_settings(vars(args)), args
        self.eos = model.vocabulary.eos  # fairseq reads it
        with_context(model, self.search.context)  # refuses a context that the model cannot give, before any work
        self.denoiser = Denoiser(model, denoising, feedback) if denoising and denoising.copies else None
        self.retriever = _retriever(model, args, self.denoiser)
        if memory:
            pairs = ((memory.source.text(index), memory.target.text(index)) for index in chain(*memory.documents))
            self.memory = open_memory([pairs], (model.vocabulary.source.language, model.vocabulary.target.language))

    def generate(self, passages: list[Passage]) -> list[list[dict[str, Any]]]:
        """For each sentence, its hypotheses in fairseq's form."""
        found: list[list[Hypothesis]] = []
        tuner = self.denoiser or (self.retriever.tuner if self.retriever else None)
        at_once = tuner.documents_at_once if tuner else math.inf
        for run in pack([1] * len(passages), math.inf, at_once):
            group = passages[run.start : run.stop]
            found += self._score(group) if self.args.score_reference else self._search(group)
        for index, (best, *_) in zip((index for passage in passages for index in passage.ids), found, strict=True):
            if best.flags or best.repairs:
                logger.warning("sentence %d: %s", index, ", ".join(best.repairs + best.flags))
        return [list(map(self._for_fairseq, hypotheses)) for hypotheses in found]

    def _adapt(self, passage: Passage) -> ChangedWeights | None:
        return self.denoiser.learn(passage.sources, passage.number + 1)[0] if self.denoiser else None

    def _search(self, passages: list[Passage]) -> list[list[Hypothesis]]:
        documents = []
        for passage in passages:
            sources = as_sources(passage.sources, self._adapt(passage))
            if self.retriever:
                sources = self._with_memory(sources, Recollection(self.retriever, self.memory))
            if self.args.prefix_size > 0 and passage.targets:
                prefixes = ([*target, self.eos][: self.args.prefix_size] for target in passage.targets)
                sources = [replace(source, forced=prefix) for source, prefix in zip(sources, prefixes, strict=True)]
            documents.append(sources)
        return search_documents(self.model, documents, self.search)

    def _with_memory(self, sources: list[Source], recollection: Recollection) -> list[Source]:
        texts = [self.model.vocabulary.source.decode(source.tokens) for source in sources]
        guidance, changes = recollection.adapt(texts, texts)
        return [
            replace(source, neighbours=own.neighbours, changes=changes or source.changes)
            for source, own in zip(sources, guidance, strict=True)
        ]

    def _score(self, passages: list[Passage]) -> list[list[Hypothesis]]:
        found = []
        for group in [[passage] for passage in passages] if self.denoiser else [passages]:
            changes = self._adapt(group[0])
            model = changes.applied_to(self.model) if changes else self.model
            targets = [target for passage in group for target in passage.targets]
            scores = score_documents(model, [passage.sources for passage in group], targets, self.search.context)
            for target, log_probs in zip(targets, scores, strict=True):
                score = sum(log_probs) / len(log_probs) ** self.search.length_penalty
                found.append([Hypothesis(list(target), log_probs, score)])
        return found

    def _for_fairseq(self, hypothesis: Hypothesis) -> dict[str, Any]:
        return {
            "tokens": torch.tensor([*hypothesis.tokens, self.eos]),
            "score": hypothesis.score,
            "positional_scores": torch.tensor(hypothesis.log_probs),
            "alignment": None,
        }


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
