"""The one loop that translates documents, whatever the architecture."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby, islice

import torch

from dynfact.decoding.backend import Progress
from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.checks import strays_from_draft
from dynfact.decoding.pieces import (
    Document,
    Piece,
    as_batch,
    cut_documents,
    fitted,
    group_pieces,
    rows_of,
    with_context,
)
from dynfact.decoding.sentences import Outcome, search_rows
from dynfact.decoding.settings import SearchSettings
from dynfact.models.batch import Batch, Encoded, History, Scope, Tokens, pack
from dynfact.models.context.base import DocumentModel

_GROUP_BATCHES = 8  # encoded together: enough to fill batches with sentences of like length


@dataclass(frozen=True)
class _Job:
    documents: Sequence[Document]
    scopes: Sequence[Scope]
    """For each sentence of all documents."""
    forced: Mapping[int, Tokens]

    @property
    def sentences(self) -> list[Tokens]:
        return list(chain.from_iterable(self.documents))

    def apart(self, indices: Sequence[int]) -> "_Job":
        """Some of the sentences, each as a document of its own."""
        sentences = self.sentences
        forced = {place: self.forced[index] for place, index in enumerate(indices) if index in self.forced}
        return _Job([[sentences[index]] for index in indices], [self.scopes[index] for index in indices], forced)


@torch.no_grad()
def decode_documents(
    model: DocumentModel,
    documents: Sequence[Document],
    settings: SearchSettings,
    forced: Sequence[Tokens] = (),
    progress: Progress = lambda share: None,
    scopes: Sequence[Scope] = (),
) -> list[Outcome]:
    """One outcome for each sentence of all documents, in order.

    `forced` gives each sentence's first tokens, and `scopes` the weights with which each document is encoded.
    """
    cut = [[fitted(model, sentence) for sentence in document] for document in documents]
    counts = [len(parts) for document in cut for parts in document]
    starts = zip(accumulate(counts, initial=0), counts, forced, strict=False)
    forced_parts = {start: tokens for start, count, tokens in starts if count}
    parts = [list(chain.from_iterable(document)) for document in cut]
    own = [scope for scope, document in zip(scopes or [nullcontext] * len(parts), parts, strict=True) for _ in document]
    outcomes = iter(_decode_fitted(model, _Job(parts, own, forced_parts), settings, progress))
    return [_join(list(islice(outcomes, count)), settings) for count in counts]


@torch.no_grad()
def draft(model: DocumentModel, sentences: Sequence[Tokens], settings: SearchSettings) -> dict[int, Tokens]:
    """Greedy translations without context, by index. Those that failed are left out."""
    return _draft(model, _Job([sentences], [nullcontext] * len(sentences), {}), range(len(sentences)), settings)


def _draft(model: DocumentModel, job: _Job, indices: Sequence[int], settings: SearchSettings) -> dict[int, Tokens]:
    greedy = replace(settings, beam=1, context=None, batch_sentences=settings.batch_sentences * settings.beam)
    outcomes = _decode_pieces(model.recast("sentence"), replace(job.apart(indices), forced={}), greedy, {}, retry=False)
    return {index: outcome.tokens for index, outcome in zip(indices, outcomes, strict=True) if not outcome.flags}


def _decode_fitted(model: DocumentModel, job: _Job, settings: SearchSettings, progress: Progress) -> list[Outcome]:
    reader, firsts = with_context(model, settings.context), set(accumulate(map(len, job.documents), initial=0))
    reading = [it for it, sentence in enumerate(job.sentences) if it not in firsts and reader.wants_context(sentence)]
    drafts = {}
    if reader.history == "draft" and settings.context != 0:
        needed = {it - back for it in reading for back in range(1 + (reader.window or 0))} if reader.cues else None
        drafts = _draft(model, job, range(len(job.scopes)) if needed is None else sorted(needed), settings)
    outcomes = _decode_pieces(reader, job, settings, drafts, progress)
    if reader.may_stray and settings.context != 0:
        astray = [
            index
            for index in reading
            if outcomes[index].flags or index not in drafts or strays_from_draft(outcomes[index].tokens, drafts[index])
        ]
        alone = _decode_pieces(model.recast("sentence"), job.apart(astray), settings, {})
        for index, outcome in zip(astray, alone, strict=True):
            outcomes[index] = replace(outcome, repairs=("without-context", *outcome.repairs))
    return outcomes


def _decode_pieces(
    model: DocumentModel,
    job: _Job,
    settings: SearchSettings,
    drafts: Mapping[int, Tokens],
    progress: Progress = lambda share: None,
    retry: bool = True,
) -> list[Outcome]:
    sentences, group_tokens = job.sentences, _GROUP_BATCHES * max(settings.batch_tokens, SearchSettings.batch_tokens)
    work = sum(len(sentence) + 1 for sentence in sentences)
    outcomes: dict[int, Outcome] = {}
    for pieces in group_pieces(cut_documents(model, job.documents, settings.context), sentences, group_tokens):
        indices, wanted = rows_of(pieces)
        encoded, history = _encode(model, pieces, sentences, job.scopes, settings), History()
        forced_rows = {row: job.forced[index] for row, index in enumerate(indices) if index in job.forced}
        for piece in encoded.batch.pieces if drafts else ():
            model.remember(history, encoded, {row: drafts[indices[row]] for row in piece if indices[row] in drafts})
        for step in encoded.batch.steps() if model.history == "sequential" else [wanted]:
            for rows in _by_length(encoded.batch, step, settings):
                found = search_rows(model, encoded, rows, history, settings, forced_rows, retry)
                outcomes |= {indices[row]: outcome for row, outcome in found.items()}
                if model.history == "sequential":
                    model.remember(history, encoded, {row: it.tokens for row, it in found.items() if not it.flags})
                progress(sum(len(encoded.batch.sentences[row]) + 1 for row in rows) / work)
    return [outcomes[index] for index in range(len(sentences))]


def _encode(
    model: DocumentModel,
    pieces: Sequence[Piece],
    sentences: Sequence[Tokens],
    scopes: Sequence[Scope],
    settings: SearchSettings,
) -> Encoded:
    own = [scopes[index] for piece in pieces for index in piece.read]
    encoded = Encoded(as_batch(pieces, sentences, settings.context), [], scopes=own)
    for scope, alike in groupby(pieces, lambda piece: scopes[piece.own.start]):
        with scope():
            for few in group_pieces(list(alike), sentences, settings.batch_tokens // 2):
                part = model.encode(as_batch(few, sentences, settings.context))
                encoded.states += part.states
                encoded.context += part.context
    return encoded


def _by_length(batch: Batch, rows: Sequence[int], settings: SearchSettings) -> Iterator[list[int]]:
    ordered = sorted(rows, key=lambda row: len(batch.sentences[row]))
    sizes = [len(batch.sentences[row]) + 1 for row in ordered]
    return (ordered[run.start : run.stop] for run in pack(sizes, settings.batch_tokens, settings.batch_sentences))


def _join(parts: list[Outcome], settings: SearchSettings) -> Outcome:
    """The outcome of a sentence from those of its parts: the best of each, the second best of each, and so on."""
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return Outcome([Hypothesis([], [0.0], 0.0)])
    hypotheses = []
    for ranked in zip(*(part.hypotheses for part in parts), strict=False):
        log_probs = [value for part in ranked for value in part.log_probs[:-1]] + ranked[-1].log_probs[-1:]
        score = sum(log_probs) / len(log_probs) ** settings.length_penalty
        hypotheses.append(Hypothesis([token for part in ranked for token in part.tokens], log_probs, score))
    flags = dict.fromkeys(flag for part in parts for flag in part.flags)
    repairs = dict.fromkeys(["split", *(repair for part in parts for repair in part.repairs)])
    return Outcome(hypotheses, tuple(flags), tuple(repairs))
