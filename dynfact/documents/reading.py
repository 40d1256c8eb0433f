"""From a path to a parsed file, whatever its format."""

from dynfact.documents import limits
from dynfact.documents.document import Builder, ParsedFile, Reading
from dynfact.documents.formats import choose_format
from dynfact.documents.text import read_text, unify_newlines
from dynfact.errors import DynfactError


def read_file(reading: Reading, format: str | None = None, max_bytes: int = limits.MAX_FILE_BYTES) -> ParsedFile:
    return parse_text(read_text(reading.path, reading.language, max_bytes), reading, format)


def parse_text(text: str, reading: Reading, format: str | None) -> ParsedFile:
    text, newline = unify_newlines(text)
    chosen = choose_format(reading.path, text, format)
    for flag, value, own in [("--docids", reading.docids, "lines"), ("--field", reading.field, "jsonl")]:
        if value and chosen.name != own:
            raise DynfactError(f"{flag} is for the format {own}, and {reading.path} is {chosen.name}")
    builder = Builder(text, reading)
    if text.strip() or chosen.name == "lines":
        chosen.read(builder)
    parsed = builder.finish()
    parsed.newline, parsed.format = newline, chosen.name
    return parsed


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
