"""A turn is what one speaker says in one cue. Most cues have only one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from dynfact.documents.markup import Code, Parts, merged, plain_text
from dynfact.documents.spans import Span, tag_code

MARKUP = re.compile(r"(</?[A-Za-z][^<>\n]*>|<\d[\d:.]*>|\{(?:\\|[A-Za-z]:)[^{}\n]*\}|\\[Nh])")

_NEW_SPEAKER = re.compile(r"\s*(?:<[^<>]*>|\{[^{}]*\})*\s*(?:[-–—]|[A-Z]{2,}:|>>|&gt;&gt;)")
_VOICE = re.compile(r"\s*<v[ .][^<>]*>")
_SUNG = re.compile(r"[♩♪♫♬🎵🎶]|^#\s|\s#$")


@dataclass(frozen=True)
class Turn:
    start: int
    end: int
    parts: Parts
    lines: int
    shown: tuple[float, float]
    """When its cue appears and goes, in seconds."""
    share: float
    """Of its cue's text, and so of its time."""
    has_new_speaker: bool
    voice: str
    """The WebVTT tag that names its speaker, if it has one."""
    is_lyrics: bool

    @property
    def text(self) -> str:
        return plain_text(self.parts).strip()


def turns_of(text: str, spans: list[Span], shown: tuple[float, float], decode: Callable[[str], str]) -> Iterator[Turn]:
    """`spans` are the places of a cue's lines."""
    lines = [text[start:end] for start, end in spans]
    visible = [decode(MARKUP.sub("", line)).strip() for line in lines]
    starts = [index for index, line in enumerate(lines) if not index or _NEW_SPEAKER.match(line) or _VOICE.match(line)]
    cue_length = max(1, sum(map(len, visible)))
    for first, stop in pairwise([*starts, len(lines)]):
        is_lyrics, voice = _are_lyrics(lines[first], visible[first:stop]), _VOICE.match(lines[first])
        parts: list[str | Code] = []
        for line in lines[first:stop]:
            if parts:
                parts.append(Code("\n", "break") if is_lyrics else " ")
            parts += [_code(it) if index % 2 else decode(it) for index, it in enumerate(MARKUP.split(line))]
        yield Turn(
            start=spans[first][0],
            end=spans[stop - 1][1],
            parts=merged(parts),
            lines=stop - first,
            shown=shown,
            share=sum(map(len, visible[first:stop])) / cue_length,
            has_new_speaker=bool(_NEW_SPEAKER.match(lines[first])),
            voice=voice[0] if voice else "",
            is_lyrics=is_lyrics,
        )


def _are_lyrics(first_line: str, visible: list[str]) -> bool:
    """They have a note or a `#`, or are set as verse: in italics, each line with a capital and no full stop."""
    is_verse = all(line[:1].isupper() and not line.isupper() and not line.endswith(".") for line in visible)
    return any(map(_SUNG.search, visible)) or (len(visible) > 1 and is_verse and "<i>" in first_line)


def _code(raw: str) -> Code:
    return tag_code(raw) if re.match("</?[A-Za-z]", raw) else Code(raw, "break" if raw == "\\N" else "mark")
