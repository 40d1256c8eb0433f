"""The one place where files become text."""

import gzip
import io
import logging
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from bs4.dammit import EncodingDetector, UnicodeDammit

from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.languages.codes import primary_language
from dynfact.limits import MAX_FILE_BYTES

logger = logging.getLogger(__name__)
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # what it warns of, we refuse

STANDARD_INPUT = Path("-")

CHUNK_SIZE = 2**20
_NOT_TEXT = re.compile(r"[\x00-\x06]")
_OTHER_KINDS = {
    rb"%PDF-": "a PDF: translate the document that it was made from, or save it as .docx in Word",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP|.{4}ftyp(?:hei|avif|mif1)": (
        "a picture: get its text with an OCR program, and translate that"
    ),
    rb"\{\\rtf": "in Rich Text Format: save it as .docx",
}
_HTML = re.compile(rb"(?:\s|<!--.*?-->)*+<(?:!doctype\s+html|html|head|meta)\b", re.IGNORECASE | re.DOTALL)
_PO_CHARSET = re.compile(rb'(?:#.*\n|\s)*+msgid\s+""\s*msgstr(?:\s*".*")*?\s*"[^\n]*?charset=(?!CHARSET)([\w.:-]+)')
# Browsers read these labels as the wider code pages that Windows saves under them. A declaration that can be read as
# ASCII is not in UTF-16.
_AS_SAVED = {"iso-8859-1": "cp1252", "iso-8859-9": "cp1254", "gb2312": "gb18030", "shift_jis": "cp932"}
_AS_SAVED |= {"utf-16": "utf-8", "ascii": "", "us-ascii": ""}


@cache
def _read_standard_input(max_bytes: int) -> bytes:
    """The input is cached, because a file that holds both languages is read once for each."""
    return _read_bytes(STANDARD_INPUT, max_bytes)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # type: ignore[union-attr]
    except (OSError, EOFError, zlib.error, UnicodeError, LookupError) as error:
        raise DynfactError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    data = bytearray()
    with _opened(path) as stream:
        while len(data) <= max_bytes and (chunk := stream.read(CHUNK_SIZE)):
            data += chunk
    if len(data) > max_bytes:
        raise DynfactError(f"{path} is larger than the limit of {max_bytes // 2**20} MB: split it")
    return bytes(data)


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """A file or standard input, gzipped or not."""
    return _read_standard_input(max_bytes) if path == STANDARD_INPUT else _read_bytes(path, max_bytes)


def read_text(path: Path, *languages: str, max_bytes: int = MAX_FILE_BYTES) -> str:
    return decode_text(read_bytes(path, max_bytes), path, *languages)


def decode_text(data: bytes, path: Path, *languages: str) -> str:
    """`languages` are those of the text, whose Windows code page it may be in if it does not say."""
    for opening, advice in _OTHER_KINDS.items():
        if re.match(opening, data, re.DOTALL):
            raise DynfactError(f"{path} is {advice}")
    text, encoding = _decoded(data, path, languages)
    if text is None:
        raise DynfactError(f"{path} says that it is in {encoding}, and is not: save it as UTF-8, and let it say so")
    return text


def read_chunks(path: Path, *languages: str) -> Iterator[str]:
    """XML of any size. A byte that its encoding lacks becomes a surrogate, and so spoils only its own element."""
    with _opened(path) as stream:
        buffered = io.BufferedReader(stream, CHUNK_SIZE)
        start = buffered.peek(CHUNK_SIZE)
        encoding = _decoded(start[: start.rfind(b"<")], path, languages)[1]
        reader = io.TextIOWrapper(buffered, encoding, "surrogateescape")
        while chunk := reader.read(CHUNK_SIZE):
            yield chunk


def _decoded(data: bytes, path: Path, languages: tuple[str, ...]) -> tuple[str | None, str]:
    """The text and its encoding. The text is None if the file is not in the encoding that it states."""
    declared = _declared_encoding(data, path)
    code_pages = {language_of(it).code_page for it in languages if primary_language(it) != "en"} or {"cp1252"}
    expected = [declared] if declared else ["utf-8", *code_pages] if len(code_pages) == 1 else ["utf-8"]
    decoded = UnicodeDammit(data, user_encodings=expected)
    stated, text = decoded.detector.sniffed_encoding or declared, decoded.unicode_markup
    if text == "":
        return text, stated or "utf-8"
    # Where none of those fits, the library guesses, and a guess corrupts files.
    encoding = str(decoded.original_encoding)
    fits = encoding in map(decoded.find_codec, [stated] if stated else expected)
    fits = fits and not decoded.contains_replacement_characters
    if stated and not fits:
        return None, stated
    if not fits and len(code_pages) > 1:
        cause = f"{' and '.join(languages)} have no code page in common"
        raise DynfactError(f"{path} is not in UTF-8, and {cause}: save it as UTF-8")
    if text is None or not fits or _NOT_TEXT.search(text):
        raise DynfactError(f"{path} is a binary file, or text in an unknown encoding: save it as UTF-8 text")
    if not stated and encoding != "utf-8":
        logger.warning("%s is not UTF-8: read as %s", path, encoding)
    return text, encoding


def _declared_encoding(data: bytes, path: Path) -> str:
    """As XML, HTML or the header of a PO file states it."""
    is_html = bool({".html", ".htm", ".xhtml"} & {*map(str.lower, path.suffixes)} or _HTML.match(data))
    in_po = _PO_CHARSET.match(data)
    label = in_po[1].decode().lower() if in_po else EncodingDetector.find_declared_encoding(data, is_html) or ""
    return _AS_SAVED.get(label, label)


def unify_newlines(text: str) -> tuple[str, str]:
    """The text with LF line ends, and the line end that it had.

    A bare CR ends a line only in a file that has no LF, and nothing else ever does, so no stray
    character can shift an alignment.
    """
    if "\n" not in text:
        return text.replace("\r", "\n"), "\r" if "\r" in text else "\n"
    first = text[: text.index("\n")]
    return re.sub(r"(?<!\r)\r+\n", "\n", text), first[len(first.rstrip("\r")) :] + "\n"


def split_lines(text: str) -> list[str]:
    lines = unify_newlines(text)[0].split("\n")
    return lines if lines[-1] else lines[:-1]
