"""Dropout that is quick on a CPU, where drawing torch's masks is a twentieth of a training step."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.models.copies import Network, light_copy

_LEVELS = 2**16  # one draw of 64 bits decides four values


def dropout(states: Tensor, rate: float, training: bool) -> Tensor:
    """This is `F.dropout`, except that on a CPU the rate is rounded to a multiple of 1/65,536."""
    dropped_levels = round(rate * _LEVELS)
    if not (training and states.is_cpu and 0 < dropped_levels < _LEVELS):
        return F.dropout(states, rate, training)
    bits = torch.empty(states.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    levels = bits.view(torch.int16)[: states.numel()].view(states.shape)
    is_kept = levels >= dropped_levels - _LEVELS // 2
    return states * is_kept.to(states.dtype).div_(1 - dropped_levels / _LEVELS)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)


def with_dropout(network: Network, rate: float) -> Network:
    """Make a light copy that drops out of embeddings and residual branches, whichever mode the model is in."""
    copy = light_copy(network)
    for parent in list(copy.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Dropout):
                setattr(parent, name, Dropout(rate))
    return copy
