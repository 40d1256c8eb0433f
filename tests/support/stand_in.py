"""A stand-in for a GPU: a device that computes on the CPU, but refuses CPU tensors as a GPU does, and counts waits.

torch can have only one such device, for good, so it is used in a process of its own.
"""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import Mock, patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "standin"
_setup_privateuseone_for_python_backend(NAME)
aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.equal, aten.masked_select, aten._unique2}
waits = []
"""Each operation that would have made the program wait for a GPU."""
launches = []
"""Each operation that Python has launched on the device. Those of a replay are not among them."""


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data):
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset(), "dtype": data.dtype}
        tensor = cls._make_wrapper_subclass(cls, data.shape, device=f"{NAME}:0", **layout)
        tensor.held = data
        return tensor

    def __repr__(self):
        return f"OnDevice({self.held})"

    def tolist(self):
        return self.cpu().tolist()

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return OnDevice(inner["held"])

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


def is_ours(device):
    return device is not None and torch.device(device).type == NAME


def each_tensor(change, value):
    if isinstance(value, list | tuple):
        return type(value)(each_tensor(change, item) for item in value)
    return change(value) if isinstance(value, torch.Tensor) else value


def compute(operation, args, kwargs):
    kind, tensors = operation.overloadpacket, []
    each_tensor(tensors.append, [args, list(kwargs.values())])
    is_used = any(isinstance(tensor, OnDevice) for tensor in tensors)
    if not is_used and not is_ours(kwargs.get("device")):
        return operation(*args, **kwargs)
    waited = len(waits)
    lands_here = is_ours(kwargs["device"]) if kwargs.get("device") else True
    indices = [it for it in args[1] if it is not None] if kind in INDEXING else []
    strays = [it for it in tensors if it.is_cpu and it.dim() and not any(it is index for index in indices)]
    if kind in (aten._to_copy, aten.copy_):
        is_queued = kwargs.get("non_blocking") or args[2:] == (True,)
        if not lands_here or (strays and not is_queued):
            waits.append(operation)
    elif strays and not kwargs.get("device"):
        raise RuntimeError(f"{operation} was given tensors on two devices")
    elif kind in WAITING or any(index.dtype == torch.bool or index.is_cpu for index in indices):
        waits.append(operation)
    held, named = each_tensor(lambda it: getattr(it, "held", it), [args, list(kwargs.values())])
    options = dict(zip(kwargs, named, strict=True)) | ({"device": "cpu"} if "device" in kwargs else {})
    is_in_place = operation._schema.is_mutable and not kind.__name__.startswith("_foreach")
    if graph := Graph.capturing:
        if len(waits) > waited or strays:
            raise RuntimeError(f"{operation} is not permitted when a stream is capturing")
        if is_in_place:
            graph.overwritten.append((held[0], held[0].clone()))
    result = operation(*held, **options)
    if lands_here and not (operation.is_view or kind is aten._unsafe_view):
        launches.append(operation)
        if graph:
            graph.operations.append((operation, held, options, None if is_in_place else result))
    if is_in_place:
        return args[0]
    return each_tensor(OnDevice, result) if lands_here else result


class Graph:
    """As a CUDA graph: capturing has no effect, and a replay repeats the operations on the very same memory."""

    capturing = None
    replays = 0

    def capture_begin(self, pool, capture_error_mode):
        self.operations, self.overwritten, Graph.capturing = [], [], self

    def capture_end(self):
        Graph.capturing = None
        for tensor, before in reversed(self.overwritten):
            tensor.copy_(before)

    def pool(self):
        return None

    def replay(self):
        Graph.replays += 1
        with _disable_current_modes():
            for operation, args, options, outputs in self.operations:
                result = operation(*args, **options)
                if outputs is not None:
                    pairs = [(outputs, result)] if torch.is_tensor(result) else zip(outputs, result, strict=True)
                    for output, value in pairs:
                        output.copy_(value)


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


class FromLists(TorchFunctionMode):
    """torch makes a tensor from a list without asking the dispatcher."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.new_tensor:
            own = {"dtype": args[0].dtype, "device": args[0].device}
            function, args, kwargs = torch.tensor, args[1:], own | kwargs
        if function in (torch.tensor, torch.as_tensor) and is_ours(kwargs.get("device")):
            return function(*args, **kwargs | {"device": "cpu"}).to(NAME)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and isinstance(args[0], OnDevice):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            index = tuple(torch.tensor(it, dtype=torch.long) if isinstance(it, list) else it for it in index)
            values = [it if torch.is_tensor(it) else args[0].new_full((), it) for it in args[2:]]
            args = args[0], index, *values
        return function(*args, **kwargs)


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls, "cpu")


@contextmanager
def in_use():
    cuda = {"CUDAGraph": Graph, "Stream": Mock(), "current_stream": Mock(), "stream": nullcontext}
    graphs = patch.multiple("dynfact.decoding.graphs", _KIND=NAME, _recorders=SimpleNamespace())
    with (
        Operations(),
        FromLists(),
        patch.object(torch, "Generator", Generator),
        patch.multiple(torch.cuda, **cuda),
        graphs,
    ):
        yield NAME
