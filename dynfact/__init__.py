"""Document-level machine translation that adapts the model to each document.

The names in `__all__` are the public API. They load on first use, so that importing the package
brings in neither torch nor fairseq.
"""

import atexit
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
    from dynfact.adaptation.adadpi.settings import TermLearning
    from dynfact.adaptation.denoising.settings import Denoising
    from dynfact.adaptation.retrieval.settings import Retrieval
    from dynfact.api.scoring import score
    from dynfact.api.translator import Translator
    from dynfact.backends.model import Model
    from dynfact.decoding.settings import Search
    from dynfact.errors import DynfactError
    from dynfact.formats.fragments import Markup
    from dynfact.jobs.job import Job
    from dynfact.metrics.settings import Scoring
    from dynfact.translation.results import Translation
    from dynfact.translation.settings import Checks
    from dynfact.worksheet.worksheet import Worksheet

_HOMES = {
    "Checks": "translation.settings",
    "Denoising": "adaptation.denoising.settings",
    "DynfactError": "errors",
    "Job": "jobs.job",
    "Markup": "formats.fragments",
    "Model": "backends.model",
    "Retrieval": "adaptation.retrieval.settings",
    "Scoring": "metrics.settings",
    "Search": "decoding.settings",
    "TermLearning": "adaptation.adadpi.settings",
    "Translation": "translation.results",
    "Translator": "api.translator",
    "Worksheet": "worksheet.worksheet",
    "score": "api.scoring",
}


def collect_garbage_less_often() -> None:
    """For our programs and fairseq's, a sixth of whose start would go into looking through torch's objects."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or Python would go through them all once more on its way out


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dynfact' has no attribute {name!r}")
    was_collecting = gc.isenabled()
    gc.disable()  # looking for garbage among torch's new objects slows its import a lot
    try:
        found = globals()[name] = getattr(importlib.import_module(f"dynfact.{_HOMES[name]}"), name)
        return found
    finally:
        if was_collecting:
            if not gc.get_freeze_count():  # make the new objects old at once, or each generation would go through them
                gc.freeze()
                gc.unfreeze()
            gc.enable()
