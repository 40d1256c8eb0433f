"""Telling a wrong checkpoint in one line, before fairseq trips over it."""

import os
from argparse import Namespace
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.models.averaging import have_one_shape
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.stored import describe_checkpoint
from dynfact.models.vocabulary import Vocabulary
from dynfact.models.weights import read_torch_file


def _describe(path: Path) -> tuple[ModelConfig, Vocabulary]:
    return describe_checkpoint(read_torch_file(path).get("task_state"), path)


def checked_path(text: str) -> str:
    """The argparse type of `--path` in validation."""
    if os.pathsep in text and not Path(text).exists():
        raise DynfactError("fairseq-validate takes no ensembles: use fairseq-generate --score-reference")
    if Path(text).is_dir():
        raise DynfactError(f"{text} is a folder: --path takes a checkpoint, and `dynfact translate` an exported model")
    _describe(Path(text))
    return text


def checked_paths(text: str) -> str:
    """The argparse type of `--path` in generation."""
    for path in text.split(os.pathsep):
        if not path:
            raise DynfactError(f"--path {text} has an empty name among its checkpoints")
        checked_path(path)
    return text


def stored_configs(paths: str) -> list[ModelConfig]:
    return [_describe(Path(path))[0] for path in paths.split(os.pathsep)]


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
    config, vocabulary = _describe(path)
    if not vocabulary.same_ids(model.vocabulary):
        raise DynfactError(f"{path} has another vocabulary than the data")
    if not new_run and not have_one_shape(config, model.config):
        raise DynfactError(
            f"cannot resume from {path}: it holds another model than the flags describe; "
            "choose a new --save-dir, and pass --pretrained to build on a checkpoint"
        )
    return new_run
