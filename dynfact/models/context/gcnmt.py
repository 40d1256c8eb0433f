"""GCNMT (Chen et al. 2022), reconstructed from its description: global context for the sentence and for each word."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor, nn

from dynfact.models.attention import MASKED, Attention
from dynfact.models.batch import Batch, Encoded
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel, option, register
from dynfact.models.context.blocks import Entry, Gate, block_config
from dynfact.models.dropout import Dropout
from dynfact.models.layers import FeedForward, Norm, Residual, attention
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged, send
from dynfact.models.stacks import Encoder


class GlobalContext(nn.Module):
    def __init__(self, config: ModelConfig, levels: str) -> None:
        super().__init__()
        plain = block_config(config)
        self.encoder = Encoder(plain)
        self.pool = nn.Sequential(Linear(plain.width, plain.width, False), nn.Tanh(), Linear(plain.width, 1, False))
        self.word_attention = attention(plain, plain.encoder) if levels != "sentence" else None
        self.sentence_attention = attention(plain, plain.encoder) if levels != "word" else None
        self.level_gate = Gate(plain.width) if levels == "both" else None
        self.dropout = Dropout(plain.dropout)
        self.norm = Norm(plain)
        self.ffn, self.ffn_residual = FeedForward(plain, plain.encoder), Residual(plain, plain.encoder)
        self.gate = Gate(plain.width)
        self.entry = Entry(config)

    def read(self, batch: Batch, local: Ragged) -> list[Tensor]:
        """The context of each word, then that of its sentence, as far as they are on: tokens × width."""
        weights = local.like(self.pool(local.values)).padded().masked_fill(~local.mask[..., None], MASKED).softmax(1)
        vectors = (weights * local.padded()).sum(1)
        pieces = Ragged.of_lengths(vectors, [len(piece) for piece in batch.pieces])
        piece_of = send(batch.piece_of, vectors.device)

        def attend(module: Attention, queries: Ragged) -> Tensor:
            return module(queries, module.memorise(pieces).select(piece_of))

        contexts = []
        if self.word_attention is not None:
            contexts.append(attend(self.word_attention, local))
        if self.sentence_attention is not None:
            contexts.append(local.per_token(attend(self.sentence_attention, Ragged.dense(vectors[:, None]))))
        return contexts

    def forward(self, batch: Batch, states: Ragged, vectors: Ragged) -> Ragged:
        local = self.encoder(vectors)
        contexts = self.read(batch, local)
        fused = contexts[0] if self.level_gate is None else self.level_gate(*contexts)
        whole = self.ffn_residual(self.norm(local.values + self.dropout(fused)), self.ffn)
        return self.entry(states, lambda own: self.gate(own.values, whole))


@register("gcnmt")
class GCNMT(DocumentModel):
    window = None

    @dataclass(frozen=True)
    class Options:
        global_context: Literal["both", "word", "sentence"] = option("both", "which global contexts to use")

    def build(self) -> None:
        self.encoder_context = GlobalContext(self.config, self.options.global_context)

    def encode(self, batch: Batch) -> Encoded:
        vectors = self.word_vectors([self.vocabulary.frame(sentence) for sentence in batch.sentences])
        return Encoded(batch, self.encoder_context(batch, self.encode_sentences(batch.sentences), vectors).split())
