"""The one place where files become text."""

import gzip
import logging
import re
import sys
import zlib
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from bs4.dammit import UnicodeDammit

from dynfact.documents.limits import MAX_FILE_BYTES
from dynfact.errors import DynfactError
from dynfact.languages import language_of

logger = logging.getLogger(__name__)
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # what it warns of, we refuse

STANDARD_INPUT = Path("-")

_NOT_TEXT = re.compile(r"\A%PDF-|\A\{\\rtf|[\x00-\x06]")


@cache
def _read_standard_input(max_bytes: int) -> bytes:
    """Kept, because a file that holds both languages is read once for each."""
    return _read_bytes(STANDARD_INPUT, max_bytes)


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    data = bytearray()
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
            stream = gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # type: ignore[union-attr]  # noqa: SIM115
            while len(data) <= max_bytes and (chunk := stream.read(2**20)):
                data += chunk
    except (OSError, EOFError, zlib.error) as error:
        raise DynfactError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if len(data) > max_bytes:
        raise DynfactError(f"{path} is larger than the limit of {max_bytes // 2**20} MB: split it")
    return bytes(data)


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """A file or standard input, gzipped or not."""
    return _read_standard_input(max_bytes) if path == STANDARD_INPUT else _read_bytes(path, max_bytes)


def read_text(path: Path, language: str = "", max_bytes: int = MAX_FILE_BYTES) -> str:
    return decode_text(read_bytes(path, max_bytes), path, language)


def decode_text(data: bytes, path: Path, language: str = "") -> str:
    """Unicode text, or text in the Windows code page of `language`."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", language_of(language).code_page])
    text = decoded.unicode_markup
    if text is None or (text and decoded.contains_replacement_characters) or _NOT_TEXT.search(text):
        raise DynfactError(f"{path} is a binary file, or text in an unknown encoding: save it as UTF-8 text")
    if text and not str(decoded.original_encoding).startswith("utf"):
        logger.warning("%s is not UTF-8: read as %s", path, decoded.original_encoding)
    return text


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
