"""Ways to cut text into vocabulary pieces and to join them again."""

import base64
import io
import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Protocol

from dynfact.languages import LANGUAGES


class Segmenter(Protocol):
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


class HuggingFace:
    """The content of a `tokenizer.json`."""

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
    """

    def __init__(self, language: str | None = None, codes: str | None = None) -> None:
        from subword_nmt.apply_bpe import BPE

        self._bpe = BPE(io.StringIO(codes)) if codes else None
        self._tokenise: Callable[[str], list[str]] = str.split
        self._detokenise: Callable[[list[str]], str] = " ".join
        if language:
            from sacremoses import MosesDetokenizer, MosesTokenizer

            # As it was typed, because a model that was trained with `eng` must keep the words that it was given.
            language = re.split("[-_]", language)[0].lower()
            self._tokenise = partial(_find_tokens, language, MosesTokenizer(language))
            self._detokenise = MosesDetokenizer(language).detokenize

    def split(self, text: str) -> list[str]:
        words = self._tokenise(text)
        return self._bpe.segment_tokens(words) if self._bpe else words

    def join(self, pieces: list[str]) -> str:
        return self._detokenise(re.sub("@@( |$)", "", " ".join(pieces)).split())


def _find_tokens(language: str, moses: Any, text: str) -> list[str]:
    segmented = LANGUAGES[language].segment(text) if language in LANGUAGES else None
    if segmented is None:
        return moses.tokenize(text, escape=False)
    return [word for word, _, _ in segmented if word.strip()]


_KINDS: dict[str, Callable[..., Segmenter]] = {
    "sentencepiece": SentencePiece,
    "huggingface": HuggingFace,
    "words": Words,
}


def build_segmenter(description: dict[str, Any]) -> Segmenter:
    """`description` holds a `kind` and the arguments of that kind."""
    return _build(**description)


@lru_cache(maxsize=1)  # both sides of a model mostly have the same
def _build(kind: str, **arguments: str | None) -> Segmenter:
    return _KINDS[kind](**arguments)
