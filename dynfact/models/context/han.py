"""HAN (Miculicich et al. 2018): attention over the words of each earlier sentence, then over those summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from dynfact.models.adapter import Decoded
from dynfact.models.attention import Memory
from dynfact.models.batch import Batch, Encoded, History, Tokens
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel, option, register
from dynfact.models.context.blocks import Entry, Gate, block_config, require_positive
from dynfact.models.dropout import Dropout
from dynfact.models.layers import FeedForward, Norm, attention
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState


class HierarchicalAttention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        plain = block_config(config)
        self.word_attention = attention(plain, plain.encoder)
        self.sentence_attention = attention(plain, plain.encoder)
        self.word_query_norm, self.sentence_query_norm = Norm(plain), Norm(plain)
        self.summary_norm, self.ffn_norm, self.norm = Norm(plain), Norm(plain), Norm(plain)
        self.ffn = FeedForward(plain, plain.encoder)
        self.dropout = Dropout(plain.dropout)
        self.gate = Gate(plain.width)
        self.entry = Entry(config)

    def forward(self, states: Ragged, earlier: list[Memory]) -> Ragged:
        """`earlier` has one memory for each distance, with a row for each sentence."""
        present = torch.stack([memory.mask.any(1) for memory in earlier], 1)

        def block(own: Ragged) -> Tensor:
            queries = own.like(self.word_query_norm(own.values.detach()))
            summaries = torch.stack([self.summary_norm(self.word_attention(queries, words)) for words in earlier], 1)
            # Each token has summaries of its own, so here a token is a row.
            memory = self.sentence_attention.memorise(Ragged.dense(summaries))._replace(mask=own.per_token(present))
            queries = Ragged.dense(self.sentence_query_norm(own.values.detach())[:, None])
            context = self.dropout(self.sentence_attention(queries, memory))
            context = context + self.dropout(self.ffn(self.ffn_norm(context)))
            return self.norm(self.gate(own.values, context))

        return self.entry(states, block, present.any(1))


@register("han")
class HAN(DocumentModel):
    scratch_pre_norm = True
    has_static_decoder = True

    @dataclass(frozen=True)
    class Options:
        context_sentences: int = option(3, "how many previous sentences to read")
        context_side: Literal["encoder", "decoder", "joint"] = option("encoder", "where the module sits")

    def build(self) -> None:
        require_positive(context_sentences=self.options.context_sentences)
        self.window = self.options.context_sentences
        if self.options.context_side != "decoder":
            self.encoder_context = HierarchicalAttention(self.config)
        if self.options.context_side != "encoder":
            self.decoder_context = HierarchicalAttention(self.config)
            self.history = "sequential"

    def encode(self, batch: Batch) -> Encoded:
        states = self.encode_sentences(batch.sentences)
        if self.options.context_side != "decoder":
            words = {
                row: _known(self.without_markers(part), batch.sentences[row], self.vocabulary.source.unk)
                for row, part in enumerate(states.split())
            }
            states = self.encoder_context(states, self._memories(self.encoder_context, batch, batch.rows, words))
        return Encoded(batch, states.split())

    def start(self, encoded: Encoded, rows: Sequence[int], history: History) -> DecoderState:
        state = super().start(encoded, rows, history)
        if self.history == "sequential":
            seen = {earlier for row in rows for earlier in encoded.batch.previous(row, self.options.context_sentences)}
            words = {
                row: _known(history.states[row][1:], history.tokens[row], self.vocabulary.target.unk)
                for row in seen & history.states.keys()
            }
            state.sentences |= dict(enumerate(self._memories(self.decoder_context, encoded.batch, rows, words)))
        return state

    def decode(self, tokens: Ragged, state: DecoderState) -> Decoded:
        features = super().decode(tokens, state).features
        if self.history == "none":
            return Decoded(features)
        earlier = [state.sentences[index] for index in range(self.options.context_sentences)]
        return Decoded(self.decoder_context(features, earlier), features.values)

    def _memories(
        self, module: HierarchicalAttention, batch: Batch, rows: Sequence[int], words: dict[int, Tensor]
    ) -> list[Memory]:
        nothing = self.transformer.source_embedding[:0]
        memories = []
        for distance in range(1, self.options.context_sentences + 1):
            reached = [row - distance if len(batch.previous(row, distance)) == distance else -1 for row in rows]
            states = Ragged.join([words.get(row, nothing) for row in reached])
            memories.append(module.word_attention.memorise(states.like(self.at_unit_scale(states.values.detach()))))
        return memories


def _known(states: Tensor, tokens: Tokens, unk: int) -> Tensor:
    return states[[index for index, token in enumerate(tokens) if token != unk]] if unk in tokens else states
