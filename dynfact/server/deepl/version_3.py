"""Languages and glossaries as version 3 has them. Clients that translate through /v2, as Weblate does, ask here."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from dynfact.languages.codes import primary_language
from dynfact.server.deepl.glossaries import Dictionaries, Dictionary, Glossary, as_tsv
from dynfact.server.deepl.glossaries_v2 import NewDictionary, delete_glossary
from dynfact.server.deepl.languages import deepl_code, offered
from dynfact.server.deepl.parameters import JSON, described, read
from dynfact.server.problems import Body
from dynfact.server.service import Shared

router = APIRouter()

_RESOURCES = ("translate_text", "translate_document", "glossary")
_MOST_DICTIONARIES = 100  # in one request


class LanguageUse(BaseModel):
    lang: str
    name: str
    usable_as_source: bool = False
    usable_as_target: bool = False
    status: str = "stable"
    features: dict[str, dict[str, str]]


@router.get("/languages")
def languages_by_resource(service: Shared, resource: str = "translate_text") -> list[LanguageUse]:
    """There are none for what the server cannot do, such as `write`."""

    def features(has_formality: bool) -> dict[str, dict[str, str]]:
        return {name: {"status": "stable"} for name in ["glossary", "tag_handling", *["formality"] * has_formality]}

    targets = service.targets
    source = deepl_code(targets.source_lang)
    found = [LanguageUse(lang=source, name=targets.source_name, usable_as_source=True, features=features(False))]
    for tag, name, it in offered(targets):
        found.append(LanguageUse(lang=tag, name=name, usable_as_target=True, features=features(it.has_formality)))
    return found if resource in _RESOURCES else []


class GlossaryChange(Body):
    name: str | None = Field(None, min_length=1, max_length=1024)
    dictionaries: list[NewDictionary] = Field([], max_length=_MOST_DICTIONARIES)


class NewGlossary(Body):
    name: str = Field(min_length=1, max_length=1024)
    dictionaries: list[NewDictionary] = Field(min_length=1, max_length=_MOST_DICTIONARIES)


class GlossaryList(BaseModel):
    glossaries: list[Glossary]


class Entries(BaseModel):
    dictionaries: list[NewDictionary]


def _by_pair(dictionaries: list[NewDictionary]) -> Dictionaries:
    found: dict = {}
    for dictionary in dictionaries:
        found.setdefault(dictionary.pair, {}).update(dictionary.terms())
    return found


@router.post("/glossaries", status_code=201, openapi_extra=described(NewGlossary, JSON))
async def create_multilingual_glossary(request: Request, service: Shared) -> Glossary:
    new = await read(request, NewGlossary)
    return await run_in_threadpool(lambda: service.glossaries.add(new.name, _by_pair(new.dictionaries)))


@router.get("/glossaries")
def list_multilingual_glossaries(service: Shared) -> GlossaryList:
    return GlossaryList(glossaries=service.glossaries.all())


@router.get("/glossaries/{glossary_id}")
def get_multilingual_glossary(glossary_id: str, service: Shared) -> Glossary:
    return service.glossaries.get(glossary_id)


@router.patch("/glossaries/{glossary_id}", openapi_extra=described(GlossaryChange, JSON))
async def edit_glossary(glossary_id: str, request: Request, service: Shared) -> Glossary:
    """Entries are added to those that it has."""
    change = await read(request, GlossaryChange)
    dictionaries = await run_in_threadpool(_by_pair, change.dictionaries)
    return await run_in_threadpool(service.glossaries.change, glossary_id, change.name, dictionaries, merges=True)


router.delete("/glossaries/{glossary_id}", status_code=204)(delete_glossary)


@router.get("/glossaries/{glossary_id}/entries")
def dictionary_entries(glossary_id: str, source_lang: str, target_lang: str, service: Shared) -> Entries:
    source, target = primary_language(source_lang), primary_language(target_lang)
    entries = as_tsv(service.glossaries.terms(glossary_id, (source, target)))
    return Entries(
        dictionaries=[NewDictionary(source_lang=deepl_code(source), target_lang=deepl_code(target), entries=entries)]
    )


@router.put("/glossaries/{glossary_id}/dictionaries", openapi_extra=described(NewDictionary))
async def replace_dictionary(glossary_id: str, request: Request, service: Shared) -> Dictionary:
    new = await read(request, NewDictionary)
    terms = await run_in_threadpool(new.terms)
    await run_in_threadpool(service.glossaries.change, glossary_id, None, {new.pair: terms}, merges=False)
    return Dictionary(source_lang=new.pair[0], target_lang=new.pair[1], entry_count=len(terms))


@router.delete("/glossaries/{glossary_id}/dictionaries", status_code=204)
def delete_dictionary(glossary_id: str, source_lang: str, target_lang: str, service: Shared) -> None:
    pair = primary_language(source_lang), primary_language(target_lang)
    service.glossaries.terms(glossary_id, pair)  # refuses one that is not there
    service.glossaries.change(glossary_id, None, {pair: {}}, merges=False)
