"""Document-level machine translation that adapts the model to each document.

The names in `__all__` are the public API. They load on first use, so that importing the package
brings in neither torch nor fairseq.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Denoising", "DynfactError", "TermLearning", "Translation", "Translator"]

if TYPE_CHECKING:
    from dynfact.adaptation.adadpi.settings import TermLearning
    from dynfact.adaptation.settings import Denoising
    from dynfact.errors import DynfactError
    from dynfact.translation.results import Translation
    from dynfact.translation.translator import Translator

_HOMES = {
    "Denoising": "adaptation.settings",
    "DynfactError": "errors",
    "TermLearning": "adaptation.adadpi.settings",
    "Translation": "translation.results",
    "Translator": "translation.translator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dynfact' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dynfact.{_HOMES[name]}"), name)
