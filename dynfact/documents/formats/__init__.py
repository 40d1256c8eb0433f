"""File formats. Each is one module, which registers a reader and is listed here."""

from dynfact.documents.formats import html, jsonl, lines, markdown, mteval, paragraphs, subtitles, tags, wmt, xliff  # noqa: F401
from dynfact.documents.formats.registry import FORMATS, choose_format, suffix_of
from dynfact.errors import DynfactError

__all__ = ["FORMATS", "choose_format", "suffix_of"]


def check_format(name: str | None) -> None:
    if name and name not in FORMATS:
        raise DynfactError(f"--format must be one of {', '.join(FORMATS)}, not {name}")
