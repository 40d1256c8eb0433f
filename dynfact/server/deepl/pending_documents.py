"""Documents from their upload until their download. They are kept in memory alone."""

import secrets
import time
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException

from dynfact.server import limits
from dynfact.server.lanes import Lane, TranslationTask


@dataclass
class Document:
    name: str
    target_lang: str
    order: TranslationTask
    id: str = field(default_factory=lambda: secrets.token_hex(16).upper())
    key: str = field(default_factory=lambda: secrets.token_hex(32).upper())
    last_asked: float = field(default_factory=time.monotonic)


class PendingDocuments:
    """Only the event loop uses it, so it needs no lock."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._documents: dict[str, Document] = {}

    def add(self, document: Document) -> None:
        self._drop_forgotten()
        if len(self._documents) >= limits.DOCUMENTS:
            raise HTTPException(429, f"{limits.DOCUMENTS} documents are waiting to be translated or downloaded")
        self._lane.add(document.order)
        self._documents[document.id] = document

    def get(self, document_id: str, key: str) -> Document:
        self._drop_forgotten()
        document = self._documents.get(document_id)
        if document is None or not secrets.compare_digest(document.key.encode(), key.encode()):
            raise HTTPException(404, "Document not found")
        document.last_asked = time.monotonic()
        return document

    def drop(self, document: Document) -> None:
        self._documents.pop(document.id).order.result.cancel()

    def _drop_forgotten(self) -> None:
        for document in list(self._documents.values()):
            if time.monotonic() - document.last_asked > limits.DOCUMENT_SECONDS and document.order.result.done():
                self.drop(document)
