"""Norms, feed-forward networks and the residual connections around them."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import WORTH_KERNELS, can_compute
from dynfact.models.attention import Attention
from dynfact.models.config import StackConfig, TransformerConfig
from dynfact.models.dropout import Dropout, dropout
from dynfact.models.linear import Linear

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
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
        weight, bias, dtype = self.weight, self.bias, self.weight.dtype
        if states.dtype == dtype:  # torch's own sums are in fp32 already
            return self._normalised(states, weight, bias)
        return self._normalised(states.float(), weight.float(), None if bias is None else bias.float()).to(dtype)

    def sizes(self) -> Tensor:
        """How large each output tends to be."""
        return (self.weight.abs() if self.bias is None else self.weight.hypot(self.bias)).detach()

    def _normalised(self, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if bias is not None:
            return F.layer_norm(states, weight.shape, weight, bias, self.eps)
        if states.dim() == 2 and weight.shape[0] >= WORTH_KERNELS and can_compute(states):
            from dynfact.kernels.rows import rms_norm

            return rms_norm(states, weight, self.eps)
        return F.rms_norm(states, weight.shape, weight, self.eps)


class FeedForward(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[config.activation]
        self.dropout = config.activation_dropout
        self.expand = Linear(config.width, stack.ffn_width, config.bias)
        self.gated = Linear(config.width, stack.ffn_width, config.bias) if config.gated_ffn else None
        self.contract = Linear(stack.ffn_width, config.width, config.bias)
        self.is_positive = config.activation == "relu" and not config.gated_ffn
        """True if no input of `contract` is below 0."""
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

    @property
    def first_norm(self) -> Norm | None:
        """The norm whose outputs the block reads."""
        return self.norm if self.pre_norm else None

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
