"""Finding the build of the kernels that suits this processor, and calling into it."""

import ctypes
from importlib.util import find_spec

import torch
from torch import Tensor


def usable_builds() -> list[str]:
    """Those that were compiled and that this processor runs, fastest first. `ATEN_CPU_CAPABILITY` limits them."""
    names = {"AVX2": ["avx2"], "AVX512": ["avx512", "avx2"]}.get(torch.backends.cpu.get_cpu_capability(), [])
    if "avx512" in names and torch.cpu._is_vnni_supported():
        names.insert(0, "avx512_vnni")
    return [name for name in names if find_spec(f"dynfact.kernels._{name}")]


def open_build(name: str) -> ctypes.CDLL:
    spec = find_spec(f"dynfact.kernels._{name}")
    assert spec is not None
    return ctypes.CDLL(spec.origin)


LIBRARY = next(map(open_build, usable_builds()), None)


def can_compute(*tensors: Tensor) -> bool:
    """Whether the kernels can take these. They give no gradients."""
    if LIBRARY is None or torch.is_grad_enabled():
        return False
    return all(tensor.is_cpu and tensor.dtype == torch.float32 for tensor in tensors)


def call(kernel: str, *arguments: Tensor | int | float | None) -> None:
    """A tensor is passed as its address, so its layout must be the one that the kernel expects."""
    assert LIBRARY is not None
    getattr(LIBRARY, kernel)(*map(_for_c, arguments), ctypes.c_int64(torch.get_num_threads()))


def _for_c(argument: Tensor | int | float | None) -> object:
    if isinstance(argument, int):
        return ctypes.c_int64(argument)
    if isinstance(argument, float):
        return ctypes.c_double(argument)
    return ctypes.c_void_p(None if argument is None else argument.data_ptr())
