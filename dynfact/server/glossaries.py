"""The glossaries that clients have made. As at DeepL, one is never changed, and applies only where it is named."""

import csv
import io
from datetime import UTC, datetime
from uuid import uuid4

from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dynfact import DynfactError
from dynfact.server import limits
from dynfact.server.database import Database

_LONGEST_TERM = 1000


class Glossary(BaseModel):
    glossary_id: str
    name: str
    ready: bool = True
    source_lang: str
    target_lang: str
    creation_time: str
    entry_count: int


class Glossaries:
    _ABOUT = "SELECT glossary_id, name, source_lang, target_lang, creation_time, entry_count FROM glossaries"

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, source_lang: str, target_lang: str, terms: dict[str, str]) -> Glossary:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        entries = "\n".join(f"{source}\t{target}" for source, target in terms.items())
        row = str(uuid4()), name, source_lang, target_lang, now, len(terms), entries
        with self._database.writing() as connection:
            if connection.execute("SELECT count(*) FROM glossaries").fetchone()[0] >= limits.GLOSSARIES:
                raise HTTPException(456, f"there are {limits.GLOSSARIES} glossaries already: delete one")
            connection.execute("INSERT INTO glossaries VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return self.get(row[0])

    def all(self) -> list[Glossary]:
        return [Glossary(**row) for row in self._database.read(f"{self._ABOUT} ORDER BY rowid")]

    def get(self, glossary_id: str) -> Glossary:
        for row in self._database.read(f"{self._ABOUT} WHERE glossary_id = ?", glossary_id):
            return Glossary(**row)
        raise HTTPException(404, "there is no glossary with this id")

    def entries(self, glossary_id: str) -> str:
        """As tab-separated values."""
        for (entries,) in self._database.read("SELECT entries FROM glossaries WHERE glossary_id = ?", glossary_id):
            return entries
        raise HTTPException(404, "there is no glossary with this id")

    def terms(self, glossary_id: str) -> dict[str, str]:
        return dict(line.split("\t") for line in self.entries(glossary_id).split("\n"))

    def delete(self, glossary_id: str) -> None:
        self.get(glossary_id)
        with self._database.writing() as connection:
            connection.execute("DELETE FROM glossaries WHERE glossary_id = ?", (glossary_id,))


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
