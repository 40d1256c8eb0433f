"""The one search for the translations of sentences in their context, whatever the architecture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import torch

from dynfact.decoding.encoding import Documents, EncodedDocuments, Found, Member, read_in_groups
from dynfact.decoding.hypotheses import Hypotheses, Hypothesis
from dynfact.decoding.monitor import Watch
from dynfact.decoding.pronouns import choose_pronouns
from dynfact.decoding.rows import search_and_check, strays_from_draft
from dynfact.decoding.settings import Progress, SearchSettings, no_progress
from dynfact.decoding.sources import Source, cut_to_fit, longest_part, rounded_down, with_context
from dynfact.languages import language_of
from dynfact.models.batch import Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.devices import in_batches_that_fit


def search_documents(
    model: DocumentModel,
    documents: Documents,
    settings: SearchSettings,
    watch: Watch | None = None,
    progress: Progress = no_progress,
) -> list[Hypotheses]:
    """The hypotheses of each sentence that is more than context, in order. The best of each comes first."""
    return search_with_ensemble([Member(model, documents)], settings, watch, progress)


@torch.no_grad()
def search_with_ensemble(
    members: Sequence[Member], settings: SearchSettings, watch: Watch | None = None, progress: Progress = no_progress
) -> list[Hypotheses]:
    """As `search_documents`, by the mean of the members' probabilities. Each reads its own kind of context."""
    narrowest = min((member.model for member in members), key=longest_part)
    in_parts = []
    for member in members:
        cut = [[_parts_of(narrowest, source) for source in document] for document in member.documents]
        in_parts.append(Member(member.model, [list(chain.from_iterable(parts)) for parts in cut]))
    found = _search_in_context(in_parts, settings, watch, progress)
    in_order = (found[index] for index in sorted(found))
    return [
        _join(list(islice(in_order, len(parts))), settings)
        for source, parts in zip(members[-1].sources, chain(*cut), strict=True)
        if not source.is_context
    ]


@torch.no_grad()
def greedy_drafts(model: DocumentModel, sources: Mapping[int, Source], settings: SearchSettings) -> dict[int, Tokens]:
    """Quick translations without context, under their sources' keys. Those that failed are left out."""
    at_once = settings.batch_size * settings.beam
    greedy = replace(settings, beam=1, strategy=None, context=None, attention=False, batch_size=at_once)
    alone = [[replace(source, forced=())] for source in sources.values()]
    found = _search([Member(model.recast("sentence"), alone)], greedy, retry=False)
    return {key: found[index][0].tokens for index, key in enumerate(sources) if not found[index][0].flags}


def _parts_of(model: DocumentModel, source: Source) -> list[Source]:
    """A sentence in parts that fit the model. If it is context and too long, its translation is left out."""
    parts = cut_to_fit(model, source.tokens)
    if len(parts) == 1 and len(source.translation or ()) <= model.max_target_tokens:
        return [source]
    later = replace(source, forced=(), lead_in=())
    return [
        replace(later if index else source, tokens=tokens, translation=None, number=hash((source.number, index)))
        for index, tokens in enumerate(parts)
    ]


def _search_in_context(
    members: Sequence[Member], settings: SearchSettings, watch: Watch | None, progress: Progress
) -> Found:
    """A model that reads drafts gets them first."""
    readers = [replace(member, model=with_context(member.model, settings.context)) for member in members]
    model, reader = members[0].model, readers[0].model
    has_genders = language_of(model.vocabulary.target.language).other_genders
    if len(members) == 1 and reader is not model and reader.cues and has_genders:
        alone = _search(members, replace(settings, attention=True), watch=watch, progress=progress)
        return choose_pronouns(reader, members[0].documents, alone, settings)
    if settings.context == 0:
        return _search(readers, settings, watch=watch, progress=progress)
    readers = [_with_drafts(own, settings) if own.model.history == "draft" else own for own in readers]
    found = _search(readers, settings, watch=watch, progress=progress)
    return found | _again_without_context(readers, found, settings)


def _with_drafts(member: Member, settings: SearchSettings) -> Member:
    window = member.model.window
    read = {index - back for index in member.sentences_with_context() for back in range(1 + (window or 0))}
    to_draft = {
        index: source
        for index, source in enumerate(member.sources)
        if not source.is_context and (window is None or index in read)
    }
    return replace(member, drafts=greedy_drafts(member.model, to_draft, settings))


def _again_without_context(members: Sequence[Member], found: Found, settings: SearchSettings) -> Found:
    """New hypotheses for the sentences that their context led astray."""
    straying = next((member for member in members if member.model.may_stray), None)
    if straying is None:
        return {}

    def is_astray(index: int) -> bool:
        best, draft = found[index][0], straying.drafts.get(index)
        return bool(best.flags) or draft is None or strays_from_draft(best.tokens, draft)

    def alone(member: Member) -> Member:
        model = member.model.recast("sentence") if member.model.may_stray else member.model
        return Member(model, [[member.sources[index]] for index in astray])

    astray = list(filter(is_astray, straying.sentences_with_context()))
    again = _search(list(map(alone, members)), settings)
    return {
        index: [
            replace(own, repairs=("without-context", *own.repairs), uncertainty=found[index][0].uncertainty)
            for own in again[place]
        ]
        for place, index in enumerate(astray)
    }


def _search(
    members: Sequence[Member],
    settings: SearchSettings,
    *,
    retry: bool = True,
    watch: Watch | None = None,
    progress: Progress = no_progress,
) -> Found:
    sizes = {index: len(source.tokens) + 1 for index, source in enumerate(members[0].sources) if not source.is_context}
    work = sum(sizes.values())
    found: Found = {}

    def search(readings: Sequence[EncodedDocuments], batch: Sequence[int]) -> list[Hypotheses]:
        return search_and_check([reading.rows(batch) for reading in readings], settings, retry, watch)

    for readings, steps in read_in_groups(members, settings):
        for step in steps:
            batches = _batches({index: sizes[index] for index in step if index in sizes}, settings)
            for batch, results in in_batches_that_fit(partial(search, readings), batches):
                found.update(zip(batch, results, strict=True))
                progress(sum(sizes[index] for index in batch) / work)
            for reading in readings:
                reading.remember(step, found)
    return found


def _batches(sizes: Mapping[int, int], settings: SearchSettings) -> Iterator[list[int]]:
    """The keys of `sizes`, from the shortest sentence to the longest."""
    ordered, start = sorted(sizes, key=sizes.__getitem__), 0
    while waiting := ordered[start : start + settings.batch_size]:
        fitting = len(pack([sizes[index] for index in waiting], settings.batch_tokens)[0])
        count = rounded_down(fitting, settings.batch_multiple)
        yield waiting[:count]
        start += count


def _join(parts: list[Hypotheses], settings: SearchSettings) -> Hypotheses:
    """A sentence's hypotheses from those of its parts: the best of each, the second best of each, and so on."""
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return [Hypothesis([], [0.0], 0.0)]
    joined = []
    for ranked in zip(*parts, strict=False):
        log_probs = [value for part in ranked for value in part.log_probs[:-1]] + ranked[-1].log_probs[-1:]
        blocks = [torch.from_numpy(part.attention) for part in ranked if part.attention is not None]
        joined.append(
            Hypothesis(
                tokens=[token for part in ranked for token in part.tokens],
                log_probs=log_probs,
                score=sum(log_probs) / len(log_probs) ** settings.length_penalty,
                flags=tuple(dict.fromkeys(flag for part in ranked for flag in part.flags)),
                repairs=tuple(dict.fromkeys(["split", *(repair for part in ranked for repair in part.repairs)])),
                uncertainty=max(part.uncertainty for part in ranked),
                attention=torch.block_diag(*blocks).numpy() if len(blocks) == len(ranked) else None,
            )
        )
    return joined
