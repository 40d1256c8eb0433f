"""The folder that `dynfact prepare` writes and the fairseq tasks read."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np

from dynfact.errors import DynfactError, first_line
from dynfact.formats.parallel import ParallelDocument
from dynfact.models.stored import VOCABULARY_FILE
from dynfact.models.vocabulary import Tokenizer, Vocabulary
from dynfact.storage import MANIFEST, StoredFormat, read_json, write_json

PREPARED = StoredFormat("dynfact data folder", 1)


def _load_array(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise DynfactError(f"cannot read {path}: {first_line(error)}") from error


class _Column:
    """Rows of unequal length: all their values in one array, and their offsets in another."""

    def __init__(self, folder: Path, name: str) -> None:
        self.values = _load_array(folder / f"{name}.npy")
        self.offsets = _load_array(folder / f"{name}.offsets.npy")

    @staticmethod
    def write(folder: Path, name: str, rows: Iterable[Sequence[int]], typecode: str) -> None:
        values, offsets = array(typecode), array("q", [0])
        for row in rows:
            values.extend(row)
            offsets.append(len(values))
        np.save(folder / f"{name}.npy", np.asarray(values))
        np.save(folder / f"{name}.offsets.npy", np.asarray(offsets))

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]


class Side(Protocol):
    """One language of a split."""

    tokenizer: Tokenizer
    lengths: np.ndarray

    def tokens(self, sentence: int) -> list[int]: ...

    def text(self, sentence: int) -> str: ...


class _StoredSide:
    def __init__(self, folder: Path, name: str, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._tokens = _Column(folder, name)
        self._text = _Column(folder, f"{name}.text") if (folder / f"{name}.text.npy").exists() else None
        self.lengths = np.diff(self._tokens.offsets)

    def tokens(self, sentence: int) -> list[int]:
        return self._tokens[sentence].tolist()

    def text(self, sentence: int) -> str:
        """Return a sentence as it was written, if that was kept: decoding loses characters outside the vocabulary."""
        if self._text is None:
            return self.tokenizer.decode(self.tokens(sentence))
        return self._text[sentence].tobytes().decode()


@dataclass(frozen=True)
class Split:
    name: str
    source: Side
    target: Side
    documents: list[range]
    has_targets: bool = True


class PreparedData:
    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            cause = (
                "was not written by `dynfact prepare` or fairseq-preprocess" if folder.exists() else "does not exist"
            )
            raise DynfactError(f"the data folder {folder} {cause}")
        self.folder = folder
        self.splits: list[str] = PREPARED.check(read_json(folder / MANIFEST), folder)["splits"]
        self.vocabulary = Vocabulary.from_dict(read_json(folder / VOCABULARY_FILE))

    def split(self, name: str) -> Split:
        if name not in self.splits:
            raise DynfactError(f"{self.folder} has no split {name}, only {', '.join(self.splits)}")
        folder = self.folder / name
        return Split(
            name,
            _StoredSide(folder, "source", self.vocabulary.source),
            _StoredSide(folder, "target", self.vocabulary.target),
            [range(*ends) for ends in pairwise(_load_array(folder / "documents.npy").tolist())],
        )


def write_prepared(folder: Path, vocabulary: Vocabulary, splits: dict[str, list[ParallelDocument]]) -> None:
    write_json(folder / MANIFEST, PREPARED.stamp({"splits": list(splits)}))
    write_json(folder / VOCABULARY_FILE, vocabulary.to_dict())
    for name, documents in splits.items():
        (folder / name).mkdir()
        np.save(folder / name / "documents.npy", np.cumsum([0, *(len(source) for source, _ in documents)]))
        for index, (side, tokenizer) in enumerate([("source", vocabulary.source), ("target", vocabulary.target)]):
            sentences = [sentence for document in documents for sentence in document[index]]
            _Column.write(folder / name, side, map(tokenizer.encode, sentences), "i")
            if name != "train":
                _Column.write(folder / name, f"{side}.text", (" ".join(s.split()).encode() for s in sentences), "B")
