"""MCN (Zheng et al. 2020): a global layer over the whole source piece, and a memory of the previous translation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.models.adapter import Decoded
from dynfact.models.attention import mask_to_bias
from dynfact.models.batch import Batch, Encoded, History, Tokens
from dynfact.models.config import ModelConfig, TransformerConfig
from dynfact.models.context.base import DocumentModel, register
from dynfact.models.context.blocks import Entry, Gate, block_config
from dynfact.models.layers import FeedForward, Norm, Residual, attention
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged, send
from dynfact.models.stacks import sinusoids
from dynfact.models.state import DecoderState

_FARTHEST = 20  # sentence distances are clipped here


class GlobalLayer(nn.Module):
    """Attention over a whole piece that knows how many sentences apart two words are, gated into the local states."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        plain = block_config(config)
        stack = replace(plain.encoder, pre_norm=True)
        self.sentence_embedding = nn.Parameter(torch.zeros(config.piece_sentences, plain.width))
        self.attention = attention(plain, stack)
        size = self.attention.head_width
        self.distance_keys = nn.Parameter(torch.randn(2 * _FARTHEST + 1, size) * size**-0.5)
        self.distance_values = nn.Parameter(torch.randn(2 * _FARTHEST + 1, size) * size**-0.5)
        self.attention_residual, self.ffn_residual = Residual(plain, stack), Residual(plain, stack)
        self.ffn = FeedForward(plain, stack)
        self.gate = Gate(plain.width)
        self.norm = Norm(plain)
        self.entry = Entry(config)

    def forward(self, states: Ragged, sentence: Tensor, sizes: list[int]) -> Ragged:
        """`sentence` (tokens) is each token's sentence index, and `sizes` the tokens in each piece."""

        def attend(values: Tensor) -> Tensor:
            return torch.cat(list(map(self._attend, values.split(sizes), sentence.split(sizes))))

        def block(local: Ragged) -> Tensor:
            whole = self.ffn_residual(self.attention_residual(local.values, attend), self.ffn)
            return self.norm(self.gate(local.values, whole))

        return self.entry(states, block)

    def _attend(self, words: Tensor, sentence: Tensor) -> Tensor:
        heads, piece = self.attention, Ragged.dense(words[None])
        memory = heads.memorise(piece)
        queries = heads.split_heads(piece.like(heads.q_proj(words)))[0] * heads.scale
        distance = (sentence - sentence[:, None]).clamp(-_FARTHEST, _FARTHEST).expand(heads.heads, -1, -1) + _FARTHEST
        by_distance = queries @ self.distance_keys.T
        weights = (queries @ memory.keys[0].mT + by_distance.gather(2, distance)).softmax(-1)
        weights = F.dropout(weights, heads.dropout, self.training)
        mass = weights.new_zeros(by_distance.shape).scatter_add(2, distance, weights)
        return heads.out_proj((weights @ memory.values[0] + mass @ self.distance_values).transpose(0, 1).flatten(1))


class RecurrentAttention(nn.Module):
    """Transformer-XL self-attention: causal, with relative positions, over the previous sentence too."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        plain = block_config(config)
        self.attention = attention(plain, plain.decoder)
        self.distance = Linear(plain.width, self.attention.q_proj.out_features, bias=False)
        self.residual = Residual(plain, replace(plain.decoder, pre_norm=True))
        self.entry = Entry(config)

    def load(self, previous: Ragged, state: DecoderState) -> None:
        """`previous` is padded on the left, so that distances count across the boundary without a gap."""
        state.append(self, self.attention.memorise(previous.like(self.residual.norm(previous.values))))

    def forward(self, states: Ragged, state: DecoderState, biases: Tensor) -> Ragged:
        """`biases` (2 × heads × 1 × head width) are added to the queries: for content, and for position."""
        heads = self.attention

        def attend(values: Tensor) -> Tensor:
            memory = state.append(self, heads.memorise(states.like(values)))
            queries = heads.split_heads(states.like(heads.q_proj(values)))
            columns = torch.arange(memory.mask.shape[1], device=values.device)
            behind = columns[-queries.shape[2] :, None] - columns
            encodings = self.distance(sinusoids(columns, values.shape[1]).to(values.dtype))
            scores = (queries + biases[1]) @ encodings.view(len(columns), heads.heads, -1).permute(1, 2, 0)
            scores = scores.gather(3, behind.clamp(min=0).expand_as(scores)) * heads.scale
            bias = scores + mask_to_bias(memory.mask[:, None, None] & (behind >= 0), scores.dtype)
            return heads.attend(states, (queries + biases[0]).to(memory.keys.dtype), memory, bias)

        return self.entry(states, lambda own: self.residual(own.values, attend))


class TargetMemory(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        layers = [RecurrentAttention(config) for _ in range(config.transformer.decoder.layers)]
        self.layers: Any = nn.ModuleList(layers)
        heads = layers[0].attention
        self.biases = nn.Parameter(torch.zeros(2, heads.heads, 1, heads.head_width))


@register("mcn")
class MCN(DocumentModel):
    """From scratch, the recurrent attention replaces the decoder's own. On a trained model it follows it."""

    scratch_pre_norm = True
    history = "sequential"
    recurrent = True
    window = None

    @classmethod
    def reshape_for_scratch(cls, config: TransformerConfig) -> TransformerConfig:
        return replace(config, decoder=replace(config.decoder, positions="none", self_attention=False))

    def build(self) -> None:
        self.encoder_context = GlobalLayer(self.config)
        self.decoder_context = TargetMemory(self.config)

    def local_states(self, batch: Batch) -> tuple[Ragged, Tensor]:
        """The sentence encoder's output, and each token's sentence index."""
        tokens = Ragged.of_tokens([self.vocabulary.frame(sentence) for sentence in batch.sentences], self.device)
        sentence = tokens.per_token(send([batch.position(row) for row in batch.rows], self.device))
        table = self.encoder_context.sentence_embedding
        marks = F.embedding(sentence.clamp(max=len(table) - 1), table) * self.transformer.embedding_scale
        return self.transformer.encoder(tokens.like(self.transformer.embed_source(tokens).values + marks)), sentence

    def encode(self, batch: Batch) -> Encoded:
        local, sentence = self.local_states(batch)
        lengths = local.lengths()
        sizes = [sum(lengths[piece.start : piece.stop]) for piece in batch.pieces]
        return Encoded(batch, self.encoder_context(local, sentence, sizes).split())

    def start(self, encoded: Encoded, rows: Sequence[int], history: History) -> DecoderState:
        state, layers = super().start(encoded, rows, history), self.decoder_context.layers
        nothing = encoded.states[0].new_zeros(0, len(layers), self.config.transformer.width)
        remembered = [history.states.get(row - 1, nothing) if encoded.batch.position(row) else nothing for row in rows]
        previous = Ragged.join(remembered, pad_left=True)
        for index, layer in enumerate(layers):
            layer.load(previous.like(previous.values[:, index]), state)
        return state

    def forward(self, batch: Batch, targets: Sequence[Tokens], drafts: dict[int, Tokens] | None = None) -> Tensor:
        """A layer remembers only what lower layers made of the previous sentence, so all can go layer by layer.

        That launches a small part of the operations, but pads more, so a processor goes sentence by sentence.
        """
        if self.device.type == "cpu":
            return super().forward(batch, targets, drafts)
        state = super().start(self.encode(batch), batch.rows, History())
        tokens = Ragged.of_tokens([[*self.vocabulary.target_start, *target] for target in targets], self.device)
        counts = [len(target) + 1 for target in targets]
        remembered = [count * (row + 1 in batch.pieces[batch.piece_of[row]]) for row, count in enumerate(counts)]
        previous = Ragged.of_lengths(tokens.values, [0, *remembered[:-1]], pad_left=True)
        places = tokens.like(torch.arange(len(tokens.values), device=self.device)).endings(remembered)

        def fuse(index: int, states: Ragged) -> Ragged:
            layer = self.decoder_context.layers[index]
            layer.load(previous.like(self.at_unit_scale(states.values.detach()[places])), state)
            return layer(states, state, self.decoder_context.biases)

        return self.transformer.decoder(self.transformer.embed_target(tokens), state, fuse)[0].endings(counts)

    def decode(self, tokens: Ragged, state: DecoderState) -> Decoded:
        inputs = []

        def fuse(layer: int, states: Ragged) -> Ragged:
            inputs.append(self.at_unit_scale(states.values.detach()))
            return self.decoder_context.layers[layer](states, state, self.decoder_context.biases)

        features = self.transformer.decoder(self.transformer.embed_target(tokens), state, fuse)[0]
        return Decoded(features, torch.stack(inputs, 1))
