"""A folder from `fairseq-preprocess`, read as it is. `SPLIT.docids` in it gives the documents."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data import data_utils, indexed_dataset

from dynfact.data.prepared import PreparedData, Split
from dynfact.errors import DynfactError
from dynfact.formats.files import read_text, split_lines
from dynfact.models.importers.stock_vocabulary import for_raw_text, read_vocabulary, verbatim
from dynfact.models.vocabulary import Tokenizer
from dynfact.plugin.datasets import SubwordDictionary
from dynfact.storage import MANIFEST


def is_preprocessed(folder: Path) -> bool:
    return not (folder / MANIFEST).is_file() and any(folder.glob("dict.*.txt"))


class _Side:
    """One language of a split. Without a `dataset`, as after `--only-source`, its sentences are empty."""

    def __init__(self, dataset: Any, count: int, tokenizer: Tokenizer) -> None:
        self._dataset, self.tokenizer = dataset, tokenizer
        self.lengths = np.zeros(count, int) if dataset is None else np.asarray(dataset.sizes) - 1  # the end marker

    def tokens(self, sentence: int) -> list[int]:
        return [] if self._dataset is None else self._dataset[sentence].tolist()[:-1]

    def text(self, sentence: int) -> str:
        return " ".join(self.tokenizer.pieces[token] for token in self.tokens(sentence))


class PreprocessedData:
    def __init__(self, folder: Path, source_lang: str, target_lang: str, codes: Sequence[str] = ()) -> None:
        """Languages that are empty are taken from the files' names. `codes` go into the vocabulary, for checkpoints."""
        self.folder = folder
        if not (source_lang and target_lang):
            pairs = {file.name.split(".")[1] for file in folder.glob("*.*-*.*")}
            named = next(iter(pairs)).split("-") if len(pairs) == 1 else []
            if len(named) != 2:
                raise DynfactError(f"the files in {folder} do not name one pair of languages: pass -s and -t")
            if source_lang == named[1] or target_lang == named[0]:
                named.reverse()
            source_lang, target_lang = source_lang or named[0], target_lang or named[1]
        vocabulary = read_vocabulary([folder], (source_lang, target_lang), folder)
        self.vocabulary = for_raw_text(vocabulary, codes, folder) if codes else vocabulary

    def split(self, name: str, needs_documents: bool = True) -> Split:
        """Unless it `needs_documents`, a split without ids has a document for each sentence."""
        vocabulary = verbatim(self.vocabulary)
        source, target = (self._load(name, side) for side in (vocabulary.source, vocabulary.target))
        if source is None:
            raise DynfactError(f"{self.folder} has no split {name} for {vocabulary.pair}")
        if name == "train" and self._load("train1", vocabulary.source) is not None:
            raise DynfactError(f"{self.folder} has train1 beside train: binarise the training text as one split")
        count = len(source)
        if target is not None and len(target) != count:
            raise DynfactError(f"{name} in {self.folder} has {count} sources but {len(target)} targets")
        sides = _Side(source, count, vocabulary.source), _Side(target, count, vocabulary.target)
        return Split(name, *sides, self._documents(name, count, needs_documents), has_targets=target is not None)

    def _load(self, split: str, side: Tokenizer) -> Any:
        """As in fairseq, the files of the other direction serve too."""
        pair = self.vocabulary.source.language, self.vocabulary.target.language
        for direction in (pair, pair[::-1]):
            path = str(self.folder / f"{split}.{'-'.join(direction)}.{side.language}")
            if storage := indexed_dataset.infer_dataset_impl(path):
                storage = "lazy" if storage == "cached" else storage  # the same files, with no need to read ahead
                return data_utils.load_indexed_dataset(path, SubwordDictionary(side, self.vocabulary), storage)
        return None

    def _documents(self, split: str, count: int, are_needed: bool) -> list[range]:
        path = self.folder / f"{split}.docids"
        if not path.exists():
            if are_needed:
                raise DynfactError(f"{path} is missing: give it a line for each sentence, with its document's id")
            return [range(index, index + 1) for index in range(count)]
        ids = [line.strip() for line in split_lines(read_text(path).rstrip())]
        if len(ids) != count:
            raise DynfactError(f"{path} has {len(ids)} lines but {split} has {count} sentences")
        if "" in ids:
            raise DynfactError(f"{path} has no document id at line {ids.index('') + 1}")
        sizes = (len(list(run)) for _, run in groupby(ids))
        return [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


Data = PreparedData | PreprocessedData


def open_data(args: Namespace) -> Data:
    """The task's folder, whichever program wrote it."""
    folder = Path(args.data)
    if is_preprocessed(folder):
        codes = getattr(args, "bpe_codes", None) or getattr(args, "sentencepiece_model", None)
        return PreprocessedData(folder, args.source_lang, args.target_lang, [codes] if codes else [])
    data = PreparedData(folder)
    vocabulary = data.vocabulary
    asked = f"{args.source_lang or vocabulary.source.language}-{args.target_lang or vocabulary.target.language}"
    if asked != vocabulary.pair:
        raise DynfactError(f"{args.data} holds {vocabulary.pair}, not {asked}")
    return data


def read_split(data: Data, name: str, needs_documents: bool) -> Split:
    return data.split(name, needs_documents) if isinstance(data, PreprocessedData) else data.split(name)
