"""Word alignments, and reading them from Pharaoh files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import regex

from dynfact.errors import DynfactError
from dynfact.formats.files import read_text, split_lines


@dataclass(frozen=True)
class Aligned:
    source: list[str]
    target: list[str]
    links: list[list[int]]
    """For each source word, its target words in order."""

    @classmethod
    def of(cls, source: list[str], target: list[str], pairs: Iterable[tuple[int, int]]) -> "Aligned":
        links: list[list[int]] = [[] for _ in source]
        for left, right in sorted(set(pairs)):
            links[left].append(right)
        return cls(source, target, links)


def read_pharaoh(path: Path, sources: list[str], targets: list[str]) -> list[Aligned]:
    """A line for each segment, of pairs like `0-1` that count the words between spaces from 0."""
    lines = [(n, line) for n, line in enumerate(split_lines(read_text(path)), 1) if line.strip().lower() != "<d>"]
    if len(lines) != len(sources):
        raise DynfactError(f"{path} has {len(lines)} lines but the source has {len(sources)} segments")
    alignments = []
    for (number, line), source, target in zip(lines, map(_words, sources), map(_words, targets), strict=True):
        pairs = []
        for link in line.split():
            pair = re.fullmatch(r"(\d{1,9})[-?p](\d{1,9})", link)
            if pair is None or int(pair[1]) >= len(source) or int(pair[2]) >= len(target):
                sizes = f"{len(source)} source and {len(target)} target words between spaces"
                raise DynfactError(f"{path}, line {number}: {link[:30]} is no link for a segment of {sizes}")
            pairs.append((int(pair[1]), int(pair[2])))
        alignments.append(Aligned.of(source, target, pairs))
    return alignments


def _words(text: str) -> list[str]:
    return [regex.sub(r"^\p{P}+|['’](?:s|re|ll|ve|d)\b|(?<!\p{P})\p{P}+$", "", word) or word for word in text.split()]
