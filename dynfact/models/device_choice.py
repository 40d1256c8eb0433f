"""From what a user gave as `--device` to a device, for this program or for another."""

import os
import re

import torch

from dynfact.errors import DynfactError, first_line


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise DynfactError(f"cannot use the device {name}: {first_line(error)[:120]}") from error


def showing_only(name: str) -> dict[str, str]:
    """The environment in which `cuda:N` is the only GPU, for code that always takes the first or all that it sees."""
    found = re.fullmatch(r"cuda:(\d+)", name)
    if not found:
        return {}
    number, visible = int(found[1]), os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return {"CUDA_VISIBLE_DEVICES": str(number)}
    if number >= len(visible.split(",")):
        raise DynfactError(f"cannot use the device {name}: CUDA_VISIBLE_DEVICES is {visible!r}")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[number].strip()}
