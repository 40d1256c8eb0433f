"""A translation memory: sentences that were translated before."""

import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import Path

from dynfact.documents.formats import suffix_of
from dynfact.documents.parallel import read_parallel
from dynfact.terms.exchange import read_tmx
from dynfact.terms.similar import SentenceIndex
from dynfact.terms.spreadsheets import Pair, read_table

_CLOSE = 0.6
_LONGEST_COMPARED = 200


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Memory:
    """Of two translations of one sentence, the later holds."""

    def __init__(self, pairs: Iterable[tuple[str, str]], source_lang: str) -> None:
        self.exact: dict[str, str] = {}
        self._index = SentenceIndex(source_lang)
        for source, target in {source: target for source, target in pairs if target.strip()}.items():
            self.add(source, target)

    def add(self, source: str, target: str) -> None:
        if source.strip() and target.strip():
            self.exact[_key(source)] = _key(target)
            self._index.add(_key(source), _key(target))

    def translation(self, source: str) -> str | None:
        return self.exact.get(_key(source))

    def close(self, source: str, count: int = 2) -> list[tuple[str, str]]:
        """Those that have at least 60% of their words in common with it, in order."""
        words = self._index.stems(source)[:_LONGEST_COMPARED]
        rated = [
            (SequenceMatcher(None, words, self._index.stems(pair[0])[:_LONGEST_COMPARED], False).ratio(), pair)
            for pair in self._index.search(source, 10)
        ]
        return [pair for ratio, pair in sorted(rated, reverse=True)[:count] if ratio >= _CLOSE]


def read_memory(path: Path, pair: Pair) -> Memory:
    """TMX, a table of two columns, or any parallel corpus, which may be named by its source file."""
    if suffix_of(path) == ".tmx":
        return Memory(read_tmx(path, pair), pair[0])
    if suffix_of(path) in (".tsv", ".tab", ".csv", ".txt", ".xlsx") and "," not in path.name and path.is_file():
        return Memory((entry[1:] for entry in read_table(path, pair)), pair[0])
    is_side = path.suffix[1:] in pair and path.is_file()
    documents = read_parallel(str(path.with_suffix("") if is_side else path), *pair)
    return Memory((it for document in documents for it in zip(*document, strict=True)), pair[0])
