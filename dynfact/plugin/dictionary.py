"""A fairseq `Dictionary` that keeps a vocabulary's own ids, and prints plain text."""

from typing import Any

import torch
from fairseq.data import Dictionary
from torch import Tensor

from dynfact.models.vocabulary import Tokenizer, Vocabulary


class TextDictionary(Dictionary):
    """fairseq's programs pass sources and references around as ids, which would lose every character
    outside the vocabulary and so change BLEU. They get `spell`ed text instead: code points, numbered
    on from the last real id.
    """

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.symbols = list(tokenizer.pieces)
        self.count = [1] * len(self.symbols)
        self.indices = {piece: index for index, piece in enumerate(self.symbols)}
        self.pad_index, self.unk_index = vocabulary.pad, tokenizer.unk
        self.bos_index = self.eos_index = vocabulary.eos

    def spell(self, text: str) -> Tensor:
        return torch.tensor([ord(character) for character in text], dtype=torch.long) + len(self.tokenizer.pieces)

    def string(self, tensor: Tensor, *args: Any, **kwargs: Any) -> str:
        ids, first_letter = tensor.tolist(), len(self.tokenizer.pieces)
        if ids and ids[0] >= first_letter:
            return "".join(chr(index - first_letter) for index in ids if index >= first_letter)
        return self.tokenizer.decode(ids)
