"""What is kept of each segment of a review, and what the page is told of it."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field
from rapidfuzz.distance import Levenshtein

from dynfact import Worksheet

Runs = list[tuple[str, str]]

_WORD = re.compile(r"\w+|\s+|.")


@dataclass
class Progress:
    """What a review knows of a segment besides what its worksheet does."""

    revision: int = 0
    has_draft: bool = False
    previous: str | None = None
    """Its draft before a confirmation changed that."""
    is_stale: bool = False
    """True if a confirmation bears on it, and it has not been translated since."""
    is_news: bool = False
    """True if it has been confirmed, and the segments that it bears on have not been found yet."""
    edited: int = 0
    """The revision at which a person last changed it."""


class Match(BaseModel):
    source: str
    translation: str
    percent: int
    differences: Runs = Field(description="From its source to ours, as runs of text that are same, removed or added.")


class SegmentView(BaseModel):
    index: int
    revision: int
    line: int
    key: str = Field(description="What a catalogue calls its string.")
    state: Literal["waiting", "draft", "edited", "confirmed"]
    source: str
    text: str
    tags: dict[str, str] = Field(description="What a translation must hold, each with how the file spells it.")
    source_terms: list[tuple[int, int, str]] = Field(description="Start, end, and term or missed, in code points.")
    text_terms: list[tuple[int, int, str]]
    missed_terms: list[str]
    flags: list[str]
    confidence: int | None = Field(description="Of a draft.")
    is_from_memory: bool
    matches: list[Match]
    is_stale: bool = Field(description="True if it is about to be translated again.")
    changes: Runs | None = Field(description="What a confirmation changed in it, as same, removed and added text.")


def keys_of(sheet: Worksheet) -> list[str]:
    """By source, and not by place, so that work survives a release that cuts the file a little differently."""
    seen: Counter[str] = Counter()
    keys = []
    for row in sheet.rows:
        seen[row.source] += 1
        keys.append(f"{hashlib.sha256(row.source.encode()).hexdigest()[:20]}-{seen[row.source]}")
    return keys


def view_of(sheet: Worksheet, index: int, progress: Progress) -> SegmentView:
    row = sheet.rows[index]
    draft, terms = row.draft if row.edit is None else None, row.terms()
    missed = terms.missed or list(draft.missed_terms if draft else ())  # or one that a correction has taught
    is_changed = draft and progress.previous not in (None, draft.text)
    return SegmentView(
        index=index,
        revision=progress.revision,
        line=row.line,
        key=row.key,
        state="confirmed" if row.is_confirmed else "draft" if draft else "waiting" if row.text is None else "edited",
        source=row.source,
        text=row.text or "",
        tags=row.tags,
        source_terms=terms.in_source,
        text_terms=terms.in_text,
        missed_terms=missed,
        flags=[flag for flag in row.flags if flag != "term" or not missed],
        confidence=draft.confidence if draft else None,
        is_from_memory=bool(draft and draft.is_from_memory),
        matches=[Match(**vars(it)) for it in row.draft.matches] if row.draft and not row.is_confirmed else [],
        is_stale=bool(draft and progress.is_stale),
        changes=list(_differences(progress.previous or "", row.text or "")) if is_changed else None,
    )


def _differences(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    for kind, start, end, new_start, new_end in Levenshtein.opcodes(before, after).as_list():
        gone, come = "".join(before[start:end]), "".join(after[new_start:new_end])
        runs = [("same", come)] if kind == "equal" else [("removed", gone), ("added", come)]
        yield from (run for run in runs if run[1])
