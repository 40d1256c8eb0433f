"""Our own routes for texts: a translation with all that is known of it, and a correction."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from dynfact import DynfactError, Markup, __version__
from dynfact.server import limits
from dynfact.server.deepl.flagged import Sent
from dynfact.server.lanes import TranslationTask
from dynfact.server.problems import Body
from dynfact.server.review.review import Match
from dynfact.server.service import Formality, Shared

router = APIRouter()


class Languages(Body):
    model_config = ConfigDict(extra="forbid")

    source_lang: str | None = Field(None, max_length=35, description="The server's, if it is left out.")
    target_lang: str | None = Field(None, max_length=35, description="The server's first, if it is left out.")


class Text(Languages):
    text: str = Field(description="One document. Each line, or each block of markup, is a segment.")
    context: str = Field("", description="Source text that comes before it.")
    markup: Literal["html", "xml"] | None = None
    formality: Formality | None = None
    glossary_id: str | None = Field(None, description="From /v2/glossaries.")


class Segment(BaseModel):
    source: str
    text: str
    confidence: int = Field(description="From 0 to 100. The lower it is, the more the text needs reading.")
    flags: list[str] = Field(description="What is still wrong with the text.")
    repairs: list[str] = Field(description="What went wrong and was put right.")
    missed_terms: list[str]
    is_from_memory: bool
    match: int | None = Field(description="How well the memory matches the source, from 0 to 100.")
    matches: list[Match]


class Translation(BaseModel):
    text: str
    segments: list[Segment] = Field(description="In their texts, labels such as <1> stand for tags.")


@router.post("/translate")
async def translate_text(asked: Text, request: Request, service: Shared) -> Translation:
    """A translation with its confidence, flags and memory matches."""

    def new_order() -> TranslationTask:
        target = service.targets.find(asked.source_lang, asked.target_lang)
        translator = service.translator(target, asked.glossary_id, asked.formality)
        return service.task([translator.open_text(asked.text, Markup(kind=asked.markup), asked.context)])

    order = await run_in_threadpool(new_order)
    (text,) = await service.fulfil(order, request)
    return Translation(text=text, segments=[Segment(**row.saved_draft()) for row in order.sheets[0].rows])


class Correction(Languages):
    source: str = Field(min_length=1, max_length=limits.SEGMENT_CHARACTERS)
    translation: str = Field(min_length=1, max_length=limits.SEGMENT_CHARACTERS)


class Remembered(BaseModel):
    remembered: int


@router.post("/corrections", status_code=201)
def add_correction(correction: Correction, service: Shared) -> Remembered:
    """It is on the disk when this answers, and applies to every client's next request."""
    target = service.targets.find(correction.source_lang, correction.target_lang)
    pair = correction.source.strip(), correction.translation.strip()
    if not all(pair):
        raise DynfactError("a correction needs a source and a translation")
    return Remembered(remembered=target.translator.remember([pair]))


@router.get("/flagged")
async def list_flagged(service: Shared) -> list[Sent]:
    """The latest segments that went out through DeepL's API with a flag. A restart forgets them."""
    return service.flagged.latest_first()


@router.delete("/flagged", status_code=204)
async def clear_flagged(service: Shared) -> None:
    service.flagged.clear()


class Offer(BaseModel):
    language: str
    name: str
    has_formality: bool = False


class About(BaseModel):
    version: str
    source: Offer
    targets: list[Offer]
    upload_bytes: int = Field(description="The most that one upload may have.")
    flags: dict[str, str] = Field(description="What each flag means, in words.")


@router.get("/about")
def about(service: Shared) -> About:
    targets = service.targets
    return About(
        version=__version__,
        source=Offer(language=targets.source_lang, name=targets.source_name),
        targets=[
            Offer(language=it.language, name=it.name, has_formality=it.has_formality)
            for it in targets.by_language.values()
        ],
        upload_bytes=limits.UPLOAD_BYTES,
        flags=FLAGS,
    )


# The flags, as a translator would be told of them.

FLAGS = {
    "empty": "Nothing came back, so this is the source",
    "short": "Far too short: something may be left out",
    "cut-off": "Cut off before its end",
    "loop": "Repeats itself",
    "unknown": "A character may be missing",
    "placeholder": "Check where the placeholders stand",
    "amount": "An amount or its currency is missing",
    "number": "A number is missing, changed or added",
    "time": "A time of day is missing, changed or added",
    "date": "A month or weekday is missing, changed or added",
    "unit": "A unit of measure has changed",
    "negation": "A negation may be lost or added",
    "invented": "A label came out as a whole sentence",
    "guessed": "The model could only guess at this label",
    "term": "A glossary term is missing",
    "forbidden": "Uses a translation that the glossary forbids",
    "old-fact": "May say what the memory's match says, and not what the source does",
    "same-as-match": "The same as the memory's match, though the source differs",
    "changed-word": "The memory's match may have cost it a word, or changed one",
    "ambiguous": "The memory has several translations of this: check that this one fits here",
    "unsure-pair": "Stood here in the earlier translation, but may belong to another segment",
    "untranslated": "Wholly or partly in the source language",
    "malformed": "The model's reply was not one translation",
    "address": "Addresses the reader in the other form",
    "dropped": "Part of the source may be left out",
    "plural": "Check the plural form",
    "fragments": "Translated in pieces: check that they fit together",
    "bad-message": "Not a valid ICU message, so it was left as it is",
    "too-long": "Too long for its place",
    "too-fast": "Too long to read in its time",
}
