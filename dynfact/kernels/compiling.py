"""Compiling a kernel, keeping it on disk, and calling it on torch's threads."""

import os
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import torch

ANY_ORDER = {"reassoc", "contract", "arcp", "nsz"}
"""Sums may be vectorised, but what is not a number stays so."""

_this_thread = threading.local()
_threads_begin_in = os.getpid()


def start_threads() -> bool:
    """False if Numba has neither OpenMP nor TBB. It would then end the program when two threads call it at once."""
    threads = torch.get_num_threads()
    numba.get_num_threads()  # starts them, and changes their number for torch too
    torch.set_num_threads(threads)
    return numba.threading_layer() != "workqueue"


def _kept_on_disk(function: Any, parallel: bool) -> Any:
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ += f".{parallel}"  # Numba's cache goes by the name, and not by the options
    options = {"parallel": parallel, "nogil": True, "fastmath": ANY_ORDER, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(twin)
    except RuntimeError:  # there is no folder to keep it in
        return numba.njit(**options)(twin)


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Its `prange` loops are shared among the threads, except in a forked process, which has lost them."""
    alone, shared = _kept_on_disk(function, parallel=False), _kept_on_disk(function, parallel=True)

    def call(*arguments: Any) -> None:
        threads = torch.get_num_threads()
        if threads == 1 or os.getpid() != _threads_begin_in:
            return alone(*arguments)
        if threads != getattr(_this_thread, "threads", None):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            _this_thread.threads = threads
        return shared(*arguments)

    return call


inlined = numba.njit(fastmath=ANY_ORDER, error_model="numpy", inline="always")
"""For a part of a kernel."""
