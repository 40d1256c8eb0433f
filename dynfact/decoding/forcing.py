"""Teacher forcing: how likely a model finds given translations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor, nn

from dynfact.decoding.documents import draft
from dynfact.decoding.pieces import (
    PIECE_TOKENS,
    Document,
    as_batch,
    cut_documents,
    group_pieces,
    rows_of,
    with_context,
)
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, Tokens
from dynfact.models.context.base import DocumentModel


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Switch dropout off, and afterwards give each module its own mode back."""
    modes = {module: module.training for module in model.modules()}
    try:
        for module in modes:
            module.training = False
        yield
    finally:
        for module, training in modes.items():
            module.training = training


def with_end_markers(model: DocumentModel, targets: Sequence[Tokens]) -> Tensor:
    """What each of a teacher-forced pass's predictions should be."""
    return torch.tensor([token for row in targets for token in (*row, model.vocabulary.eos)], device=model.device)


def forced_logits(model: DocumentModel, batch: Batch, targets: Sequence[Tokens]) -> Tensor:
    """predictions × vocabulary. A model that reads drafts gets real ones, as it will when it translates."""
    drafts = None
    if model.history == "draft":
        with evaluating(model):
            drafts = draft(model, batch.sentences, SearchSettings())
    return model.logits(model(batch, targets, drafts))


@torch.no_grad()
def score_documents(
    model: DocumentModel, documents: Sequence[Document], targets: Sequence[Tokens], context: int | None = None
) -> list[list[float]]:
    """For each sentence of all documents, the log-probabilities of its target's tokens and end marker."""
    sentences = list(chain.from_iterable(documents))
    for source, target in zip(sentences, targets, strict=True):
        if len(source) > model.max_source_tokens or len(target) > model.max_target_tokens:
            raise DynfactError(f"a pair of {len(source)} and {len(target)} tokens is too long for this model to score")
    model = with_context(model, context)
    scores = []
    for pieces in group_pieces(cut_documents(model, documents, context), sentences, PIECE_TOKENS // 2):
        indices, wanted = rows_of(pieces)
        given = [targets[index] for index in indices]
        logits = forced_logits(model, as_batch(pieces, sentences, context), given).float()
        log_probs = -nn.functional.cross_entropy(logits, with_end_markers(model, given), reduction="none")
        by_row = log_probs.cpu().split([len(target) + 1 for target in given])
        scores += [by_row[row].tolist() for row in wanted]
    return scores
