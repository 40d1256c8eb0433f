"""Uploading a document, asking how far it is, and downloading its translation."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, WithJsonSchema

from dynfact import DynfactError
from dynfact.server.deepl.flagged import DESCRIPTION, Flagged, flagged_in
from dynfact.server.deepl.parameters import Choices, described, read
from dynfact.server.deepl.pending_documents import Document
from dynfact.server.problems import Body
from dynfact.server.service import Service, Shared
from dynfact.server.uploads import DOWNLOAD, accept, download, open_upload

router = APIRouter()


class NewDocument(Choices):
    file: Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]
    filename: str | None = None
    output_format: str | None = None

    def document(self, service: Service) -> Document:
        file = accept(self.filename or self.file.filename, self.file.file.read())
        if self.output_format and f".{self.output_format.lower()}" != Path(file.name).suffix.lower():
            raise DynfactError("'output_format' is not supported: a document comes back in its own format")
        return Document(file.name, self.target_lang, service.task([open_upload(self.translator(service), file)]))


class Key(Body):
    document_key: str


class Handle(BaseModel):
    document_id: str
    document_key: str


class Status(BaseModel):
    document_id: str
    status: Literal["queued", "translating", "done", "error"]
    seconds_remaining: int | None = None
    billed_characters: int | None = None
    error_message: str | None = None
    dynfact_flagged: list[Flagged] | None = Field(None, description=DESCRIPTION)


@router.post("/document", openapi_extra=described(NewDocument, "multipart/form-data"))
async def upload_document(request: Request, service: Shared) -> Handle:
    """It may be in any of dynfact's formats."""
    document = await run_in_threadpool((await read(request, NewDocument)).document, service)
    service.documents.add(document)
    return Handle(document_id=document.id, document_key=document.key)


@router.post("/document/{document_id}", openapi_extra=described(Key), response_model_exclude_none=True)
async def document_status(document_id: str, request: Request, service: Shared) -> Status:
    order = service.documents.get(document_id, (await read(request, Key)).document_key).order
    found: dict[str, Any]
    if not order.result.done():
        found = {"status": "translating" if order.has_begun else "queued", "seconds_remaining": order.seconds_left}
    elif error := order.result.exception():
        found = {"status": "error", "error_message": str(error)}
    else:
        flagged = await run_in_threadpool(flagged_in, order.sheets[0])
        found = {"status": "done", "billed_characters": order.characters, "dynfact_flagged": flagged or None}
    return Status(document_id=document_id, **found)


@router.post("/document/{document_id}/result", openapi_extra=described(Key), **DOWNLOAD)
async def download_document(document_id: str, request: Request, service: Shared) -> Response:
    """It can be downloaded once, and is then forgotten."""
    document = service.documents.get(document_id, (await read(request, Key)).document_key)
    if not document.order.result.done():
        raise HTTPException(503, "Document not ready")
    service.documents.drop(document)
    (content,) = document.order.result.result()
    service.characters += document.order.characters
    flagged = await run_in_threadpool(flagged_in, document.order.sheets[0])
    service.flagged.add(flagged, document.target_lang, document.name)
    return download(document.name, content)
