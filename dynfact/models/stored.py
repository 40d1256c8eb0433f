"""dynfact's own model formats: the part of a fairseq checkpoint that is ours, and the exported folder."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.vocabulary import Vocabulary
from dynfact.models.weights import assemble, read_weights, write_weights
from dynfact.storage import MANIFEST, StoredFormat, atomic_folder, read_json, write_json

MODEL = StoredFormat("dynfact model", 2)  # version 1 had no cues
VOCABULARY_FILE = "vocabulary.json"
_WEIGHTS_FILE = "model.safetensors"
_WRAPPER = "network."  # the attribute under which fairseq's model holds ours


def checkpoint_entry(model: DocumentModel) -> dict[str, Any]:
    """What goes into a checkpoint's `task_state`, so that the file needs nothing beside it."""
    entry = {"config": model.config.to_dict(), "vocabulary": model.vocabulary.to_dict()}
    return {"dynfact": MODEL.stamp(entry)}


def is_our_checkpoint(checkpoint: dict[str, Any]) -> bool:
    return "dynfact" in (checkpoint.get("task_state") or {})


def describe_checkpoint(task_state: dict[str, Any] | None, origin: Path) -> tuple[ModelConfig, Vocabulary]:
    if not task_state or "dynfact" not in task_state:
        raise DynfactError(f"{origin} is not a checkpoint of a dynfact architecture")
    entry = MODEL.check(task_state["dynfact"], origin)
    return ModelConfig.from_dict(entry["config"]), Vocabulary.from_dict(entry["vocabulary"])


def from_checkpoint(checkpoint: dict[str, Any], origin: Path) -> DocumentModel:
    weights = {name.removeprefix(_WRAPPER): weight for name, weight in checkpoint["model"].items()}
    return assemble(*describe_checkpoint(checkpoint["task_state"], origin), weights, origin)


def export_model(model: DocumentModel, folder: Path, sources: Sequence[Path] = ()) -> None:
    manifest = MODEL.stamp({"config": model.config.to_dict()})
    if model.cues is not type(model).cues and model.cues:
        manifest["cues"] = model.cues.pattern
    with atomic_folder(folder, sources) as staging:
        write_json(staging / MANIFEST, manifest)
        write_json(staging / VOCABULARY_FILE, model.vocabulary.to_dict())
        write_weights(staging / _WEIGHTS_FILE, model.state_dict())


def from_export(folder: Path) -> DocumentModel:
    manifest = MODEL.check(read_json(folder / MANIFEST), folder)
    vocabulary = Vocabulary.from_dict(read_json(folder / VOCABULARY_FILE))
    model = assemble(
        ModelConfig.from_dict(manifest["config"]), vocabulary, read_weights(folder / _WEIGHTS_FILE), folder
    )
    if "cues" in manifest:
        model.cues = re.compile(manifest["cues"])
    return model
