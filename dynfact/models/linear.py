"""Linear layers, which are most of the time that a translation takes."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_LARGE = 2**16  # weights; below this, setting up oneDNN costs more than it saves


def project(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. On a CPU it goes to oneDNN where it can, since the default BLAS is slow on AMD processors."""
    is_plain = weight.is_cpu and weight.dtype == states.dtype == torch.float32 and not torch.is_grad_enabled()
    if _HAS_ONEDNN and is_plain and weight.numel() >= _LARGE and states.numel():
        return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
    return F.linear(states, weight, bias)


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> None:
        super().__init__(inputs, outputs, bias)
        nn.init.xavier_uniform_(self.weight, gain)
        if bias:
            nn.init.zeros_(self.bias)
        else:  # fairseq would log every absent bias as a parameter shared with all the others
            del self._parameters["bias"]
            vars(self)["bias"] = None

    def forward(self, input: Tensor) -> Tensor:
        return project(input, self.weight, self.bias)
