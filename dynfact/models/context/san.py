"""SAN (Maruf et al. 2019): selective attention over all the other sentences of the document."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from entmax import sparsemax
from torch import Tensor, nn

from dynfact.models.adapter import Decoded
from dynfact.models.attention import MASKED
from dynfact.models.batch import Batch, Encoded, History
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel, option, register
from dynfact.models.context.blocks import Entry, Gate, block_config
from dynfact.models.dropout import Dropout
from dynfact.models.layers import FeedForward, Norm
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState


class PieceMemory(NamedTuple):
    """The projected context of one piece. Flat attention over sentences has one "word" for each: its mean."""

    word_keys: Tensor
    """sentences × words × heads × head width."""
    word_values: Tensor
    mask: Tensor
    """sentences × words, true at a real word."""
    sentence_keys: Tensor | None
    """sentences × heads × head width."""


def _means(words: Ragged) -> Tensor:
    """rows × width."""
    return (words.padded().sum(1, dtype=torch.float32) / words.mask.sum(1, keepdim=True)).to(words.values.dtype)


class SelectiveAttention(nn.Module):
    def __init__(self, config: ModelConfig, kind: str) -> None:
        super().__init__()
        plain = block_config(config)
        self.kind, self.heads, self.attention_dropout = kind, plain.encoder.heads, plain.attention_dropout
        self.hierarchical = kind.startswith("sparse")
        width, inner = plain.width, plain.head_width * self.heads if plain.head_width else plain.width
        self.word_query, self.word_key, self.word_value = (Linear(width, inner, bias=False) for _ in range(3))
        if self.hierarchical:
            self.sentence_query, self.sentence_key = (Linear(width, inner, bias=False) for _ in range(2))
        self.out_proj = Linear(inner, width, bias=False)
        self.dropout = Dropout(plain.dropout)
        self.ffn = FeedForward(plain, plain.encoder)
        self.ffn_norm, self.norm = Norm(plain), Norm(plain)
        self.gate = Gate(width, bias=False)
        self.entry = Entry(config)

    def _by_head(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1))

    def memorise(self, keys: Sequence[Tensor], values: Sequence[Tensor]) -> PieceMemory:
        """From words × width for each sentence of a piece. They are constants: no gradient enters them."""
        words, contents = (Ragged.join([sentence.detach() for sentence in side]) for side in (keys, values))
        means = _means(words)
        if self.kind == "flat":
            words, contents = Ragged.dense(means[:, None]), Ragged.dense(_means(contents)[:, None])
        return PieceMemory(
            words.like(self._by_head(self.word_key(words.values))).padded(),
            words.like(self._by_head(self.word_value(contents.values))).padded(),
            words.mask,
            self._by_head(self.sentence_key(means)) if self.hierarchical else None,
        )

    def weights(self, queries: Tensor, memory: PieceMemory, allowed: Tensor) -> Tensor:
        """queries × heads × sentences × words. `allowed` (queries × sentences) is true where one may look."""
        scale = memory.word_keys.shape[-1] ** -0.5
        words = torch.einsum("qhd,swhd->qhsw", self._by_head(self.word_query(queries)) * scale, memory.word_keys)
        words = words.float().masked_fill(~memory.mask, MASKED)
        if memory.sentence_keys is None:
            return words.masked_fill(~allowed[:, None, :, None], MASKED).flatten(2).softmax(-1).view_as(words)
        sentences = torch.einsum("qhd,shd->qhs", self._by_head(self.sentence_query(queries)), memory.sentence_keys)
        sentences = sparsemax((sentences.float() * scale).masked_fill(~allowed[:, None], MASKED), dim=-1)
        return sentences[..., None] * (sparsemax(words, dim=-1) if self.kind == "sparse-sparse" else words.softmax(-1))

    def forward(
        self,
        states: Ragged,
        queries: Tensor,
        memories: dict[int, PieceMemory],
        piece: Tensor,
        allowed: Tensor,
    ) -> Ragged:
        """`piece` (rows) names each sentence's memory, and `allowed` (rows × sentences) is its mask there.

        `memories` are in the order of their names.
        """
        piece_of_token, order = states.per_token(piece).sort(stable=True)
        counts = (piece_of_token == send([[index] for index in memories], piece.device)).sum(1).tolist()
        read = []
        for memory, own, reach in zip(
            memories.values(), queries[order].split(counts), states.per_token(allowed)[order].split(counts), strict=True
        ):
            if len(own):
                weights = self.weights(own, memory, reach[:, : len(memory.mask)])
                weights = F.dropout(weights, self.attention_dropout, self.training).to(memory.word_values.dtype)
                read.append(torch.einsum("qhsw,swhd->qhd", weights, memory.word_values).flatten(1))
        mixed = torch.cat(read).to(queries.dtype).index_select(0, order.argsort())
        context = self.norm(self.ffn(self.ffn_norm(self.dropout(self.out_proj(mixed)))))
        return self.entry(states, lambda own: self.gate(own.values, context), allowed.any(1))


@register("san")
class SAN(DocumentModel):
    window = None

    @dataclass(frozen=True)
    class Options:
        san_attention: Literal["sparse-soft", "sparse-sparse", "flat", "flat-words"] = option(
            "sparse-soft", "hierarchical, or flat over sentence means or over words"
        )
        san_setting: Literal["offline", "online"] = option("offline", "read all other sentences, or earlier ones")
        context_side: Literal["encoder", "decoder"] = option("encoder", "where the module sits")

    def build(self) -> None:
        if self.options.context_side == "encoder":
            self.encoder_context = SelectiveAttention(self.config, self.options.san_attention)
        else:
            self.decoder_context = SelectiveAttention(self.config, self.options.san_attention)
            self.history = "draft"

    @property
    def has_static_decoder(self) -> bool:
        return self.options.context_side == "encoder"

    def encode(self, batch: Batch) -> Encoded:
        states = self.encode_sentences(batch.sentences)
        if self.history == "none":
            queries = self.at_unit_scale(states.values)
            words = [self._or_zero(self.without_markers(part)) for part in states.like(queries).split()]
            memories = {
                index: self.encoder_context.memorise(*[words[piece.start : piece.stop]] * 2)
                for index, piece in enumerate(batch.pieces)
            }
            states = self.encoder_context(states, queries, memories, *self._reach(batch, batch.rows, set(batch.rows)))
        return Encoded(batch, states.split())

    def start(self, encoded: Encoded, rows: Sequence[int], history: History) -> DecoderState:
        state, batch = super().start(encoded, rows, history), encoded.batch
        pieces = sorted({batch.piece_of[row] for row in rows})
        # There are none while a piece's drafts themselves are remembered, which bypasses the module.
        if any(row in history.states for index in pieces for row in batch.pieces[index]):
            nothing = next(iter(history.states.values()))[:0]
            for index in pieces:
                drafts = [self._or_zero(history.states.get(row, nothing)[:-1]) for row in batch.pieces[index]]
                keys, values = zip(*(draft.unbind(1) for draft in drafts), strict=True)
                state.constants[index] = self.decoder_context.memorise(keys, values)
            state.sentences["piece"], state.sentences["allowed"] = self._reach(batch, rows, set(history.states))
        return state

    def decode(self, tokens: Ragged, state: DecoderState) -> Decoded:
        features, attended = self.transformer.decoder(self.transformer.embed_target(tokens), state)
        if self.history == "none":
            return Decoded(features)
        queries = self.at_unit_scale(attended.values)
        if not state.constants:
            return Decoded(features, torch.stack([queries, self.at_unit_scale(features.values)], 1))
        piece, allowed = state.sentences["piece"], state.sentences["allowed"]
        return Decoded(self.decoder_context(features, queries, state.constants, piece, allowed))

    def _reach(self, batch: Batch, rows: Sequence[int], usable: set[int]) -> tuple[Tensor, Tensor]:
        """Each row's piece, and the mask of the sentences there that it may read."""
        allowed = torch.zeros(len(rows), max(map(len, batch.pieces)), dtype=torch.bool)
        for index, row in enumerate(rows):
            piece = batch.pieces[batch.piece_of[row]]
            others = range(piece.start, row) if self.options.san_setting == "online" else piece
            allowed[index, [other - piece.start for other in others if other != row and other in usable]] = True
        return send([batch.piece_of[row] for row in rows], self.device), send(allowed, self.device)

    @staticmethod
    def _or_zero(words: Tensor) -> Tensor:
        return words if len(words) else words.new_zeros(1, *words.shape[1:])
