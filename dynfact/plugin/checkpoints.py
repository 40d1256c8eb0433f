"""Checkpoints and `--model-overrides`: the model that they describe, or one line that says what is wrong."""

import ast
import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, get_type_hints

import torch

from dynfact.errors import DynfactError
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import ARCHITECTURES, DocumentModel
from dynfact.models.importers.stock_vocabulary import lacks_codes
from dynfact.models.layers import ACTIVATIONS
from dynfact.models.loading import have_one_shape, load_model
from dynfact.models.stored import describe_checkpoint, is_our_checkpoint
from dynfact.models.vocabulary import Vocabulary
from dynfact.models.weights import model_without_weights, read_torch_file
from dynfact.plugin.model import DROPOUTS, FairseqDocumentModel, option_choices, refuse_stock, shape_as_flags
from dynfact.plugin.preprocessed import Data


def _describe(path: Path) -> tuple[ModelConfig, Vocabulary]:
    return describe_checkpoint(read_torch_file(path).get("task_state"), path)


def check_paths(text: str | None, is_generating: bool) -> None:
    """Check `--path`. Only generation takes an ensemble, or a stock checkpoint."""
    if not text:
        raise DynfactError("--path must name a checkpoint")
    if not is_generating and os.pathsep in text and not Path(text).exists():
        raise DynfactError("fairseq-validate takes no ensembles: use fairseq-generate --score-reference")
    for name in text.split(os.pathsep) if is_generating else [text]:
        if not name:
            raise DynfactError(f"--path {text} has an empty name among its checkpoints")
        if Path(name).is_dir():
            raise DynfactError(
                f"{name} is a folder: --path takes a checkpoint, and `dynfact translate` an exported model"
            )
        if is_our_checkpoint(read_torch_file(Path(name))) or not is_generating:
            _describe(Path(name))


def import_stock(path: Path, data: Data) -> DocumentModel:
    pair = data.vocabulary.source.language, data.vocabulary.target.language
    return load_model(path, pair, dictionaries=[data.folder])


def vocabulary_with(data: Data, own: Vocabulary, origin: Path) -> Vocabulary:
    """A checkpoint's vocabulary, which must be the data's. If it lacks its codes, the data may have them."""
    if own.pair != data.vocabulary.pair or not own.same_ids(data.vocabulary):
        raise DynfactError(f"{origin} has other languages or another vocabulary than {data.folder}")
    return data.vocabulary if lacks_codes(own) else own


def model_to_load_into(
    config: ModelConfig, vocabulary: Vocabulary, stock: DocumentModel | None
) -> FairseqDocumentModel:
    """fairseq copies a checkpoint's weights in, except those of a `stock` one, which have other names."""
    network = model_without_weights(config, vocabulary)
    # `to_empty` would spend as long on imports as random numbers take.
    room = {name: torch.empty(weight.shape) for name, weight in network.state_dict().items()}
    network.load_state_dict(stock.state_dict() if stock else room, assign=True)
    return FairseqDocumentModel(network, imported=stock is not None)


def check_training_start(args: Namespace, model: DocumentModel) -> bool:
    """Check the checkpoint that the trainer is about to load. True if it starts a new run, false if it resumes one."""
    last = Path(args.save_dir, f"checkpoint_last{args.checkpoint_suffix}.pt")
    if args.restore_file != "checkpoint_last.pt":
        path, new_run = Path(args.restore_file), args.reset_optimizer
    elif last.exists():
        path, new_run = last, False
    elif args.continue_once or args.finetune_from_model:
        path, new_run = Path(args.continue_once or args.finetune_from_model), not args.continue_once
    else:
        return False
    refuse_stock(path)
    config, vocabulary = _describe(path)
    if not vocabulary.same_ids(model.vocabulary):
        raise DynfactError(f"{path} has another vocabulary than the data")
    if not new_run and not have_one_shape(config, model.config):
        raise DynfactError(
            f"cannot resume from {path}: it holds another model than the flags describe; "
            "choose a new --save-dir, and pass --pretrained to build on a checkpoint"
        )
    return new_run


# `--model-overrides`: other values for the flags that a checkpoint was trained with.

_OF_THE_TASK = ("data", "label_smoothing")  # fairseq-validate hands these to the task itself


def parsed_overrides(text: str) -> dict[str, Any]:
    """It admits only a literal, since `fairseq-validate` evaluates the text."""
    try:
        overrides = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        overrides = None
    if not isinstance(overrides, dict):
        raise DynfactError(f"--model-overrides must be a dictionary such as {{'context_sentences': 1}}, not {text}")
    return overrides


def check_overrides(args: Namespace, data: Data) -> None:
    """Each name must mean something to at least one model of the ensemble."""
    configs = (
        _describe(path)[0] if is_our_checkpoint(read_torch_file(path)) else import_stock(path, data).config
        for path in map(Path, args.path.split(os.pathsep))
    )
    known = {name for config in configs for name in _as_flags(config)}
    for name, value in parsed_overrides(args.model_overrides).items():
        if name not in known and not (name in _OF_THE_TASK and getattr(args, name, None) == value):
            raise DynfactError(f"--model-overrides: {name} is not a flag of the model")


def overridden(config: ModelConfig, text: str) -> ModelConfig:
    before = _as_flags(config)
    given = {name: value for name, value in parsed_overrides(text).items() if before.get(name, value) != value}
    if not given:
        return config
    for name, value in given.items():
        _check(name, value, before[name], config)
    flags, old = before | given, config.transformer
    transformer = replace(
        old,
        encoder=replace(old.encoder, max_positions=flags["max_source_positions"]),
        decoder=replace(old.decoder, max_positions=flags["max_target_positions"]),
        activation=flags["activation_fn"],
        scale_embedding=not flags["no_scale_embedding"],
        **{rate: flags[rate] for rate in DROPOUTS},
    )
    options = {name: flags[name] for name in config.options}
    config = replace(config, transformer=transformer, options=options, piece_sentences=flags["max_doc_sentences"])
    after = _as_flags(config)
    for name in given:
        if after[name] != given[name]:
            raise DynfactError(f"--model-overrides cannot change {name}: the weights are made for {before[name]}")
    return config


def _as_flags(config: ModelConfig) -> dict[str, Any]:
    rates = {rate: float(getattr(config.transformer, rate)) for rate in DROPOUTS}
    return shape_as_flags(config.transformer) | rates | config.options | {"max_doc_sentences": config.piece_sentences}


def _check(name: str, value: Any, old: Any, config: ModelConfig) -> None:
    hints = get_type_hints(ARCHITECTURES[config.architecture].Options) if config.architecture in ARCHITECTURES else {}
    choices = tuple(ACTIVATIONS) if name == "activation_fn" else option_choices(hints.get(name))
    if choices:
        is_valid, expected = value in choices, f"one of {', '.join(map(str, choices))}"
    elif name in DROPOUTS:
        is_valid, expected = isinstance(value, int | float) and 0 <= value < 1, "0 or more and below 1"
    elif type(old) is int:
        is_valid, expected = type(value) is int and value > 0, "a whole number above 0"
    else:
        is_valid, expected = type(value) is type(old), f"a {type(old).__name__}"
    if not is_valid:
        raise DynfactError(f"--model-overrides: {name} must be {expected}, not {value!r}")
