"""Documents as fairseq datasets, and a dictionary that keeps our ids and prints plain text.

The datasets batch themselves: fairseq would re-sort them, and some forks drop a batch.
"""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary, FairseqDataset, data_utils
from torch import Tensor, tensor
from torch.nn.utils.rnn import pad_sequence

from dynfact.data.prepared import Split
from dynfact.decoding.sources import rounded_down
from dynfact.errors import DynfactError
from dynfact.models.batch import Tokens, pack
from dynfact.models.vocabulary import Tokenizer, Vocabulary

logger = logging.getLogger(__name__)


class SubwordDictionary(Dictionary):
    """fairseq's own dictionary, with a vocabulary's ids. Its text is subwords with spaces between them."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.symbols = list(tokenizer.pieces)
        self.count = [1] * len(self.symbols)
        self.indices = {piece: index for index, piece in enumerate(self.symbols)}
        self.pad_index, self.unk_index, self.eos_index = vocabulary.pad, tokenizer.unk, vocabulary.eos

    def spell(self, text: str) -> Tensor:
        return self.encode_line(text, add_if_not_exist=False).long()


class TextDictionary(SubwordDictionary):
    """fairseq's programs pass sources and references around as ids, which would lose every character
    outside the vocabulary and so change BLEU. They get `spell`ed text instead: code points, numbered
    on from the last real id.
    """

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        super().__init__(tokenizer, vocabulary)
        self.bos_index = vocabulary.eos

    def encode_line(self, line: str, *args: Any, **kwargs: Any) -> Tensor:
        return torch.tensor([ord(character) for character in line], dtype=torch.long) + len(self.tokenizer.pieces)

    def string(self, tensor: Tensor, bpe_symbol: str | None = None, *args: Any, **kwargs: Any) -> str:
        ids, first_letter = tensor.tolist(), len(self.tokenizer.pieces)
        if ids and ids[0] >= first_letter:
            return without_bpe("".join(chr(index - first_letter) for index in ids if index >= first_letter), bpe_symbol)
        return without_bpe(self.tokenizer.decode(ids), bpe_symbol)


def without_bpe(text: str, symbol: str | None) -> str:
    """As `--remove-bpe` does, except that text without sentencepiece's marks keeps its spaces."""
    return text if symbol == "sentencepiece" and "▁" not in text else data_utils.post_process(text, symbol)


@dataclass(frozen=True)
class Passage:
    """A document, or a piece of one."""

    number: int
    """Its place in the dataset."""
    ids: range
    sources: list[Tokens]
    targets: list[Tokens]
    texts: list[str] = field(default_factory=list)
    """The sources as they are written. Only generation has them."""


@dataclass(frozen=True)
class Limits:
    """The limits of one batch. Nothing is padded, so tokens are real tokens, on the longer side."""

    tokens: float
    sentences: float

    def fill(self, spans: Sequence[range], sizes: np.ndarray, multiple: int = 1) -> Iterator[list[range]]:
        """Batches of these spans of sentences, in order. A span that is over a limit stands alone.

        To leave a `multiple` of sentences, a batch's last few go to the next one, as a span of their own.
        """
        waiting = deque(spans)
        while waiting:
            batch: list[range] = []
            tokens = sentences = 0
            while waiting:
                span = waiting[0]
                tokens += int(sizes[span.start : span.stop].sum())
                if batch and (tokens > self.tokens or sentences + len(span) > self.sentences):
                    break
                batch.append(waiting.popleft())
                sentences += len(span)
            surplus = sentences - rounded_down(sentences, multiple)
            while surplus:
                last = batch.pop()
                kept, moved = last[:-surplus], last[-surplus:]
                batch += [kept] if kept else []
                waiting.appendleft(moved)
                surplus -= len(moved)
            yield batch


class _Passages(FairseqDataset):
    def __init__(self, split: Split) -> None:
        self.split, self.spans = split, split.documents
        self.sizes = np.maximum(split.source.lengths, split.target.lengths) + 1

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> Passage:
        ids = self.spans[index]
        return Passage(index, ids, list(map(self.split.source.tokens, ids)), list(map(self.split.target.tokens, ids)))


class TrainingPieces(_Passages):
    def __init__(self, split: Split, piece_sentences: int, max_lengths: tuple[int, int], may_skip: bool) -> None:
        super().__init__(split)
        self.piece_sentences, self.epoch = piece_sentences, 1
        source, target = split.source.lengths, split.target.lengths
        too_long = (source > max_lengths[0]) | (target > max_lengths[1])
        if too_long.any() and not may_skip:
            raise DynfactError(
                f"sentence {too_long.argmax() + 1} of {split.name} is longer than the model allows: "
                "pass --skip-invalid-size-inputs-valid-test to validate without it"
            )
        usable = ~too_long & (source > 0) & (target > 0)
        if not usable.any():
            raise DynfactError(f"{split.name} has no usable sentence pair")
        if not usable.all():
            logger.warning(
                "%s: leaving out %d pairs that are too long or have an empty side",
                split.name,
                (~usable).sum(),
            )
        # A document is cut where a pair is left out, so no sentence gets a false neighbour.
        runs = (list(run) for ids in split.documents for keep, run in groupby(ids, usable.__getitem__) if keep)
        self.id_ranges = [range(run[0], run[-1] + 1) for run in runs]

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def batches(self, limits: Limits, seed: int, multiple: int = 1) -> list[list[int]]:
        """Cut the documents into pieces that fit a batch, and pack those in a seeded order."""
        sentences = min(self.piece_sentences, limits.sentences)
        pieces = [
            ids[run.start : run.stop]
            for ids in self.id_ranges
            for run in pack(self.sizes[ids.start : ids.stop].tolist(), limits.tokens, sentences)
        ]
        shuffled = [pieces[index] for index in np.random.default_rng(seed).permutation(len(pieces))]
        batches = list(limits.fill(shuffled, self.sizes, multiple))
        self.spans = sorted(chain(*batches), key=lambda span: span.start)
        number_of = {span: number for number, span in enumerate(self.spans)}
        return [[number_of[span] for span in batch] for batch in batches]

    def collater(self, passages: list[Passage]) -> dict[str, Any]:
        return {"passages": passages, "epoch": self.epoch, "split": self.split.name} if passages else {}


class WholeDocuments(_Passages):
    def __init__(self, split: Split, dictionaries: tuple[SubwordDictionary, SubwordDictionary]) -> None:
        super().__init__(split)
        self.dictionaries = dictionaries

    def half_away(self, passage: Passage) -> Passage:
        return self[(passage.number - len(self) // 2) % len(self)]

    def batches(self, limits: Limits, shards: int, shard: int) -> list[list[int]]:
        if not 0 <= shard < min(shards, len(self)):
            raise DynfactError(f"there is no shard {shard} when {len(self)} documents go into {shards} shards")
        numbers = iter(range(shard, len(self), shards))
        return [[next(numbers) for _ in batch] for batch in limits.fill(self.spans[shard::shards], self.sizes)]

    def collater(self, passages: list[Passage]) -> dict[str, Any]:
        ids = [index for passage in passages for index in passage.ids]
        passages = [replace(passage, texts=list(map(self.split.source.text, passage.ids))) for passage in passages]
        source, target = self.dictionaries
        sample = _sample(ids, [source.spell(text) for passage in passages for text in passage.texts], source.pad())
        references = [target.spell(self.split.target.text(index)) for index in ids]
        return sample | {
            "passages": passages,
            "target": pad_sequence(references, True, target.pad()) if self.split.has_targets else None,
        }


class Buffer(FairseqDataset):
    """The spelled lines that `fairseq-interactive` has read: one document."""

    def __init__(self, lines: list[Tensor], pad: int) -> None:
        self.lines, self.pad = lines, pad

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> list[Tensor]:
        return self.lines

    def collater(self, documents: list[list[Tensor]]) -> dict[str, Any]:
        return _sample(list(range(len(self.lines))), self.lines, self.pad)


def _sample(ids: list[int], sources: list[Tensor], pad: int) -> dict[str, Any]:
    inputs = {
        "src_tokens": pad_sequence(sources, True, pad),
        "src_lengths": tensor([len(row) for row in sources]),
    }
    return {"id": tensor(ids), "nsentences": len(ids), "net_input": inputs}
