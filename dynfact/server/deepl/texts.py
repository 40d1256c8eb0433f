"""Translating texts, and what the server says of itself."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from dynfact import Markup
from dynfact.languages.codes import primary_language
from dynfact.server import limits
from dynfact.server.deepl.parameters import Choices, Tags, described, read
from dynfact.server.lanes import TranslationTask
from dynfact.server.problems import Body
from dynfact.server.service import Service, Shared

router = APIRouter()

_UNLIMITED = 10**12


class Texts(Choices):
    text: list[str] = Field(min_length=1, max_length=limits.TEXTS, examples=[["The lamp is old."]])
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


class Translations(BaseModel):
    translations: list[Translated]


@router.post("/translate", openapi_extra=described(Texts), response_model_exclude_none=True)
async def translate(request: Request, service: Shared) -> Translations:
    """Each text is translated on its own."""
    asked = await read(request, Texts)
    written = await service.fulfil(await run_in_threadpool(asked.order, service), request)
    service.characters += sum(map(len, asked.text))
    return Translations(
        translations=[
            Translated(
                detected_source_language=primary_language(service.targets.source_lang).upper(),
                text=text,
                billed_characters=len(source) if asked.show_billed_characters else None,
                model_type_used=asked.model_type and asked.model_type.removeprefix("prefer_"),
            )
            for source, text in zip(asked.text, written, strict=True)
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
        return [Language(language=primary_language(targets.source_lang).upper(), name=targets.source_name)]
    return [
        Language(language=it.language.replace("_", "-").upper(), name=it.name, supports_formality=it.has_formality)
        for it in targets.by_language.values()
    ]


class Usage(BaseModel):
    character_count: int
    character_limit: int


@router.get("/usage")
@router.post("/usage", include_in_schema=False)
async def usage(service: Shared) -> Usage:
    """What has been translated since the server started. There is no quota."""
    return Usage(character_count=service.characters, character_limit=_UNLIMITED)
