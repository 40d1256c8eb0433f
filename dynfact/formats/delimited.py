"""Text with tabs, commas or the like as rows of cells. A bad row never changes how another is read."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dynfact.limits import MAX_SEGMENT_CHARACTERS

_SAMPLE = 2000  # rows by which the separator is chosen
_MOST_LINES = 200  # of one row
_TYPOGRAPHIC_QUOTE = re.compile(r"(?:^|\t)[„«»“‘‚「]")


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str = ""
    """Why its cells cannot be trusted."""
    has_prose_comma: bool = False
    """True if a space follows only some of its separators, so that those may be a sentence's own."""


def delimited_rows(text: str, is_named_tsv: bool) -> tuple[list[Row], str]:
    """The rows, and their separator: the one that cuts the most rows into equally many cells."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_SEGMENT_CHARACTERS))
    lines = text.split("\n")
    weights = {"\t": 3 if is_named_tsv else 1.5, ";": 1.5, ",": 1, "|": 1}  # sentences are full of commas

    def score(separator: str) -> float:
        rows = islice((row for row in _rows(lines, separator) if row.cells != [""]), _SAMPLE)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1 and not row.fault)
        return weights[separator] * (widths.total() + max(widths.values(), default=0))

    separator = max(weights, key=score)
    return list(_rows(lines, separator)), separator


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    start = 0
    while start < len(lines):
        line, count, fault = lines[start], 1, ""
        cells = line.split(separator)
        if '"' in line and (quoted := _quoted_row(lines, start, separator)):
            cells, count = quoted
        elif separator != "\t" and any(cell.lstrip().startswith('"') and cell.count('"') % 2 for cell in cells):
            fault = "has a quotation mark that is never closed"
        yield Row(start + 1, cells, fault, separator in ",;" and len(cells) > 2 and _has_prose_comma(line, separator))
        start += count


def _quoted_row(lines: list[str], start: int, separator: str) -> tuple[list[str], int] | None:
    """Its cells, and how many lines it has. None if its quotation marks are part of its text."""
    following = (lines[index] + "\n" for index in range(start, min(start + _MOST_LINES, len(lines))))
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    own = lines[start : start + reader.line_num]
    if separator == "\t" and _TYPOGRAPHIC_QUOTE.search(own[0]) and '""' not in own[0]:  # speech, on both sides
        return None
    # Speech that opens in one row and closes in a later one looks like a cell of several lines.
    between_cells = re.escape(separator) + ("" if separator == "\t" else "(?! )")
    is_run_of_rows = len(own) > 1 and all(re.search(between_cells, line) for line in own if line.strip())
    swallows_cells = any("\n" in cell and re.search(between_cells, cell) for cell in cells)
    return None if is_run_of_rows and swallows_cells else (cells, len(own))


def _has_prose_comma(line: str, separator: str) -> bool:
    cells = re.sub(r'"[^"]*"', '""', line).split(separator)[1:]
    return len({cell.startswith(" ") for cell in cells if cell.strip()}) > 1
