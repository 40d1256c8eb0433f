"""A memory's match, as our routes give it."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field


class Match(BaseModel):
    source: str
    translation: str
    percent: int
    differences: list[tuple[str, str]] = Field(
        description="From its source to ours, as runs of text that are same, removed or added."
    )


def matches_of(matches: Iterable[Any]) -> list[Match]:
    return [Match(**vars(match)) for match in matches]
