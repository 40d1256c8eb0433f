"""Which layers get LoRA weights, and the values that every document starts from."""

import math
import re
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.backends.protocol import Backend
from dynfact.errors import DynfactError
from dynfact.models.lora import QUERIES_AND_VALUES
from dynfact.models.weights import Weights

_ATTENTION = rf"{QUERIES_AND_VALUES}|(k|o|out)_proj"
_MLP_OUTPUTS = r"down_proj|contract|fc2|dense_4h_to_h|w2|output_linear"
_MLP = rf"{_MLP_OUTPUTS}|(gate|up|gate_up)_proj|expand|gated|fc1|dense_h_to_4h|w[13]|input_linear"
_LAYER_NAMES = {
    "focused": QUERIES_AND_VALUES,
    "qv": QUERIES_AND_VALUES,
    "attention": _ATTENTION,
    "mlp": _MLP,
    "all": f"{_ATTENTION}|{_MLP}",
}
_LATENT_WIDTH = 128


class Start(NamedTuple):
    weights: Weights
    focused_layers: list[str]
    """Those that only focused updates change."""


def starting_weights(backend: Backend, settings: TermLearning, tuned: Weights | None = None) -> Start:
    """Weights that change nothing as yet, unless `tuned` has meta-initialised ones."""
    update = settings.update
    layers = _linear_layers(backend.network, _LAYER_NAMES[update.modules])
    if not layers:
        raise DynfactError(f"this model has no projections that --terms-modules {update.modules} knows")
    focused = _source_reading_layers(backend.network) if update.modules == "focused" else {}
    generator = torch.Generator().manual_seed(settings.seed)

    def random(rows: int, columns: int) -> Tensor:
        return (2 * torch.rand(rows, columns, generator=generator) - 1) * columns**-0.5

    weights: Weights = {}
    for name, layer in layers.items():
        weights[f"{name}.A"] = random(update.rank, layer.in_features)
        weights[f"{name}.B"] = torch.zeros(layer.out_features, update.rank)
    for name, layer in focused.items():
        weights[f"{name}.A"] = torch.zeros(update.rank, layer.in_features)
        weights[f"{name}.B"] = F.normalize(random(layer.out_features, update.rank), dim=0)
    if update.latents:
        weights["latents.vectors"] = random(update.latents, _LATENT_WIDTH)
        weights["latents.projection"] = torch.zeros(backend.width, _LATENT_WIDTH)
    if tuned and _shapes(tuned) != _shapes(weights):
        raise DynfactError("the tuned weights are for another model, or another rank, modules or latents")
    device = next(backend.network.parameters()).device
    return Start({name: weight.to(device) for name, weight in (tuned or weights).items()}, list(focused))


def _linear_layers(network: nn.Module, pattern: str) -> dict[str, nn.Linear]:
    return {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and re.search(rf"(^|\.)({pattern})$", name)
    }


def _source_reading_layers(network: nn.Module) -> dict[str, nn.Linear]:
    """The feed-forward outputs of an encoder, or of the first half of a chat model."""
    layers = list(_linear_layers(network, _MLP_OUTPUTS).items())
    in_encoder = [(name, layer) for name, layer in layers if name.startswith("encoder.")]
    return dict(in_encoder or layers[: math.ceil(len(layers) / 2)])


def _shapes(weights: Weights) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}
