"""LoRA weights as a plain dictionary, so that meta-training can differentiate through an update of them."""

from collections.abc import Mapping
from functools import partial
from typing import Protocol

import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.models.weights import Weights

QUERIES_AND_VALUES = r"(q|v|qkv|q_b|kv_b)_proj|query_key_value|in_proj|in_proj_qkv"
"""The usual layers for LoRA weights, by the last part of their names. A recurrent layer has one input for all."""


class Observer(Protocol):
    def observe(self, inputs: Tensor, outputs: Tensor) -> None: ...


class Lora:
    """One document's weights: `LAYER.A` (rank × inputs) and `LAYER.B` (outputs × rank) for some linear layers.

    With `latents.vectors` and `latents.projection`, it also has a latent memory.
    """

    def __init__(self, start: Weights, scale: float) -> None:
        self.start, self.weights, self.scale = start, start, scale
        self.observers: Mapping[str, Observer] = {}
        """By layer, what is shown the inputs and outputs of that layer."""
        self.resets = 0
        """Whatever was computed before a reset is not to be reused."""
        self._zeros = {name for name, weight in start.items() if not weight.any()}

    def reset(self) -> None:
        self.weights = self.start
        self.resets += 1

    @property
    def has_latents(self) -> bool:
        return "latents.vectors" in self.start

    def latents(self) -> Tensor:
        """vectors × width, to be read with every sentence."""
        return self.weights["latents.vectors"] @ self.weights["latents.projection"].T

    def attach_to(self, copy: nn.Module) -> None:
        """From now on, a document's light copy of a network follows these weights as they change."""
        for name, layer in copy.named_modules():
            if f"{name}.A" in self.start:
                layer.register_forward_hook(partial(self._add, name))

    def _add(self, layer: str, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        if layer in self.observers:
            self.observers[layer].observe(inputs[0], output)
        if self._is_still_zero(f"{layer}.A") or self._is_still_zero(f"{layer}.B"):
            return output
        low = F.linear(inputs[0].float(), self.weights[f"{layer}.A"]) * self.scale
        return output + F.linear(low, self.weights[f"{layer}.B"]).to(output.dtype)

    def _is_still_zero(self, name: str) -> bool:
        return name in self._zeros and self.weights[name] is self.start[name]
