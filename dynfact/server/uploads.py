"""Files that a client sends. A client's name for one is never used as a path."""

import logging
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from fastapi import Response
from starlette.exceptions import HTTPException

from dynfact import DynfactError, Translator, Worksheet
from dynfact.errors import UnknownFormatError
from dynfact.server import limits

_SUFFIXES = {
    "glossary": (".tsv", ".csv", ".txt", ".tab", ".xlsx", ".tbx", ".xml"),
    "memory": (".tmx", ".tsv", ".csv", ".txt", ".tab", ".xlsx"),
}
_LONGEST_NAME = 200
_ADVICE_FOR_THE_COMMAND = re.compile(r": name [\w ]+ with --\w+$")
_FORMAT_FLAG = re.compile(r"pass --format (\w+)$")


class Upload(NamedTuple):
    name: str
    content: bytes


def accept(name: str | None, content: bytes) -> Upload:
    name = "".join(filter(str.isprintable, PureWindowsPath(name or "").name))[-_LONGEST_NAME:].strip()
    if not name:
        raise DynfactError("the file has no name, and its format goes by that")
    if content.startswith(b"\x1f\x8b"):  # it could unpack to any size
        raise DynfactError(f"{name} is gzipped: unpack it first")
    if content.startswith(b"SQLite format"):
        raise DynfactError(f"{name} is a database: export a store as TMX first")
    return Upload(name, content)


def open_upload(translator: Translator, file: Upload, format: str | None = None) -> Worksheet:
    try:
        sheet = translator.open_file(file.content, file.name, format)
    except UnknownFormatError as error:
        message = _FORMAT_FLAG.sub(r"end its name in .\1", str(error)).replace(" in .lines", " in .txt")
        raise UnknownFormatError(message, error.resembles) from error
    except DynfactError as error:
        raise DynfactError(_ADVICE_FOR_THE_COMMAND.sub("", str(error))) from error
    if len(sheet.rows) > limits.SEGMENTS:
        raise HTTPException(413, f"{file.name} has {len(sheet.rows)} segments, and the limit is {limits.SEGMENTS}")
    for row in sheet.rows:
        if len(row.source) > limits.SEGMENT_CHARACTERS:
            cause = f"a segment of {len(row.source)} characters, and the limit is {limits.SEGMENT_CHARACTERS}"
            raise HTTPException(413, f"{file.name}, line {row.line}: {cause}")
    return sheet


def with_resource(translator: Translator, role: str, upload: Upload) -> Translator:
    """`role` is `glossary` or `memory`. They are read from files, so each is one for a moment."""
    suffix = Path(upload.name).suffix.lower()
    if suffix not in _SUFFIXES[role]:
        raise DynfactError(f"{upload.name} cannot be a {role}: its name must end in {', '.join(_SUFFIXES[role])}")
    with tempfile.TemporaryDirectory(prefix="dynfact-") as folder:
        path = Path(folder, role + suffix)
        path.write_bytes(upload.content)
        try:
            return translator.using(glossary=path) if role == "glossary" else translator.using(memory=path)
        except DynfactError as error:
            raise DynfactError(_with_own_names(str(error), {role: upload})) from error
        except Exception as error:  # a damaged workbook fails in many ways
            raise DynfactError(f"cannot read {upload.name}: {error}") from error


@contextmanager
def warnings_of(uploads: Mapping[str, Upload]) -> Iterator[list[str]]:
    """What this thread logs as it reads them, for a person who does not see the server's log."""
    found: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                found.append(_with_own_names(record.getMessage(), uploads))

    logging.getLogger("dynfact").addHandler(collector := Collector(logging.WARNING))
    try:
        yield found
    finally:
        logging.getLogger("dynfact").removeHandler(collector)


def _with_own_names(message: str, uploads: Mapping[str, Upload]) -> str:
    temporary = rf"{re.escape(tempfile.gettempdir())}.dynfact-\w+.(glossary|memory)\.\w+"
    return re.sub(temporary, lambda path: uploads[path[1]].name if path[1] in uploads else path[1], message)


def download(name: str, content: bytes) -> Response:
    """Never as its own type, or a browser might run a user's HTML as a page of ours."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(content, headers=headers, media_type="application/octet-stream")


DOWNLOAD: dict = {"response_class": Response, "responses": {200: {"content": {"application/octet-stream": {}}}}}
"""How a route says that it answers with a download."""
