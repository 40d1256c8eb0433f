"""What all of a translator's documents share. None of it changes while they are translated."""

import math
from dataclasses import dataclass, field

from dynfact.adaptation.adadpi.learning_settings import TermLearning
from dynfact.adaptation.adadpi.starting_weights import Start
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.retrieval.retriever import Retriever
from dynfact.backends.protocol import Backend
from dynfact.languages.address import Formality
from dynfact.languages.codes import LanguagePair
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Glossary
from dynfact.translation.checks import Checks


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

    @property
    def window(self) -> int | None:
        """How many sentences are drafted before any is committed. None stands for all, of several documents too."""
        if not self.backend.drafts_together:
            return 1
        if self.learning is None:
            return None
        settings, _ = self.learning
        reads_context = self.backend.context_start(1) == 0
        return 1 if reads_context or settings.trigger == "token" or settings.keep == "sentence" else settings.window

    @property
    def documents_at_once(self) -> float:
        if self.window is not None:
            return 1
        tuner = self.denoiser or (self.retriever.tuner if self.retriever else None)
        return tuner.documents_at_once if tuner else math.inf
