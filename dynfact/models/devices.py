"""Choosing a device, and going on with smaller batches when it runs out of memory."""

import ctypes
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

import torch

from dynfact.errors import DynfactError, first_line

logger = logging.getLogger(__name__)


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


def release_threads() -> None:
    """End the OpenMP threads that this thread has started. They start again when they are needed.

    Once a program has more of them than cores, idle ones included, GNU's OpenMP puts each to sleep after every
    operation, which doubles the time of a step. So a thread that may now be idle for long gives its own up.
    """
    if sys.platform == "linux" and (pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        pause(1)


def keep_freed_memory() -> None:
    """For a process that only trains. glibc hands each large tensor back, and faulting it in again is slow."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(-4, 0)  # M_MMAP_MAX
        set_option(-1, 2**31 - 1)  # M_TRIM_THRESHOLD


_cudnn_lock = Lock()
_cudnn_settings: list[bool] = []
"""What each call that is under way found, the host program's setting first."""


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """In half precision torch picks cuDNN's attention, which plans anew for every shape, and ours keep changing.

    The setting belongs to the whole process, so the last of our threads to leave puts the host program's back.
    """
    with _cudnn_lock:
        _cudnn_settings.append(torch.backends.cuda.cudnn_sdp_enabled())
        torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        with _cudnn_lock:
            torch.backends.cuda.enable_cudnn_sdp(_cudnn_settings.pop())


Item = TypeVar("Item")
Result = TypeVar("Result")


def in_batches_that_fit(
    work: Callable[[Sequence[Item]], Result], batches: Iterable[Sequence[Item]]
) -> Iterator[tuple[Sequence[Item], Result]]:
    """Each batch with what `work` gives for it. After one has not fitted, the rest have at most half its size."""
    most = None
    for batch in batches:
        while batch:
            part = batch[:most]
            try:
                result = work(part)
            except torch.OutOfMemoryError as error:
                if len(part) == 1:
                    raise DynfactError(
                        "the device runs out of memory even with a batch of one: try --precision bf16 or --device cpu"
                    ) from error
                most = len(part) // 2
                logger.warning("out of memory: going on with batches of %d", most)
                continue
            batch = batch[len(part) :]
            yield part, result
