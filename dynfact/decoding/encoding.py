"""What each model has read of the documents while their sentences are searched for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain

from dynfact.decoding.hypotheses import Hypotheses
from dynfact.decoding.rows import Rows
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Piece, Source, cut_documents, encode_sources, group_pieces
from dynfact.models.batch import History, Tokens
from dynfact.models.context.base import DocumentModel

Documents = Sequence[Sequence[Source]]
Found = dict[int, Hypotheses]
"""Hypotheses, best first, by the index of their sentence among those of all documents."""

_BATCHES_ENCODED_TOGETHER = 8  # enough to fill batches with sentences of like length


@dataclass(frozen=True)
class Member:
    """One model of an ensemble, with its documents. Members' documents differ only in their adaptation."""

    model: DocumentModel
    documents: Documents
    drafts: Mapping[int, Tokens] = field(default_factory=dict)
    """By the sentence's index."""

    @cached_property
    def sources(self) -> list[Source]:
        return list(chain(*self.documents))

    def sentences_with_context(self) -> list[int]:
        """The sentences to translate for which the model reads earlier ones."""
        first_sentences = set(accumulate(map(len, self.documents), initial=0))
        return [
            index
            for index, source in enumerate(self.sources)
            if not source.is_context and index not in first_sentences and self.model.wants_context(source.tokens)
        ]


class EncodedDocuments:
    """Some pieces as one member has encoded them, and what it remembers of their translations."""

    def __init__(self, member: Member, pieces: Sequence[Piece], settings: SearchSettings) -> None:
        self._model, self._sources = member.model, member.sources
        read = [[member.sources[index] for index in piece.read] for piece in pieces]
        self._encoded = encode_sources(member.model, read, settings.context, settings.batch_tokens // 2)
        self._history = History()
        self._row_of: dict[int, int] = {}
        for piece, rows in zip(pieces, self._encoded.batch.pieces, strict=True):
            row_of = dict(zip(piece.read, rows, strict=True))
            self._row_of |= {index: row_of[index] for index in piece.own}
            if member.model.history == "draft":
                self._remember(row_of, member.drafts)

    def rows(self, indices: Sequence[int]) -> Rows:
        wanted = {self._row_of[index]: self._sources[index] for index in indices}
        return Rows(self._model, self._encoded, self._history, wanted)

    def remember(self, indices: Sequence[int], found: Found) -> None:
        """Give these sentences' translations, unless they failed, to a model that reads its own translations."""
        if self._model.history == "sequential":
            good = {index: found[index][0].tokens for index in indices if index in found and not found[index][0].flags}
            self._remember({index: self._row_of[index] for index in indices}, good)

    def _remember(self, row_of: Mapping[int, int], translations: Mapping[int, Tokens]) -> None:
        by_row = {row: translations.get(index, self._sources[index].translation) for index, row in row_of.items()}
        known = {row: tokens for row, tokens in by_row.items() if tokens is not None}
        self._model.remember(self._history, self._encoded, known)


def read_in_groups(
    members: Sequence[Member], settings: SearchSettings
) -> Iterator[tuple[list[EncodedDocuments], list[list[int]]]]:
    """For each group of pieces, the members' readings, and the steps: the sentences that can be searched at once.

    If a model reads its own translations, a step has the first sentence of all pieces, the next the second, and so on.
    """
    models = [member.model for member in members]
    documents = [[source.tokens for source in document] for document in members[0].documents]
    # All are cut alike. Where that is makes no difference to a model with a window of sources or drafts.
    sensitive = [model for model in models if model.window is None or model.history == "sequential"]
    size = min(model.config.piece_sentences for model in sensitive or models)
    cuts = [{piece.own: piece for piece in cut_documents(model, documents, settings.context, size)} for model in models]
    for group in _groups_to_encode(list(cuts[0].values()), members[0].sources, settings):
        spans = [piece.own for piece in group]
        readings = [
            EncodedDocuments(member, [pieces[span] for span in spans], settings)
            for member, pieces in zip(members, cuts, strict=True)
        ]
        if any(model.history == "sequential" for model in models):
            places = range(max(map(len, spans)))
            yield readings, [[span[place] for span in spans if place < len(span)] for place in places]
        else:
            yield readings, [list(chain(*spans))]


def _groups_to_encode(pieces: list[Piece], sources: list[Source], settings: SearchSettings) -> Iterator[list[Piece]]:
    """The pieces that have a sentence to translate. Within a group and one set of weights, the shortest come first."""
    sentences = [source.tokens for source in sources]
    pieces = [piece for piece in pieces if not all(sources[index].is_context for index in piece.own)]
    rank = {changes: place for place, changes in enumerate(dict.fromkeys(source.changes for source in sources))}

    def order(piece: Piece) -> tuple[int, int]:
        return rank[sources[piece.own.start].changes], sum(len(sentences[index]) for index in piece.read)

    room = _BATCHES_ENCODED_TOGETHER * max(settings.batch_tokens, SearchSettings.batch_tokens)
    return (sorted(group, key=order) for group in group_pieces(pieces, sentences, room))
