"""What a translator was given, as reports and resume files record it."""

import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from dynfact.adaptation.fields import all_values, changed_values
from dynfact.adaptation.methods import Method
from dynfact.decoding.settings import Search
from dynfact.translation.settings import Checks

_Values = Callable[[Any], dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The settings of a job. A new field's default must stand for what happened before there was such a field."""

    source_lang: str
    target_lang: str
    model: str
    glossary: str | None = None
    memory: str | list[str] | None = None
    previous: list[str] | None = None
    cache: str | None = None
    formality: str | None = None
    search: Search = field(default_factory=Search)
    checks: Checks = field(default_factory=Checks)
    device: str = "auto"
    precision: str = "fp32"
    adapt: tuple[Method, ...] | None = None
    """None if that was left to the translator."""

    @property
    def inputs(self) -> list[str]:
        """What may name files that are read."""
        memories = self.memory if isinstance(self.memory, list) else [self.memory]
        return [name for name in [self.model, self.glossary, *memories, *(self.previous or ())] if name]

    def to_dict(self) -> dict[str, Any]:
        """Return all of it as JSON."""
        return self._stored(all_values) | {"adapt": self._methods(all_values)}

    def choices(self) -> dict[str, Any]:
        """Return only what departs from the defaults, so that a later release's new settings do not change it."""
        return self._stored(changed_values) | ({} if self.adapt is None else {"adapt": self._methods(changed_values)})

    def _stored(self, values_of: _Values) -> dict[str, Any]:
        """The fields of `search` and `checks` are stored beside the others."""
        values = values_of(self) | values_of(self.search) | values_of(self.checks)
        nested = ("search", "checks", "adapt")
        return {name: "inf" if value == math.inf else value for name, value in values.items() if name not in nested}

    def _methods(self, values_of: _Values) -> dict[str, Any]:
        return {type(method).__name__: values_of(method) for method in self.adapt or ()}


def describe(given: object, entries: Iterable[object]) -> str | None:
    """A glossary or a memory by its path, or by its content if it was given as Python objects."""
    if not given:
        return None
    if isinstance(given, str | PathLike):
        return str(given)
    return f"given in Python, SHA-256 {hashlib.sha256(repr(list(entries)).encode()).hexdigest()}"
