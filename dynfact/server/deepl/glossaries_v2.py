"""Glossaries as version 2 has them: each is for one pair, and never changes."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from dynfact.languages.codes import primary_language
from dynfact.server.deepl.glossaries import Dictionary, Glossary, Pair, as_tsv, read_entries
from dynfact.server.deepl.languages import Code
from dynfact.server.deepl.parameters import Language, described, read
from dynfact.server.problems import Body
from dynfact.server.service import Shared

router = APIRouter()

_TSV = "text/tab-separated-values"


class NewDictionary(Body):
    source_lang: Language
    target_lang: Language
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"

    @property
    def pair(self) -> Pair:
        return primary_language(self.source_lang), primary_language(self.target_lang)

    def terms(self) -> dict[str, str]:
        return read_entries(self.entries, self.entries_format, self.pair)


class NewBilingual(NewDictionary):
    name: str = Field(min_length=1, max_length=1024)


class Bilingual(Dictionary):
    glossary_id: str
    name: str
    creation_time: str
    ready: bool = True


class BilingualList(BaseModel):
    glossaries: list[Bilingual]


class LanguagePair(BaseModel):
    source_lang: Code
    target_lang: Code


class LanguagePairs(BaseModel):
    supported_languages: list[LanguagePair]


def _bilingual(glossary: Glossary) -> Bilingual:
    if len(glossary.dictionaries) != 1:
        raise HTTPException(400, "this glossary is not for one pair of languages: ask for it under /v3")
    return Bilingual(**vars(glossary), **vars(glossary.dictionaries[0]))


@router.get("/glossary-language-pairs")
def glossary_language_pairs(service: Shared) -> LanguagePairs:
    pairs = dict.fromkeys(map(service.targets.glossary_pair, service.targets.by_language.values()))
    return LanguagePairs(supported_languages=[LanguagePair(source_lang=it[0], target_lang=it[1]) for it in pairs])


@router.post("/glossaries", status_code=201, openapi_extra=described(NewBilingual))
async def create_glossary(request: Request, service: Shared) -> Bilingual:
    new = await read(request, NewBilingual)
    if new.pair not in map(service.targets.glossary_pair, service.targets.by_language.values()):
        raise HTTPException(400, "this server does not translate between the glossary's languages")
    return _bilingual(await run_in_threadpool(lambda: service.glossaries.add(new.name, {new.pair: new.terms()})))


@router.get("/glossaries")
def list_glossaries(service: Shared) -> BilingualList:
    return BilingualList(glossaries=[_bilingual(it) for it in service.glossaries.all() if len(it.dictionaries) == 1])


@router.get("/glossaries/{glossary_id}")
def get_glossary(glossary_id: str, service: Shared) -> Bilingual:
    return _bilingual(service.glossaries.get(glossary_id))


@router.delete("/glossaries/{glossary_id}", status_code=204)
def delete_glossary(glossary_id: str, service: Shared) -> None:
    service.glossaries.delete(glossary_id)


@router.get("/glossaries/{glossary_id}/entries", response_class=Response, responses={200: {"content": {_TSV: {}}}})
def glossary_entries(glossary_id: str, request: Request, service: Shared) -> Response:
    if not any(kind in request.headers.get("accept", "*/*") for kind in (_TSV, "text/*", "*/*")):
        raise HTTPException(415, f"entries are given only as {_TSV}")
    glossary = get_glossary(glossary_id, service)
    terms = service.glossaries.terms(glossary_id, (glossary.source_lang, glossary.target_lang))
    return Response(as_tsv(terms), media_type=_TSV)
