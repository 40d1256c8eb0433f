"""What both reports are made of: rows of marked text, plots, and the template, which escapes all document text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dynfact.terms.glossary import Glossary
from dynfact.terms.occurrences import find_term, missing

Mark = tuple[int, int, str]
"""The start and end of a span of text, and its CSS class."""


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


def render(has_confidence: bool = False, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader("dynfact.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(content, has_confidence=has_confidence)


# Plots as coordinates for the page's SVG. They are text, so they stay sharp and their bars can be links.

_WIDTH, _HEIGHT = 560, 170


@dataclass
class Plot:
    title: str
    across: str
    count: int
    low: float
    high: float
    bars: list[dict] = field(default_factory=list)
    lines: list[dict] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def spanning(cls, title: str, across: str, count: int, values: Sequence[float]) -> "Plot":
        """Zero is always on the axis."""
        finite = [0.0, *filter(math.isfinite, values)]
        low, high = min(finite), max(finite) if any(finite) else 1.0
        step = _round_step(high - low)
        return cls(title, across, count, math.floor(low / step) * step, math.ceil(high / step) * step)

    def x(self, place: float) -> float:
        return round(_WIDTH * place / self.count, 2)

    def y(self, value: float) -> float:
        return round(_HEIGHT * (self.high - value) / (self.high - self.low), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = _round_step(self.high - self.low)
        steps = range(math.ceil(self.low / step - 1e-6), math.floor(self.high / step + 1e-6) + 1)
        return [(self.y(it * step), f"{it * step:.3g}") for it in steps]

    def add_bar(self, place: float, value: float, kind: str, label: str, section: int, width: float = 0.8) -> None:
        if math.isfinite(value):
            top, bottom = sorted([self.y(0), self.y(value)])
            shape = {
                "x": self.x(place + 0.1),
                "y": top,
                "width": max(self.x(width), 0.3),
                "height": max(bottom - top, 0.5),
            }
            self.bars.append(shape | {"kind": kind, "label": label, "section": section})

    def add_line(self, values: Sequence[float | None], kind: str) -> None:
        points = (
            f"{self.x(place + 0.5)},{self.y(it)}"
            for place, it in enumerate(values)
            if it is not None and math.isfinite(it)
        )
        self.lines.append({"points": " ".join(points), "kind": kind})


def _round_step(span: float) -> float:
    power = 10 ** math.floor(math.log10(span / 4))
    return next(factor * power for factor in (1, 2, 5, 10) if span / (factor * power) <= 6)
