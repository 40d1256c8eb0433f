"""All that the routes share."""

import asyncio
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from dynfact import DynfactError, Translator
from dynfact.languages.codes import is_same_pair
from dynfact.server import limits
from dynfact.server.database import Database
from dynfact.server.deepl.shelf import Shelf
from dynfact.server.glossaries import Glossaries
from dynfact.server.lanes import Lane
from dynfact.server.orders import Order
from dynfact.server.review.library import Library
from dynfact.server.targets import Target, Targets

Formality = Literal["formal", "informal"]

_SHORT = 500  # characters


class Service:
    """Short texts have a lane of their own, which runs beside that of files, and so never waits for one."""

    def __init__(self, source_lang: str, translators: Mapping[str, Translator], folder: Path) -> None:
        self.targets = Targets(source_lang, translators)
        self._database = Database(folder / "server.sqlite")
        self._short = Lane("short texts", limits.REQUESTS)
        self._long = Lane("files and long texts", limits.LONG_TASKS)
        self.glossaries = Glossaries(self._database)
        self.documents = Shelf(self._long)
        self.reviews = Library(self._database, self.targets, self._long)
        self.characters = 0
        """How many DeepL's routes have translated."""
        # Requests are batched only if they have the very same translator.
        self._variant = lru_cache(maxsize=16)(self._new_variant)

    def translator(
        self, target: Target, glossary_id: str | None, formality: Formality | None, split: bool = True
    ) -> Translator:
        if glossary_id:
            glossary = self.glossaries.get(glossary_id)
            own = glossary.source_lang, glossary.target_lang
            if not is_same_pair(own, (self.targets.source_lang, target.language)):
                raise DynfactError(f"the glossary is for {own[0]} to {own[1]}, and the request is not")
        if formality and not target.has_formality:
            raise DynfactError(f"'formality' is not supported for {target.name}")
        return self._variant(target, glossary_id or None, formality, split)

    def _new_variant(self, target: Target, glossary_id: str | None, formality: Formality, split: bool) -> Translator:
        terms = self.glossaries.terms(glossary_id) if glossary_id else None
        return target.translator.using(glossary=terms, formality=formality, split=split)

    async def fulfil(self, order: Order, request: Request) -> list[str]:
        """A client that has given up costs no more work."""
        (self._short if order.characters <= _SHORT else self._long).add(order)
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
        self._short.close()
        self._long.close()
        self._database.close()


async def _service_of(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service_of)]
