"""What the importers share: names of activations and of weights."""

import re
from collections.abc import Sequence
from typing import Any

import torch

from dynfact.errors import DynfactError
from dynfact.models.layers import ACTIVATIONS
from dynfact.models.weights import Weights

Rules = Sequence[tuple[str, str | None]]
"""Substitutions, applied in order. None drops a weight."""

FAIRSEQ_LAYER_RULES: Rules = [
    (r"\.self_attn\.", ".self_attention."),
    (r"\.self_attn_layer_norm\.", ".self_residual.norm."),
    (r"\.encoder_attn\.", ".source_attention."),
    (r"\.encoder_attn_layer_norm\.", ".source_residual.norm."),
    (r"\.fc1\.", ".ffn.expand."),
    (r"\.fc2\.", ".ffn.contract."),
    (r"\.final_layer_norm\.", ".ffn_residual.norm."),
    (r"\.layer_norm\.", ".final_norm."),
    (r"\.layernorm_embedding\.", ".embedding_norm."),
    (r"\.embed_positions\.", ".positions.table."),
    (r"^encoder\.embed_tokens\.weight", "source_embedding"),
    (r"^decoder\.embed_tokens\.weight", "target_embedding"),
]

_ACTIVATION_NAMES = {
    "gelu_new": "gelu_tanh",
    "gelu_accurate": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "silu": "swish",
}


def activation(name: str) -> str:
    ours = _ACTIVATION_NAMES.get(name, name)
    if ours not in ACTIVATIONS:
        raise DynfactError(f"models with the activation {name} are not supported")
    return ours


def rename(weights: Weights, rules: Rules) -> Weights:
    """Give weights our names, and keep one copy of each tied embedding table."""
    renamed = {}
    for name, weight in weights.items():
        for pattern, replacement in rules:
            if replacement is not None:
                name = re.sub(pattern, replacement, name)
            elif re.search(pattern, name):
                break
        else:
            renamed[name] = weight
    table = renamed.get("source_embedding")
    for name in ("target_embedding", "output_embedding"):
        if name in renamed and table is not None and torch.equal(renamed[name], table):
            del renamed[name]
        table = renamed.get(name, table)
    return {f"transformer.{name}": weight for name, weight in renamed.items()}


def sharing(weights: Weights) -> dict[str, Any]:
    """The config fields that say which tables `rename` found tied."""
    return {
        "share_source_target": "transformer.target_embedding" not in weights,
        "share_target_output": "transformer.output_embedding" not in weights,
    }
