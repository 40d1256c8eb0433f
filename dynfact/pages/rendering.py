"""Filling the page's template. Whatever comes from a document is escaped there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined

from dynfact.documents.spans import LETTER
from dynfact.terms.glossary import Glossary
from dynfact.terms.occurrences import find_term, missing

Mark = tuple[int, int, str]
"""A stretch of a text, and its class."""

_UNIT = regex.compile(rf"{LETTER}+|\S")
_MOST_COMPARED = 2000  # words; comparing takes their square


@dataclass
class Row:
    label: str
    cells: list[list[tuple[str, str]]]
    """Each is runs of text with their classes."""
    flags: Sequence[str] = ()
    notes: Sequence[str] = ()
    kinds: Sequence[str] = ()
    """The filters that keep it."""
    matches: Sequence[dict[str, Any]] = ()
    """From the memory, as the JSON report has them."""
    confidence: int | None = None


@dataclass
class Section:
    name: str
    about: str = ""
    rows: list[Row] = field(default_factory=list)


def runs(text: str, marks: Iterable[Mark]) -> list[tuple[str, str]]:
    classes = [""] * len(text)
    for start, end, name in marks:
        classes[start:end] = [it if name in it else f"{it} {name}".strip() for it in classes[start:end]]
    grouped = groupby(zip(text, classes, strict=True), key=lambda it: it[1])
    return [("".join(character for character, _ in run), name) for name, run in grouped]


def term_marks(
    glossary: Glossary | None, source: str, targets: Sequence[str]
) -> tuple[list[Mark], list[list[Mark]], list[list[str]]]:
    """Marks for the source and for each target, and what each target lacks."""
    matches, language = (glossary.find(source), glossary.target_lang) if glossary else ([], "")
    lost = [missing(matches, target, language) for target in targets]
    return (
        [(it.start, it.end, "missed" if any(it in own for own in lost) else "term") for it in matches],
        [[(*span, "term") for it in matches for span in find_term(it.term, target, language)] for target in targets],
        [[f"{it.term.source} → {it.term.targets[0]}" for it in own] for own in lost],
    )


def differences(text: str, other: str) -> list[Mark]:
    """The words of `text` that `other` does not have there."""
    ours, theirs = list(_UNIT.finditer(text)), _UNIT.findall(other)
    if text == other or len(ours) + len(theirs) > _MOST_COMPARED:
        return []
    changes = SequenceMatcher(None, [it[0] for it in ours], theirs, autojunk=False).get_opcodes()
    return [(ours[a].start(), ours[b - 1].end(), "diff") for kind, a, b, *_ in changes if kind != "equal" and b > a]


def render(has_confidence: bool = False, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader("dynfact.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(content, has_confidence=has_confidence)
