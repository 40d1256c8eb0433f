"""The loops that torch runs slowly on a processor, compiled by Numba when they are first used.

Import a kernel only once `can_compute` has said yes, since loading Numba takes a fifth of a second. A kernel reads
whatever memory its indices point at, so the function around it checks the shapes.
"""

import sys
from functools import cache

import torch
from torch import Tensor

WORTH_KERNELS = 128
"""The width of the narrowest model for which compiling the kernels pays."""


def can_compute(tensor: Tensor) -> bool:
    """Whether the kernels can take this. They give no gradients."""
    return tensor.is_cpu and tensor.dtype == torch.float32 and not torch.is_grad_enabled() and are_available()


@cache
def are_available() -> bool:
    if sys.platform != "linux":  # elsewhere Numba's threads are not torch's, and the two would fight for the cores
        return False
    from dynfact.kernels.compiling import start_threads

    return start_threads()
