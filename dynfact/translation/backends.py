"""From a model's name to its back end."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from dynfact.adaptation.settings import Denoising
from dynfact.decoding.backend import Student
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.linear import adopt_linears
from dynfact.models.tuned import Tuned
from dynfact.translation.devices import choose_device, choose_precision, filling, load_on_device
from dynfact.translation.engine import Engine
from dynfact.translation.nmt import TransformerBackend
from dynfact.translation.terminology.clerk import Clerk


@dataclass(frozen=True)
class BackendSettings:
    context: int | None = None
    beam: int | None = None
    beam_margin: float | None = None
    batch_size: int | None = None
    device: str = "auto"
    precision: str = "fp32"
    follows_cues: bool = False
    """Whether a model with no context of its own may read one where a sentence needs it."""

    @property
    def given(self) -> dict[str, Any]:
        """The fields of `SearchSettings` that the user set."""
        own = {
            "context": self.context,
            "beam": self.beam,
            "margin": self.beam_margin,
            "batch_sentences": self.batch_size,
        }
        return {name: it for name, it in own.items() if it is not None}


def open_backend(
    model: Tuned,
    pair: tuple[str, str],
    settings: BackendSettings,
    denoising: Denoising | None = None,
    hints: Callable[[str], tuple[tuple[str, str], ...]] = lambda source: (),
) -> tuple[Student, Clerk]:
    """What the back end does not support is refused before its weights are fetched."""
    search = SearchSettings(**settings.given)
    if not model.is_chat_model:
        network = load_on_device(model.base, pair, settings.device, settings.precision, denoising is not None)
        network.cues = network.cues if settings.follows_cues else None
        search = replace(filling(search, network.device), **settings.given)
        backend = TransformerBackend(Engine(network.requires_grad_(False), search, denoising))
        return backend, Clerk(backend, pair)
    for flag, is_given in [
        ("--adapt denoise", denoising),
        ("--beam above 1", (settings.beam or 1) > 1),
        ("--beam-margin", settings.beam_margin),
        ("--batch-size above 1", (settings.batch_size or 1) > 1),
    ]:
        if is_given:
            raise DynfactError(f"{flag} is for translation models, and {model.base} is a chat model")
    from dynfact.llm.backend import ChatBackend
    from dynfact.llm.loading import load_chat_model
    from dynfact.translation.terminology.prompted_clerk import PromptedClerk

    device = choose_device(settings.device)
    llm, tokenizer = load_chat_model(model.base, model.adapters, choose_precision(settings.precision, device))
    adopt_linears(llm.to(device), int8=settings.precision == "int8")
    chat = ChatBackend(llm, tokenizer, pair, settings.context, hints)
    return chat, PromptedClerk(chat, pair)
