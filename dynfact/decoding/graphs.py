"""Recording a step's work for a GPU once, as a CUDA graph. Launching it takes Python longer than the GPU to do it."""

import logging
import threading
from collections.abc import Callable

import torch

from dynfact.errors import first_line

logger = logging.getLogger(__name__)

Step = Callable[[], None]
"""It must read nothing back from the device, and do all that lasts in place, to tensors that exist already."""

_KIND = "cuda"
_capturing = threading.Lock()  # torch records one graph at a time


class _Recorder:
    """One thread's, for one GPU."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._latest: torch.cuda.CUDAGraph | None = None
        self._has_failed = False

    def record(self, step: Step) -> Step:
        if self._has_failed:
            return step
        try:
            self._latest = self._capture(step)
        except torch.OutOfMemoryError:  # which a smaller batch may cure
            raise
        except RuntimeError as error:
            logger.warning("searching without CUDA graphs, which is slower: %s", first_line(error))
            self._has_failed = True
            return step
        return self._latest.replay

    def _capture(self, step: Step) -> "torch.cuda.CUDAGraph":
        """`torch.cuda.graph` would also empty the allocator's cache, at every stretch of every search."""
        graph, current = torch.cuda.CUDAGraph(), torch.cuda.current_stream(self._device)
        self._stream.wait_stream(current)
        with _capturing, torch.cuda.stream(self._stream):
            # The latest graph is never replayed again, so this one takes over its memory.
            graph.capture_begin(self._latest.pool() if self._latest else None, capture_error_mode="thread_local")
            try:
                step()
            finally:
                graph.capture_end()
        current.wait_stream(self._stream)
        return graph


_recorders = threading.local()


def recorded(step: Step, device: torch.device) -> Step:
    """A faster way to call `step`, until this thread records another. If recording fails, it is `step` itself."""
    if device.type != _KIND:
        return step
    own = vars(_recorders)
    if str(device) not in own:
        own[str(device)] = _Recorder(device)
    return own[str(device)].record(step)
