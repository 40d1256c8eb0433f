"""Our document loop in the place of fairseq's sequence generator."""

import logging
import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch

from dynfact.adaptation.feedback import CorrectedAnswers, OwnAnswers
from dynfact.adaptation.flags import given_flags
from dynfact.adaptation.objective import Feedback
from dynfact.adaptation.settings import Denoising
from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.sentences import Outcome
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel
from dynfact.plugin.datasets import Passage
from dynfact.translation.engine import Engine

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
    def __init__(self, model: DocumentModel, args: Namespace) -> None:
        if not 1 <= args.nbest <= args.beam:
            raise DynfactError(f"--nbest must be between 1 and --beam {args.beam}, not {args.nbest}")
        tuning = given_flags(args, Denoising)
        feedback = _feedback(model, args)
        denoising = Denoising(**tuning) if model.adapter or tuning or feedback else None
        self.engine = Engine(model, search_settings(vars(args)), denoising, feedback)
        self.eos, self.args = model.vocabulary.eos, args

    def generate(self, passages: list[Passage]) -> list[list[dict[str, Any]]]:
        """For each sentence, its hypotheses in fairseq's form."""
        documents, names = (
            [passage.sources for passage in passages],
            [passage.number + 1 for passage in passages],
        )
        if self.args.score_reference:
            outcomes, _ = self.engine.run(documents, names, lambda part: self._score(passages[part]))
        else:
            size = self.args.prefix_size
            forced = [[*target, self.eos][:size] for passage in passages for target in passage.targets if size > 0]
            outcomes, _ = self.engine.decode(documents, names, forced)
        for index, outcome in zip((index for passage in passages for index in passage.ids), outcomes, strict=True):
            if outcome.flags or outcome.repairs:
                logger.warning("sentence %d: %s", index, ", ".join(outcome.repairs + outcome.flags))
        return [list(map(self._for_fairseq, outcome.hypotheses)) for outcome in outcomes]

    def _score(self, passages: list[Passage]) -> list[Outcome]:
        model, search = self.engine.model, self.engine.search
        documents = [passage.sources for passage in passages]
        targets = [target for passage in passages for target in passage.targets]
        scores = score_documents(model, documents, targets, search.context)
        return [
            Outcome([Hypothesis(list(target), log_probs, sum(log_probs) / len(log_probs) ** search.length_penalty)])
            for target, log_probs in zip(targets, scores, strict=True)
        ]

    def _for_fairseq(self, hypothesis: Hypothesis) -> dict[str, Any]:
        return {
            "tokens": torch.tensor([*hypothesis.tokens, self.eos]),
            "score": hypothesis.score,
            "positional_scores": torch.tensor(hypothesis.log_probs),
            "alignment": None,
        }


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
