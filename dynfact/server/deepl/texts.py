"""Translating texts, and what the server says of itself."""

from itertools import chain
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from dynfact import Markup
from dynfact.server import limits
from dynfact.server.deepl.flagged import DESCRIPTION, Flagged, flagged_in
from dynfact.server.deepl.languages import deepl_code, offered
from dynfact.server.deepl.parameters import Choices, Tags, described, read
from dynfact.server.lanes import TranslationTask
from dynfact.server.problems import Body
from dynfact.server.service import Service, Shared

router = APIRouter()

_UNLIMITED = 10**12


class Texts(Choices):
    text: list[str] = Field(min_length=1, max_length=limits.TEXTS)
    context: str = Field("", description="Text that comes before each of the texts. It is read, and not returned.")
    split_sentences: Literal["0", "1", "nonewlines"] | None = None
    tag_handling: Literal["xml", "html"] | None = None
    outline_detection: bool = True
    ignore_tags: Tags = Field([])
    splitting_tags: Tags = Field([])
    non_splitting_tags: Tags = Field([])
    show_billed_characters: bool = False
    preserve_formatting: bool = Field(False, description="It has no effect.")
    model_type: Literal["quality_optimized", "prefer_quality_optimized", "latency_optimized"] | None = Field(
        None, description="It has no effect: the server has one model."
    )

    def order(self, service: Service) -> TranslationTask:
        translator = self.translator(service, split=self.split_sentences != "0")
        markup = Markup(
            kind=self.tag_handling,
            joins_lines=self.split_sentences in ("0", "nonewlines"),
            ignored=self.ignore_tags,
            splitting=self.splitting_tags,
            inline=self.non_splitting_tags,
            detects_outline=self.outline_detection,
        )
        return service.task([translator.open_text(text, markup, self.context) for text in self.text])


class Translated(BaseModel):
    detected_source_language: str
    text: str
    billed_characters: int | None = None
    model_type_used: str | None = None
    dynfact_flagged: list[Flagged] | None = Field(None, description=DESCRIPTION)


class Translations(BaseModel):
    translations: list[Translated]


@router.post("/translate", openapi_extra=described(Texts), response_model_exclude_none=True)
async def translate(request: Request, service: Shared) -> Translations:
    """Each text is translated on its own."""
    asked = await read(request, Texts)
    order = await run_in_threadpool(asked.order, service)
    written, flagged = await service.fulfil(order, request), list(map(flagged_in, order.sheets))
    service.flagged.add(chain(*flagged), asked.target_lang)
    service.characters += sum(map(len, asked.text))
    return Translations(
        translations=[
            Translated(
                detected_source_language=deepl_code(service.targets.source_lang).upper(),
                text=text,
                billed_characters=len(source) if asked.show_billed_characters else None,
                model_type_used=asked.model_type and asked.model_type.removeprefix("prefer_"),
                dynfact_flagged=own or None,
            )
            for source, text, own in zip(asked.text, written, flagged, strict=True)
        ]
    )


class Side(Body):
    type: Literal["source", "target"] = "source"


class Language(BaseModel):
    language: str
    name: str
    supports_formality: bool | None = None


@router.get("/languages", response_model_exclude_none=True)
@router.post("/languages", response_model_exclude_none=True, include_in_schema=False)
async def languages(request: Request, service: Shared, type: Literal["source", "target"] = "source") -> list[Language]:
    targets = service.targets
    if (await read(request, Side)).type == "source":  # the official client sends it in the body of a GET
        return [Language(language=deepl_code(targets.source_lang).upper(), name=targets.source_name)]
    return [
        Language(language=tag.upper(), name=name, supports_formality=it.has_formality)
        for tag, name, it in offered(targets)
    ]


class Usage(BaseModel):
    character_count: int
    character_limit: int


@router.get("/usage")
@router.post("/usage", include_in_schema=False)
async def usage(service: Shared) -> Usage:
    """What has been translated since the server started. There is no quota."""
    return Usage(character_count=service.characters, character_limit=_UNLIMITED)
