"""One model from the mean of several checkpoints' weights."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.loading import load_model


def have_one_shape(first: ModelConfig, second: ModelConfig) -> bool:
    """Whether they differ at most in how they were trained."""

    def shape(config: ModelConfig) -> ModelConfig:
        rates = replace(config.transformer, dropout=0, attention_dropout=0, activation_dropout=0)
        return replace(config, transformer=rates, piece_sentences=0)

    return shape(first) == shape(second)


@torch.no_grad()
def average_models(names: Sequence[str], pair: LanguagePair | None = None) -> DocumentModel:
    """It is a running mean, so two models are in memory at a time, and equal weights stay exactly as they are."""
    mean = load_model(names[0], pair)
    weights = mean.state_dict()
    for count, name in enumerate(names[1:], start=2):
        model = load_model(name, pair)
        if model.vocabulary != mean.vocabulary:
            raise DynfactError(f"cannot average {name} with {names[0]}: it has another vocabulary")
        own = model.state_dict()
        if not have_one_shape(model.config, mean.config) or any(own[key].shape != weights[key].shape for key in own):
            raise DynfactError(f"cannot average {name} with {names[0]}: it has another architecture or size")
        for key, weight in weights.items():
            weight.lerp_(own[key], 1 / count)
    return mean
