"""Plain text: one segment a line, hard-wrapped paragraphs, and IWSLT's tagged lines."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder
from dynfact.formats.files import read_text, split_lines
from dynfact.formats.registry import register
from dynfact.text.markup import Parts, spell
from dynfact.text.wrapping import wrap


def each_line(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and content, without the line end."""
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield start, end, text[start:end]
        start = end + 1


def docids_beside(path: Path, language: str) -> Path | None:
    """`PREFIX.docids` marks the documents of `PREFIX.LANGUAGE`, for every command."""
    name = re.fullmatch(rf"(.+)\.{re.escape(language)}(\.txt)?(\.gz)?", path.name)
    return docids if name and (docids := path.with_name(f"{name[1]}.docids")).is_file() else None


@register("lines")
def read_lines(builder: Builder) -> None:
    docids, current = builder.options.docids, ""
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
        raise DynfactError(f"{docids} has {len(ids)} lines but {builder.options.path} has {len(lines)}")
    return ids + [""] * (len(lines) - len(ids))


# Hard-wrapped text: paragraphs between empty lines, wrapped again to the file's width.

_LEAD = re.compile(r"\s*((?:[-*•+]|\d{1,3}[.)])\s+)?")


@register("wrapped")
def read_wrapped(builder: Builder) -> None:
    paragraphs: list[list[tuple[int, int, str]]] = [[]]
    for start, end, line in each_line(builder.text):
        lead = _LEAD.match(line)
        assert lead is not None
        is_text = any(map(str.isalnum, line)) and line.strip().lower() != "<d>"
        if lead[1] or not is_text:  # a list item, an empty line or an underline
            paragraphs.append([])
        if is_text:
            paragraphs[-1].append((start + lead.end(), end, line))
    wrapped = [line for lines in paragraphs if len(lines) > 1 for _, _, line in lines]
    width, previous = max(map(len, wrapped), default=len(builder.text) + 80), 0
    for lines in filter(None, paragraphs):
        start, end, (last_start, _, last) = lines[0][0], lines[-1][1], lines[-1]
        if "<d>" in builder.text[previous:start].lower():
            builder.begin_document()
        indent = re.sub(r"\S", " ", last[: len(last) - (end - last_start)])
        text = " ".join(builder.text[a:b].strip() for a, b, _ in lines)
        builder.segment(start, end, [text], partial(_write, width=width, indent=indent))
        previous = end


def _write(parts: Parts, width: int, indent: str) -> str:
    return spell(wrap(parts, width - len(indent), f"\n{indent}"))


# IWSLT's `train.tags`: a segment a line, among lines of metadata that each hold a tag.

_METADATA = re.compile(r"\s*<(/?(?:doc|url|keywords|speaker|talkid|title|description|reviewer|translator))\b")


@register("tags", opening=r"<doc\b[^\n]*>\s*<(url|keywords|talkid|title|speaker)>|<url>[^\n]*</url>\s*<")
def read_tags(builder: Builder) -> None:
    for start, end, line in each_line(builder.text):
        if metadata := _METADATA.match(line):
            # A talk's metadata comes before its text. Releases before 2017 have no <doc>.
            if metadata[1] in ("doc", "url", "talkid"):
                name = re.search(r'docid="([^"]*)|<talkid>([^<]*)', line)
                builder.begin_document((name[1] or name[2] or "") if name else "")
        else:
            builder.slot(start, end, [line], spell)
