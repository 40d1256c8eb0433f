"""What a glossary says of a translation besides that it is one: that it is forbidden, or its gender."""

from typing import NamedTuple

import regex

from dynfact.terms.spreadsheets import NO, YES, Entry, Pair, Table, as_typed, column_of, on_one_line

_WORDS = (
    r"(is.?)?(forbidden|deprecated|superseded|obsolete|banned|prohibited|rejected|blacklist(ed)?|(to.)?avoid"
    r"|do.?not.?use|don.?t.?use|not.?(allowed|recommended)|verboten\w*|veraltet\w*|nicht.?verwenden)"
)
_STATUS = regex.compile(rf"{_WORDS}(.?term(-admn-sts)?)?", regex.IGNORECASE)
_HEADING = regex.compile(rf"(?:^|[\W_]){_WORDS}(?:$|[\W_]|(?=term|translation))", regex.IGNORECASE)
_NO = NO | {"-", "–", "n/a", "none"}
_SEPARATOR = regex.compile(r"[;,|\n]|\s/\s")
_GENDER_HEADING = regex.compile(r"\b(?:gender|genus|geschlecht)\b", regex.IGNORECASE)
_GENDERS = {"m": r"m|mas[ck]\w*|der", "f": r"f|fem\w*|die", "n": r"n|nt|neut\w*|das"}


class Termbase(NamedTuple):
    allowed: list[Entry]
    forbidden: list[Entry]
    genders: dict[str, str]
    """By target."""


def gender_named(text: str) -> str:
    """`m`, `f` or `n`, or nothing for anything else."""
    return next((it for it, names in _GENDERS.items() if regex.fullmatch(names, text.strip(" .").lower())), "")


def genders_in(table: Table) -> dict[str, str]:
    """Of several such columns, the first after the translations is theirs."""
    columns = [at for at, cell in enumerate(table.header) if _GENDER_HEADING.search(cell)]
    column = min(columns, key=lambda at: (at < table.target, at), default=None)
    rows = [] if column is None else [(row.cells[table.target], row.cells[column]) for row in table.rows]
    return {as_typed(on_one_line(target)): gender_named(cell) for target, cell in rows if gender_named(cell)}


def take_forbidden(table: Table, pair: Pair) -> tuple[Table, list[Entry]]:
    """The table without the rows that only forbid, and all that it forbids: in a column, or by a mark on a row."""
    sides = table.source, table.target
    lists = [at for at, cell in enumerate(table.header) if at not in sides and _heads_forbidden_targets(cell, pair)]
    notes = [at for at in range(len(table.header)) if at not in sides and at not in lists]
    rows, forbidden = [], []
    for row in table.rows:
        line, cells = row.line, row.cells
        is_marked = any(_STATUS.fullmatch(cells[at]) for at in notes) or any(cells[at].lower() in YES for at in lists)
        words = [cells[table.target]] * is_marked
        words += [word for at in lists if cells[at].lower() not in YES | _NO for word in _SEPARATOR.split(cells[at])]
        term = as_typed(on_one_line(cells[table.source]))
        own = [Entry(line, term, as_typed(on_one_line(word))) for word in words if term and word.strip()]
        forbidden += own
        if not own or (cells[table.target] and not is_marked):
            rows.append(row)
    return table._replace(rows=rows), forbidden


def _heads_forbidden_targets(cell: str, pair: Pair) -> bool:
    """`Forbidden (en)` is about the source language."""
    rest = regex.sub(r"^\W+|\W+$", "", _HEADING.sub("", cell))
    is_about_source = not rest.lower().startswith("term") and column_of([rest], 0, pair) is not None
    return bool(_HEADING.search(cell)) and not is_about_source
