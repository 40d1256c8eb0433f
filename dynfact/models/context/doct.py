"""DocT (Zhang et al. 2018): every layer attends to an encoding of the previous source sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from torch import nn

from dynfact.models.adapter import Decoded
from dynfact.models.attention import Memory
from dynfact.models.batch import Batch, Encoded, History
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel, option, register
from dynfact.models.context.blocks import Entry, Gate, block_config, require_positive
from dynfact.models.layers import Norm, attention
from dynfact.models.ragged import Ragged
from dynfact.models.stacks import Encoder
from dynfact.models.state import DecoderState


class ContextAttention(nn.Module):
    """h ← LN(Gate(h, MHA(h, C)))."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        plain = block_config(config)
        self.attention = attention(plain, plain.encoder)
        self.gate = Gate(plain.width, bias=False)
        self.norm = Norm(plain)
        self.entry = Entry(config)

    def forward(self, states: Ragged, context: Memory) -> Ragged:
        return self.entry(states, lambda own: self.norm(self.gate(own.values, self.attention(own, context))))


@register("doct")
class DocT(DocumentModel):
    has_static_decoder = True

    @dataclass(frozen=True)
    class Options:
        context_sentences: int = option(2, "how many previous sentences to read")
        context_layers: int = option(1, "layers of the context encoder")

    def build(self) -> None:
        require_positive(**vars(self.options))
        self.window = self.options.context_sentences
        sizes = self.config.transformer
        encoder = Encoder(block_config(self.config, self.options.context_layers))
        layers = nn.ModuleList(ContextAttention(self.config) for _ in range(sizes.encoder.layers))
        self.encoder_context: Any = nn.ModuleDict({"encoder": encoder, "layers": layers})
        self.decoder_context: Any = nn.ModuleList(ContextAttention(self.config) for _ in range(sizes.decoder.layers))

    def encode(self, batch: Batch) -> Encoded:
        windows = (batch.previous(row, self.options.context_sentences) for row in batch.rows)
        joined = [[*chain.from_iterable(batch.sentences[row] for row in rows), self.vocabulary.eos] for rows in windows]
        context = self.encoder_context["encoder"](self.word_vectors(joined))

        def fuse(layer: int, states: Ragged) -> Ragged:
            block = self.encoder_context["layers"][layer]
            return block(states, block.attention.memorise(context))

        return Encoded(batch, self.encode_sentences(batch.sentences, fuse).split(), context.split())

    def start(self, encoded: Encoded, rows: Sequence[int], history: History) -> DecoderState:
        state = super().start(encoded, rows, history)
        context = Ragged.join([encoded.context[row] for row in rows])
        state.sentences |= {block: block.attention.memorise(context) for block in self.decoder_context}
        return state

    def decode(self, tokens: Ragged, state: DecoderState) -> Decoded:
        def fuse(layer: int, states: Ragged) -> Ragged:
            block = self.decoder_context[layer]
            return block(states, state.sentences[block])

        return Decoded(self.transformer.decoder(self.transformer.embed_target(tokens), state, fuse)[0])
