"""All that the routes share."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from dynfact import DynfactError, Model, Translator, Worksheet
from dynfact.server import limits
from dynfact.server.database import Database
from dynfact.server.deepl.flagged import FlaggedList
from dynfact.server.deepl.glossaries import Glossaries
from dynfact.server.deepl.pending_documents import PendingDocuments
from dynfact.server.lanes import Lane, TranslationTask
from dynfact.server.review.library import Library
from dynfact.server.targets import Target, Targets

Formality = Literal["formal", "informal"]

_SHORT_CHARACTERS, _SHORT_SEGMENTS = 500, 20


class Pace(NamedTuple):
    """Factors on the text in a task's turn, and in a batch of short requests. A faster model is given more at once."""

    turn: int = 1
    batch: int = 1

    @classmethod
    def of(cls, model: Model) -> "Pace":
        batch = 1 if model.network.device.type == "cpu" else 8
        return cls(batch * (1 if model.tuned.is_chat_model else 8), batch)


class Service:
    """Short texts have a lane of their own, which runs beside that of files, and so never waits for one."""

    def __init__(self, source_lang: str, translators: Mapping[str, Translator], folder: Path, pace: Pace) -> None:
        self._pace = pace
        self.targets = Targets(source_lang, translators)
        self._database = Database(folder / "server.sqlite")
        self.short_lane = Lane("short texts", limits.REQUESTS, pace.batch)
        self.long_lane = Lane("files and long texts", limits.LONG_TASKS)
        self.glossaries = Glossaries(self._database)
        self.documents = PendingDocuments(self.long_lane)
        self.reviews = Library(self._database, self.targets, self.long_lane)
        self.flagged = FlaggedList()
        self.characters = 0
        """How many DeepL's routes have translated."""
        # Requests are batched only if they have the very same translator.
        self._variant = lru_cache(maxsize=16)(self._new_variant)

    def translator(
        self, target: Target, glossary_id: str | None, formality: Formality | None, split: bool = True
    ) -> Translator:
        pair, glossary = self.targets.glossary_pair(target), None
        if glossary_id:
            if not (edition := self.glossaries.edition(glossary_id, pair)):
                raise DynfactError(f"the glossary has no terms for {pair[0]} to {pair[1]}")
            glossary = glossary_id, edition
        if formality and not target.has_formality:
            raise DynfactError(f"'formality' is not supported for {target.name}")
        return self._variant(target, glossary, formality, split)

    def _new_variant(
        self, target: Target, glossary: tuple[str, str] | None, formality: Formality | None, split: bool
    ) -> Translator:
        """A glossary comes with its edition, so that a change to it makes a new translator."""
        terms = self.glossaries.terms(glossary[0], self.targets.glossary_pair(target)) if glossary else None
        return target.translator.using(glossary=terms, formality=formality, split=split)

    def task(self, sheets: Sequence[Worksheet]) -> TranslationTask:
        return TranslationTask(sheets, self._pace.turn)

    async def fulfil(self, order: TranslationTask, request: Request) -> list[str]:
        """A client that has given up costs no more work."""
        segments = sum(len(sheet.rows) for sheet in order.sheets)
        is_short = order.characters <= _SHORT_CHARACTERS and segments <= _SHORT_SEGMENTS
        (self.short_lane if is_short else self.long_lane).add(order)
        result, departure = asyncio.wrap_future(order.result), asyncio.ensure_future(request.receive())
        try:
            either: list[asyncio.Future] = [result, departure]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise ClientDisconnect
            return [written.decode() for written in result.result()]
        finally:
            result.cancel()
            departure.cancel()

    def close(self) -> None:
        self.short_lane.close()
        self.long_lane.close()
        self._database.close()


async def _service_of(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service_of)]
