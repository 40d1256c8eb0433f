"""The formats, and telling which one a file is in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dynfact.errors import UnknownFormatError
from dynfact.formats.document import Builder
from dynfact.languages.codes import LanguagePair, primary_language

Reader = Callable[[Builder], None]


@dataclass(frozen=True)
class Format:
    name: str
    read: Reader
    suffixes: tuple[str, ...]
    opening: str | None
    """A pattern for how such a file begins, after any XML prologue."""
    bilingual: bool


FORMATS: dict[str, Format] = {}

_PROLOGUE = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE\s(?!html)(?:[^>\[]|\[.*?\])*>)*+", re.DOTALL | re.IGNORECASE
)
# Read as lines, these would come back broken.
_CONVERSIONS = {
    suffix: advice
    for suffixes, advice in {
        ".rst .rest": "extract its text with Sphinx's gettext builder (sphinx-build -b gettext), and translate that",
        ".doc .odt .rtf .pages .wpd": "save it as .docx",
        ".ts": "if it is Qt's, convert it to XLIFF with lconvert",
        ".stringsdict .storyboard .xib": "export it as XLIFF with xcodebuild -exportLocalizations",
        ".resx .resw": "convert it to PO with the Translate Toolkit's resx2po",
        ".csv .tsv .xlsx .xls .ods .pptx .ppt .odp .idml .epub": "convert it to XLIFF with Okapi's Tikal",
        ".adoc .asciidoc .tex .pod .texi": "extract its text as PO with po4a",
        ".ipynb": "convert it to Markdown with jupytext",
        ".ass .ssa .sub .sbv .ttml": "convert it to .srt or .vtt, as ffmpeg can",
        ".svg": "it is a picture, whose text itstool can extract as PO",
        ".mo": "convert it to PO with msgunfmt",
        ".tmx": "give it as --memory",
        ".tbx": "give it as --glossary",
        ".xml": "export it as XLIFF or PO with the tool that it is for",
    }.items()
    for suffix in suffixes.split()
}
_PLAIN = ("", ".txt", ".text")


def register(
    name: str, *suffixes: str, opening: str | None = None, bilingual: bool = False
) -> Callable[[Reader], Reader]:
    def add(read: Reader) -> Reader:
        FORMATS[name] = Format(name, read, suffixes, opening, bilingual)
        return read

    return add


def suffix_of(path: Path) -> str:
    """What follows the full stop in `Letter to Dr. Roth` is no suffix."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return "" if " " in suffix else suffix


def needs_conversion(path: Path) -> bool:
    return suffix_of(path) in _CONVERSIONS


def unknown_format(path: Path, resembles: str = "lines") -> UnknownFormatError:
    content = "plain text" if resembles == "lines" else f"{resembles.upper()} whose strings are all text"
    advice = [_CONVERSIONS.get(suffix_of(path)), f"if it is {content}, pass --format {resembles}"]
    message = f"{path} is in none of the formats that dynfact reads: {'; '.join(filter(None, advice))}"
    return UnknownFormatError(message, resembles)


def choose_format(path: Path, text: str, name: str | None, pair: LanguagePair | None = None) -> Format:
    """By name if one is given, else by suffix, else by how the file begins. What is left is lines.

    A file that is to be written again comes with its `pair`, and is lines only if its name says so.
    """
    if name:
        return FORMATS[name]
    suffix, prologue = suffix_of(path), _PROLOGUE.match(text[:10_000])
    if by_suffix := next((it for it in FORMATS.values() if suffix in it.suffixes), None):
        return by_suffix
    start = text[prologue.end() if prologue else 0 :][:10_000]
    by_opening = (it for it in FORMATS.values() if it.opening and re.match(it.opening, start, re.IGNORECASE))
    found = next(by_opening, FORMATS["lines"])
    if found.name not in ("lines", "json", "jsonl") or not text.strip():  # many kinds of file are made of JSON
        return found
    is_named_for_language = pair is not None and primary_language(suffix[1:]) in map(primary_language, pair)
    is_plain = suffix in _PLAIN or is_named_for_language or (pair is None and not needs_conversion(path))
    if not is_plain or text.startswith("<?xml"):
        raise unknown_format(path, found.name)
    return found
