"""Text to token ids and back, for one language pair.

It is plain data, stored whole inside prepared data, checkpoints and exports, so none of them depends
on another file or on the library that made the original tokenizer.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from dynfact.languages import language_of
from dynfact.languages.language import UNKNOWN_LETTER
from dynfact.models.segmenters import Segmenter, build_segmenter


@dataclass(frozen=True)
class Tokenizer:
    language: str
    pieces: list[str]
    """By id: one for each row of the embedding table."""
    special: list[int]
    """Ids that never stand for text."""
    unk: int
    segmenter: dict[str, Any]

    @cached_property
    def _segmenter(self) -> Segmenter:
        return build_segmenter(self.segmenter)

    @cached_property
    def _special(self) -> frozenset[int]:
        return frozenset(self.special)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: index for index, piece in enumerate(self.pieces) if index not in self._special}

    @cached_property
    def ordinary(self) -> list[int]:
        """Ids that stand for text."""
        return list(self._ids.values())

    @cached_property
    def never_first(self) -> list[int]:
        """Ids that `encode` begins no text with, because it marks the first word's start."""
        is_marked = self._segmenter.split("a")[0].startswith("▁")
        return [index for piece, index in self._ids.items() if is_marked and not piece.startswith("▁")]

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(piece, self.unk) for piece in self._segmenter.split(" ".join(text.split()))]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self._spell(ids).replace(UNKNOWN_LETTER, "").split())

    def loses_letters(self, ids: Sequence[int]) -> bool:
        """Whether `decode` has to leave out an unknown token."""
        return self.unk in ids and UNKNOWN_LETTER in self._spell(ids)

    @cached_property
    def spells_unknown(self) -> bool:
        """Whether the unknown token can stand for a letter that `decode` restores."""
        return language_of(self.language).can_spell_unknown(self._ids)

    def _spell(self, ids: Sequence[int]) -> str:
        kept = (index for index in ids if index == self.unk or index not in self._special)
        text = self._segmenter.join([UNKNOWN_LETTER if index == self.unk else self.pieces[index] for index in kept])
        return language_of(self.language).spell_unknown(text) if self.spells_unknown else text

    def starts_word(self, previous: int, token: int) -> bool:
        if self.segmenter["kind"] == "words":
            return not self.pieces[previous].endswith("@@")
        return self.pieces[token].startswith("▁")


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    pad: int
    eos: int
    source_prefix: list[int]
    """What the encoder reads before a sentence: T5's instruction, or a language tag."""
    source_suffix: list[int]
    target_start: list[int]
    """What the decoder reads before its first prediction."""

    def frame(self, sentence: Sequence[int]) -> list[int]:
        return [*self.source_prefix, *sentence, *self.source_suffix]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Vocabulary":
        sides: dict[str, Any] = {side: Tokenizer(**stored[side]) for side in ("source", "target")}
        return cls(**stored | sides)

    def same_ids(self, other: "Vocabulary") -> bool:
        """Whether data binarised with one can be read by a model of the other."""
        return (self.source.pieces, self.target.pieces) == (other.source.pieces, other.target.pieces)

    @property
    def pair(self) -> str:
        return f"{self.source.language}-{self.target.language}"
