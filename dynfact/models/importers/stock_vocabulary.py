"""fairseq's dictionaries, and the subword codes that turn raw text into their entries."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.formats.files import read_bytes, read_text, split_lines
from dynfact.models.vocabulary import SentencePiece, Tokenizer, Vocabulary

_MARKERS = ["<s>", "<pad>", "</s>", "<unk>"]
_PAD, _EOS, _UNK = 1, 2, 3
_WITHOUT_CODES = {"kind": "words"}
_VERBATIM = {"kind": "words", "verbatim": True}
_CODES = "sentencepiece.{}.model sentencepiece.bpe.model sentencepiece.model spm.model bpecodes.{} bpecodes code"


def read_vocabulary(folders: Sequence[Path], pair: tuple[str, str], origin: Path) -> Vocabulary:
    """Each dictionary and subword model comes from the first of the folders that has it."""

    def find(*names: str) -> Path | None:
        return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)

    def tokenizer(language: str) -> Tokenizer:
        dictionary = find(f"dict.{language}.txt")
        if dictionary is None:
            raise DynfactError(f"{origin} needs its dictionary: put dict.{language}.txt into {folders[0]}")
        entries = [line.removesuffix(" #fairseq:overwrite") for line in split_lines(read_text(dictionary))]
        pieces = _MARKERS + [entry.rsplit(" ", 1)[0] for entry in entries]
        special = [index for index, piece in enumerate(pieces) if index <= _UNK or piece.startswith("madeupword")]
        bare = Tokenizer(language, pieces, special, _UNK, _WITHOUT_CODES)
        codes = find(*(name.format(language) for name in _CODES.split()))
        return _with_codes(bare, codes) if codes else bare

    return Vocabulary(tokenizer(pair[0]), tokenizer(pair[1]), _PAD, _EOS, [], [_EOS], [_EOS])


def lacks_codes(vocabulary: Vocabulary) -> bool:
    """Whether the vocabulary is of subwords, and does not know how to cut raw text into them."""
    return any(
        side.segmenter == _WITHOUT_CODES and any(it.endswith("@@") or it.startswith("▁") for it in side.pieces)
        for side in (vocabulary.source, vocabulary.target)
    )


def for_raw_text(vocabulary: Vocabulary, codes: Sequence[str | Path], origin: object) -> Vocabulary:
    """The vocabulary with the `codes`, which are one file for both languages or one for each, or else its own."""
    if len(codes) > 2:
        raise DynfactError("--bpe-codes takes one file for both languages, or one for each")
    if codes and vocabulary.source.pieces[: len(_MARKERS)] != _MARKERS:
        raise DynfactError(f"--bpe-codes is for a vocabulary from fairseq-preprocess, and {origin} brings its own")
    if codes:
        source, target = _with_codes(vocabulary.source, Path(codes[0])), _with_codes(vocabulary.target, Path(codes[-1]))
        return replace(vocabulary, source=source, target=target)
    if lacks_codes(vocabulary):
        raise DynfactError(
            f"{origin} reads subwords, and lacks the codes that make them: "
            "pass --bpe-codes with its BPE codes or its sentencepiece model"
        )
    return vocabulary


def verbatim(vocabulary: Vocabulary) -> Vocabulary:
    """The same ids, for text that is in subwords already and stays so."""
    source, target = (replace(side, segmenter=_VERBATIM) for side in (vocabulary.source, vocabulary.target))
    return replace(vocabulary, source=source, target=target)


def is_verbatim(vocabulary: Vocabulary) -> bool:
    return vocabulary.source.segmenter == _VERBATIM


def _with_codes(tokenizer: Tokenizer, path: Path) -> Tokenizer:
    if any(piece.startswith("▁") for piece in tokenizer.pieces):
        segmenter = SentencePiece.describe(read_bytes(path))
        try:
            SentencePiece(segmenter["model"])
        except RuntimeError as error:
            raise DynfactError(f"{path} is not a sentencepiece model, which this dictionary needs") from error
    else:
        segmenter = {"kind": "words", "language": tokenizer.language, "codes": _merges(path)} | _moses(tokenizer)
    return replace(tokenizer, segmenter=segmenter)


def _merges(path: Path) -> str:
    """subword-nmt's codes. fastBPE's are the same with a count on each line, and without the header."""
    lines = [line.strip(" ") for line in split_lines(read_text(path)) if line.strip(" ")]
    merges = [line.split(" ") for line in lines if not line.startswith("#version")]
    if merges and all(len(merge) == 3 and merge[2].isdigit() for merge in merges):
        lines = ["#version: 0.2", *(" ".join(merge[:2]) for merge in merges)]
    elif not merges or any(len(merge) != 2 for merge in merges):
        raise DynfactError(f"{path} does not hold the BPE codes of subword-nmt or fastBPE")
    return "".join(f"{line}\n" for line in lines)


def _moses(tokenizer: Tokenizer) -> dict[str, Any]:
    """Nothing records how the training text was tokenised, but its dictionary shows it."""
    letters = "".join(tokenizer.pieces)
    habits = {
        "escape": "&" in letters and '"' not in letters and "'" not in letters,
        "split_dashes": "@-@" in tokenizer.pieces,
        "lowercase": letters.islower(),
    }
    return {name: True for name, holds in habits.items() if holds}
