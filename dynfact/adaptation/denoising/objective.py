"""What the update for one document is trained on: the paper's task, or one of its controls."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from random import Random

import torch.nn.functional as F
from torch import Tensor

from dynfact.adaptation.denoising.corruption import Example, corrupt
from dynfact.adaptation.denoising.denoising_settings import Denoising
from dynfact.adaptation.denoising.reconstruction import Pieces, reconstruct, reconstruction_logits
from dynfact.decoding.cutting import PIECE_TOKENS, Document
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.decoding.search import search_documents
from dynfact.decoding.search_settings import SearchSettings
from dynfact.decoding.sources import as_sources
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel

Feedback = Callable[[Example, Tokens], Tokens]
"""Given an example and the adapter's answer to it, the target to train on (the paper's table 9)."""


class Objective:
    def __init__(
        self, model: DocumentModel, document: Document, settings: Denoising, feedback: Feedback | None
    ) -> None:
        self.model, self.document, self.task, self.feedback = model, document, settings.task, feedback
        # From the text alone, so that neither neighbours nor position nor shard can matter.
        digest = hashlib.sha256(repr((settings.seed, [list(sentence) for sentence in document])).encode()).digest()
        self.seed = int.from_bytes(digest[:7])

    def copies(self, count: int) -> list[list[Pieces]]:
        """Each copy of the document, in batches of pieces."""
        if self.task == "translation":
            found = search_documents(self.model, [as_sources(self.document)], SearchSettings(beam=1))
            pairs = [
                Example(source, best.tokens)
                for source, (best, *_) in zip(self.document, found, strict=True)
                if not best.flags
            ]
            return [self.batches(self._cut(pairs, [len(pair.source) for pair in pairs]))] * count
        return [self.batches(self._corrupted(Random(self.seed + copy))) for copy in range(count)]

    def loss(self, model: DocumentModel, pieces: Pieces) -> Tensor:
        """Summed over the predictions."""
        targets = [example.target for example in chain(*pieces)]
        if self.task == "translation":
            batch = Batch([[example.source for example in piece] for piece in pieces])
            logits = forced_logits(model, batch, targets)
        else:
            logits = reconstruction_logits(model, pieces)
        return F.cross_entropy(logits.float(), with_end_markers(model, targets), reduction="sum")

    def _corrupted(self, random: Random) -> Pieces:
        sentences = random.sample(list(self.document), len(self.document)) if self.task == "noisy" else self.document
        pieces = self._cut(sentences, list(map(len, sentences)))
        return [self._retarget(corrupt(piece, self.model, random, self.task == "masked"), random) for piece in pieces]

    def _retarget(self, piece: list[Example], random: Random) -> list[Example]:
        if self.task == "fake":
            words = self.model.vocabulary.source.ordinary
            return [replace(example, target=random.choices(words, k=len(example.target))) for example in piece]
        if self.feedback:
            answers = zip(piece, reconstruct(self.model, [piece]), strict=True)
            limit = self.model.max_target_tokens
            return [replace(example, target=self.feedback(example, answer)[:limit]) for example, answer in answers]
        return piece

    def _cut(self, items: Sequence, sizes: list[int]) -> list[Sequence]:
        return [items[run.start : run.stop] for run in pack(sizes, PIECE_TOKENS, self.model.config.piece_sentences)]

    @staticmethod
    def batches(pieces: Pieces) -> list[Pieces]:
        sizes = [sum(len(example.source) for example in piece) for piece in pieces]
        return [pieces[run.start : run.stop] for run in pack(sizes, PIECE_TOKENS // 2)]


def count_predictions(copy: list[Pieces]) -> int:
    return max(1, sum(len(example.target) + 1 for pieces in copy for example in chain(*pieces)))
