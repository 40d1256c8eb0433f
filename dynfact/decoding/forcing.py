"""Teacher forcing: how likely a model finds given translations."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from dynfact.decoding.search import greedy_drafts
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import (
    PIECE_TOKENS,
    Document,
    Source,
    as_sources,
    context_size,
    cut_documents,
    encode_sources,
    group_pieces,
    with_context,
)
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, Encoded, History, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy
from dynfact.models.ragged import send


def with_end_markers(model: DocumentModel, targets: Sequence[Tokens]) -> Tensor:
    """Return what a teacher-forced pass should predict: each target's tokens and end marker, laid end to end."""
    return send([token for row in targets for token in (*row, model.vocabulary.eos)], model.device, torch.long)


def forced_logits(model: DocumentModel, batch: Batch, targets: Sequence[Tokens]) -> Tensor:
    """predictions × vocabulary. A model that reads drafts gets real ones, as it will when it translates."""
    drafts = None
    if model.history == "draft":
        drafts = greedy_drafts(light_copy(model).eval(), dict(enumerate(as_sources(batch.sentences))), SearchSettings())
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
        batch = Batch([[sentences[index] for index in piece.read] for piece in pieces], context)
        given = [targets[index] for piece in pieces for index in piece.read]
        logits = forced_logits(model, batch, given).float()
        log_probs = -F.cross_entropy(logits, with_end_markers(model, given), reduction="none")
        by_row = log_probs.cpu().split([len(target) + 1 for target in given])
        is_own = [index in piece.own for piece in pieces for index in piece.read]
        scores += [row.tolist() for row, wanted in zip(by_row, is_own, strict=True) if wanted]
    return scores


def last_sentence_losses(
    model: DocumentModel, passages: Sequence[Sequence[Source]], targets: Sequence[Tokens], context: int | None
) -> Tensor:
    """For each passage, minus the log-probability of a translation of its last sentence, after the others."""
    model = with_context(model, context)
    encoded, history, rows = _read_context(model, passages, context)
    return _losses(model, encoded, history, dict(zip(rows, targets, strict=True)))


@torch.no_grad()
def score_alternatives(
    model: DocumentModel,
    passages: Sequence[Sequence[Source]],
    alternatives: Sequence[Sequence[Tokens]],
    context: int | None,
) -> list[list[float]]:
    """The log-probability of several translations of each passage's last sentence. Equal ones score exactly alike."""
    for number, (passage, targets) in enumerate(zip(passages, alternatives, strict=True), start=1):
        if len(passage[-1].tokens) > model.max_source_tokens or max(map(len, targets)) > model.max_target_tokens // 2:
            raise DynfactError(f"item {number} is too long for this model to score")
    model = with_context(model, context)
    scores: list[dict[tuple[int, ...], float]] = [{} for _ in passages]
    sizes = [1 + sum(len(source.tokens) for source in passage) for passage in passages]
    order = sorted(range(len(passages)), key=sizes.__getitem__)
    for run in tqdm(pack(sorted(sizes), PIECE_TOKENS // 2), delay=3, leave=False):
        chosen = order[run.start : run.stop]
        encoded, history, rows = _read_context(model, [passages[index] for index in chosen], context)
        for rank in range(max(len(alternatives[index]) for index in chosen)):
            index_of = {row: index for row, index in zip(rows, chosen, strict=True) if rank < len(alternatives[index])}
            losses = _losses(model, encoded, history, {row: alternatives[index_of[row]][rank] for row in index_of})
            for index, loss in zip(index_of.values(), losses.tolist(), strict=True):
                scores[index].setdefault(tuple(alternatives[index][rank]), -loss)
    return [[found[tuple(target)] for target in targets] for found, targets in zip(scores, alternatives, strict=True)]


def _read_context(
    model: DocumentModel, passages: Sequence[Sequence[Source]], context: int | None
) -> tuple[Encoded, History, list[int]]:
    """The encoded passages, what the model remembers of their translations, and the row of each last sentence."""

    def fits(source: Source) -> bool:
        too_long = len(source.translation or ()) > model.max_target_tokens
        return 0 < len(source.tokens) <= model.max_source_tokens and not too_long

    reach = context_size(model, context) + 1
    pieces = [[*filter(fits, passage[:-1]), passage[-1]][-reach:] for passage in passages]
    encoded, history = encode_sources(model, pieces, None, math.inf), History()
    known = {row: source.translation for row, source in enumerate(chain(*pieces)) if source.translation is not None}
    if model.history != "none":
        for rows in encoded.batch.steps() if model.recurrent else [list(known)]:
            model.remember(history, encoded, {row: known[row] for row in rows if row in known})
    return encoded, history, [piece[-1] for piece in encoded.batch.pieces]


def _losses(model: DocumentModel, encoded: Encoded, history: History, targets: Mapping[int, Tokens]) -> Tensor:
    """For each of the given rows, minus the log-probability of its tokens and end marker."""
    features = torch.cat(list(model.force(encoded, dict(targets), history).values()))
    wanted = with_end_markers(model, list(targets.values()))
    losses = F.cross_entropy(model.logits_to_score(features, wanted).float(), wanted, reduction="none")
    return torch.stack([row.sum() for row in losses.split([len(target) + 1 for target in targets.values()])])
