"""Document-level machine translation that adapts the model to each document.

The names in `__all__` are the public API. They load on first use, so that importing the package
brings in neither torch nor fairseq.
"""

import gc
import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Checks",
    "Denoising",
    "DynfactError",
    "Job",
    "Markup",
    "Model",
    "Retrieval",
    "Scoring",
    "Search",
    "TermLearning",
    "Translation",
    "Translator",
    "Worksheet",
    "score",
]

if TYPE_CHECKING:
    from dynfact.adaptation.adadpi.learning_settings import TermLearning
    from dynfact.adaptation.denoising.denoising_settings import Denoising
    from dynfact.adaptation.retrieval.retrieval_settings import Retrieval
    from dynfact.api.system_scores import score
    from dynfact.api.translator import Translator
    from dynfact.api.worksheet import Worksheet
    from dynfact.backends.loaded_model import Model
    from dynfact.decoding.search_settings import Search
    from dynfact.documents.texts import Markup
    from dynfact.errors import DynfactError
    from dynfact.jobs.job import Job
    from dynfact.metrics.scoring import Scoring
    from dynfact.translation.checks import Checks
    from dynfact.translation.results import Translation

_HOMES = {
    "Checks": "translation.checks",
    "Denoising": "adaptation.denoising.denoising_settings",
    "DynfactError": "errors",
    "Job": "jobs.job",
    "Markup": "documents.texts",
    "Model": "backends.loaded_model",
    "Retrieval": "adaptation.retrieval.retrieval_settings",
    "Scoring": "metrics.scoring",
    "Search": "decoding.search_settings",
    "TermLearning": "adaptation.adadpi.learning_settings",
    "Translation": "translation.results",
    "Translator": "api.translator",
    "Worksheet": "api.worksheet",
    "score": "api.system_scores",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dynfact' has no attribute {name!r}")
    was_collecting = gc.isenabled()
    gc.disable()  # looking for garbage among torch's new objects slows its import a lot
    try:
        return getattr(importlib.import_module(f"dynfact.{_HOMES[name]}"), name)
    finally:
        if was_collecting:
            gc.enable()
