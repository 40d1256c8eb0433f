"""The encoder, the decoder and their positions. Both take embeddings, so that several can share one table."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from dynfact.models.attention import mask_to_bias
from dynfact.models.config import StackConfig, TransformerConfig
from dynfact.models.dropout import Dropout
from dynfact.models.layers import FeedForward, Norm, Residual, attention
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState, Past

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

    def attend_to_self(
        self, states: Ragged, bias: Tensor, state: DecoderState | None = None, slots: Tensor | None = None
    ) -> Ragged:
        """`bias` (rows × ... × queries × keys) is all that says which keys a query sees.

        `slots` says where in the past of `state` to keep these tokens.
        """

        def block(values: Tensor) -> Tensor:
            heads, own = self.self_attention, states.like(values)
            keys, contents = heads.k_proj(values), heads.v_proj(values)
            if state and slots is not None and (past := state.past.get(self)):
                past.put(slots, keys, contents, state.capacity)
                return heads.attend_to_past(own, past.keys, past.values, state.ancestors, bias)
            if state:
                state.past[self] = Past(keys, contents)
            return heads.attend_to_own(own, keys, contents, bias)

        return states.like(self.self_residual(states.values, block))

    def attend_to_source(self, states: Ragged, state: DecoderState) -> Ragged:
        def block(values: Tensor) -> Tensor:
            state.source_queries[self] = states.like(values)
            return self.source_attention(state.source_queries[self], state.sentences[self])

        return states.like(self.source_residual(states.values, block))

    def feed_forward(self, states: Ragged) -> Ragged:
        return states.like(self.ffn_residual(states.values, self.ffn))


class _Stack(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig, is_decoder: bool) -> None:
        super().__init__()
        self.config = stack
        self.positions = _Positions(config, stack, causal=is_decoder)
        self.embedding_norm = Norm(config) if config.embedding_norm else nn.Identity()
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config, stack, is_decoder) for _ in range(stack.layers))
        self.final_norm = Norm(config) if stack.final_norm else nn.Identity()

    def each_layer(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def _enter(self, vectors: Ragged, before: Tensor | int = 0) -> Ragged:
        """`before` (rows × 1) counts the tokens that were read earlier."""
        positions = vectors.pack(before + vectors.mask.cumsum(1) - 1)
        values = self.dropout(self.embedding_norm(self.positions.add_to(vectors.values, positions)))
        # A pre-norm stream grows with depth, beyond what half precision can hold.
        return vectors.like(values.float() if self.config.pre_norm and self.config.final_norm else values)


class Encoder(_Stack):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.encoder, is_decoder=False)

    def forward(self, vectors: Ragged, fuse: Fusion | None = None) -> Ragged:
        bias = mask_to_bias(vectors.mask[:, None, None], vectors.values.dtype)
        columns = torch.arange(vectors.mask.shape[1], device=bias.device)
        bias = self.positions.add_to_bias(bias, columns, columns)
        states = self._enter(vectors)
        for index, layer in enumerate(self.each_layer()):
            states = layer.attend_to_self(states, bias)
            states = layer.feed_forward(fuse(index, states) if fuse else states)
        return states.like(self.final_norm(states.values))


class Decoder(_Stack):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.decoder, is_decoder=True)
        self.latents: Callable[[], Tensor] | None = None
        """Gives vectors × width to attend to after each source."""

    def start(self, source: Ragged) -> DecoderState:
        if self.latents:
            vectors = self.latents().to(source.values.dtype)
            source = Ragged.join([torch.cat([row, vectors]) for row in source.split()])
        return DecoderState({layer: layer.source_attention.memorise(source) for layer in self.each_layer()})

    def forward(self, vectors: Ragged, state: DecoderState, fuse: Fusion | None = None) -> tuple[Ragged, Ragged]:
        """Go on from `state` by any number of tokens. Pad on the left if more tokens will follow.

        Returns the final states, and the last layer's states before its feed-forward network.
        """
        states = self._enter(vectors, (state.ancestors >= 0).sum(1, keepdim=True) if state.capacity else 0)
        slots = state.add_tokens(vectors)
        bias = self._self_bias(vectors, state.ancestors)
        for index, layer in enumerate(self.each_layer()):
            if self.config.self_attention:
                states = layer.attend_to_self(states, bias, state, slots)
            attended = layer.attend_to_source(fuse(index, states) if fuse else states, state)
            states = layer.feed_forward(attended)
        state.attended = attended
        return states.like(self.final_norm(states.values)), attended

    def _self_bias(self, vectors: Ragged, ancestors: Tensor) -> Tensor:
        """rows × heads × new tokens × ancestors, of which the new tokens are the last."""
        columns = torch.arange(ancestors.shape[1], device=ancestors.device)
        steps = columns[-vectors.mask.shape[1] :]
        allowed = (ancestors >= 0)[:, None, None] & (columns <= steps[:, None])
        return self.positions.add_to_bias(mask_to_bias(allowed, vectors.values.dtype), steps, columns)


# The ways in which the model families tell tokens where they stand.


def sinusoids(positions: Tensor, width: int, marian: bool = False) -> Tensor:
    """positions × width: sines, then cosines. Marian spaces its wavelengths a little differently."""
    half = width // 2
    steps = torch.arange(half, device=positions.device, dtype=torch.float32)
    angles = positions[:, None] * torch.exp(steps * (-math.log(10000) / (half if marian else max(half - 1, 1))))
    return nn.functional.pad(torch.cat([angles.sin(), angles.cos()], 1), (0, width % 2))


class _Positions(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig, causal: bool) -> None:
        super().__init__()
        self.config, self.kind, self.causal = config, stack.positions, causal
        if self.kind == "learned":
            self.table = nn.Embedding(stack.max_positions + config.position_offset, config.width)
            nn.init.normal_(self.table.weight, std=config.width**-0.5)
        elif self.kind == "relative":
            self.table = nn.Embedding(config.relative_buckets, stack.heads)

    def add_to(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Add absolute positions (tokens) to embeddings (tokens × width)."""
        positions = positions + self.config.position_offset
        if self.kind == "learned":
            return vectors + self.table(positions)
        if self.kind in ("sinusoidal", "marian"):
            return vectors + sinusoids(positions, self.config.width, self.kind == "marian").to(vectors.dtype)
        return vectors

    def add_to_bias(self, bias: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
        """Add T5's relative positions to rows × 1 × ... × keys, given where the queries and the keys stand."""
        if self.kind != "relative":
            return bias
        return bias + self.table(self._buckets(queries[:, None] - keys)).permute(2, 0, 1).contiguous()

    def _buckets(self, behind: Tensor) -> Tensor:
        """One bucket for each short distance, then logarithmically wider ones."""
        count = self.config.relative_buckets if self.causal else self.config.relative_buckets // 2
        distance = behind.clamp(min=0) if self.causal else behind.abs()
        exact = count // 2
        growth = torch.log(distance.clamp(min=1) / exact) / math.log(self.config.relative_distance / exact)
        far = (exact + (growth * (count - exact)).long()).clamp(max=count - 1)
        buckets = torch.where(distance < exact, distance, far)
        return buckets if self.causal else buckets + count * (behind < 0)
