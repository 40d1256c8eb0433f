"""The encoder, the decoder and their positions. Both take embeddings, so that several can share one table."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from dynfact.models.attention import mask_to_bias
from dynfact.models.config import StackConfig, TransformerConfig
from dynfact.models.dropout import Dropout
from dynfact.models.layers import FeedForward, Norm, Residual, attention
from dynfact.models.ragged import Ragged
from dynfact.models.state import ALIGNMENT, DecoderState, Past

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

    def attend_to_self(self, states: Ragged, bias: Tensor, past: Past | None = None) -> Ragged:
        """`bias` (rows × ... × queries × keys) is all that says which keys a query sees.

        Once `past` has slots, a row is a sentence with all its hypotheses, and its keys are those slots.
        """

        def block(values: Tensor) -> Tensor:
            heads = self.self_attention
            own = states.like(heads.project(values))
            if past and self in past.layers:
                keys, contents = past.put(self, own.values[:, 1], own.values[:, 2])
                return heads.attend_plainly(own.like(own.values[:, 0]), keys, contents, bias)
            if past:
                past.first[self] = own.like(own.values[:, 1:])
            return heads.attend_to_own(own, bias)

        return states.like(self.self_residual(states.values, block))

    def attend_to_source(self, states: Ragged, state: DecoderState, bias: Tensor) -> Ragged:
        def block(values: Tensor) -> Tensor:
            heads, source = self.source_attention, state.sentences[self]
            own = state.source_queries[self] = states.like(values)
            if self not in state.watched or states.mask.shape[1] > 1 or heads.training:
                return heads(own, source, bias)
            keep = partial(state.source_weights.__setitem__, self)
            return heads.attend_plainly(own.like(heads.q_proj(values)), source.keys, source.values, bias, keep)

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

    def last_norm(self) -> Norm:
        return self.final_norm if isinstance(self.final_norm, Norm) else self.each_layer()[-1].ffn_residual.norm

    def _enter(self, vectors: Ragged, positions: Tensor) -> Ragged:
        """`positions` is rows × length."""
        values = self.dropout(self.embedding_norm(self.positions.add_to(vectors.values, vectors.pack(positions))))
        # A pre-norm stream grows with depth, beyond what half precision can hold.
        return vectors.like(values.float() if self.config.pre_norm and self.config.final_norm else values)


class Encoder(_Stack):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.encoder, is_decoder=False)

    def forward(self, vectors: Ragged, fuse: Fusion | None = None) -> Ragged:
        bias = mask_to_bias(vectors.mask[:, None, None], vectors.values.dtype)
        columns = torch.arange(vectors.mask.shape[1], device=bias.device)
        bias = self.positions.add_to_bias(bias, (columns[:, None] - columns)[None])
        states = self._enter(vectors, vectors.mask.cumsum(1) - 1)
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
        if not (source.mask.is_cpu or torch.is_grad_enabled()):
            source = source.widened(-source.mask.shape[1] % ALIGNMENT)
        return DecoderState({layer: layer.source_attention.memorise(source) for layer in self.each_layer()})

    def forward(self, vectors: Ragged, state: DecoderState, fuse: Fusion | None = None) -> tuple[Ragged, Ragged]:
        """Go on from `state` by any number of tokens. Pad on the left if more tokens will follow.

        Returns the final states, and the last layer's states before its feed-forward network.
        """
        layers, dtype = self.each_layer(), vectors.values.dtype
        positions, bias = self._add_to_past(vectors, state)
        states, state.source_weights = self._enter(vectors, positions), {}
        source_bias = mask_to_bias(state.sentences[layers[0]].mask[:, None, None], dtype)
        for index, layer in enumerate(layers):
            if self.config.self_attention:
                states = layer.attend_to_self(states, bias, state.past)
            attended = layer.attend_to_source(fuse(index, states) if fuse else states, state, source_bias)
            states = layer.feed_forward(attended)
        state.attended = attended
        return states.like(self.final_norm(states.values)), attended

    def _add_to_past(self, vectors: Ragged, state: DecoderState) -> tuple[Tensor, Tensor]:
        """Return the tokens' positions (rows × length), and the bias of their self-attention."""
        if past := state.past:
            positions, allowed = past.add(vectors)
            behind = positions.view(len(allowed), -1, 1) - past.positions[:, None, : allowed.shape[2]]
            # A sentence that has ended goes on until it leaves its batch.
            positions = positions.clamp(max=self.config.max_positions - 1)
        else:
            state.past = Past(vectors)
            columns = torch.arange(vectors.mask.shape[1], device=vectors.mask.device)
            positions, behind = state.past.positions, (columns[:, None] - columns)[None]
            allowed = vectors.mask[:, None] & (behind >= 0)
        return positions, self.positions.add_to_bias(mask_to_bias(allowed[:, None], vectors.values.dtype), behind)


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

    def add_to_bias(self, bias: Tensor, behind: Tensor) -> Tensor:
        """Add T5's relative positions to rows × 1 × ... × keys.

        `behind` broadcasts to rows × queries × keys, and says how far each key is behind each query.
        """
        if self.kind != "relative":
            return bias
        farthest = self.config.relative_distance  # all beyond it share the last bucket
        by_distance = self.table(self._buckets(torch.arange(-farthest, farthest + 1, device=behind.device)))
        found = nn.functional.embedding(behind.clamp(-farthest, farthest) + farthest, by_distance)
        return bias + found.permute(0, 3, 1, 2).contiguous()

    def _buckets(self, behind: Tensor) -> Tensor:
        """One bucket for each short distance, then logarithmically wider ones."""
        count = self.config.relative_buckets if self.causal else self.config.relative_buckets // 2
        distance = behind.clamp(min=0) if self.causal else behind.abs()
        exact = count // 2
        growth = torch.log(distance.clamp(min=1) / exact) / math.log(self.config.relative_distance / exact)
        far = (exact + (growth * (count - exact)).long()).clamp(max=count - 1)
        buckets = torch.where(distance < exact, distance, far)
        return buckets if self.causal else buckets + count * (behind < 0)
