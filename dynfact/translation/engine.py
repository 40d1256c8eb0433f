"""Adapt, then decode: the loop behind `dynfact translate`, `fairseq-generate` and the Python API."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import accumulate
from typing import TypeVar

from dynfact.adaptation.objective import Feedback
from dynfact.adaptation.settings import AdaptationReport, Denoising
from dynfact.adaptation.update import DocumentAdaptation
from dynfact.decoding.backend import Progress
from dynfact.decoding.documents import decode_documents
from dynfact.decoding.pieces import Document, with_context
from dynfact.decoding.sentences import Outcome
from dynfact.decoding.settings import SearchSettings
from dynfact.models.batch import Scope, Tokens, pack
from dynfact.models.context.base import DocumentModel

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_BATCHES = 8  # of sentences, sorted by length together
_HELD_SHARE = 0.5  # the updates that are held at once add up to this share of the encoders' weights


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

    def decode(
        self,
        documents: Sequence[Document],
        names: Sequence[object],
        forced: Sequence[Tokens] = (),
        progress: Progress = lambda share: None,
    ) -> tuple[list[Outcome], list[AdaptationReport | None]]:
        """Only the encoders adapt, so documents with weights of their own still share the search's batches."""
        if self.adaptation is None:
            return decode_documents(self.model, documents, self.search, forced, progress), [None] * len(documents)
        # An architecture from another package may run its encoders at any time, so it stays adapted throughout.
        is_ours = type(self.model).__module__.startswith("dynfact.")
        held = max(1, int(_HELD_SHARE / self.adaptation.settings.share)) if is_ours else 1
        starts = list(accumulate(map(len, documents), initial=0))
        outcomes: list[Outcome] = []
        reports: list[AdaptationReport | None] = []
        for run in pack(list(map(len, documents)), _BATCHES * self.search.batch_sentences, held):
            scopes, own = zip(*(self._learn(documents[index], names[index]) for index in run), strict=True)
            first, last = starts[run.start], starts[run.stop]
            with scopes[0]() if len(run) == 1 else nullcontext():
                outcomes += decode_documents(
                    self.model,
                    documents[run.start : run.stop],
                    self.search,
                    forced[first:last],
                    lambda share, size=last - first: progress(share * size / starts[-1]),  # type: ignore[misc]
                    scopes if len(run) > 1 else (),
                )
            reports += own
        return outcomes, reports

    def run(
        self, documents: Sequence[Document], names: Sequence[object], work: Callable[[slice], list[Result]]
    ) -> tuple[list[Result], list[AdaptationReport | None]]:
        """Call `work` on slices of `documents`, with the model adapted to them, and join what it returns."""
        if self.adaptation is None:
            return work(slice(0, len(documents))), [None] * len(documents)
        results, reports = [], []
        for index, (name, document) in enumerate(zip(names, documents, strict=True)):
            scope, report = self._learn(document, name)
            with scope():
                results += work(slice(index, index + 1))
            reports.append(report)
        return results, reports

    def _learn(self, document: Document, name: object) -> tuple[Scope, AdaptationReport | None]:
        assert self.adaptation is not None
        scope, report = self.adaptation.learn(document)
        if report:
            logger.info("document %s: %s", name, report)
        return scope, report
