"""A long document's finished sentences, kept so that an interrupted run can go on after them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dynfact.adaptation.retrieval.retriever import Recollection
from dynfact.backends.protocol import Settled
from dynfact.text.markup import Code
from dynfact.translation.sentence import Sentence

Stored = dict[str, dict[str, Any]]
"""Sentences as JSON, by their number in the document."""


class Checkpoints:
    """`saved` is what earlier runs handed to their `keep`. Matches from a memory are left out, and found again."""

    def __init__(self, saved: Mapping[str, dict[str, Any]], keep: Callable[[Stored], None]) -> None:
        self._saved, self._keep = saved, keep
        self._passed = 0

    def take_up(self, sentences: Sequence[Sentence]) -> None:
        """Finish those of the next sentences that an earlier run finished."""
        for number, sentence in enumerate(sentences, start=self._passed):
            stored = self._saved.get(str(number))
            if stored and stored["source"] == sentence.source and not sentence.is_from_memory:
                _finish(sentence, stored)

    def save(self, sentences: Sequence[Sentence], total: int) -> None:
        """The last of a document's `total` sentences are not saved, since the whole of it is about to be."""
        numbered = enumerate(sentences, start=self._passed)
        self._passed += len(sentences)
        drafted = {number: sentence for number, sentence in numbered if sentence.candidates}
        new = {str(number): _store(sentence) for number, sentence in drafted.items() if not sentence.is_from_memory}
        if new and self._passed < total:
            self._keep(new)


def recall_again(recollection: Recollection, texts: Sequence[str], sources: Sequence[str]) -> None:
    """What was recalled for finished sentences bears on those after them. The model need not read it again."""
    if recollection.retriever.keys:
        recollection.recall_blocks(texts, sources)


def _store(sentence: Sentence) -> dict[str, Any]:
    """A code is known by its identity, so one of the source's is stored as its number among those."""
    numbers = {code: number for number, code in enumerate(_codes_of(sentence))}
    return {
        "source": sentence.source,
        "parts": [
            part if isinstance(part, str) else numbers.get(part, [part.raw, part.kind, part.name])
            for part in sentence.parts
        ],
        "flags": sentence.flags,
        "repairs": sentence.repairs,
        "confidence": sentence.confidence,
        "is_without_readings": sentence.is_without_readings,
        "as_context": sentence.as_context,
    }


def _finish(sentence: Sentence, stored: dict[str, Any]) -> None:
    codes = _codes_of(sentence)
    sentence.parts = [
        part if isinstance(part, str) else codes[part] if isinstance(part, int) else Code(*part)
        for part in stored["parts"]
    ]
    sentence.flags, sentence.repairs = tuple(stored["flags"]), tuple(stored["repairs"])
    sentence.confidence = stored.get("confidence", 0)  # an earlier release kept none, so such a sentence is to be read
    sentence.is_without_readings = stored["is_without_readings"]
    sentence.as_context = Settled(*stored["as_context"])


def _codes_of(sentence: Sentence) -> list[Code]:
    return [part for part in sentence.masked.original.parts() if isinstance(part, Code)]
