"""Plain text: one segment a line, with documents marked by `<d>` lines or by a file of ids."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from dynfact.documents.text import read_text, split_lines
from dynfact.errors import DynfactError


def is_boundary(line: str) -> bool:
    return line.strip().lower() == "<d>"


@dataclass(frozen=True)
class PlainText:
    path: Path
    lines: list[str]
    spans: list[list[int]]
    """For each document, the indices of its lines."""

    @property
    def documents(self) -> list[list[str]]:
        return [[self.lines[index] for index in span] for span in self.spans]

    def render(self, documents: list[list[str]]) -> str:
        """The file with each segment replaced by its counterpart in `documents`."""
        lines = list(self.lines)
        for span, document in zip(self.spans, documents, strict=True):
            for index, segment in zip(span, document, strict=True):
                lines[index] = segment
        return "".join(f"{line}\n" for line in lines)


def read_plain(path: Path, language: str, docids: Path | None = None) -> PlainText:
    lines = split_lines(read_text(path, language))
    ids = [""] * len(lines) if docids is None else _read_ids(docids, path, lines)
    runs = groupby(range(len(lines)), key=lambda index: None if is_boundary(lines[index]) else ids[index])
    return PlainText(path, lines, [list(run) for name, run in runs if name is not None])


def _read_ids(docids: Path, path: Path, lines: list[str]) -> list[str]:
    ids = [line.strip() for line in split_lines(read_text(docids))]
    while len(ids) > len(lines) and not ids[-1]:
        ids.pop()
    if len(ids) != len(lines):
        raise DynfactError(f"{docids} has {len(ids)} lines but {path} has {len(lines)}")
    for number, (name, line) in enumerate(zip(ids, lines, strict=True), start=1):
        if not name and line.strip():
            raise DynfactError(f"{docids} has no document id at line {number}")
    return ids
