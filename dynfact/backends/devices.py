"""Where, and in what precision, a model runs."""

import platform
from pathlib import Path

import torch

from dynfact.decoding.search_settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.models.context.base import DocumentModel
from dynfact.models.device_choice import choose_device
from dynfact.models.loading import default_model, load_model

PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16, "int8": torch.float32}
_BYTES_A_BATCH = 7 * 2**30


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    if name not in PRECISIONS:
        raise DynfactError(f"the precision must be one of {', '.join(PRECISIONS)}, not {name}")
    if name == "int8" and not (device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")):
        raise DynfactError("int8 runs only on an x86 CPU: on a GPU, use bf16")
    return PRECISIONS[name]


def batches_for(device: torch.device) -> SearchSettings:
    """A step takes a GPU about as long for hundreds of sentences as for one, so batches grow with its free memory."""
    usual = SearchSettings()
    if device.type != "cuda":
        return usual
    times = min(max(1, torch.cuda.mem_get_info(device)[0] // _BYTES_A_BATCH), 8)
    return SearchSettings(batch_tokens=times * usual.batch_tokens, batch_sentences=times * usual.batch_sentences)


def load_on_device(name: str | Path | None, pair: LanguagePair, device: str, precision: str) -> DocumentModel:
    where = choose_device(device)
    dtype = choose_precision(precision, where)
    name = name or default_model(pair)
    is_download = not Path(name).exists()  # which nobody writes over, as they may a file of their own
    model = load_model(name, pair, mapped=is_download).to(where, dtype)
    if precision == "int8":
        model.transformer.use_int8()
        if is_download:  # mapped afresh, the fp32 weights take memory only if something reads them
            model.load_state_dict(load_model(name, pair, mapped=True).state_dict(), assign=True)
    return model
