"""SRT and WebVTT. The libraries find the cues; only their text is replaced."""

import re
from collections.abc import Callable, Iterator
from html import unescape

import srt
import webvtt

from dynfact.errors import DynfactError, first_line
from dynfact.formats.document import Builder
from dynfact.formats.registry import register
from dynfact.formats.subtitles.passages import Passage
from dynfact.formats.subtitles.turns import MARKUP, Turn, join_sentences, turns_of
from dynfact.formats.xml import escape
from dynfact.text.spans import Span

_TIMING = r"(?m)^[ \t]*({0})[ \t]*-[ -] ?>[ \t]*({0}).*\n?"
_SRT_TIMING = re.compile(_TIMING.format(r"\d+(?:[:.,，．。：]\d*){2,3}"))
_VTT_TIMING = re.compile(_TIMING.format(r"(?:\d+:)?[0-5]?\d:[0-5]\d\.\d{3}"))
_LIKE_TIMING = re.compile(r"(?m)^[ \t]*\w{1,3}:\w{1,3}[:.,][\w:.,]{0,12}[ \t]*[-–—]+ ?>")
_ARROW = re.compile(r"(?<=-[ -])(?= ?>)")
_HAS_TEXT = re.compile(r"[ \t]*\S")
_WORD_JOINER = "\u2060"


@register("srt", ".srt", opening=r"(\d+[ \t]*\n)?\d+:\d\d:\d\d[,.]\d+ *--> *\d")
def read_srt(builder: Builder) -> None:
    timings, text = _timings(builder, _SRT_TIMING), re.sub(r"(?m)(?<![ \t])[ \t]+$", "", builder.text)
    try:
        cues = [cue.content.split("\n") for cue in srt.parse(text)]
    except srt.SRTParseError as error:
        stray = error.unmatched_content.strip().partition("\n")[0]
        place = builder.text.find(stray, error.expected_start)
        raise builder.error(place, "not valid SRT: expected a cue's number and times") from error
    _add_cues(builder, timings, cues, str, _inert)


@register("vtt", ".vtt", opening="WEBVTT")
def read_vtt(builder: Builder) -> None:
    timings = _timings(builder, _VTT_TIMING)
    try:
        cues = [cue.lines for cue in webvtt.from_string(builder.text.lstrip())]  # type: ignore[attr-defined]
    except webvtt.errors.MalformedFileError as error:
        raise builder.error(0, "not valid WebVTT: the file must begin with WEBVTT") from error
    except webvtt.errors.MalformedCaptionError as error:
        raise DynfactError(f"{builder.options.path} is not valid WebVTT: {first_line(error)}") from error
    # The library passes over some cues without text, so all of those are left out.
    timings = [timing for timing in timings if _HAS_TEXT.match(builder.text, timing.end())]
    _add_cues(builder, timings, list(filter(None, cues)), unescape, lambda text: _inert(escape(text)))


def _inert(text: str) -> str:
    """SRT has no escapes. An invisible character keeps text from being read as a tag or a timing."""
    text = MARKUP.sub(lambda found: found[0][0] + _WORD_JOINER + found[0][1:], text)
    return _ARROW.sub(_WORD_JOINER, text)


def _timings(builder: Builder, timing: re.Pattern[str]) -> list[re.Match[str]]:
    """The libraries would take a cue with a mistyped time for text, or pass over it."""
    for line in _LIKE_TIMING.finditer(builder.text):
        if not timing.match(builder.text, line.start()):
            raise builder.error(line.start(), "these times cannot be read")
    return list(timing.finditer(builder.text))


def _seconds(time: str) -> float:
    """WebVTT may leave out the hours, and SRT the milliseconds."""
    fields = re.split(r"\D", time)
    fraction = fields.pop() if len(fields) == 4 or "." in time or "," in time else ""
    return sum(float(field or 0) * 60**power for power, field in enumerate(reversed(fields))) + float(f"0.{fraction}")


def _add_cues(
    builder: Builder,
    timings: list[re.Match[str]],
    cues: list[list[str]],
    decode: Callable[[str], str],
    encode: Callable[[str], str],
) -> None:
    turns: list[Turn] = []
    for timing, cue in zip(timings, cues, strict=False):
        lines = list(_locate(builder, cue, timing.end()))
        turns += turns_of(builder.text, lines, (_seconds(timing[1]), _seconds(timing[2])), decode)
    if len(timings) != len(cues):
        place = timings[len(cues)].start() if len(timings) > len(cues) else len(builder.text)
        raise builder.error(place, "this cue cannot be read")
    language = builder.options.language
    for group in join_sentences(turns, language) if builder.options.to_translate else ([turn] for turn in turns):
        passage = Passage(builder.text, group, language, encode)
        builder.segment(group[0].start, group[-1].end, passage.parts, passage.write, check=passage.check)


def _locate(builder: Builder, lines: list[str], place: int) -> Iterator[Span]:
    for line in filter(None, map(str.strip, lines)):
        start = builder.text.find(line, place)
        if start < 0 or builder.text[place:start].strip():
            raise builder.error(place, "this cue cannot be read")
        yield start, (place := start + len(line))
