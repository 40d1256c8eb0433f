"""Text to token ids and back, for one language pair.

It is plain data, stored whole inside prepared data, checkpoints and exports, so none of them depends
on another file or on the library that made the original tokenizer.
"""

import base64
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any, Protocol

from dynfact.languages import LANGUAGES, language_of
from dynfact.languages.language import UNKNOWN_LETTER

_LONGEST_PIECE = 32  # characters
_MOST_SPELLINGS = 16


class _Segmenter(Protocol):
    def split(self, text: str) -> list[str]: ...

    def join(self, pieces: list[str]) -> str: ...


class SentencePiece:
    def __init__(self, model: str) -> None:
        import sentencepiece

        self._processor = sentencepiece.SentencePieceProcessor(model_proto=base64.b64decode(model))

    @staticmethod
    def describe(model: bytes) -> dict[str, Any]:
        return {"kind": "sentencepiece", "model": base64.b64encode(model).decode()}

    def split(self, text: str) -> list[str]:
        return self._processor.encode(text, out_type=str)

    def join(self, pieces: list[str]) -> str:
        # Marian's vocabulary has pieces that only the other side's model knows, and those keep their mark.
        return self._processor.decode_pieces(pieces).replace("▁", " ")


class _HuggingFace:
    """The `model` is the content of a `tokenizer.json`."""

    def __init__(self, model: str) -> None:
        import tokenizers

        # Without added tokens, a marker such as `</s>` in a user's text is not picked out.
        plain = json.loads(model) | {"added_tokens": [], "truncation": None, "padding": None}
        self._tokenizer = tokenizers.Tokenizer.from_str(json.dumps(plain))

    def split(self, text: str) -> list[str]:
        return self._tokenizer.encode(text, add_special_tokens=False).tokens

    def join(self, pieces: list[str]) -> str:
        decoder = self._tokenizer.decoder
        return decoder.decode(pieces) if decoder else " ".join(pieces)


class Words:
    """Words, cut further by subword-nmt if there are `codes`.

    With a `language`, Moses finds the words, unless it has its own segmenter. Without one, spaces do.
    `escape`, `split_dashes` and `lowercase` repeat a stock pipeline's steps. `verbatim` text keeps its marks.
    """

    def __init__(
        self,
        language: str | None = None,
        codes: str | None = None,
        escape: bool = False,
        split_dashes: bool = False,
        lowercase: bool = False,
        verbatim: bool = False,
    ) -> None:
        from subword_nmt.apply_bpe import BPE

        self._lowercase, self._verbatim = lowercase, verbatim
        self._bpe = BPE(io.StringIO(codes)) if codes else None
        self._tokenise: Callable[[str], list[str]] = str.split
        self._detokenise: Callable[[list[str]], str] = " ".join
        if language:
            from sacremoses import MosesDetokenizer, MosesTokenizer

            # As it was typed, because a model that was trained with `eng` must keep the words that it was given.
            language = re.split("[-_]", language)[0].lower()
            moses = partial(MosesTokenizer(language).tokenize, escape=escape, aggressive_dash_splits=split_dashes)
            self._tokenise = partial(_find_tokens, language, moses)
            self._detokenise = MosesDetokenizer(language).detokenize

    def split(self, text: str) -> list[str]:
        words = [word.lower() if self._lowercase else word for word in self._tokenise(text)]
        return self._bpe.segment_tokens(words) if self._bpe else words

    def join(self, pieces: list[str]) -> str:
        text = " ".join(pieces)
        return text if self._verbatim else self._detokenise(re.sub("@@( |$)", "", text).split())


def _find_tokens(language: str, moses: Callable[[str], list[str]], text: str) -> list[str]:
    segmented = LANGUAGES[language].segment(text) if language in LANGUAGES else None
    if segmented is None:
        return moses(text)
    return [word for word, _, _ in segmented if word.strip()]


_KINDS: dict[str, Callable[..., _Segmenter]] = {
    "sentencepiece": SentencePiece,
    "huggingface": _HuggingFace,
    "words": Words,
}


@lru_cache(maxsize=1)  # both sides of a model mostly have the same
def _build_segmenter(kind: str, **arguments: str | bool | None) -> _Segmenter:
    return _KINDS[kind](**arguments)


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
    def _segmenter(self) -> _Segmenter:
        return _build_segmenter(**self.segmenter)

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
        pieces = self._segmenter.split(" ".join(text.split()))
        ids = [self._ids.get(piece, self.unk) for piece in pieces]
        if self.unk not in ids or self.segmenter["kind"] != "sentencepiece":
            return ids
        return [index for piece in pieces for index in self._spelt_out(piece)]

    def _spelt_out(self, piece: str) -> list[int]:
        """Marian's vocabulary lacks some of its segmenter's pieces. Shorter ones stand for such a piece."""
        return next(self._spellings(piece), [self.unk])

    def _spellings(self, text: str) -> Iterator[list[int]]:
        """The runs of pieces that make up a text, those with a longer first piece first."""
        ends: list[list[int]] = [[] for _ in text]  # by place, the ends of the pieces after which the rest can be spelt
        for start in reversed(range(len(text))):
            reach = range(min(len(text), start + _LONGEST_PIECE), start, -1)
            ends[start] = [end for end in reach if text[start:end] in self._ids and (end == len(text) or ends[end])]
        waiting: list[tuple[int, list[int]]] = [(0, [])]
        while waiting:
            start, ids = waiting.pop()
            if start == len(text):
                yield ids
            else:
                waiting += [(end, [*ids, self._ids[text[start:end]]]) for end in reversed(ends[start])]

    def encode_anywhere(self, word: str) -> list[list[int]]:
        """The ways in which a word can be written in a script without spaces, where it need not begin a piece."""
        word = "".join(self._segmenter.split(word)).removeprefix("▁")
        around = [[index] for piece, index in self._ids.items() if word in piece]
        runs = [*islice(self._spellings(word), _MOST_SPELLINGS), *islice(self._spellings(f"▁{word}"), _MOST_SPELLINGS)]
        return [*runs, *around]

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

    def letters(self, token: int, unknown: str = "\N{REPLACEMENT CHARACTER}") -> str:
        """Return a token's piece without the marks of a word's start or continuation."""
        return unknown if token == self.unk else self.pieces[token].strip("▁@")

    def locate(self, ids: Sequence[int], unknown: str = "\N{REPLACEMENT CHARACTER}") -> tuple[str, list[slice]]:
        """Return the tokens' letters with a space between words, and the place of each token in that text."""
        text, spans = "", []
        for place, token in enumerate(ids):
            text += " " * (place > 0 and self.starts_word(ids[place - 1], token))
            start, text = len(text), text + self.letters(token, unknown)
            spans.append(slice(start, len(text)))
        return text, spans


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
