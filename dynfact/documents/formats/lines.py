"""Plain text: one segment a line, with documents marked by `<d>` lines or by a file of ids."""

from collections.abc import Iterator
from pathlib import Path

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import spell
from dynfact.documents.text import read_text, split_lines
from dynfact.errors import DynfactError


def each_line(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and content, without the line end."""
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield start, end, text[start:end]
        start = end + 1


@register("lines")
def read(builder: Builder) -> None:
    docids, current = builder.reading.docids, ""
    ids = _read_ids(docids, builder) if docids else None
    for index, (start, end, line) in enumerate(each_line(builder.text)):
        if line.strip().lower() == "<d>":
            builder.begin_document(current := "")
            continue
        if ids and not ids[index] and line.strip():
            raise DynfactError(f"{docids} has no document id at line {index + 1}")
        if ids and ids[index] not in ("", current):
            builder.begin_document(current := ids[index])
        builder.slot(start, end, [line], spell)


def _read_ids(docids: Path, builder: Builder) -> list[str]:
    ids, lines = [line.strip() for line in split_lines(read_text(docids))], split_lines(builder.text)
    if any(ids[len(lines) :]) or any(line.strip() for line in lines[len(ids) :]):
        raise DynfactError(f"{docids} has {len(ids)} lines but {builder.reading.path} has {len(lines)}")
    return ids + [""] * (len(lines) - len(ids))
