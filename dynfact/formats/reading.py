"""From a path to a parsed file, whatever its format."""

from dataclasses import replace
from importlib import import_module

from dynfact import limits
from dynfact.errors import DynfactError, LongSegmentError, TooManySegmentsError
from dynfact.formats.document import Builder, ParsedFile, ReadOptions
from dynfact.formats.docx.reader import is_docx, read_docx
from dynfact.formats.files import decode_text, read_bytes, unify_newlines
from dynfact.formats.jsonl import holds_records
from dynfact.formats.plain import docids_beside
from dynfact.formats.registry import FORMATS, choose_format, needs_conversion, suffix_of, unknown_format

__all__ = ["FORMATS", "check_format", "check_limits", "choose_format", "parse_bytes", "parse_text", "read_file"]

# Each registers its formats as it is imported.
_READERS = "android apple.strings apple.xcstrings json plain properties wmt yaml".split()
_READERS += [f"{name}.reader" for name in "html markdown po subtitles xliff".split()]
for _module in _READERS:
    import_module(f"dynfact.formats.{_module}")


def read_file(
    options: ReadOptions, format: str | None = None, max_bytes: int = limits.MAX_FILE_BYTES, to_translate: bool = True
) -> ParsedFile:
    """By default, the file is cut into the segments in which it is translated."""
    if options.side == "source" and not options.docids and format in (None, "lines"):
        options = replace(options, docids=docids_beside(options.path, options.language))
    return parse_bytes(read_bytes(options.path, max_bytes), replace(options, to_translate=to_translate), format)


def parse_bytes(data: bytes, options: ReadOptions, format: str | None) -> ParsedFile:
    if format == "docx" or (format is None and is_docx(options.path, data)):
        _check_options(options, "docx")
        return read_docx(data, options)
    suffix = suffix_of(options.path)
    if format is None and needs_conversion(options.path) and b"\0\0\0" in data[:4096]:  # a zip or another binary file
        raise unknown_format(options.path)
    is_bilingual = any(it.bilingual and (it.name == format or suffix in it.suffixes) for it in FORMATS.values())
    languages = options.pair if is_bilingual else [options.language]
    return parse_text(decode_text(data, options.path, *languages), options, format)


def parse_text(text: str, options: ReadOptions, format: str | None) -> ParsedFile:
    as_read, (text, newline) = text, unify_newlines(text)
    chosen = choose_format(options.path, text, format, options.pair if options.to_translate else None)
    builder = Builder(text, options)
    if format is None and suffix_of(options.path) == ".json" and holds_records(builder):
        chosen = FORMATS["jsonl"]
    _check_options(options, chosen.name)
    if text.strip() or chosen.name == "lines":
        chosen.read(builder)
    parsed = builder.finish()
    parsed.newline, parsed.format = newline, chosen.name
    if builder.marks_drafts:
        parsed.read_confirmed = lambda keys: parse_text(as_read, replace(options, confirmed=keys), format)
    return parsed


def _check_options(options: ReadOptions, format: str) -> None:
    for flag, value, own in [("--docids", options.docids, "lines"), ("--field", options.field, "jsonl")]:
        if value and format != own:
            raise DynfactError(f"{flag} is for the format {own}, and {options.path} is {format}")


def check_limits(parsed: ParsedFile) -> None:
    for document in parsed.documents:
        if len(document.slots) > limits.MAX_DOCUMENT_SEGMENTS:
            raise TooManySegmentsError(
                f"{parsed.path}: document {document.name} has {len(document.slots)} segments, "
                f"and the limit is {limits.MAX_DOCUMENT_SEGMENTS}: split it"
            )
        for slot in document.slots:
            if len(slot.text) > limits.MAX_SEGMENT_CHARACTERS:
                raise LongSegmentError(
                    f"{parsed.path}, line {slot.line}: a segment of {len(slot.text)} characters, "
                    f"and the limit is {limits.MAX_SEGMENT_CHARACTERS}"
                )


def check_format(name: str | None) -> None:
    if name and name not in FORMATS:
        raise DynfactError(f"--format must be one of {', '.join(sorted(FORMATS))}, not {name}")
