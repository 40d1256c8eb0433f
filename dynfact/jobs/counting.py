"""The size of a job: segments and words by how well the memory matches them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import mul
from pathlib import Path

import numpy as np

from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile, ReadOptions, Slot, places_of
from dynfact.formats.reading import check_limits, read_file
from dynfact.jobs.report import BANDS, band_of
from dynfact.jobs.routes import contents_of
from dynfact.jobs.selection import Selection
from dynfact.languages.codes import LanguagePair
from dynfact.memory.sentence_pairs import sentences_of
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.text.diff import NEAR_PERCENT
from dynfact.text.markup import Parts, plain_text
from dynfact.text.words import words_of

_REPETITIONS, _TRANSLATED = "repetitions", "had a translation"


@dataclass
class Size:
    segments: int = 0
    words: int = 0


def files_in(inputs: Sequence[Path], selection: Selection) -> Iterator[Path]:
    for given in inputs:
        if not given.is_dir():
            yield given
        elif documents := contents_of(given, given, selection).documents:
            yield from (given / name for name in documents)
        else:
            raise DynfactError(f"{given} holds no document in a known format; JSON and YAML need --include")


def count(
    paths: Iterable[Path], pair: LanguagePair, memories: Sequence[Path], format: str | None = None
) -> dict[str, Size]:
    """A segment's first occurrence counts in its band, and the others are repetitions, unless the memory has them."""
    sizes = {name: Size() for name in [*BANDS.values(), _REPETITIONS, _TRANSLATED]}
    given = open_memory(memories, pair)
    seen: set[str] = set()
    for path in paths:
        check_limits(file := read_file(ReadOptions(path, *pair), format))
        memory = open_memory([file.translated], pair).before(given) if file.translated else given
        for slot, band in _bands(file, memory, seen):
            sizes[band].segments += 1
            sizes[band].words += len(words_of(slot.text))
    return {name: size for name, size in sizes.items() if size.segments or name != _TRANSLATED}


def _bands(file: ParsedFile, memory: Memory, seen: set[str]) -> Iterator[tuple[Slot, str]]:
    for slot, place in places_of(file).items():
        text = " ".join(slot.text.split())
        if slot.finished:
            yield slot, _TRANSLATED
        elif memory.stores and memory.exact(slot.parts, _anywhere, place):
            yield slot, band_of(100)
        elif text in seen:
            yield slot, _REPETITIONS
        else:
            percent = _match(slot.parts, memory) if memory.stores else 0
            seen.update([text] * (percent < 100))
            yield slot, band_of(percent)


def _match(parts: Parts, memory: Memory) -> int:
    """As in a translation's report: the segment's own best match, or that of its sentences if that is better."""

    def best(own: Parts, least: int) -> int:
        return max((min(99, it.percent) for it in memory.matches(plain_text(own), 1, least)), default=0)

    sentences = sentences_of(parts, memory.pair[0])
    if len(sentences) < 2:
        return 100 if sentences and memory.exact(sentences[0], _anywhere) else best(parts, 0)
    words = [len(words_of(plain_text(sentence))) for sentence in sentences]
    percents = [100 if memory.exact(it, _anywhere) else best(it, NEAR_PERCENT) for it in sentences]
    return max(best(parts, 0), sum(map(mul, words, percents)) // max(1, sum(words)))


def _anywhere(source: str, target: str) -> np.ndarray:
    """In the place of a model's alignment, since it does not matter here where a match's tags would go."""
    return np.full((len(target), len(source)), 1 / max(1, len(source)))
