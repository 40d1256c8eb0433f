"""From a path to a parsed file, whatever its format."""

from dataclasses import replace

from dynfact.documents import limits
from dynfact.documents.document import Builder, ParsedFile, Reading
from dynfact.documents.formats import FORMATS, choose_format, suffix_of
from dynfact.documents.formats.docx import is_docx, read_docx
from dynfact.documents.formats.jsonl import holds_records
from dynfact.documents.text import decode_text, read_bytes, unify_newlines
from dynfact.errors import DynfactError


def read_file(
    reading: Reading, format: str | None = None, max_bytes: int = limits.MAX_FILE_BYTES, joins_cues: bool = True
) -> ParsedFile:
    """By default, in the segments in which it is translated."""
    return parse_bytes(read_bytes(reading.path, max_bytes), replace(reading, joins_cues=joins_cues), format)


def parse_bytes(data: bytes, reading: Reading, format: str | None) -> ParsedFile:
    if format == "docx" or (format is None and is_docx(reading.path, data)):
        _check_options(reading, "docx")
        return read_docx(data, reading)
    return parse_text(decode_text(data, reading.path, reading.language), reading, format)


def parse_text(text: str, reading: Reading, format: str | None) -> ParsedFile:
    text, newline = unify_newlines(text)
    chosen = choose_format(reading.path, text, format)
    builder = Builder(text, reading)
    if format is None and suffix_of(reading.path) == ".json" and holds_records(builder):
        chosen = FORMATS["jsonl"]
    _check_options(reading, chosen.name)
    if text.strip() or chosen.name == "lines":
        chosen.read(builder)
    parsed = builder.finish()
    parsed.newline, parsed.format = newline, chosen.name
    return parsed


def _check_options(reading: Reading, format: str) -> None:
    for flag, value, own in [("--docids", reading.docids, "lines"), ("--field", reading.field, "jsonl")]:
        if value and format != own:
            raise DynfactError(f"{flag} is for the format {own}, and {reading.path} is {format}")


def check_limits(parsed: ParsedFile) -> None:
    for document in parsed.documents:
        if len(document.slots) > limits.MAX_DOCUMENT_SEGMENTS:
            raise DynfactError(
                f"{parsed.path}: document {document.name} has {len(document.slots)} segments, "
                f"and the limit is {limits.MAX_DOCUMENT_SEGMENTS}: split it"
            )
        for slot in document.slots:
            if len(slot.text) > limits.MAX_SEGMENT_CHARACTERS:
                raise DynfactError(
                    f"{parsed.path}, line {slot.line}: a segment of {len(slot.text)} characters, "
                    f"and the limit is {limits.MAX_SEGMENT_CHARACTERS}"
                )
