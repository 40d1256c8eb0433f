"""Which kinds of adaptation a user asked for."""

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.settings import Denoising
from dynfact.errors import DynfactError

Adapt = str | Denoising | TermLearning | tuple[Denoising | TermLearning, ...] | None

KINDS: dict[str, tuple[type, ...]] = {
    "off": (),
    "denoise": (Denoising,),
    "terms": (TermLearning,),
    "all": (Denoising, TermLearning),
}


def choose_adaptation(adapt: Adapt, learns_by_default: bool) -> tuple[Denoising | None, TermLearning | None]:
    if adapt is None:
        adapt = "terms" if learns_by_default else "off"
    if isinstance(adapt, str) and adapt in KINDS:
        adapt = tuple(kind() for kind in KINDS[adapt])
    by_kind = {type(it): it for it in (adapt if isinstance(adapt, tuple) else [adapt])}
    if not by_kind.keys() <= {Denoising, TermLearning}:
        raise DynfactError(f"adapt must be one of {', '.join(KINDS)}, a Denoising or a TermLearning, not {adapt}")
    return by_kind.get(Denoising), by_kind.get(TermLearning)  # type: ignore[return-value]
