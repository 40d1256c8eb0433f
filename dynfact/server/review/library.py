"""All reviews. Those that were used last are open, and the others are opened again from the database."""

import secrets
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dynfact import DynfactError, Worksheet
from dynfact.errors import UnknownFormatError
from dynfact.languages.codes import language_name
from dynfact.server import limits
from dynfact.server.database import Database
from dynfact.server.lanes import Lane
from dynfact.server.review.review import DELETED, Review
from dynfact.server.targets import Targets
from dynfact.server.uploads import Upload, open_upload, warnings_of, with_resource

MOST_OPEN = 8
_WITHOUT_MODEL = (
    "This server no longer translates from {} into {}. You can still edit and download this file. "
    "For new drafts, have the server started with -s {} -t {}."
)
_SUMMARIES = """
    SELECT id, name, source_lang, target_lang, formality, format, segments, changed,
        (SELECT count(*) FROM segments WHERE review = id AND is_confirmed) AS confirmed
    FROM reviews"""
_NEW = """
    INSERT INTO reviews (id, name, source_lang, target_lang, formality, format, segments, changed)
    VALUES (:id, :name, :source_lang, :target_lang, :formality, :format, :segments, strftime('%Y-%m-%dT%H:%M:%fZ'))"""


class Summary(BaseModel):
    id: str
    name: str
    source_lang: str
    target_lang: str
    source_name: str
    target_name: str
    segments: int
    confirmed: int
    changed: str


def _summary(row: Mapping[str, Any]) -> Summary:
    return Summary(**row, source_name=language_name(row["source_lang"]), target_name=language_name(row["target_lang"]))


class Library:
    def __init__(self, database: Database, targets: Targets, lane: Lane) -> None:
        self._database, self._targets, self._lane = database, targets, lane
        self._open: dict[str, Review] = {}  # the latest last
        self._lock = threading.Lock()

    def add(
        self, uploads: dict[str, Upload], target_lang: str | None, formality: str | None, format: str | None
    ) -> str:
        """`uploads` has a `file`, and may have a `glossary` and a `memory`. Returns the review's id."""
        source_lang, target_lang = self._targets.source_lang, self._targets.find(None, target_lang).language
        settings = {"source_lang": source_lang, "target_lang": target_lang, "formality": formality, "format": format}
        review = self._review(secrets.token_hex(16), settings, uploads)
        if not review.sheet.rows:
            cause = "is translated already" if review.sheet.kept else "has no text to translate"
            raise DynfactError(f"{review.name} {cause}: choose a file with untranslated text")
        with self._database.writing() as connection:
            if connection.execute("SELECT count(*) FROM reviews").fetchone()[0] >= limits.REVIEWS:
                raise HTTPException(429, f"there are {limits.REVIEWS} reviews already: delete one")
            connection.execute(
                _NEW, {"id": review.id, "name": review.name, "segments": len(review.sheet.rows), **settings}
            )
            rows = ((review.id, role, *upload) for role, upload in uploads.items())
            connection.executemany("INSERT INTO uploads VALUES (?, ?, ?, ?)", rows)
            self._lane.add(review)
        with self._lock:
            self._keep_open(review)
        return review.id

    def all(self) -> list[Summary]:
        return [_summary(dict(row)) for row in self._database.read(f"{_SUMMARIES} ORDER BY changed DESC")]

    def summary(self, review_id: str) -> Summary:
        return _summary(self._settings(review_id))

    def get(self, review_id: str) -> Review:
        settings = self._settings(review_id)  # another process may have deleted it
        if (review := self._open.get(review_id)) is None:
            saved = self._database.read("SELECT role, name, content FROM uploads WHERE review = ?", review_id)
            uploads = {role: Upload(name, content) for role, name, content in saved}
            try:
                review = self._review(review_id, settings, uploads)
            except UnknownFormatError as error:  # an earlier release took it, and it may hold a person's work
                review = self._review(review_id, settings | {"format": error.resembles}, uploads)
        with self._lock:
            return self._keep_open(review)

    def wake(self, review: Review) -> None:
        """If the lane is full, the page's next question tries again."""
        with suppress(HTTPException):
            self._lane.add(review)

    def delete(self, review_id: str) -> None:
        self._settings(review_id)
        with self._lock:
            if review := self._open.pop(review_id, None):
                review.is_closed = True
        with self._database.writing() as connection:
            connection.execute("DELETE FROM reviews WHERE id = ?", (review_id,))

    def _settings(self, review_id: str) -> dict[str, Any]:
        for row in self._database.read(f"{_SUMMARIES} WHERE id = ?", review_id):
            return dict(row)
        raise HTTPException(404, DELETED)

    def _review(self, review_id: str, settings: dict[str, Any], uploads: dict[str, Upload]) -> Review:
        pair, file = (settings["source_lang"], settings["target_lang"]), uploads["file"]
        try:
            target = self._targets.find(*pair)
        except DynfactError:  # the work is still a person's own
            sheet = Worksheet.without_model(file.content, file.name, pair, settings["format"])
            review = Review(review_id, file.name, None, sheet, self._database)
            review.warnings = [_WITHOUT_MODEL.format(*map(language_name, pair), *pair)]
            return review
        translator = target.translator.using(formality=settings["formality"])
        with warnings_of(uploads) as warnings:
            for role in sorted(uploads.keys() - {"file"}):
                translator = with_resource(translator, role, uploads[role])
            sheet = open_upload(translator, file, settings["format"])
        review = Review(review_id, file.name, translator, sheet, self._database)
        review.warnings = warnings
        review.resources = {role: upload.name for role, upload in uploads.items() if role != "file"}
        return review

    def _keep_open(self, review: Review) -> Review:
        """One that is still being translated stays open. If another thread has opened it meanwhile, that one holds."""
        review = self._open[review.id] = self._open.pop(review.id, review)
        for old in list(self._open.values())[:-MOST_OPEN]:
            if old.error or not old.is_busy:
                del self._open[old.id]
        return review
