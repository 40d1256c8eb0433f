"""File formats. Each is one module, which registers a reader."""

from importlib import import_module
from pkgutil import iter_modules

from dynfact.documents.formats.registry import FORMATS, choose_format, suffix_of
from dynfact.errors import DynfactError

__all__ = ["FORMATS", "choose_format", "suffix_of"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def check_format(name: str | None) -> None:
    if name and name not in FORMATS:
        raise DynfactError(f"--format must be one of {', '.join(FORMATS)}, not {name}")
