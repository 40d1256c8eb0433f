"""Seeing one layer's attention scores, while all layers keep their fused attention."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from torch import Tensor, nn

NAME = "dynfact_sdpa"


class Tap:
    """Holds the queries (1 × heads × tokens × head width) and the keys of the latest pass."""

    def __init__(self, layers: range) -> None:
        self.layers = layers
        self.seen: dict[int, tuple[Tensor, Tensor, float]] = {}

    def scores(self, layer: int, queries: slice) -> Tensor:
        """heads × queries × keys, before any mask."""
        query, key, scale = self.seen[layer]
        grouped = query[0, :, queries].unflatten(0, (key.shape[1], -1))
        return (grouped.flatten(1, 2) @ key[0].mT * scale).view(query.shape[1], -1, key.shape[2]).float()


_tap: ContextVar[Tap | None] = ContextVar("tap", default=None)  # each thread has its own


@contextmanager
def tapping(layers: range) -> Iterator[Tap]:
    tap = Tap(layers)
    token = _tap.set(tap)
    try:
        yield tap
    finally:
        _tap.reset(token)


def register_attention() -> None:
    """Make transformers know an attention called `NAME`."""
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.integrations.sdpa_attention import sdpa_attention_forward
    from transformers.masking_utils import sdpa_mask

    def attend(module: nn.Module, query: Tensor, key: Tensor, *args: Any, **options: Any) -> Any:
        tap, layer = _tap.get(), getattr(module, "layer_idx", -1)
        if tap and layer in tap.layers:
            tap.seen[layer] = query.detach(), key.detach(), options.get("scaling") or query.shape[-1] ** -0.5
        return sdpa_attention_forward(module, query, key, *args, **options)

    AttentionInterface.register(NAME, attend)
    AttentionMaskInterface.register(NAME, sdpa_mask)
