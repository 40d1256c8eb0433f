"""Compiling a kernel, keeping it on disk, and calling it on torch's threads."""

import threading
from collections.abc import Callable
from typing import Any

import numba
import torch

ANY_ORDER = {"reassoc", "contract", "arcp", "nsz"}
"""Sums may be vectorised, but what is not a number stays so."""

_this_thread = threading.local()


def start_threads() -> bool:
    """False if Numba has neither OpenMP nor TBB. It would then end the program when two threads call it at once."""
    threads = torch.get_num_threads()
    numba.get_num_threads()  # starts them, and changes their number for torch too
    torch.set_num_threads(threads)
    return numba.threading_layer() != "workqueue"


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Its `prange` loops are shared among the threads."""
    options = {"parallel": True, "nogil": True, "fastmath": ANY_ORDER, "error_model": "numpy"}
    try:
        kernel = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # there is no folder to keep it in
        kernel = numba.njit(**options)(function)

    def call(*arguments: Any) -> None:
        if (threads := torch.get_num_threads()) != getattr(_this_thread, "threads", None):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            _this_thread.threads = threads
        kernel(*arguments)

    return call


inlined = numba.njit(fastmath=ANY_ORDER, error_model="numpy", inline="always")
"""For a part of a kernel."""
