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
from dynfact.errors import LongSegmentError, TooManySegmentsError, UnknownFormatError
from dynfact.server import limits

_SUFFIXES = {
    "glossary": (".tsv", ".csv", ".txt", ".tab", ".xlsx", ".tbx", ".xml"),
    "memory": (".tmx", ".tsv", ".csv", ".txt", ".tab", ".xlsx"),
}
_LONGEST_NAME = 200
# The readers advise on the command's flags, which a client does not have.
_ADVICE = {
    r"pass --format lines$": "end its name in .txt",
    r"pass --format (\w+)$": r"end its name in .\1",
    r"name its format with --format$": "give its name the ending of its real format",
    r"give it as --(\w+)": r"give it the role of a \1",
    r" \(see --field\)$|: name [\w ]+ with --\w+$": "",
}
_SAYS_WHAT_TO_DO = re.compile(r"[:;,] (save|split|convert|export|give|end|head|separate|translate|remove|correct) ")


class Upload(NamedTuple):
    name: str
    content: bytes


def accept(name: str | None, content: bytes) -> Upload:
    name = "".join(filter(str.isprintable, PureWindowsPath(name or "").name))[-_LONGEST_NAME:].strip()
    if not name:
        raise DynfactError("the file has no name, and its format goes by that: give it one")
    if content.startswith(b"\x1f\x8b"):  # it could unpack to any size
        raise DynfactError(f"{name} is gzipped: unpack it first")
    if content.startswith(b"SQLite format"):
        raise DynfactError(f"{name} is a database: export a store as TMX first")
    return Upload(name, content)


def open_upload(translator: Translator, file: Upload, format: str | None = None) -> Worksheet:
    try:
        sheet = translator.open_file(file.content, file.name, format)
    except UnknownFormatError as error:
        raise UnknownFormatError(_with_advice(str(error)), error.resembles) from error
    except TooManySegmentsError as error:
        raise _too_many(file) from error
    except LongSegmentError as error:
        raise _too_long(file.name) from error
    except DynfactError as error:
        raise DynfactError(_with_advice(str(error))) from error
    if len(sheet.rows) > limits.SEGMENTS:
        raise _too_many(file)
    for row in sheet.rows:
        if len(row.source) > limits.SEGMENT_CHARACTERS:
            raise _too_long(f"{file.name}, line {row.line}")
    return sheet


def _too_many(file: Upload) -> HTTPException:
    return HTTPException(413, f"{file.name} has too many segments, and the limit is {limits.SEGMENTS}: split the file")


def _too_long(place: str) -> HTTPException:
    cause = f"a segment is too long, and the limit is {limits.SEGMENT_CHARACTERS} characters"
    return HTTPException(413, f"{place}: {cause}: split it into paragraphs")


def _with_advice(message: str) -> str:
    for pattern, advice in _ADVICE.items():
        message = re.sub(pattern, advice, message)
    if _SAYS_WHAT_TO_DO.search(message):
        return message
    return f"{message.rstrip('.')}. Correct that and choose the file again, or ask whoever made it for another"


def with_resource(translator: Translator, role: str, upload: Upload) -> Translator:
    """`role` is `glossary` or `memory`. They are read from files, so each is one for a moment."""
    suffix = Path(upload.name).suffix.lower()
    if suffix not in _SUFFIXES[role]:
        suffixes = " or ".join(_SUFFIXES[role])
        raise DynfactError(f"{upload.name} cannot be a {role}: give it another role, or save it as {suffixes}")
    with tempfile.TemporaryDirectory(prefix="dynfact-") as folder:
        path = Path(folder, role + suffix)
        path.write_bytes(upload.content)
        try:
            return translator.using(glossary=path) if role == "glossary" else translator.using(memory=path)
        except DynfactError as error:
            raise DynfactError(_with_advice(_with_own_names(str(error), {role: upload}))) from error
        except Exception as error:  # a damaged workbook fails in many ways
            raise DynfactError(_with_advice(f"cannot read {upload.name}: {error}")) from error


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
