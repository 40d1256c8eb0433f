"""Norms, feed-forward networks and the residual connections around them."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import operations
from dynfact.kernels.library import can_compute
from dynfact.models.attention import Attention
from dynfact.models.config import StackConfig, TransformerConfig
from dynfact.models.dropout import Dropout, dropout
from dynfact.models.linear import Linear

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "swish": F.silu,
    "tanh": torch.tanh,
}


class Norm(nn.Module):
    """Computes in fp32 and answers in the weights' precision, so a residual stream can stay in fp32."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.eps = config.norm_eps
        self.weight = nn.Parameter(torch.ones(config.width))
        self.bias = nn.Parameter(torch.zeros(config.width)) if config.norm == "layer" else None

    def forward(self, states: Tensor) -> Tensor:
        if can_compute(states, self.weight):
            return operations.normalise(states, self.weight, self.bias, self.eps)
        shape, weight = self.weight.shape, self.weight.float()
        if self.bias is None:
            return F.rms_norm(states.float(), shape, weight, self.eps).to(self.weight.dtype)
        return F.layer_norm(states.float(), shape, weight, self.bias.float(), self.eps).to(self.weight.dtype)


class FeedForward(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[config.activation]
        self.dropout = config.activation_dropout
        self.expand = Linear(config.width, stack.ffn_width, config.bias)
        self.gated = Linear(config.width, stack.ffn_width, config.bias) if config.gated_ffn else None
        self.contract = Linear(stack.ffn_width, config.width, config.bias)
        self.may_overflow = stack.final_norm and not config.bias

    def forward(self, states: Tensor) -> Tensor:
        hidden = self.activation(self.expand(states))
        if self.gated is not None:
            hidden = hidden * self.gated(states)
        hidden = dropout(hidden, self.dropout, self.training)
        if self.may_overflow and hidden.dtype == torch.float16:  # T5's outputs pass fp16's largest number
            return self.contract(hidden / 64).float() * 64
        return self.contract(hidden)


class Residual(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig) -> None:
        super().__init__()
        self.pre_norm = stack.pre_norm
        self.norm = Norm(config)
        self.dropout = Dropout(config.dropout)

    def forward(self, states: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        change = block(self.norm(states) if self.pre_norm else states)
        states = states + (self.dropout(change) if self.dropout.training else change)
        return states if self.pre_norm else self.norm(states)


def attention(config: TransformerConfig, stack: StackConfig) -> Attention:
    return Attention(
        config.width,
        stack.heads,
        config.head_width,
        config.bias,
        config.scale_attention,
        config.attention_dropout,
    )
