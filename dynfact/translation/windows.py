"""Which sentences are drafted together."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from dynfact.models.batch import pack
from dynfact.translation.document_state import DocumentState
from dynfact.translation.sentence import Sentence

Window = Mapping[DocumentState, Sequence[Sentence]]
"""For each document, its next sentences: those that are drafted before any of them is committed."""

_BATCHES = 4


def windows(sentences: Window, length: int) -> Iterator[Window]:
    """The first stretch of every document, then the second, and so on.

    A stretch has `length` sentences. No window has more than that of sentences that a memory guides.
    """
    for turn in zip_longest(*(_stretches(document, own, length) for document, own in sentences.items())):
        stretches = [(document, own) for document, own in zip(sentences, turn, strict=True) if own]
        tables = [len(own) if document.is_guided else 0 for document, own in stretches]
        for run in pack(tables, length):
            yield dict(stretches[run.start : run.stop])


def _stretches(document: DocumentState, sentences: Sequence[Sentence], length: int) -> list[Sequence[Sentence]]:
    """They grow with the batches only where a cut changes no translation."""
    backend = document.backend
    reads_context = backend.context_start(1) == 0
    if document.resources.window:
        length = document.resources.window
    elif not (reads_context or document.is_guided):
        length = max(length, _BATCHES * backend.batch_sentences)
    return [sentences[start : start + length] for start in range(0, len(sentences), length)]
