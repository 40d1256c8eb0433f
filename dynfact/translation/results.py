"""What a translation gives back."""

from dataclasses import dataclass, field

from dynfact.adaptation.adadpi.settings import LearningReport
from dynfact.adaptation.denoising.settings import AdaptationReport


@dataclass(frozen=True)
class MemoryMatch:
    source: str
    translation: str
    percent: int
    differences: tuple[tuple[str, str], ...]
    """From its source to ours, as runs of text that are `same`, `removed` or `added`."""


@dataclass(frozen=True)
class Segment:
    source: str
    text: str
    flags: tuple[str, ...] = ()
    """What is still wrong with the text."""
    repairs: tuple[str, ...] = ()
    """What went wrong and was put right."""
    missed_terms: tuple[str, ...] = ()
    """The glossary's source terms that the text has no translation of."""
    match: int | None = None
    """How well the memory matches the source, from 0 to 100."""
    matches: tuple[MemoryMatch, ...] = ()
    """The best for the whole segment, or for each of its sentences that has one."""
    is_from_memory: bool = False
    """True if all of the text is a person's translation."""
    confidence: int = field(default=100, compare=False)
    """From 0 to 100. The lower it is, the more the text needs reading."""
    is_approved: bool = False
    """True if a person made it for this very key or place, and not only for the same source text."""


@dataclass(frozen=True)
class Translation:
    """One document, with a segment for each one that went in."""

    segments: list[Segment]
    adaptation: AdaptationReport | None = None
    learning: LearningReport | None = None

    @property
    def lines(self) -> list[str]:
        return [segment.text for segment in self.segments]
