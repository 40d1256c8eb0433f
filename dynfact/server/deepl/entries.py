"""A glossary's entries, as DeepL's API spells them."""

import csv
import io

from dynfact import DynfactError

_LONGEST_TERM = 1000


def as_tsv(terms: dict[str, str]) -> str:
    return "\n".join(f"{source}\t{target}" for source, target in terms.items())


def read_entries(text: str, format: str, languages: tuple[str, str]) -> dict[str, str]:
    """DeepL's formats have no header. A line of CSV may name its languages, and is left out if they are others."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="")
    reader = csv.reader(lines) if format == "csv" else csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    terms: dict[str, str] = {}
    try:
        for row in reader:
            cells, place = [" ".join(cell.split()) for cell in row], f"line {reader.line_num} of the entries"
            if format == "csv" and len(cells) == 4:
                is_ours = all(cell.lower() in ("", own) for cell, own in zip(cells[2:], languages, strict=True))
                cells = cells[:2] if is_ours else []
            if not any(cells):
                continue
            if len(cells) != 2 or not all(cells):
                raise DynfactError(f"{place} must be a term and its translation")
            if max(map(len, cells)) > _LONGEST_TERM:
                raise DynfactError(f"{place} has a term of more than {_LONGEST_TERM} characters")
            if cells[0] in terms:
                raise DynfactError(f"{place} repeats the term {cells[0]!r}")
            terms[cells[0]] = cells[1]
    except csv.Error as error:
        raise DynfactError(f"line {reader.line_num} of the entries cannot be read: {error}") from error
    if not terms:
        raise DynfactError("the glossary has no entries")
    return terms
