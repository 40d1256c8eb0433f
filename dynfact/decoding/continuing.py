"""One more sentence after some whose translations are given: searching for it, or scoring candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from dynfact.decoding.backend import Watch
from dynfact.decoding.checks import strays_from_draft
from dynfact.decoding.documents import decode_documents, draft
from dynfact.decoding.forcing import with_end_markers
from dynfact.decoding.monitor import Monitor
from dynfact.decoding.pieces import PIECE_TOKENS, fitted, with_context
from dynfact.decoding.sentences import Outcome, search_rows
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, Encoded, History, Tokens, pack
from dynfact.models.context.base import DocumentModel


@dataclass(frozen=True)
class Continuation:
    source: Tokens
    context: Sequence[tuple[Tokens, Tokens]] = ()
    """Earlier sentences with their translations, oldest first."""

    @classmethod
    def of(cls, model: DocumentModel, source: str, context: Sequence[tuple[str, str]] = ()) -> "Continuation":
        """Context that is empty, or too long for the model, is left out."""
        sides = model.vocabulary.source, model.vocabulary.target
        pairs = [(sides[0].encode(left), sides[1].encode(right)) for left, right in context]
        fitting = [(a, b) for a, b in pairs if 0 < len(a) <= model.max_source_tokens >= len(b)]
        return cls(sides[0].encode(source), [pair for pair in fitting if len(pair[1]) <= model.max_target_tokens])

    @property
    def size(self) -> int:
        return len(self.source) + 1 + sum(len(source) for source, _ in self.context)


def context_size(model: DocumentModel, context: int | None) -> int:
    """How many earlier sentences `model` can use."""
    if context is not None:
        return context
    return model.config.piece_sentences - 1 if model.window is None else model.window


def read_context(
    model: DocumentModel, continuations: Sequence[Continuation], context: int | None
) -> tuple[Encoded, History, list[int]]:
    """The encoded sentences, what the model remembers of the given translations, and the row of each last sentence."""
    size = context_size(model, context)
    contexts = [list(it.context[-size:]) if size else [] for it in continuations]
    batch = Batch([[*(s for s, _ in pairs), it.source] for pairs, it in zip(contexts, continuations, strict=True)])
    encoded, history = model.encode(batch), History()
    given = {
        row: target
        for piece, pairs in zip(batch.pieces, contexts, strict=True)
        for row, (_, target) in zip(piece, pairs, strict=False)
    }
    if model.history != "none":
        for rows in batch.steps() if model.recurrent else [list(given)]:
            model.remember(history, encoded, {row: given[row] for row in rows if row in given})
    return encoded, history, [piece[-1] for piece in batch.pieces]


@torch.no_grad()
def search_continuations(
    model: DocumentModel,
    continuations: Sequence[Continuation],
    forced: Sequence[Tokens],
    settings: SearchSettings,
    watch: Watch | None = None,
) -> list[tuple[Outcome, float]]:
    """For each, its outcome and its highest uncertainty."""
    reader, results = with_context(model, settings.context), {}
    for index, item in enumerate(continuations):
        if len(fitted(model, item.source)) != 1:
            results[index] = decode_documents(model, [[item.source]], settings, [forced[index]])[0], 0.0
    order = sorted(set(range(len(continuations))) - results.keys(), key=lambda it: (continuations[it].size, it))
    for run in pack([continuations[it].size for it in order], settings.batch_tokens, settings.batch_sentences):
        chosen = order[run.start : run.stop]
        encoded, history, rows = read_context(reader, [continuations[it] for it in chosen], settings.context)
        prefixes = {row: forced[index] for row, index in zip(rows, chosen, strict=True)}
        with Monitor(model, watch, len(rows)) as monitor:
            found = search_rows(
                reader, encoded, rows, history, settings, prefixes, pauses=monitor.pauses if watch else None
            )
        results |= {index: (found[row], peak) for index, row, peak in zip(chosen, rows, monitor.peaks, strict=True)}
    checked = [it for it in order if continuations[it].context and reader.wants_context(continuations[it].source)]
    if reader.may_stray and settings.context != 0 and checked:
        drafts = draft(model, [continuations[it].source for it in checked], settings)
        astray = [
            index
            for place, index in enumerate(checked)
            if results[index][0].flags or strays_from_draft(results[index][0].tokens, drafts.get(place, ()))
        ]
        alone = [Continuation(continuations[it].source) for it in astray]
        again = search_continuations(model, alone, [forced[it] for it in astray], settings)
        for index, (outcome, _) in zip(astray, again, strict=True):
            results[index] = replace(outcome, repairs=("without-context", *outcome.repairs)), results[index][1]
    return [results[index] for index in range(len(continuations))]


def token_losses(
    model: DocumentModel, encoded: Encoded, history: History, targets: dict[int, Tokens]
) -> Sequence[Tensor]:
    """For each of the given rows, minus the log-probability of each token and of the end marker."""
    logits = model.logits(torch.cat(list(model.force(encoded, targets, history).values()))).float()
    losses = F.cross_entropy(logits, with_end_markers(model, list(targets.values())), reduction="none")
    return losses.split([len(target) + 1 for target in targets.values()])


@torch.no_grad()
def score_continuations(
    model: DocumentModel,
    continuations: Sequence[Continuation],
    candidates: Sequence[Sequence[Tokens]],
    context: int | None,
) -> list[list[float]]:
    """The log-probability of each candidate. Equal candidates get exactly equal scores."""
    for index, (item, targets) in enumerate(zip(continuations, candidates, strict=True)):
        if len(item.source) > model.max_source_tokens or max(map(len, targets)) > model.max_target_tokens // 2:
            raise DynfactError(f"item {index + 1} is too long for this model to score")
    model = with_context(model, context)
    scores: list[dict[tuple[int, ...], float]] = [{} for _ in continuations]
    order = sorted(range(len(continuations)), key=lambda index: continuations[index].size)
    for run in tqdm(pack([continuations[index].size for index in order], PIECE_TOKENS // 2), delay=3, leave=False):
        chosen = order[run.start : run.stop]
        encoded, history, rows = read_context(model, [continuations[index] for index in chosen], context)
        for rank in range(max(len(candidates[index]) for index in chosen)):
            own = {row: index for row, index in zip(rows, chosen, strict=True) if rank < len(candidates[index])}
            losses = token_losses(model, encoded, history, {row: candidates[it][rank] for row, it in own.items()})
            for index, loss in zip(own.values(), torch.stack([it.sum() for it in losses]).tolist(), strict=True):
                scores[index].setdefault(tuple(candidates[index][rank]), -loss)
    return [[found[tuple(it)] for it in targets] for found, targets in zip(scores, candidates, strict=True)]
