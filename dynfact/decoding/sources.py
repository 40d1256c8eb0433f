"""Source sentences for the search: encoding them, and cutting them into what a model reads at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from dynfact.decoding.neighbours import Neighbours
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, Encoded, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.context.stacked import Item, encode_with_changes
from dynfact.models.copies import ChangedWeights
from dynfact.models.vocabulary import Tokenizer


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
    """Encode each piece with its document's weights. The decoder has none, so documents share its batches."""
    items = [Item(piece[0].changes, [source.tokens for source in piece]) for piece in pieces]
    batch = Batch([item.sentences for item in items], context)
    encoded = Encoded(batch, [], changes=[source.changes for piece in pieces for source in piece])
    for part in encode_with_changes(model, items, lambda own, some: own.encode(Batch(some, context)), tokens_at_once):
        encoded.states += part.states
        encoded.context += part.context
    return encoded


# Cutting documents, and sentences, into what a model reads at once.

PIECE_TOKENS = 2048
"""Bounds the memory that attention over a whole piece needs."""

Document = Sequence[Tokens]


@dataclass(frozen=True)
class Piece:
    """Consecutive sentences that a model reads at once, as indices into the sentences of all documents."""

    read: range
    own: range
    """The end of `read`. What comes before it is there as context only."""


def with_context(model: DocumentModel, context: int | None) -> DocumentModel:
    """The model to run so that `context` previous sentences are read. None leaves that to the model's cues."""
    if model.window == 0 and (context or (context is None and model.cues)):
        reader = model.recast("concat", context_sentences=context or 1, target_context="draft", separator="none")
        reader.cues = None if context else model.cues
        return reader
    if not context:
        return model
    name = model.config.architecture
    if model.window is None:
        raise DynfactError(f"a {name} model reads whole documents: leave the context unset, or set it to 0")
    if context > model.window:
        raise DynfactError(f"this {name} model reads at most {model.window} previous sentences, not {context}")
    return model


def context_size(model: DocumentModel, context: int | None) -> int:
    """How many earlier sentences `model` can use."""
    if context is not None:
        return context
    return model.config.piece_sentences - 1 if model.window is None else model.window


def cut_documents(
    model: DocumentModel, documents: Sequence[Document], context: int | None, size: int | None = None
) -> list[Piece]:
    """Pieces have `size` sentences, or as many as in training. A window of source sentences reaches over the cut."""
    size = 1 if context == 0 else size or model.config.piece_sentences
    lead = 0 if context == 0 or model.history == "sequential" else model.window or 0
    pieces = []
    for start, document in zip(accumulate(map(len, documents), initial=0), documents, strict=False):
        for run in pack([len(sentence) for sentence in document], PIECE_TOKENS, size):
            stop = start + run.stop
            pieces.append(Piece(range(start + max(0, run.start - lead), stop), range(start + run.start, stop)))
    return pieces


def group_pieces(pieces: Sequence[Piece], sentences: Sequence[Tokens], max_tokens: int) -> Iterator[Sequence[Piece]]:
    sizes = [sum(len(sentences[index]) + 1 for index in piece.read) for piece in pieces]
    return (pieces[run.start : run.stop] for run in pack(sizes, max_tokens))


def rounded_down(sentences: int, multiple: int) -> int:
    """The largest batch of at most so many sentences that is less than `multiple`, or a multiple of it."""
    return sentences - sentences % multiple or sentences


def cut_sentence(sentence: Tokens, limit: int, tokenizer: Tokenizer) -> list[Tokens]:
    """Parts of at most `limit` tokens, cut after punctuation if there is some, else between words."""
    parts, start = [], 0
    while len(sentence) - start > limit:
        late = range(start + limit, start + limit // 3, -1)
        gaps = [cut for cut in late if tokenizer.starts_word(sentence[cut - 1], sentence[cut])]
        pauses = (
            cut
            for marks in (".!?。！？", ",;:，；")
            for cut in gaps
            if tokenizer.pieces[sentence[cut - 1]][-1] in marks
        )
        cut = next(chain(pauses, gaps, late))
        parts.append(sentence[start:cut])
        start = cut
    return [*parts, sentence[start:]] if sentence else []


def longest_part(model: DocumentModel) -> int:
    """The most source tokens whose translation fits the model too."""
    return max(1, min(model.max_source_tokens, model.max_target_tokens // 2))


def cut_to_fit(model: DocumentModel, sentence: Tokens) -> list[Tokens]:
    """The sentence in parts that the model can translate. An empty sentence has no parts."""
    return cut_sentence(sentence, longest_part(model), model.vocabulary.source)
