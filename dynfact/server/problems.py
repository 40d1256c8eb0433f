"""Every refusal is JSON with a `message`, as DeepL's are."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from dynfact import DynfactError
from dynfact.server import limits


class Failure(Exception):
    """A translation failed through no fault of its request, as when a GPU's memory is full."""


class Body(BaseModel):
    # With a limit on its length, a string is also checked to be valid Unicode.
    model_config = ConfigDict(str_max_length=limits.UPLOAD_BYTES)


class Problem(BaseModel):
    message: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused, and the message says why."},
    503: {"model": Problem, "description": "Not ready, or a store cannot be used. Try again."},
}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return JSONResponse({"message": message.encode(errors="replace").decode()}, status, {**retry, **(headers or {})})


def describe_invalid(errors: Sequence[Any]) -> str:
    """From pydantic's list of errors to one line."""
    place = [str(step) for step in errors[0]["loc"] if step not in ("body", "query", "path")]
    if errors[0]["type"] == "json_invalid":
        return "the body is not valid JSON"
    return f"{'.'.join(place) or 'the body'}: {errors[0]['msg']}"


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return refusal(400, describe_invalid(error.errors()))

    @app.exception_handler(Failure)
    async def failed(request: Request, error: Failure) -> JSONResponse:
        return refusal(500, f"the translation failed: {error}")

    @app.exception_handler(DynfactError)
    async def mistaken(request: Request, error: DynfactError) -> JSONResponse:
        """A full disk or a busy store is not the client's mistake."""
        return refusal(503 if isinstance(error.__cause__, sqlite3.Error) else 400, str(error))
