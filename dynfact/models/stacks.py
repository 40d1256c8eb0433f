"""The encoder and the decoder. Both take embeddings, so that several can share one table."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from dynfact.models.attention import mask_to_bias
from dynfact.models.config import StackConfig, TransformerConfig
from dynfact.models.layers import FeedForward, Norm, Residual, attention
from dynfact.models.positions import Positions
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState

Fusion = Callable[[int, Ragged], Ragged]
"""Called in each layer, after self-attention, with the layer's index: where context enters a stack."""


class Layer(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig, reads_source: bool) -> None:
        super().__init__()
        if stack.self_attention:
            self.self_attention = attention(config, stack)
            self.self_residual = Residual(config, stack)
        if reads_source:
            self.source_attention = attention(config, stack)
            self.source_residual = Residual(config, stack)
        self.ffn = FeedForward(config, stack)
        self.ffn_residual = Residual(config, stack)

    def attend_to_self(self, states: Ragged, bias: Tensor, cache: DecoderState | None = None) -> Ragged:
        def block(values: Tensor) -> Tensor:
            memory = self.self_attention.memorise(states.like(values))
            return self.self_attention(states.like(values), cache.append(self, memory) if cache else memory, bias)

        return states.like(self.self_residual(states.values, block))

    def attend_to_source(self, states: Ragged, state: DecoderState) -> Ragged:
        def block(values: Tensor) -> Tensor:
            return self.source_attention(states.like(values), state.sentences[self])

        return states.like(self.source_residual(states.values, block))

    def feed_forward(self, states: Ragged) -> Ragged:
        return states.like(self.ffn_residual(states.values, self.ffn))


class _Stack(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig, is_decoder: bool) -> None:
        super().__init__()
        self.config = stack
        self.positions = Positions(config, stack, causal=is_decoder)
        self.embedding_norm = Norm(config) if config.embedding_norm else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config, stack, is_decoder) for _ in range(stack.layers))
        self.final_norm = Norm(config) if stack.final_norm else nn.Identity()

    def each_layer(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def _enter(self, vectors: Ragged, seen: Tensor) -> Ragged:
        """`seen` (rows × length) is true at the real tokens so far; `vectors` fill its last columns."""
        positions = vectors.pack(seen.cumsum(1)[:, -vectors.mask.shape[1] :] - 1)
        values = self.dropout(self.embedding_norm(self.positions.add_to(vectors.values, positions)))
        # A pre-norm stream grows with depth, beyond what half precision can hold.
        return vectors.like(values.float() if self.config.pre_norm and self.config.final_norm else values)


class Encoder(_Stack):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.encoder, is_decoder=False)

    def forward(self, vectors: Ragged, fuse: Fusion | None = None) -> Ragged:
        bias = mask_to_bias(vectors.mask[:, None, None], vectors.values.dtype)
        bias = self.positions.add_to_bias(bias, vectors.mask.shape[1])
        states = self._enter(vectors, vectors.mask)
        for index, layer in enumerate(self.each_layer()):
            states = layer.attend_to_self(states, bias)
            states = layer.feed_forward(fuse(index, states) if fuse else states)
        return states.like(self.final_norm(states.values))


class Decoder(_Stack):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.decoder, is_decoder=True)

    def start(self, source: Ragged) -> DecoderState:
        return DecoderState({layer: layer.source_attention.memorise(source) for layer in self.each_layer()})

    def forward(self, vectors: Ragged, state: DecoderState, fuse: Fusion | None = None) -> tuple[Ragged, Ragged]:
        """Go on from `state` by any number of tokens. Pad on the left if more tokens will follow.

        Returns the final states, and the last layer's states before its feed-forward network.
        """
        seen = torch.cat([state.hypotheses.get(self, vectors.mask[:, :0]), vectors.mask], 1)
        state.hypotheses[self] = seen
        new = vectors.mask.shape[1]
        columns = torch.arange(seen.shape[1], device=seen.device)
        allowed = seen[:, None, None] & (columns <= columns[-new:, None])
        bias = self.positions.add_to_bias(mask_to_bias(allowed, vectors.values.dtype), new)
        states = self._enter(vectors, seen)
        for index, layer in enumerate(self.each_layer()):
            if self.config.self_attention:
                states = layer.attend_to_self(states, bias, state)
            attended = layer.attend_to_source(fuse(index, states) if fuse else states, state)
            states = layer.feed_forward(attended)
        return states.like(self.final_norm(states.values)), attended
