"""The glossaries that clients have made. Each has a dictionary for some pairs, and applies only where it is named."""

import csv
import io
import json
import sqlite3
from collections.abc import Mapping
from datetime import UTC, datetime
from uuid import uuid4

from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dynfact import DynfactError
from dynfact.languages.codes import primary_language
from dynfact.server import limits
from dynfact.server.database import Database
from dynfact.server.deepl.languages import Code

Pair = tuple[str, str]
Dictionaries = Mapping[Pair, dict[str, str]]

_UNKNOWN = "there is no glossary with this id"
_OF_PAIR = "FROM dictionaries WHERE glossary = ? AND source_lang = ? AND target_lang = ?"


class Dictionary(BaseModel):
    source_lang: Code
    target_lang: Code
    entry_count: int


class Glossary(BaseModel):
    glossary_id: str
    name: str
    creation_time: str
    dictionaries: list[Dictionary]


class Glossaries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, dictionaries: Dictionaries) -> Glossary:
        glossary_id, now = str(uuid4()), datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with self._database.writing() as connection:
            if connection.execute("SELECT count(*) FROM glossaries").fetchone()[0] >= limits.GLOSSARIES:
                raise HTTPException(456, f"there are {limits.GLOSSARIES} glossaries already: delete one")
            connection.execute("INSERT INTO glossaries VALUES (?, ?, ?)", (glossary_id, name, now))
            _put(connection, glossary_id, dictionaries, merges=False)
        return self.get(glossary_id)

    def change(self, glossary_id: str, name: str | None, dictionaries: Dictionaries, merges: bool) -> Glossary:
        """Each dictionary is merged into the glossary's own for its pair, or replaces it. An empty one is removed."""
        with self._database.writing() as connection:
            update = "UPDATE glossaries SET name = coalesce(?, name) WHERE glossary_id = ?"
            if not connection.execute(update, (name, glossary_id)).rowcount:
                raise HTTPException(404, _UNKNOWN)
            _put(connection, glossary_id, dictionaries, merges)
        return self.get(glossary_id)

    def delete(self, glossary_id: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute("DELETE FROM glossaries WHERE glossary_id = ?", (glossary_id,)).rowcount:
                raise HTTPException(404, _UNKNOWN)

    def all(self) -> list[Glossary]:
        return list(map(self._described, self._database.read("SELECT * FROM glossaries ORDER BY rowid")))

    def get(self, glossary_id: str) -> Glossary:
        for row in self._database.read("SELECT * FROM glossaries WHERE glossary_id = ?", glossary_id):
            return self._described(row)
        raise HTTPException(404, _UNKNOWN)

    def edition(self, glossary_id: str, pair: Pair) -> str | None:
        """What stands for its dictionary's terms as they are now. None if it has no dictionary for the pair."""
        self.get(glossary_id)
        found = self._database.read(f"SELECT edition {_OF_PAIR}", glossary_id, *pair)
        return found[0]["edition"] if found else None

    def terms(self, glossary_id: str, pair: Pair) -> dict[str, str]:
        for row in self._database.read(f"SELECT terms {_OF_PAIR}", glossary_id, *pair):
            return json.loads(row["terms"])
        raise HTTPException(404, "there is no glossary with this id and these languages")

    def _described(self, row: sqlite3.Row) -> Glossary:
        query = "SELECT source_lang, target_lang, entry_count FROM dictionaries WHERE glossary = ? ORDER BY rowid"
        return Glossary(**row, dictionaries=[Dictionary(**it) for it in self._database.read(query, row["glossary_id"])])


def _put(connection: sqlite3.Connection, glossary_id: str, dictionaries: Dictionaries, merges: bool) -> None:
    for pair, terms in dictionaries.items():
        old = connection.execute(f"DELETE {_OF_PAIR} RETURNING terms", (glossary_id, *pair)).fetchall()
        terms = json.loads(old[0]["terms"]) | terms if old and merges else terms
        row = glossary_id, *pair, str(uuid4()), len(terms), json.dumps(terms, ensure_ascii=False)
        if terms:
            connection.execute("INSERT INTO dictionaries VALUES (?, ?, ?, ?, ?, ?)", row)


# A glossary's entries, as DeepL's API spells them.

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
                is_ours = all(
                    primary_language(cell) in ("", own) for cell, own in zip(cells[2:], languages, strict=True)
                )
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
