"""Seeing a model's attention scores, while its layers keep the attention that transformers chose for them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Attending(NamedTuple):
    query: Tensor
    key: Tensor
    """Both are 1 × heads × tokens × head width."""
    mask: Tensor | None
    """1 × 1 × queries × keys. Where a key is visible, it is true, or else a zero that is added to the score."""
    scale: float
    cap: float | None


class Tap:
    """Holds what each layer with attention was given in the latest pass."""

    def __init__(self) -> None:
        self.seen: dict[int, Attending] = {}

    @property
    def heads(self) -> int:
        """Every layer has at least this many heads."""
        return min(layer.query.shape[1] for layer in self.seen.values())

    def scores(self, layer: int, queries: slice) -> Tensor:
        """heads × queries × keys. The last key is the latest token's; a sliding window may lack the first ones."""
        query, key, mask, scale, cap = self.seen[layer]
        grouped = query[0, :, queries].unflatten(0, (key.shape[1], -1)).float()
        scores = (grouped.flatten(1, 2) @ key[0].float().mT * scale).view(query.shape[1], -1, key.shape[2])
        if cap:
            scores = cap * (scores / cap).tanh()
        if mask is None:
            return scores
        is_visible = mask if mask.dtype == torch.bool else mask == 0
        return scores.masked_fill(~is_visible[0, :, queries], torch.finfo(scores.dtype).min)

    def nearest(self, layer: int) -> int:
        """The layer with attention that is closest to this one, which may be recurrent or convolutional."""
        return min(self.seen, key=lambda other: abs(other - layer))


_tap: ContextVar[Tap | None] = ContextVar("tap", default=None)  # each thread has its own


@contextmanager
def tapping() -> Iterator[Tap]:
    tap = Tap()
    token = _tap.set(tap)
    try:
        yield tap
    finally:
        _tap.reset(token)


def make_tappable(network: Any) -> None:
    """transformers chooses fused attention unless a family needs its own, as Gemma 2 does to cap its scores."""
    from transformers import AttentionInterface, AttentionMaskInterface

    chosen = network.config.get_text_config()._attn_implementation
    name = f"dynfact_{chosen}"

    def attend(
        module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
    ) -> Any:
        tap, layer = _tap.get(), getattr(module, "layer_idx", None)
        if tap and layer is not None:
            scale = options.get("scaling") or query.shape[-1] ** -0.5
            tap.seen[layer] = Attending(query.detach(), key.detach(), attention_mask, scale, options.get("softcap"))
        own = sys.modules[type(module).__module__].eager_attention_forward
        return AttentionInterface().get_interface(chosen, own)(module, query, key, value, attention_mask, **options)

    def mask(**options: Any) -> Tensor:
        # Some families allow for a mask that was skipped only if the attention has transformers' own name.
        return AttentionMaskInterface()[chosen](**options | {"allow_is_causal_skip": False})

    AttentionInterface.register(name, attend)
    AttentionMaskInterface.register(name, mask)
    network.set_attn_implementation(name)
