"""Reading and writing tensors safely, and putting them into a model."""

import argparse
import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dynfact.errors import DynfactError, first_line
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel, build_model
from dynfact.models.vocabulary import Vocabulary

Weights = dict[str, Tensor]


def read_torch_file(path: Path) -> dict[str, Any]:
    """Only tensors, plain containers and a saved command line are ever unpickled."""
    if not path.is_file():
        raise DynfactError(f"cannot read checkpoint {path}: no such file")
    torch.serialization.add_safe_globals([argparse.Namespace])
    try:
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        unsafe = re.search(r"GLOBAL ([\w.]+)", str(error))
        cause = f"it holds a {unsafe[1]}, which is not safe to unpickle" if unsafe else "it is not a checkpoint"
        raise DynfactError(f"cannot load {path}: {cause}") from error
    except Exception as error:  # a damaged file can fail anywhere in the reader
        raise DynfactError(f"cannot load {path}: it is damaged or not a checkpoint") from error
    if not isinstance(content, dict):
        raise DynfactError(f"cannot load {path}: it is not a checkpoint")
    return content


def read_weights(path: Path) -> Weights:
    if path.suffix != ".safetensors":
        return read_torch_file(path)
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise DynfactError(f"cannot load {path}: {first_line(error)}") from error


def write_weights(path: Path, weights: Weights) -> None:
    try:
        save_file({name: weight.contiguous() for name, weight in weights.items()}, path)
    except SafetensorError as error:
        raise OSError(first_line(error)) from error


class _WithoutRandomStart(TorchFunctionMode):
    """To draw normal numbers for a tensor without data, torch would spend seconds on importing its compiler."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return kwargs["tensor"] if function is nn.init.normal_ else function(*args, **(kwargs or {}))


def model_without_weights(config: ModelConfig, vocabulary: Vocabulary) -> DocumentModel:
    """Its weights have shapes but no data, so no time goes into random numbers that would be overwritten."""
    with torch.device("meta"), _WithoutRandomStart():
        return build_model(config, vocabulary)


def assemble(
    config: ModelConfig, vocabulary: Vocabulary, weights: Weights, origin: object, mapped: bool = False
) -> DocumentModel:
    """A model in fp32 and evaluation mode. Every weight must be used, and none may be missing.

    If `mapped`, the weights are not copied out of their file, which must then never change.
    """
    model = model_without_weights(config, vocabulary)
    wanted = {name: weight.shape for name, weight in model.state_dict().items()}
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in weights or weights[name].shape != wanted.get(name):
            fault = "missing" if name not in weights else "of another shape" if name in wanted else "unexpected"
            raise DynfactError(f"the weights in {origin} do not fit its configuration: {name} is {fault}")
    model.load_state_dict(
        {name: weight.to(torch.float32, copy=not mapped) for name, weight in weights.items()}, assign=True
    )
    return model.eval()
