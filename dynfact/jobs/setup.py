"""What a translator was given, as reports and resume files record it."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from os import PathLike
from typing import Any

from dynfact.adaptation.fields import is_given
from dynfact.adaptation.methods import Method


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A new field's default must stand for what happened before there was such a field."""

    source_lang: str
    target_lang: str
    model: str
    context: int | None = None
    glossary: str | None = None
    memory: str | list[str] | None = None
    previous: list[str] | None = None
    cache: str | None = None
    formality: str | None = None
    term_repairs: bool = True
    beam: int | None = None
    beam_margin: float | None = None
    batch_size: int | None = None
    device: str = "auto"
    precision: str = "fp32"
    split: bool = True
    protect: bool = True
    adapt: tuple[Method, ...] | None = None
    """None if that was left to the translator."""

    @property
    def inputs(self) -> list[str]:
        """What may name files that are read."""
        memories = self.memory if isinstance(self.memory, list) else [self.memory]
        return [name for name in [self.model, self.glossary, *memories, *(self.previous or ())] if name]

    def to_dict(self) -> dict[str, Any]:
        """All of it, as JSON."""
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.beam_margin == math.inf:
            settings["beam_margin"] = "inf"
        return settings | {"adapt": {type(method).__name__: asdict(method) for method in self.adapt or ()}}

    def choices(self) -> dict[str, Any]:
        """Only what departs from the defaults, so that a later release's new settings do not change it."""
        settings = self.to_dict()
        chosen = {
            field.name: settings[field.name] for field in fields(self) if getattr(self, field.name) != field.default
        }
        if self.adapt is not None:
            chosen["adapt"] = {type(method).__name__: _choices_of(method) for method in self.adapt}
        return chosen


def _choices_of(method: Method) -> dict[str, Any]:
    values = {field: getattr(method, field.name) for field in fields(method)}
    return {
        field.name: value
        for field, value in values.items()
        if value != field.default or is_given(value) != is_given(field.default)
    }


def describe(given: object, entries: Iterable[object]) -> str | None:
    """A glossary or a memory by its path, or by its content if it was given as Python objects."""
    if not given:
        return None
    if isinstance(given, str | PathLike):
        return str(given)
    return f"given in Python, SHA-256 {hashlib.sha256(repr(list(entries)).encode()).hexdigest()}"
