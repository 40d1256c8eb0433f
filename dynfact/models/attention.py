"""Multi-head attention over ragged sequences, in groups of rows of like length where that is faster."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import WORTH_KERNELS, can_compute
from dynfact.models.devices import without_cudnn_attention
from dynfact.models.length_groups import Groups, groups_of
from dynfact.models.linear import Linear, joint_weights, project
from dynfact.models.products import Product
from dynfact.models.ragged import Ragged

# Finite, also in fp16, so that a row with no key at all gives numbers and not NaN.
MASKED = -3e4


def mask_to_bias(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    """What to add to attention scores: 0 where `allowed` is true."""
    return torch.zeros_like(allowed, dtype=dtype).masked_fill_(~allowed, MASKED)


class Memory(NamedTuple):
    """What queries attend to."""

    keys: Tensor
    """rows × heads × length × head width."""
    values: Tensor
    mask: Tensor
    """rows × length, true where a key is real."""
    host_mask: Tensor | None = None
    """The same on the CPU, if it is known there."""

    def extend(self, later: "Memory") -> "Memory":
        return Memory(
            torch.cat([self.keys, later.keys], 2),
            torch.cat([self.values, later.values], 2),
            torch.cat([self.mask, later.mask], 1),
        )

    def select(self, rows: Tensor) -> "Memory":
        return Memory(*(part.index_select(0, rows) for part in (self.keys, self.values, self.mask)))


class Attention(nn.Module):
    joint: Product | None = None
    """Gives queries, keys and values in one product."""

    def __init__(
        self,
        width: int,
        heads: int,
        head_width: int | None = None,
        bias: bool = True,
        scaled: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = head_width or width // heads
        self.scale = self.head_width**-0.5 if scaled else 1.0
        self.dropout = dropout
        inner = heads * self.head_width
        self.q_proj = Linear(width, inner, bias, gain=0.5**0.5)
        self.k_proj = Linear(width, inner, bias, gain=0.5**0.5)
        self.v_proj = Linear(width, inner, bias, gain=0.5**0.5)
        self.out_proj = Linear(inner, width, bias)

    def split_heads(self, states: Ragged, rows: int | None = None) -> Tensor:
        """rows × heads × length × head width. Fewer `rows` lays consecutive rows end to end."""
        return states.padded().view(rows or len(states.mask), -1, self.heads, self.head_width).transpose(1, 2)

    def memorise(self, states: Ragged) -> Memory:
        keys = self.split_heads(states.like(self.k_proj(states.values)))
        values = self.split_heads(states.like(self.v_proj(states.values)))
        if not torch.is_grad_enabled():  # training reads it once, where a search reads it at every step
            keys, values = keys.contiguous(), values.contiguous()
        return Memory(keys, values, states.mask, states.host_mask)

    def project(self, states: Tensor) -> Tensor:
        """From tokens × width to their queries, keys and values: tokens × 3 × heads × head width."""
        layers = self.q_proj, self.k_proj, self.v_proj
        # A document's copy of the model may have replaced a layer, changed its weights, or added to it.
        is_plain = all(type(layer) is Linear and not layer._forward_hooks for layer in layers)
        if is_plain and self.joint and not torch.is_grad_enabled() and all(layer.product for layer in layers):
            joined = self.joint(states)
        elif is_plain and torch.is_grad_enabled() and all(layer.weight.requires_grad for layer in layers):
            joined = project(states, *joint_weights(layers))
        else:
            joined = torch.stack([layer(states) for layer in layers], 1)
        return joined.view(-1, 3, self.heads, self.head_width)

    def forward(self, states: Ragged, memory: Memory, bias: Tensor | None = None) -> Tensor:
        """Return tokens × width. The hypotheses of one sentence share one row of `memory`.

        `bias` broadcasts to rows × heads × queries × keys and stands in for the memory's own mask.
        """
        queries = states.like(self.q_proj(states.values))
        if bias is None:
            bias = mask_to_bias(memory.mask[:, None, None], queries.values.dtype)
        if self._is_for_kernel(queries.values) or (states.mask.shape[1] == 1 and not self.training):
            return self.attend_plainly(queries, memory.keys, memory.values, bias)
        if groups := groups_of(states.host_mask, memory.host_mask, states.mask.device, keys_are_padded=True):
            asking = queries.values.view(-1, self.heads, self.head_width)
            keys, values = (part.transpose(1, 2).flatten(0, 1) for part in (memory.keys, memory.values))
            parts = groups.queries(asking), groups.keys(keys), groups.keys(values)
            return self._by_groups(groups, zip(*parts, strict=True), bias)
        return self.attend(states, self.split_heads(queries, len(memory.mask)), memory, bias)

    def attend_to_own(self, projected: Ragged, bias: Tensor) -> Tensor:
        """Self-attention, from what `project` gave."""
        if self._is_for_kernel(projected.values):
            _, keys, values = projected.padded().permute(2, 0, 3, 1, 4)
            return self.attend_plainly(projected.like(projected.values[:, 0]), keys, values, bias)
        if groups := groups_of(projected.host_mask, projected.host_mask, projected.mask.device, keys_are_padded=False):
            return self._by_groups(
                groups, (part.unbind(3) for part in groups.queries(projected.values.transpose(1, 2))), bias
            )
        queries, keys, values = projected.padded().permute(2, 0, 3, 1, 4)
        return self._output(projected, self._mix(queries, keys, values, bias))

    def attend(self, states: Ragged, queries: Tensor, memory: Memory, bias: Tensor) -> Tensor:
        """Do what `forward` does, with queries that are projected already."""
        return self._output(states, self._mix(queries, memory.keys, memory.values, bias))

    def attend_plainly(
        self, queries: Ragged, keys: Tensor, values: Tensor, bias: Tensor, keep: Callable[[Tensor], None] | None = None
    ) -> Tensor:
        """Attend without torch's fused attention, whose tiles of many queries are wasted on the few of a beam.

        `keep` is given the `weights`.
        """
        if self._is_for_kernel(queries.values):
            from dynfact.kernels.attention import attend

            rows, _, length, _ = keys.shape
            bias = bias.float().expand(rows, self.heads, queries.mask.numel() // rows, length)
            asking, weights = (
                queries.values.view(-1, self.heads, self.head_width),
                bias.new_zeros(bias.shape) if keep else None,
            )
            outputs = self.out_proj(attend(asking, queries.places, keys, values, bias, self.scale, weights).flatten(1))
        else:
            weights = self.weights(self.split_heads(queries, len(keys)), keys, bias)
            outputs = self._output(queries, weights.to(values.dtype) @ values)
        if keep and weights is not None:
            keep(weights)
        return outputs

    def _is_for_kernel(self, queries: Tensor) -> bool:
        return self.heads * self.head_width >= WORTH_KERNELS and not self.training and can_compute(queries)

    def weights(self, queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """rows × heads × queries × keys."""
        return torch.add(bias, queries @ keys.mT, alpha=self.scale).softmax(-1)

    def _output(self, states: Ragged, mixed: Tensor) -> Tensor:
        return self.out_proj(states.pack(mixed.transpose(1, 2).reshape(*states.mask.shape, -1)))

    def _by_groups(self, groups: Groups, inputs: Iterable[Sequence[Tensor]], bias: Tensor) -> Tensor:
        """`inputs` has each group's queries, keys and values."""
        parts = zip(inputs, groups.biases(bias), strict=True)
        return self.out_proj(
            groups.in_order([self._mix(asking, keys, values, own) for (asking, keys, values), own in parts])
        )

    @without_cudnn_attention()
    def _mix(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        if queries.is_cpu and queries.dtype == torch.bfloat16 and torch.is_grad_enabled():
            # On a processor, the gradient of the fused one takes a quarter of such a training step.
            return F.dropout(self.weights(queries, keys, bias), dropout).to(values.dtype) @ values
        return F.scaled_dot_product_attention(queries, keys, values, bias.to(queries.dtype), dropout, scale=self.scale)
