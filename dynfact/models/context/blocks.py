"""Parts that several context architectures are made of."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn

from dynfact.errors import DynfactError
from dynfact.models.config import ModelConfig, StackConfig, TransformerConfig
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged


def block_config(config: ModelConfig, layers: int = 1) -> TransformerConfig:
    """Ordinary post-norm layers at the model's size: new blocks do not take on a pretrained family's quirks."""
    base = config.transformer
    stack = StackConfig(layers, base.encoder.heads, base.encoder.ffn_width)
    plain = TransformerConfig(0, 0, base.width, base.head_width, stack, stack, dropout=base.dropout)
    return plain if config.blended else replace(plain, attention_dropout=base.attention_dropout)


def require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise DynfactError(f"--{name.replace('_', '-')} must be at least 1, not {count}")


class Gate(nn.Module):
    """g·a + (1 − g)·c, with g = σ(W[a; c])."""

    def __init__(self, width: int, bias: bool = True) -> None:
        super().__init__()
        self.weigh = Linear(2 * width, width, bias)

    def forward(self, own: Tensor, context: Tensor) -> Tensor:
        share = self.weigh(torch.cat([own, context], -1)).sigmoid()
        return share * own + (1 - share) * context


class Entry(nn.Module):
    """How a block's result replaces the states h.

    From scratch, it simply does. On a trained model it enters as h + α·(block(h) − h), with α = 0 at
    first. There the block works on h at unit scale and its result is scaled back, because published
    blocks expect layer-normed states and T5's range from 0.1 to thousands.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.zeros(1)) if config.blended else None
        self.register_buffer("precision", torch.zeros(0, device="cpu"), persistent=False)  # follows `half()`

    def forward(self, states: Ragged, block: Callable[[Ragged], Tensor], has_context: Tensor | None = None) -> Ragged:
        """`has_context` (sentences) is false where the block is to be bypassed."""
        own, dtype = states.values, self.get_buffer("precision").dtype
        if self.alpha is None:
            result = block(states.like(own.to(dtype))).to(own.dtype)
        else:
            size = (own.float().square().mean(-1, keepdim=True) + 1e-8).sqrt()
            change = size * block(states.like((own / size).to(dtype))) - own
            result = own + (self.alpha * change).to(own.dtype)
        if has_context is not None:
            result = torch.where(states.per_token(has_context)[:, None], result, own)
        return states.like(result)
