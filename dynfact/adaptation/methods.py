"""Which kinds of adaptation a user asked for."""

from dataclasses import dataclass
from typing import Any

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.errors import DynfactError

Method = Denoising | TermLearning | Retrieval
Adapt = str | Method | tuple[Method, ...] | None

KINDS: dict[str, tuple[type, ...]] = {
    "off": (),
    "denoise": (Denoising,),
    "terms": (TermLearning,),
    "memory": (Retrieval,),
    "all": (Denoising, TermLearning),
}


@dataclass(frozen=True)
class Methods:
    """The settings of each method that is on."""

    denoising: Denoising | None = None
    learning: TermLearning | None = None
    retrieval: Retrieval | None = None


def as_methods(adapt: Adapt) -> tuple[Method, ...]:
    if isinstance(adapt, str) and adapt in KINDS:
        return tuple(kind() for kind in KINDS[adapt])
    methods: tuple[Any, ...] = adapt if isinstance(adapt, tuple) else (adapt,)
    if not all(isinstance(method, Method) for method in methods):
        raise DynfactError(
            f"adapt must be one of {', '.join(KINDS)}, a Denoising, a TermLearning or a Retrieval, not {adapt}"
        )
    return methods


def default_kinds(has_cache: bool, has_tuned_start: bool) -> tuple[type, ...]:
    """A translator adapts to its memory and to corrections. With a cache or a tuned start it also learns terms."""
    return (Retrieval, TermLearning) if has_cache or has_tuned_start else (Retrieval,)


def choose_methods(adapt: Adapt, default: tuple[type, ...]) -> Methods:
    methods = [kind() for kind in default] if adapt is None else as_methods(adapt)
    by_kind: dict[type, Any] = {type(method): method for method in methods}
    return Methods(by_kind.get(Denoising), by_kind.get(TermLearning), by_kind.get(Retrieval))
