"""A glossary as a spreadsheet saves it: finding its rows, and its two columns."""

import csv
import io
import logging
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import regex

from dynfact.documents.limits import MAX_FILE_BYTES
from dynfact.documents.text import read_text, unify_newlines
from dynfact.errors import DynfactError, first_line
from dynfact.languages.codes import closest_language, is_language_code, language_name, primary_language

logger = logging.getLogger(__name__)

Row = tuple[int, list[str]]
"""A line number, and cells."""
Pair = tuple[str, str]

_ROLES = [
    r"(source|src|quell|ausgangs)(.?(term|text|language|lang|sprache|begriff))?s?|terms?|original|from",
    r"(target|tgt|trg|ziel)(.?(term|text|language|lang|sprache|begriff))?s?|translations?|übersetzung|to",
]
_KEEP = regex.compile(r"dnt|do.?not.?translate|don.t translate|no.?translate", regex.IGNORECASE)
YES = {"yes", "y", "true", "1", "x", "ja", "wahr"}
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_DAMAGED_WORKBOOK = (*_DAMAGED_ARCHIVE, OSError, KeyError, ValueError, SyntaxError)
_HEADER_ROWS = 20  # a header is looked for this far down


class Entry(NamedTuple):
    line: int
    source: str
    target: str


class Table(NamedTuple):
    header: list[str]
    """As long as each row. Its cells are empty if there is none."""
    rows: list[Row]
    source: int
    target: int


def read_table(path: Path, pair: Pair) -> list[Entry]:
    return [entry for table in tables_in(path, pair) for entry in entries_of(table, path)]


def tables_in(path: Path, pair: Pair) -> list[Table]:
    tables = _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else [_delimited(path, pair[0])]
    tables = [[(line, [cell.strip() for cell in cells]) for line, cells in rows] for rows in tables]
    tables = [[row for row in rows if any(row[1]) and not row[1][0].startswith("# ")] for rows in tables]
    tables = [rows for rows in tables if rows]
    if len(tables) > 1 and not (tables := [rows for rows in tables if _header(rows, pair)]):
        raise DynfactError(f"{path} has several sheets, and none has columns headed {pair[0]} and {pair[1]}")
    return [_table(rows, path, pair) for rows in tables]


def _delimited(path: Path, language: str) -> list[Row]:
    """The separator is the one that gives the most rows two cells. Of equals, the rarer one in text wins."""
    text = unify_newlines(read_text(path, language))[0]

    def split(separator: str, quoting: Any = csv.QUOTE_MINIMAL) -> list[Row]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
        try:
            return [(reader.line_num, cells) for cells in reader]
        except csv.Error:  # a quotation mark that is part of a term
            return split(separator, csv.QUOTE_NONE) if quoting == csv.QUOTE_MINIMAL else []

    return max(map(split, "\t;,|"), key=lambda rows: (sum(len(cells) > 1 for _, cells in rows), bool(rows)))


def _sheets(path: Path) -> list[list[Row]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
                raise DynfactError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 2**20} MB")
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()
            return [
                [(line, ["" if it is None else str(it) for it in row]) for line, row in enumerate(sheet.values, 1)]
                for sheet in sheets
            ]
    except _DAMAGED_WORKBOOK as error:
        raise DynfactError(f"cannot read {path} as a workbook: {first_line(error)}") from error


def column_of(cells: list[str], side: int, pair: Pair) -> int | None:
    """A language's code or name says more than a word like `source`, which may head a column of references."""
    language, plain = pair[side], [on_one_line(cell).casefold() for cell in cells]
    if code := closest_language(language, [cell for cell in cells if is_language_code(cell)]):
        return cells.index(code)
    if columns := [index for index, cell in enumerate(plain) if cell == language_name(language).casefold()]:
        return columns[0]  # of "Chinese (Simplified)" and "Chinese (Traditional)", the right one
    primary = primary_language(language)
    names = {language.casefold(), *(language_name(primary, spoken).casefold() for spoken in ("en", *pair))}
    role = f"(?:{_ROLES[side]})"
    named = "|".join(map(regex.escape, [*names, language[:2]]))
    for pattern in (rf"(?:(?:{role}|term)\W+)?(?:{named})(?:[\s_]term)?(?:\s*\(.*\)|\))?", role + r"(\s*\(.*\))?:?"):
        if columns := [index for index, cell in enumerate(plain) if regex.fullmatch(pattern, cell)]:
            return min(columns, key=lambda index: len(plain[index]))  # "German", and not "German (forbidden)"
    return None


def _header(rows: list[Row], pair: Pair) -> tuple[int, int, int] | None:
    """Its index among the rows, and the two columns."""
    for index, (_, cells) in enumerate(rows[:_HEADER_ROWS]):
        source, target = (column_of(cells, side, pair) for side in (0, 1))
        if source is not None and target is not None and source != target:
            return index, source, target
    return None


def _table(rows: list[Row], path: Path, pair: Pair) -> Table:
    width = max(len(cells) for _, cells in rows)
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    if header := _header(rows, pair):
        index, source, target = header
        return Table(rows[index][1], [row for row in rows[index + 1 :] if row[1] != rows[index][1]], source, target)
    return Table([""] * width, *_without_header(rows, path, pair))


def entries_of(table: Table, path: Path) -> list[Entry]:
    header, rows, source, target = table
    flag = next((column for column, cell in enumerate(header) if _KEEP.fullmatch(cell)), None)
    entries, unfilled = [], []
    for line, cells in rows:
        others = (cell for column, cell in enumerate(cells) if column != source)
        is_kept = any(map(_KEEP.fullmatch, others)) or (flag is not None and cells[flag].casefold() in YES)
        if cells[source] and (is_kept or cells[target]):
            term, translation = (as_typed(on_one_line(cells[at])) for at in (source, source if is_kept else target))
            entries.append(Entry(line, term, translation))
        else:
            unfilled.append(line)
    if unfilled:
        lines = ", ".join(map(str, unfilled[:10])) + ", ..." * (len(unfilled) > 10)
        logger.warning("%s: skipping rows that lack a term or its translation, at lines %s", path, lines)
    return entries


def _without_header(rows: list[Row], path: Path, pair: Pair) -> tuple[list[Row], int, int]:
    """The first two columns that hold words. Single cells above the first pair are a title."""
    first = next((index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), None)
    if first is None:
        raise DynfactError(f"{path} has one column: separate a term and its translation by a tab, ; or ,")
    rows, (line, cells) = rows[first:], rows[first]
    codes = {cell.casefold() for cell in cells if is_language_code(cell)}
    is_named = [column_of(cells, side, pair) is not None for side in (0, 1)]
    others = {language_name(code).casefold() for code in "de en es fr it ja nl pl pt ro ru zh".split()}
    if len(codes) > 1 or len(others & {cell.casefold() for cell in cells}) > 1:
        absent = " or ".join(language for language, found in zip(pair, is_named, strict=True) if not found)
        raise DynfactError(f"{path}, line {line}: the header {', '.join(filter(None, cells))} has no column {absent}")
    body = rows[1:] or rows
    columns = [it for it in range(len(cells)) if any(regex.search(r"\p{L}", row[it]) for _, row in [*body, rows[0]])]
    if len(columns) < 2:
        raise DynfactError(f"{path} has one column of words: head its columns {pair[0]} and {pair[1]}")
    if len(columns) > 2:
        logger.warning("%s has no header: taking %r to be translated as %r", path, cells[columns[0]], cells[columns[1]])
    return rows, columns[0], columns[1]


def on_one_line(cell: str) -> str:
    return " ".join(cell.split())


def as_cell(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return "'" + text if regex.match(r"'*[=+\-@]", text) else text


def as_typed(cell: str) -> str:
    return cell[1:] if regex.match(r"'+[=+\-@]", cell) else cell
