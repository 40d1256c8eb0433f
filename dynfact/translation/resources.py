"""What all of a translator's documents share, and how it is put together. Translating changes none of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from dynfact.adaptation.adadpi.settings import TermLearning, with_tuned_settings
from dynfact.adaptation.adadpi.starting_weights import Start, starting_weights
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.methods import Methods
from dynfact.adaptation.retrieval.retriever import Retriever
from dynfact.backends.model import Model, check_chat_search
from dynfact.backends.protocol import Backend
from dynfact.decoding.settings import Search
from dynfact.errors import DynfactError
from dynfact.languages.address import Formality
from dynfact.languages.codes import LanguagePair
from dynfact.memory.translation_memory import Memory
from dynfact.models.context.base import DocumentModel
from dynfact.models.subject import Subject
from dynfact.models.tuned import Tuned
from dynfact.models.weights import read_weights
from dynfact.terms.glossary import Glossary, term_key
from dynfact.translation.settings import Checks


@dataclass(frozen=True)
class Resources:
    backend: Backend
    pair: LanguagePair
    glossary: Glossary
    checks: Checks = field(default_factory=Checks)
    memory: Memory | None = None
    denoiser: Denoiser | None = None
    learning: tuple[TermLearning, Start] | None = None
    """AdaDPI's settings, and the weights that each document starts from."""
    retriever: Retriever | None = None
    formality: Formality | None = None
    """How to address the reader. None leaves that to each document."""
    subject: Subject | None = None
    with_share: Callable[[float], "Resources"] | None = None
    """Of a tuned model: what it was tuned on, and the same resources over a share of its change."""

    def over_model_of(self, other: "Resources") -> "Resources":
        return replace(
            self, backend=other.backend, denoiser=other.denoiser, learning=other.learning, retriever=other.retriever
        )

    @property
    def window(self) -> int | None:
        """How many related sentences are drafted before any is committed. None stands for all."""
        if not self.backend.drafts_together:
            return 1
        if self.learning is None:
            return None
        settings, _ = self.learning
        reads_context = self.backend.context_start(1) == 0
        return 1 if reads_context or settings.trigger == "token" or settings.keep == "sentence" else settings.window

    @property
    def documents_at_once(self) -> float:
        if self.learning:
            return 1
        if not self.backend.drafts_together:  # each is a row of the batch, and keeps its cache there
            return self.backend.batch_sentences
        tuner = self.denoiser or (self.retriever.tuner if self.retriever else None)
        return tuner.documents_at_once if tuner else math.inf


def check_combination(tuned: Tuned, methods: Methods, search: Search, has_cache: bool) -> None:
    """Refuse what the model cannot do before its weights are fetched."""
    if has_cache and not methods.learning:
        raise DynfactError("--cache needs --adapt terms")
    tunes_on_memory = methods.retrieval and methods.retrieval.by != "neighbours"
    if tunes_on_memory and methods.denoising:
        raise DynfactError("tuning on the memory and denoising change the same weights: choose one")
    if tuned.is_chat_model:
        if tunes_on_memory:
            raise DynfactError(f"--memory-by is for translation models, and {tuned.base} is a chat model")
        check_chat_search(search, tuned.base)
        if methods.denoising:
            raise DynfactError(f"--adapt denoise is for translation models, and {tuned.base} is a chat model")
    elif methods.learning and methods.learning.by == "prompt":
        raise DynfactError(f"--terms-by prompt is for chat models, and {tuned.base} has no prompt")


def shared_model(model: Model | str | Path | None, pair: LanguagePair, placement: dict[str, str]) -> Model:
    """Load a model, or check a loaded one. `placement` has the device and the precision, if they were given."""
    if not isinstance(model, Model):
        return Model(*pair, model, **placement)
    if model.pair != pair:
        raise DynfactError(f"the model was loaded for {'-'.join(model.pair)}, not {'-'.join(pair)}")
    for name, value in placement.items():
        if getattr(model, name) != value and (name, value) != ("precision", "auto"):
            raise DynfactError(f"the model was loaded with the {name} {getattr(model, name)}, not {value}")
    return model


def assemble(
    model: Model, methods: Methods, search: Search, checks: Checks, glossary: Glossary, memory: Memory | None
) -> Resources:
    if not model.tuned.change:
        return _assemble(model, methods, search, checks, glossary, memory)

    @cache
    def with_share(share: float) -> Resources:
        return _assemble(model.with_share(share), methods, search, checks, glossary, memory)

    return replace(with_share(1.0), subject=model.subject, with_share=with_share)


def _assemble(
    model: Model, methods: Methods, search: Search, checks: Checks, glossary: Glossary, memory: Memory | None
) -> Resources:
    reads_no_context = isinstance(model.network, DocumentModel) and model.network.window == 0
    if methods.learning and reads_no_context and search.context is None:
        search = replace(search, context=0)  # with context, terms would have to be learnt one sentence at a time
    backend, denoiser, learning = model.backend(search), None, None
    if methods.denoising and methods.denoising.copies:
        denoiser = Denoiser(model.network, methods.denoising)
    if methods.learning:
        settings = with_tuned_settings(methods.learning, model.tuned.learning)
        tuned_start = read_weights(model.tuned.start) if model.tuned.start else None
        learning = settings, starting_weights(backend, settings, tuned_start)
        if settings.missed == "leave":
            checks = replace(checks, term_repairs=False)
    retriever = None
    if methods.retrieval:
        network = model.network if isinstance(model.network, DocumentModel) else None
        retriever = Retriever(network, methods.retrieval, model.share)
    return Resources(backend, model.pair, glossary, checks, memory, denoiser, learning, retriever)


def extended(glossary: Glossary, more: Glossary) -> Glossary:
    """Return a new glossary with the terms of both. Where they differ, `more` holds."""
    forbidden = [term for it in (glossary, more) if it.forbidden for term in it.forbidden.terms.values()]
    overruled = {(key, target) for key, term in more.terms.items() for target in term.targets}
    forbidden = [
        replace(term, targets=targets)
        for term in forbidden
        if (targets := tuple(it for it in term.targets if (term_key(term.source), it) not in overruled))
    ]
    terms = [*glossary.terms.values(), *more.terms.values()]
    both = Glossary(terms, glossary.source_lang, glossary.target_lang, forbidden)
    both.genders = glossary.genders | more.genders
    return both
