"""Context for pronouns alone.

A model that was trained on single sentences translates a little worse with context, and much more slowly. So it
translates without, and the sentence before is read only to choose among the genders of a pronoun.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.pronoun_swaps import Pronouns, Swap
from dynfact.decoding.reading import Member
from dynfact.decoding.search_settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.decoding.variants import Variants, score_variants
from dynfact.languages.pronouns import head_start
from dynfact.models.batch import pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.halving import in_batches_that_fit


def choose_pronouns(
    reader: DocumentModel,
    documents: Sequence[Sequence[Source]],
    found: dict[int, list[Hypothesis]],
    settings: SearchSettings,
) -> dict[int, list[Hypothesis]]:
    """`found` has hypotheses that were searched without context, by their sentence's index among all."""
    member, found = Member(reader, documents), dict(found)
    sources, readers = member.sources, member.sentences_with_context()
    pronouns = Pronouns(reader)
    waiting = {index: swaps for index in readers if (swaps := list(pronouns.swaps(sources[index], found[index][0])))}
    # A pronoun may refer to the one in the sentence before, which therefore is settled first.
    while ready := {index: waiting[index] for index in waiting if index - 1 not in waiting}:
        waiting = {index: waiting[index] for index in waiting if index not in ready}
        asked = {}
        for index, swaps in ready.items():
            if before := _as_context(sources[index - 1], found.get(index - 1)):
                best = found[index][0]
                others = [pronouns.swapped(best, swap).tokens for swap in swaps]
                asked[index] = Variants(before, sources[index], [best.tokens, *others])
        for index, scores in zip(asked, _scores(reader, list(asked.values()), settings), strict=True):
            for swap in _winners(ready[index], scores, reader.vocabulary.target.language):
                found[index] = [pronouns.swapped(own, swap) for own in found[index]]
    return found


def _as_context(source: Source, hypotheses: list[Hypothesis] | None) -> Source | None:
    """With its translation, unless that failed."""
    if hypotheses and not hypotheses[0].flags:
        return replace(source, translation=[*source.lead_in, *hypotheses[0].tokens])
    return source if source.translation else None


def _scores(reader: DocumentModel, asked: Sequence[Variants], settings: SearchSettings) -> list[list[float]]:
    sizes = [len(own.before.tokens) + sum(map(len, own.translations)) for own in asked]
    batches = (asked[run.start : run.stop] for run in pack(sizes, settings.batch_tokens, settings.batch_sentences))
    return [scores for _, batch in in_batches_that_fit(partial(score_variants, reader), batches) for scores in batch]


def _winners(swaps: Sequence[Swap], scores: Sequence[float], language: str) -> list[Swap]:
    """For each pronoun its best swap, if that beats the translation as it is, whose score comes first."""
    best: dict[str, Swap] = {}
    gains = [
        score - scores[0] + head_start(swap.new, language) - head_start(swap.old, language)
        for score, swap in zip(scores[1:], swaps, strict=True)
    ]
    for gain, swap in sorted(zip(gains, swaps, strict=True), reverse=True):
        # A swap that makes another of the sentence's pronouns would upset the count of that one's occurrences.
        clashes = any(swap.old == other.new or swap.new == other.old for other in best.values())
        if gain > 0 and not clashes:
            best.setdefault(swap.old, swap)
    return list(best.values())
