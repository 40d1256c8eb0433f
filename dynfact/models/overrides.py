"""Running a model with other weights or another dropout, and leaving it as it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn

Result = TypeVar("Result")


class _Holder(nn.Module):
    """`functional_call` runs only a `forward`, and this one runs anything."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, work: Callable[[], Result]) -> Result:
        return work()


def with_weights(model: nn.Module, weights: dict[str, Tensor], work: Callable[[], Result]) -> Result:
    return torch.func.functional_call(_Holder(model), {f"model.{name}": it for name, it in weights.items()}, (work,))


@contextmanager
def with_dropout(model: nn.Module, rate: float) -> Iterator[None]:
    """Of embeddings and residual branches, whichever mode the model is in."""
    before = {it: (it.p, it.training) for it in model.modules() if isinstance(it, nn.Dropout)}
    try:
        for module in before:
            module.p, module.training = rate, True
        yield
    finally:
        for module, (own, training) in before.items():
            module.p, module.training = own, training
