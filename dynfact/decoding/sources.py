"""Source sentences as the search is given them, and encoding each with its own document's weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from dynfact.decoding.neighbours import Neighbours
from dynfact.models.batch import Batch, Encoded, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import ChangedWeights
from dynfact.models.halving import in_batches_that_fit


@dataclass(frozen=True)
class Source:
    """One sentence of a document."""

    tokens: Tokens
    changes: ChangedWeights | None = None
    """What its document has changed in the encoders."""
    forced: Tokens = ()
    """What its translation must begin with."""
    is_context: bool = False
    """True if it is there only to be read by the sentences around it."""
    translation: Tokens | None = None
    """Of a sentence that is context. It has none if its translation failed."""
    neighbours: Neighbours | None = None
    avoided: Sequence[Tokens] = ()
    """Runs of tokens that its translation must not hold."""
    lead_in: Tokens = ()
    """The translation of its first tokens. The search goes on from there, and leaves it out of the result."""
    number: int = 0
    """Its place in the whole input. Sentences with different numbers are sampled independently."""


def as_sources(sentences: Sequence[Tokens], changes: ChangedWeights | None = None) -> list[Source]:
    return [Source(tokens, changes) for tokens in sentences]


def encode_sources(
    model: DocumentModel, pieces: Sequence[Sequence[Source]], context: int | None, tokens_at_once: float
) -> Encoded:
    """Only the encoders have a document's weights, so that documents can share the decoder's batches."""

    def as_batch(some: Sequence[Sequence[Source]]) -> Batch:
        return Batch([[source.tokens for source in piece] for piece in some], context)

    def encode(encoder: DocumentModel, some: Sequence[Sequence[Source]]) -> Encoded:
        return encoder.encode(as_batch(some))

    encoded = Encoded(as_batch(pieces), [], changes=[source.changes for piece in pieces for source in piece])
    for changes, group in groupby(pieces, key=lambda piece: piece[0].changes):
        encoder, alike = changes.applied_to(model) if changes else model, list(group)
        sizes = [sum(len(source.tokens) + 1 for source in piece) for piece in alike]
        batches = (alike[run.start : run.stop] for run in pack(sizes, tokens_at_once))
        for _, part in in_batches_that_fit(partial(encode, encoder), batches):
            encoded.states += part.states
            encoded.context += part.context
    return encoded


def apply_common_changes(
    model: DocumentModel, documents: Sequence[Sequence[Source]]
) -> tuple[DocumentModel, Sequence[Sequence[Source]]]:
    """If all sentences have the same changes, the model with those and the sentences without. Else both as they are.

    An architecture from another package may run its encoders at any time, so it has to be adapted throughout.
    """
    distinct = {source.changes for document in documents for source in document}
    changes = distinct.pop() if len(distinct) == 1 else None
    if changes is None:
        return model, documents
    return changes.applied_to(model), [[replace(source, changes=None) for source in document] for document in documents]
