"""File formats. Each is one module, which registers a reader and is listed here."""

from dynfact.documents.formats import html, jsonl, lines, markdown, mteval, paragraphs, subtitles, tags, wmt, xliff  # noqa: F401
from dynfact.documents.formats.registry import FORMATS, choose_format, suffix_of

__all__ = ["FORMATS", "choose_format", "suffix_of"]
