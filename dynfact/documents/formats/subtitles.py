"""SRT and WebVTT. The libraries find the cues; only their text is replaced, on as many lines as it had."""

import re
from collections.abc import Callable, Iterable
from html import unescape
from itertools import pairwise

import srt
import webvtt

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import Code, Parts, spell
from dynfact.documents.spans import tag_code
from dynfact.documents.wrapping import balance
from dynfact.documents.xml import escape
from dynfact.errors import DynfactError, first_line

_MARKUP = re.compile(r"(</?[A-Za-z][^<>\n]*>|<\d[\d:.]*>|\{(?:\\|[A-Za-z]:)[^{}\n]*\}|\\[Nh])")
_NEW_SPEAKER = re.compile(r"\s*(?:<[^<>]*>|\{[^{}]*\})*\s*(?:[-–—]|[A-Z]{2,}:|>>|&gt;&gt;)|\s*<v[ .]")
_TIMING = re.compile(r"\d[ \t]*-[ -] ?>[ \t]*\d+[:.,].*\n?")


@register("srt", ".srt", opening=r"(\d+[ \t]*\n)?\d+:\d\d:\d\d[,.]\d+ *--> *\d")
def read_srt(builder: Builder) -> None:
    try:
        cues = [cue.content.split("\n") for cue in srt.parse(re.sub(r"(?m)(?<![ \t])[ \t]+$", "", builder.text))]
    except (srt.SRTParseError, srt.TimestampParseError) as error:
        raise DynfactError(f"{builder.reading.path} is not valid SRT: {first_line(error)[:200]}") from error
    _add_cues(builder, cues, str, str)


@register("vtt", ".vtt", opening="WEBVTT")
def read_vtt(builder: Builder) -> None:
    try:
        cues = [cue.lines for cue in webvtt.from_string(builder.text.lstrip())]  # type: ignore[attr-defined]
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise DynfactError(f"{builder.reading.path} is not valid WebVTT: {first_line(error)}") from error
    _add_cues(builder, cues, unescape, escape)


def _add_cues(
    builder: Builder, cues: list[list[str]], decode: Callable[[str], str], encode: Callable[[str], str]
) -> None:
    text, timings = builder.text, list(_TIMING.finditer(builder.text))
    if len(timings) != len(cues):
        raise DynfactError(f"{builder.reading.path} has {len(timings)} timing lines, but {len(cues)} cues can be read")
    for timing, cue in zip(timings, cues, strict=True):
        spans = list(_locate(builder, cue, timing.end()))
        starts = [i for i, (start, end) in enumerate(spans) if not i or _NEW_SPEAKER.match(text, start, end)]
        for first, stop in pairwise([*starts, len(spans)]):
            content = " ".join(text[start:end] for start, end in spans[first:stop])
            parts = [_code(it) if index % 2 else decode(it) for index, it in enumerate(_MARKUP.split(content))]

            def write(translation: Parts, lines: int = stop - first) -> str:
                return spell(balance(translation, lines), encode)

            builder.segment(spans[first][0], spans[stop - 1][1], parts, write)


def _locate(builder: Builder, lines: list[str], place: int) -> Iterable[tuple[int, int]]:
    for line in filter(None, map(str.strip, lines)):
        start = builder.text.find(line, place)
        if start < 0 or builder.text[place:start].strip():
            raise builder.error(place, "this cue cannot be read")
        yield start, (place := start + len(line))


def _code(raw: str) -> Code:
    return tag_code(raw) if re.match("</?[A-Za-z]", raw) else Code(raw, "break" if raw == "\\N" else "mark")
