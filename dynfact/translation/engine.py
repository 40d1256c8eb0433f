"""Adapt, then decode: the loop behind `dynfact translate`, `fairseq-generate` and the Python API."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from dynfact.adaptation.objective import Feedback
from dynfact.adaptation.settings import AdaptationReport, Denoising
from dynfact.adaptation.update import DocumentAdaptation
from dynfact.decoding.pieces import Document, with_context
from dynfact.decoding.settings import SearchSettings
from dynfact.models.context.base import DocumentModel

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class Engine:
    def __init__(
        self,
        model: DocumentModel,
        search: SearchSettings,
        denoising: Denoising | None = None,
        feedback: Feedback | None = None,
    ) -> None:
        with_context(model, search.context)  # refuses a context that the model cannot give, before any work
        self.model, self.search = model, search
        self.adaptation = DocumentAdaptation(model, denoising, feedback) if denoising and denoising.copies else None

    def run(
        self, documents: Sequence[Document], names: Sequence[object], work: Callable[[slice], list[Result]]
    ) -> tuple[list[Result], list[AdaptationReport | None]]:
        """Call `work` on slices of `documents`, with the model adapted to them, and join what it returns.

        Documents that share their weights go together, which keeps batches full.
        """
        if self.adaptation is None:
            return work(slice(0, len(documents))), [None] * len(documents)
        results, reports = [], []
        for index, (name, document) in enumerate(zip(names, documents, strict=True)):
            with self.adaptation.adapted_to(document) as report:
                if report:
                    logger.info("document %s: %s", name, report)
                results += work(slice(index, index + 1))
            reports.append(report)
        return results, reports
