"""From a path to a parsed file, whatever its format."""

from dataclasses import replace
from importlib import import_module

from dynfact import limits
from dynfact.errors import DynfactError
from dynfact.formats.document import Builder, ParsedFile, ReadOptions
from dynfact.formats.docx.reader import is_docx, read_docx
from dynfact.formats.files import decode_text, read_bytes, unify_newlines
from dynfact.formats.jsonl import holds_records
from dynfact.formats.registry import FORMATS, choose_format, needs_conversion, suffix_of, unknown_format

__all__ = ["FORMATS", "check_format", "check_limits", "choose_format", "parse_bytes", "parse_text", "read_file"]

# Each registers its formats as it is imported.
_READERS = "android json plain properties wmt yaml".split()
_READERS += [f"{name}.reader" for name in "html markdown po subtitles xliff".split()]
for _module in _READERS:
    import_module(f"dynfact.formats.{_module}")


def read_file(
    reading: ReadOptions, format: str | None = None, max_bytes: int = limits.MAX_FILE_BYTES, to_translate: bool = True
) -> ParsedFile:
    """By default, in the segments in which it is translated."""
    return parse_bytes(read_bytes(reading.path, max_bytes), replace(reading, to_translate=to_translate), format)


def parse_bytes(data: bytes, reading: ReadOptions, format: str | None) -> ParsedFile:
    if format == "docx" or (format is None and is_docx(reading.path, data)):
        _check_options(reading, "docx")
        return read_docx(data, reading)
    suffix = suffix_of(reading.path)
    if format is None and needs_conversion(reading.path) and b"\0\0\0" in data[:4096]:  # a zip or another binary file
        raise unknown_format(reading.path)
    is_bilingual = any(it.bilingual and (it.name == format or suffix in it.suffixes) for it in FORMATS.values())
    languages = reading.pair if is_bilingual else [reading.language]
    return parse_text(decode_text(data, reading.path, *languages), reading, format)


def parse_text(text: str, reading: ReadOptions, format: str | None) -> ParsedFile:
    as_read, (text, newline) = text, unify_newlines(text)
    chosen = choose_format(reading.path, text, format, reading.pair if reading.to_translate else None)
    builder = Builder(text, reading)
    if format is None and suffix_of(reading.path) == ".json" and holds_records(builder):
        chosen = FORMATS["jsonl"]
    _check_options(reading, chosen.name)
    if text.strip() or chosen.name == "lines":
        chosen.read(builder)
    parsed = builder.finish()
    parsed.newline, parsed.format = newline, chosen.name
    if builder.marks_drafts:
        parsed.read_confirmed = lambda keys: parse_text(as_read, replace(reading, confirmed=keys), format)
    return parsed


def _check_options(reading: ReadOptions, format: str) -> None:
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


def check_format(name: str | None) -> None:
    if name and name not in FORMATS:
        raise DynfactError(f"--format must be one of {', '.join(FORMATS)}, not {name}")
