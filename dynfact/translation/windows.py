"""Which sentences are drafted together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from dynfact.models.batch import pack
from dynfact.translation.document_state import DocumentState
from dynfact.translation.sentence import Sentence

Window = Mapping[DocumentState, Sequence[Sentence]]
"""For each document, its next sentences: those that are drafted before any of them is committed."""


def windows(sentences: Window, most_guided: int) -> Iterator[Window]:
    """The first stretch of every document, then the second, and so on."""
    for turn in zip_longest(*(_stretches(document, own, most_guided) for document, own in sentences.items())):
        stretches = [(document, own) for document, own in zip(sentences, turn, strict=True) if own]
        tables = [len(own) if document.is_guided else 0 for document, own in stretches]
        for run in pack(tables, most_guided):
            yield dict(stretches[run.start : run.stop])


def _stretches(document: DocumentState, sentences: Sequence[Sentence], most_guided: int) -> list[Sequence[Sentence]]:
    size = document.resources.window or (most_guided if document.is_guided else math.inf)
    return [sentences[run.start : run.stop] for run in pack([1] * len(sentences), size)]
