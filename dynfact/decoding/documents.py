"""The one loop that translates documents, whatever the architecture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice

import torch

from dynfact.decoding.backend import Progress
from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.checks import strays_from_draft
from dynfact.decoding.pieces import (
    PIECE_TOKENS,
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
from dynfact.models.batch import Batch, Encoded, History, Tokens, pack
from dynfact.models.context.base import DocumentModel

_GROUP_TOKENS = 16384  # encoded together: enough to fill batches with sentences of like length


@torch.no_grad()
def decode_documents(
    model: DocumentModel,
    documents: Sequence[Document],
    settings: SearchSettings,
    forced: Sequence[Tokens] = (),
    progress: Progress = lambda share: None,
) -> list[Outcome]:
    """One outcome for each sentence of all documents, in order. `forced` gives each one's first tokens."""
    cut = [[fitted(model, sentence) for sentence in document] for document in documents]
    counts = [len(parts) for document in cut for parts in document]
    starts = zip(accumulate(counts, initial=0), counts, forced, strict=False)
    forced_parts = {start: tokens for start, count, tokens in starts if count}
    parts = [list(chain.from_iterable(document)) for document in cut]
    outcomes = iter(_decode_fitted(model, parts, settings, forced_parts, progress))
    return [_join(list(islice(outcomes, count)), settings) for count in counts]


@torch.no_grad()
def draft(model: DocumentModel, sentences: Sequence[Tokens], settings: SearchSettings) -> dict[int, Tokens]:
    """Greedy translations without context, by index. Those that failed are left out."""
    greedy = replace(settings, beam=1, context=None, batch_sentences=settings.batch_sentences * settings.beam)
    outcomes = _decode_pieces(model.recast("sentence"), [sentences], greedy, {}, {}, lambda share: None, retry=False)
    return {index: outcome.tokens for index, outcome in enumerate(outcomes) if not outcome.flags}


def _decode_fitted(
    model: DocumentModel,
    documents: Sequence[Document],
    settings: SearchSettings,
    forced: Mapping[int, Tokens],
    progress: Progress,
) -> list[Outcome]:
    sentences = list(chain.from_iterable(documents))
    reader = with_context(model, settings.context)
    drafts = draft(model, sentences, settings) if reader.history == "draft" and settings.context != 0 else {}
    outcomes = _decode_pieces(reader, documents, settings, forced, drafts, progress)
    if reader is not model:
        firsts = set(accumulate(map(len, documents), initial=0))
        astray = [
            index
            for index, outcome in enumerate(outcomes)
            if index not in firsts
            and (outcome.flags or index not in drafts or strays_from_draft(outcome.tokens, drafts[index]))
        ]
        forced = {place: forced[index] for place, index in enumerate(astray) if index in forced}
        alone = _decode_pieces(model, [[sentences[i] for i in astray]], settings, forced, {}, lambda share: None)
        for index, outcome in zip(astray, alone, strict=True):
            outcomes[index] = replace(outcome, repairs=("without-context", *outcome.repairs))
    return outcomes


def _decode_pieces(
    model: DocumentModel,
    documents: Sequence[Document],
    settings: SearchSettings,
    forced: Mapping[int, Tokens],
    drafts: Mapping[int, Tokens],
    progress: Progress,
    retry: bool = True,
) -> list[Outcome]:
    sentences = list(chain.from_iterable(documents))
    work = sum(len(sentence) + 1 for sentence in sentences)
    outcomes: dict[int, Outcome] = {}
    for pieces in group_pieces(cut_documents(model, documents, settings.context), sentences, _GROUP_TOKENS):
        indices, wanted = rows_of(pieces)
        encoded, history = _encode(model, pieces, sentences, settings.context), History()
        forced_rows = {row: forced[index] for row, index in enumerate(indices) if index in forced}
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


def _encode(model: DocumentModel, pieces: Sequence[Piece], sentences: Sequence[Tokens], context: int | None) -> Encoded:
    encoded = Encoded(as_batch(pieces, sentences, context), [])
    for few in group_pieces(pieces, sentences, PIECE_TOKENS // 2):
        part = model.encode(as_batch(few, sentences, context))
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
