"""A glossary or a memory as a spreadsheet saves it: its rows, its two columns, and which rows apply."""

import logging
import warnings
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import regex

from dynfact.errors import DynfactError, first_line
from dynfact.formats.delimited import Row, delimited_rows
from dynfact.formats.files import read_text, unify_newlines
from dynfact.formats.registry import suffix_of
from dynfact.languages.codes import (
    closest_language,
    is_language_code,
    is_same_language,
    language_name,
    primary_language,
    region_of,
    tag_named,
)
from dynfact.limits import MAX_FILE_BYTES
from dynfact.text.words import is_in_source_language

logger = logging.getLogger(__name__)

Pair = tuple[str, str]
BadRow = tuple[int, str]
"""A line number, and what is wrong there."""

_SIDES = ["source|src|quell|ausgangs", "target|tgt|trg|ziel"]
_ROLES = [
    rf"({_SIDES[0]})(.?(term|text|language|lang|sprache|begriff))?s?|terms?|original|from",
    rf"({_SIDES[1]})(.?(term|text|language|lang|sprache|begriff))?s?|translations?|übersetzung|to",
]
_TEXT_WORDS = regex.compile(
    rf"(?:{'|'.join(_SIDES)}|term[eo]?|término|text[eo]?|translation|original|string|segment|sentence|phrase|word|name"
    r"|label|entry|preferred|approved|in|benennung|bezeichnung|begriff|terminus|übersetzung|traduction)s?"
)
_LANGUAGE_HEADING = regex.compile(
    rf"(?:(?<source>{_SIDES[0]}|from)|(?<target>{_SIDES[1]}|to))?.?(?:language|lang|lng|locale|sprache|langue)(?:.?(?:code|id))?"
)
KEEP = regex.compile(r"(?:dnt|(?:do.?not|don.?t|no).?translate|(?:non.?|un)translatable)[?!:]?", regex.I)
TRANSLATE = regex.compile(
    r"(?:is.?)?translat(?:able|e)\??|translation.?(?:needed|required)|needs.?translation", regex.I
)
YES = {"yes", "y", "true", "1", "x", "ja", "wahr"}
NO = {"no", "n", "false", "0", "nein", "falsch"}
_ERROR_CELL = regex.compile(r"#(?:N/[ABD]|NV|[¡¿]?[\p{Lu}/0_]{3,}[!?])")  # Excel translates them
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_DAMAGED_WORKBOOK = (*_DAMAGED_ARCHIVE, OSError, KeyError, ValueError, SyntaxError)
_HEADER_ROWS = 20  # a header is looked for this far down


class TableEntry(NamedTuple):
    line: int
    source: str
    target: str


class Table(NamedTuple):
    header: list[str]
    """As long as each row. Its cells are empty if there is none."""
    rows: list[Row]
    source: int
    target: int
    bad_rows: list[BadRow]


def tables_in(path: Path, pair: Pair, has_notes: bool = False) -> list[Table]:
    """With `has_notes`, only some rows of a tab-separated file without a header may have further cells."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        tables, separator = _sheets(path), ""
    else:
        text = unify_newlines(read_text(path, *pair))[0]
        rows, separator = delimited_rows(text, suffix_of(path) in (".tsv", ".tab"))
        tables = [rows]
    tables = [[_tidied(row) for row in rows if not _is_comment(row)] for rows in tables]
    tables = [rows for own in tables if (rows := [row for row in own if any(row.cells)])]
    if len(tables) > 1 and not (tables := [rows for rows in tables if _header(rows, path, pair)]):
        raise DynfactError(f"{path} has several sheets, and none has columns headed {pair[0]} and {pair[1]}")
    return [_in_languages(_table(rows, path, pair, separator, has_notes), path, pair) for rows in tables]


def _is_comment(row: Row) -> bool:
    """`# of items` is no comment if it has a translation beside it."""
    return bool(row.cells) and row.cells[0].startswith("# ") and not any(cell[:1].strip() for cell in row.cells[1:])


def _tidied(row: Row) -> Row:
    cells = [cell.strip() for cell in row.cells]
    return Row(row.line, ["" if cell[:1] == "#" and _ERROR_CELL.fullmatch(cell) else cell for cell in cells], *row[2:])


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
                [Row(line, ["" if it is None else str(it) for it in row]) for line, row in enumerate(sheet.values, 1)]
                for sheet in sheets
            ]
    except _DAMAGED_WORKBOOK as error:
        raise DynfactError(f"cannot read {path} as a workbook: {first_line(error)}") from error


def column_of(cells: list[str], side: int, pair: Pair) -> int | None:
    """A language's code or name says more than a word like `source`, which may head a column of references."""
    language, plain = pair[side], [on_one_line(cell).casefold().removeprefix("# ") for cell in cells]
    if code := closest_language(language, [cell for cell in cells if is_language_code(cell)]):
        return cells.index(code)
    if columns := [index for index, cell in enumerate(plain) if cell == language_name(language).casefold()]:
        return columns[0]  # of "Chinese (Simplified)" and "Chinese (Traditional)", the right one
    role = f"(?:{_ROLES[side]})"
    named = "|".join(map(regex.escape, _names_of(language, pair)))
    for pattern in (rf"(?:(?:{role}|term)\W+)?(?:{named})(?:[\s_]term)?(?:\s*\(.*\)|\))?", role + r"(\s*\(.*\))?:?"):
        if columns := [index for index, cell in enumerate(plain) if regex.fullmatch(pattern, cell)]:
            # "German" and not "German (forbidden)"; "source text" and not "source lang"
            return min(columns, key=lambda at: (bool(_LANGUAGE_HEADING.fullmatch(plain[at])), len(plain[at])))
    return None


def _names_of(language: str, pair: Pair) -> set[str]:
    primary = primary_language(language)
    return {language.casefold(), language[:2], *(language_name(primary, spoken).casefold() for spoken in ("en", *pair))}


def _naming(cells: list[str], side: int, pair: Pair) -> dict[int, bool]:
    """The short cells that name the language among other words, and whether those are words such as `term`."""
    names, found = _names_of(pair[side], pair), {}

    def is_name(word: str) -> bool:
        """Also as in `Deutscher Begriff`, and by a code of three letters."""
        word = word.casefold()
        is_inflected = len(word) > 5 and regex.sub(r"e[rsn]?$", "", word) in names
        return word in names or is_inflected or (len(word) == 3 and is_same_language(word, pair[side]))

    for index, cell in enumerate(cells):
        without_regions = regex.sub(r"(?<=\b[a-z]{2})[-_](?:[A-Z]{2}|Han[st])\b", "", cell[:100])
        words = regex.findall(r"\p{Lu}?\p{Ll}+|\p{L}+", without_regions)
        if len(words) <= 4 and (own := list(filter(is_name, words))):
            is_plain = all(_TEXT_WORDS.fullmatch(word.casefold()) for word in words if word not in own)
            if is_plain or not all(map(str.islower, own)):  # "en" and "de" are words of several languages
                found[index] = is_plain
    return found


def _header(rows: list[Row], path: Path, pair: Pair) -> tuple[int, int, int] | None:
    """The header's index among the rows, and the two columns."""
    is_first = True
    for index, (line, cells, *_) in enumerate(rows[:_HEADER_ROWS]):
        sides = []
        for side in (0, 1):
            column, naming = column_of(cells, side, pair), _naming(cells, side, pair)
            plain = [at for at in naming if naming[at]]
            if column is None or (plain and _LANGUAGE_HEADING.fullmatch(cells[column].casefold())):
                sides.append(plain or [*naming] * is_first)
            else:
                sides.append([column])
        if all(sides) and set(sides[0]).isdisjoint(sides[1]):
            if rivals := next((columns for columns in sides if len(columns) > 1), None):
                names = " or ".join(repr(cells[at]) for at in rivals)
                raise DynfactError(f"{path}, line {line}: is it {names}? Head the two columns {pair[0]} and {pair[1]}")
            return index, sides[0][0], sides[1][0]
        is_first = is_first and sum(map(bool, cells)) < 2
    return None


def _table(rows: list[Row], path: Path, pair: Pair, separator: str, has_notes: bool) -> Table:
    if found := _header(rows, path, pair):
        index, source, target = found
        header, rows = rows[index].cells, [row for row in rows[index + 1 :] if row.cells != rows[index].cells]
        rows, bad_rows = _sorted_out(rows, len(header) if separator else None, has_header=True)
    else:
        header, rows = [], _below_title(rows, path, separator)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1 and not row.has_prose_comma)
        usual = min(widths, key=lambda width: (-widths[width], width), default=2)
        is_free = not separator or (has_notes and separator == "\t")
        rows, bad_rows = _sorted_out(rows, None if is_free else usual, has_header=False)
        source, target = _without_header(rows, path, pair) if rows else (0, 1)
    width = max(len(header), 2, *(len(row.cells) for row in rows))
    rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
    return Table(header + [""] * (width - len(header)), rows, source, target, bad_rows)


def _sorted_out(rows: list[Row], width: int | None, has_header: bool) -> tuple[list[Row], list[BadRow]]:
    """The good rows and the bad. In one with a separator too many, the columns have moved."""
    good, bad = [], []
    # Where rows leave out their last cells, one with a separator too many may come to the right width.
    has_short_rows = width is not None and any(1 < len(row.cells) < width for row in rows)
    for row in rows:
        cause = row.fault
        if width is not None and not cause and (len(row.cells) > width or row.has_prose_comma):
            has_surplus = any(cell and not KEEP.fullmatch(cell) for cell in row.cells[width:])
            if has_surplus or (row.has_prose_comma and len(row.cells) != width):
                cause = f"has {len(row.cells)} cells, where {'the header has' if has_header else 'others have'} {width}"
            elif row.has_prose_comma and has_short_rows:
                cause = "may have the separator in its text: put that cell in quotation marks"
        if cause:
            bad.append((row.line, cause))
        else:
            good.append(row)
    return good, bad


def _in_languages(table: Table, path: Path, pair: Pair) -> Table:
    """Without the rows that a column of languages gives to another pair."""
    rows = table.rows
    for column, cell in enumerate(table.header):
        heading = _LANGUAGE_HEADING.fullmatch(cell.casefold())
        if not heading or column in (table.source, table.target):
            continue
        wanted = pair[:1] if heading["source"] else pair[1:] if heading["target"] else pair
        tags = {name: tag for name in {row.cells[column] for row in rows} if (tag := tag_named(name))}
        ours = {tag for tag in tags.values() if any(is_same_language(tag, language) for language in wanted)}
        if (region := region_of(wanted[-1])) and region in map(region_of, ours):
            ours = {tag for tag in ours if region_of(tag) in (region, None) or not is_same_language(tag, wanted[-1])}
        rows = [row for row in rows if row.cells[column] not in tags or tags[row.cells[column]] in ours]
    if left_out := len(table.rows) - len(rows):
        logger.info("%s: leaving out %d of its rows, which are for other languages", path, left_out)
    return table._replace(rows=rows)


def entries_of(table: Table) -> tuple[list[TableEntry], list[BadRow]]:
    header, rows, source, target, _ = table
    kept_if = {column: YES for column, cell in enumerate(header) if KEEP.fullmatch(cell)}
    kept_if |= {column: NO for column, cell in enumerate(header) if TRANSLATE.fullmatch(cell)}
    entries, bad_rows = [], list(table.bad_rows)
    for line, cells, *_ in rows:
        others = (cell for column, cell in enumerate(cells) if column != source)
        is_kept = any(map(KEEP.fullmatch, others)) or any(cells[at].casefold() in kept_if[at] for at in kept_if)
        if cells[source] and (is_kept or cells[target]):
            term, translation = (as_typed(on_one_line(cells[at])) for at in (source, source if is_kept else target))
            entries.append(TableEntry(line, term, translation))
        else:
            bad_rows.append((line, "has no translation" if cells[source] else "has no source"))
    return entries, sorted(bad_rows)


def _below_title(rows: list[Row], path: Path, separator: str) -> list[Row]:
    """Single cells above the first pair are a title."""
    first = next((index for index, row in enumerate(rows) if sum(map(bool, row.cells)) > 1), None)
    # In one column of sentences, some have a comma.
    if first is None or (separator == "," and 2 * sum(len(row.cells) > 1 for row in rows) < len(rows) - first):
        raise DynfactError(f"{path} has one column: separate a term and its translation by a tab, ; or ,")
    return rows[first:]


def _without_header(rows: list[Row], path: Path, pair: Pair) -> tuple[int, int]:
    """The first two columns that hold words."""
    line, cells, *_ = rows[0]
    codes = {cell.casefold() for cell in cells if is_language_code(cell)}
    named = [column_of(cells, side, pair) for side in (0, 1)]
    others = {language_name(code).casefold() for code in "de en es fr it ja nl pl pt ro ru zh".split()}
    # Such as `English term`, beside a heading that names no language or the wrong one.
    headings = [
        [at for at, plain in _naming(cells, side, pair).items() if plain and " " in cells[at]] for side in (0, 1)
    ]
    is_named = [column is not None or bool(own) for column, own in zip(named, headings, strict=True)]
    if len(codes) > 1 or len(others & {cell.casefold() for cell in cells}) > 1 or (any(headings) and not all(is_named)):
        absent = " or ".join(language for language, found in zip(pair, is_named, strict=True) if not found)
        raise DynfactError(f"{path}, line {line}: the header {', '.join(filter(None, cells))} has no column {absent}")
    columns = [
        at for at in range(len(cells)) if any(regex.search(r"\p{L}", "".join(it.cells[at : at + 1])) for it in rows)
    ]
    if len(columns) < 2:
        raise DynfactError(f"{path} has one column of words: head its columns {pair[0]} and {pair[1]}")
    if named[1] == columns[0] and column_of(cells[columns[1] :], 1, pair) is None:
        raise DynfactError(f"{path}, line {line}: {cells[columns[0]]!r} comes first: head the other column {pair[0]}")
    first, second = (" ".join("".join(row.cells[at : at + 1]) for row in rows[:_HEADER_ROWS]) for at in columns[:2])
    if is_in_source_language(second, pair) and is_in_source_language(first, (pair[1], pair[0])):
        raise DynfactError(f"{path} seems to have its translations first: head the columns {pair[1]} and {pair[0]}")
    if len(columns) > 2:
        logger.warning("%s has no header: taking %r to be translated as %r", path, cells[columns[0]], cells[columns[1]])
    return columns[0], columns[1]


def on_one_line(cell: str) -> str:
    return " ".join(cell.split())


def as_cell(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return "'" + text if regex.match(r"'*[=+\-@]", text) else text


def as_typed(cell: str) -> str:
    return cell[1:] if regex.match(r"'+[=+\-@]", cell) else cell
