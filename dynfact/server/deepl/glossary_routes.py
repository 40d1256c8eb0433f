"""Making, listing and deleting glossaries."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from dynfact.languages.codes import primary_language
from dynfact.server.deepl.parameters import Language, described, read
from dynfact.server.glossaries import Glossary, read_entries
from dynfact.server.problems import Body
from dynfact.server.service import Shared

router = APIRouter()

_TSV = "text/tab-separated-values"


class NewGlossary(Body):
    name: str = Field(min_length=1, max_length=1024)
    source_lang: Language = Field(examples=["en"])
    target_lang: Language = Field(examples=["de"])
    entries: str = Field(examples=["password\tKennwort"])
    entries_format: Literal["tsv", "csv"] = "tsv"


class GlossaryList(BaseModel):
    glossaries: list[Glossary]


class Pair(BaseModel):
    source_lang: str
    target_lang: str


class Pairs(BaseModel):
    supported_languages: list[Pair]


@router.get("/glossary-language-pairs")
def glossary_language_pairs(service: Shared) -> Pairs:
    source = primary_language(service.targets.source_lang)
    targets = dict.fromkeys(map(primary_language, service.targets.by_language))
    return Pairs(supported_languages=[Pair(source_lang=source, target_lang=target) for target in targets])


@router.post("/glossaries", status_code=201, openapi_extra=described(NewGlossary))
async def create_glossary(request: Request, service: Shared) -> Glossary:
    new = await read(request, NewGlossary)
    pair = primary_language(new.source_lang), primary_language(new.target_lang)
    if Pair(source_lang=pair[0], target_lang=pair[1]) not in glossary_language_pairs(service).supported_languages:
        raise HTTPException(400, "this server does not translate between the glossary's languages")
    terms = await run_in_threadpool(read_entries, new.entries, new.entries_format, pair)
    return await run_in_threadpool(service.glossaries.add, new.name, *pair, terms)


@router.get("/glossaries")
def list_glossaries(service: Shared) -> GlossaryList:
    return GlossaryList(glossaries=service.glossaries.all())


@router.get("/glossaries/{glossary_id}")
def get_glossary(glossary_id: str, service: Shared) -> Glossary:
    return service.glossaries.get(glossary_id)


@router.delete("/glossaries/{glossary_id}", status_code=204)
def delete_glossary(glossary_id: str, service: Shared) -> None:
    service.glossaries.delete(glossary_id)


@router.get("/glossaries/{glossary_id}/entries", response_class=Response, responses={200: {"content": {_TSV: {}}}})
def glossary_entries(glossary_id: str, request: Request, service: Shared) -> Response:
    if not any(kind in request.headers.get("accept", "*/*") for kind in (_TSV, "text/*", "*/*")):
        raise HTTPException(415, f"entries are given only as {_TSV}")
    return Response(service.glossaries.entries(glossary_id), media_type=_TSV)
