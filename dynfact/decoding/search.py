"""The one search for the translations of sentences in their context, whatever the architecture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, islice

import torch

from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.cutting import Piece, cut_documents, cut_to_fit, group_pieces, with_context
from dynfact.decoding.faults import strays_from_draft
from dynfact.decoding.monitor import Watch
from dynfact.decoding.pronouns import choose_pronouns
from dynfact.decoding.rows import search_rows
from dynfact.decoding.search_settings import Progress, SearchSettings, no_progress
from dynfact.decoding.sources import Source, apply_common_changes, encode_sources
from dynfact.languages.pronouns import other_genders
from dynfact.models.batch import Batch, Encoded, History, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.halving import in_batches_that_fit

Documents = Sequence[Sequence[Source]]
Found = dict[int, list[Hypothesis]]
"""Hypotheses, best first, by the index of their sentence among those of all documents."""

_BATCHES_ENCODED_TOGETHER = 8  # enough to fill batches with sentences of like length


@torch.no_grad()
def search_documents(
    model: DocumentModel,
    documents: Documents,
    settings: SearchSettings,
    watch: Watch | None = None,
    progress: Progress = no_progress,
) -> list[list[Hypothesis]]:
    """The hypotheses of each sentence that is more than context, in order. The best of each comes first."""
    model, documents = apply_common_changes(model, documents)
    cut = [[_parts_of(model, source) for source in document] for document in documents]
    found = _search_in_context(model, [list(chain.from_iterable(parts)) for parts in cut], settings, watch, progress)
    in_order = (found[index] for index in sorted(found))
    return [
        _join(list(islice(in_order, len(parts))), settings)
        for source, parts in zip(chain(*documents), chain(*cut), strict=True)
        if not source.is_context
    ]


@torch.no_grad()
def greedy_drafts(model: DocumentModel, sources: Mapping[int, Source], settings: SearchSettings) -> dict[int, Tokens]:
    """Quick translations without context, under their sources' keys. Those that failed are left out."""
    greedy = replace(
        settings, beam=1, context=None, attention=False, batch_sentences=settings.batch_sentences * settings.beam
    )
    alone = [[replace(source, forced=())] for source in sources.values()]
    found = _search(model.recast("sentence"), alone, greedy, retry=False)
    return {key: found[index][0].tokens for index, key in enumerate(sources) if not found[index][0].flags}


def _parts_of(model: DocumentModel, source: Source) -> list[Source]:
    """A sentence in parts that fit the model. If it is context and too long, its translation is left out."""
    parts = cut_to_fit(model, source.tokens)
    if len(parts) == 1 and len(source.translation or ()) <= model.max_target_tokens:
        return [source]
    later = replace(source, forced=(), lead_in=())
    return [
        replace(source if index == 0 else later, tokens=tokens, translation=None) for index, tokens in enumerate(parts)
    ]


def _search_in_context(
    model: DocumentModel, documents: Documents, settings: SearchSettings, watch: Watch | None, progress: Progress
) -> Found:
    """A model that reads drafts gets them first. A sentence that its context led astray is searched again, alone."""
    reader, sources = with_context(model, settings.context), list(chain(*documents))
    if reader is not model and reader.cues and other_genders(model.vocabulary.target.language):
        alone = _search(model, documents, replace(settings, attention=True), watch=watch, progress=progress)
        return choose_pronouns(reader, documents, alone, settings)
    if reader.history != "draft" or settings.context == 0:
        return _search(reader, documents, settings, watch=watch, progress=progress)

    first_sentences = set(accumulate(map(len, documents), initial=0))
    readers = [
        index
        for index, source in enumerate(sources)
        if not source.is_context and index not in first_sentences and reader.wants_context(source.tokens)
    ]
    read = {index - back for index in readers for back in range(1 + (reader.window or 0))}
    to_draft = {
        index: source
        for index, source in enumerate(sources)
        if not source.is_context and (reader.window is None or index in read)
    }
    drafts = greedy_drafts(model, to_draft, settings)
    found = _search(reader, documents, settings, drafts, watch=watch, progress=progress)

    def is_astray(index: int) -> bool:
        best = found[index][0]
        return bool(best.flags) or index not in drafts or strays_from_draft(best.tokens, drafts[index])

    astray = list(filter(is_astray, readers)) if reader.may_stray else []
    again = _search(model.recast("sentence"), [[sources[index]] for index in astray], settings)
    for place, index in enumerate(astray):
        uncertainty = found[index][0].uncertainty
        found[index] = [
            replace(hypothesis, repairs=("without-context", *hypothesis.repairs), uncertainty=uncertainty)
            for hypothesis in again[place]
        ]
    return found


def _search(
    model: DocumentModel,
    documents: Documents,
    settings: SearchSettings,
    drafts: Mapping[int, Tokens] | None = None,
    *,
    retry: bool = True,
    watch: Watch | None = None,
    progress: Progress = no_progress,
) -> Found:
    sources = list(chain(*documents))
    known = {index: source.translation for index, source in enumerate(sources) if source.translation is not None}
    known |= drafts or {}
    work = sum(len(source.tokens) + 1 for source in sources if not source.is_context)
    found: Found = {}

    def search(encoded: Encoded, history: History, rows: Sequence[tuple[int, Source]]) -> Found:
        return search_rows(model, encoded, history, dict(rows), settings, retry, watch)

    for pieces in _groups_to_encode(model, documents, settings):
        index_of = [index for piece in pieces for index in piece.read]  # by row of the batch
        is_wanted = [index in piece.own and not sources[index].is_context for piece in pieces for index in piece.read]
        read = [[sources[index] for index in piece.read] for piece in pieces]
        encoded, history = encode_sources(model, read, settings.context, settings.batch_tokens // 2), History()
        batch = encoded.batch
        for piece in batch.pieces if model.history == "draft" else ():
            model.remember(history, encoded, {row: known[index_of[row]] for row in piece if index_of[row] in known})
        # A model that reads its own translations takes the first sentence of all pieces, then the second, and so on.
        for step in batch.steps() if model.history == "sequential" else [list(batch.rows)]:
            batches = _batches(batch, [row for row in step if is_wanted[row]], settings)
            wanted = ([(row, sources[index_of[row]]) for row in rows] for rows in batches)
            for _, results in in_batches_that_fit(partial(search, encoded, history), wanted):
                for row, hypotheses in results.items():
                    found[index_of[row]] = hypotheses
                    if model.history == "sequential" and not hypotheses[0].flags:
                        known[index_of[row]] = hypotheses[0].tokens
                progress(sum(len(batch.sentences[row]) + 1 for row in results) / work)
            if model.history == "sequential":
                model.remember(history, encoded, {row: known[index_of[row]] for row in step if index_of[row] in known})
    return found


def _groups_to_encode(model: DocumentModel, documents: Documents, settings: SearchSettings) -> Iterator[list[Piece]]:
    """The pieces that have a sentence to translate. Within a group and one set of weights, the shortest come first."""
    sources = list(chain(*documents))
    sentences = [source.tokens for source in sources]
    pieces = cut_documents(model, [[source.tokens for source in document] for document in documents], settings.context)
    pieces = [piece for piece in pieces if not all(sources[index].is_context for index in piece.own)]
    rank = {changes: place for place, changes in enumerate(dict.fromkeys(source.changes for source in sources))}

    def order(piece: Piece) -> tuple[int, int]:
        return rank[sources[piece.own.start].changes], sum(len(sentences[index]) for index in piece.read)

    room = _BATCHES_ENCODED_TOGETHER * max(settings.batch_tokens, SearchSettings.batch_tokens)
    return (sorted(group, key=order) for group in group_pieces(pieces, sentences, room))


def _batches(batch: Batch, rows: Sequence[int], settings: SearchSettings) -> Iterator[list[int]]:
    ordered = sorted(rows, key=lambda row: len(batch.sentences[row]))
    sizes = [len(batch.sentences[row]) + 1 for row in ordered]
    return (ordered[run.start : run.stop] for run in pack(sizes, settings.batch_tokens, settings.batch_sentences))


def _join(parts: list[list[Hypothesis]], settings: SearchSettings) -> list[Hypothesis]:
    """A sentence's hypotheses from those of its parts: the best of each, the second best of each, and so on."""
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return [Hypothesis([], [0.0], 0.0)]
    joined = []
    for ranked in zip(*parts, strict=False):
        log_probs = [value for part in ranked for value in part.log_probs[:-1]] + ranked[-1].log_probs[-1:]
        joined.append(
            Hypothesis(
                tokens=[token for part in ranked for token in part.tokens],
                log_probs=log_probs,
                score=sum(log_probs) / len(log_probs) ** settings.length_penalty,
                flags=tuple(dict.fromkeys(flag for part in ranked for flag in part.flags)),
                repairs=tuple(dict.fromkeys(["split", *(repair for part in ranked for repair in part.repairs)])),
                uncertainty=max(part.uncertainty for part in ranked),
            )
        )
    return joined
