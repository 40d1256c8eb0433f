"""The one place where files become text."""

import logging
import re
import sys
from pathlib import Path

from bs4.dammit import UnicodeDammit

from dynfact.errors import DynfactError

logger = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")

# What Windows saves each language in when it is not told to use Unicode.
_CODE_PAGES = {
    "gb18030": "zh",
    "cp932": "ja",
    "cp949": "ko",
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg mk ru uk",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar fa",
    "cp1257": "et lt lv",
}


def primary_language(tag: str) -> str:
    """`pt` for `pt-BR`."""
    return re.split("[-_]", tag)[0].lower()


def read_text(path: Path, language: str = "") -> str:
    """Read Unicode text, or text in the Windows code page of `language`."""
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except OSError as error:
        raise DynfactError(f"cannot read {path}: {error.strerror}") from error
    legacy = next((page for page, tags in _CODE_PAGES.items() if primary_language(language) in tags.split()), "cp1252")
    decoded = UnicodeDammit(data, user_encodings=["utf-8", legacy])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise DynfactError(f"{path} is not text in a known encoding: save it as UTF-8")
    if text and not str(decoded.original_encoding).startswith("utf"):
        logger.warning("%s is not UTF-8: read as %s", path, decoded.original_encoding)
    return text


def split_lines(text: str) -> list[str]:
    """Lines end at LF or CRLF. Any other break counts only in a file that has no LF, so none shifts an alignment."""
    lines = re.split(r"\r*\n" if "\n" in text else r"\r", text)
    return lines if lines[-1] else lines[:-1]
