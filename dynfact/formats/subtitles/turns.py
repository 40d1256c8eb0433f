"""Turns, each of which is what one speaker says in one cue, and joining those that a sentence runs over."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex

from dynfact.formats.html.superscripts import with_annotations_at_the_end
from dynfact.text.markup import Code, Parts, merged, partners, plain_text
from dynfact.text.spans import Span, tag_code
from dynfact.text.words import ANY_WORD, is_content

MARKUP = re.compile(r"(</?[A-Za-z][^<>\n]*>|<\d[\d:.]*>|\{(?:\\|[A-Za-z]:)[^{}\n]*\}|\\[Nh])")
_RUBY_TEXT = r"<rt(?:\.[^<>\n]*)?>(?:[^<\n]|<(?!/?rt|/ruby))*+(?:</rt>)?"
_CODE = re.compile(f"({_RUBY_TEXT}|{MARKUP.pattern[1:]}")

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
    visible = [decode(_CODE.sub("", line)).strip() for line in lines]
    starts = [index for index, line in enumerate(lines) if not index or _NEW_SPEAKER.match(line) or _VOICE.match(line)]
    cue_length = max(1, sum(map(len, visible)))
    for first, stop in pairwise([*starts, len(lines)]):
        is_lyrics, voice = _are_lyrics(lines[first], visible[first:stop]), _VOICE.match(lines[first])
        parts: list[str | Code] = []
        for line in lines[first:stop]:
            if parts:
                parts.append(Code("\n", "break") if is_lyrics else " ")
            parts += [_code(it) if index % 2 else decode(it) for index, it in enumerate(_CODE.split(line))]
        yield Turn(
            start=spans[first][0],
            end=spans[stop - 1][1],
            parts=with_annotations_at_the_end(parts),
            lines=stop - first,
            shown=shown,
            share=sum(map(len, visible[first:stop])) / cue_length,
            has_new_speaker=bool(_NEW_SPEAKER.match(lines[first])),
            voice=voice[0] if voice else "",
            is_lyrics=is_lyrics,
        )


def _are_lyrics(first_line: str, visible: list[str]) -> bool:
    """Lyrics have a note or a `#`, or are set as verse: in italics, each line with a capital and no full stop."""
    is_verse = all(line[:1].isupper() and not line.isupper() and not line.endswith(".") for line in visible)
    return any(map(_SUNG.search, visible)) or (len(visible) > 1 and is_verse and "<i>" in first_line)


def _code(raw: str) -> Code:
    if re.match(_RUBY_TEXT, raw):
        return Code(raw, "mark", "rt")
    return tag_code(raw) if re.match("</?[A-Za-z]", raw) else Code(raw, "break" if raw == "\\N" else "mark")


# What stays with a cue when its words join those of others: the tags around them, and dots that continue them.

_LEADING_DOTS = re.compile(r"\A\s*(?:\.\.\.|…)\s*")
_TRAILING_DOTS = re.compile(r"(?:\.\.\.|…)\s*\Z")


class Framed(NamedTuple):
    before: Parts
    words: Parts
    after: Parts

    @property
    def can_move(self) -> bool:
        """A break, a karaoke time or a tag without its partner belongs to its own cue."""
        codes = [part for part in self.words if isinstance(part, Code)]
        return 2 * len(partners(codes)) == len(codes)


def framed(parts: Parts) -> Framed:
    """A tag at an edge is part of the frame, unless its partner stands among the words."""
    texts = [index for index, part in enumerate(parts) if isinstance(part, str) and part.strip()]
    if not texts:
        return Framed(parts, [], [])
    first, last = texts[0], texts[-1]
    places = {part: index for index, part in enumerate(parts) if isinstance(part, Code)}
    for opener, closer in partners(places).items():
        if texts[0] < places[opener] < texts[-1] or texts[0] < places[closer] < texts[-1]:
            first, last = min(first, places[opener]), max(last, places[closer])
    return Framed(parts[:first], parts[first : last + 1], parts[last + 1 :])


def without_dots(frame: Framed, at_start: bool, at_end: bool) -> Framed:
    """With an ellipsis at those edges moved from the words into the frame."""
    before, words, after = list(frame.before), list(frame.words), list(frame.after)
    if at_start and isinstance(words[0], str) and (dots := _LEADING_DOTS.search(words[0])):
        before.append(dots[0])
        words[0] = words[0][dots.end() :]
    if at_end and isinstance(words[-1], str) and (dots := _TRAILING_DOTS.search(words[-1])):
        after.insert(0, dots[0])
        words[-1] = words[-1][: dots.start()].rstrip()
    return Framed(before, merged(words), after)


# Telling where a sentence runs on from one cue into the next.

_LONGEST_PAUSE = 2.0  # seconds
_MOST_CUES = 12  # captions without punctuation would otherwise be one sentence
_LEAST_FULL_STOPS = 0.15  # the share of turns that have one, in a file that marks the ends of its sentences

_ENDED = regex.compile(r"(?:\p{Sentence_Terminal}|…|--|—)[\p{Pf}\p{Pi}\p{Pe}\"' ]{0,4}\Z")
_TITLE = regex.compile(r"\b(?:Mrs?|Ms|Dr|Prof)\.\Z")
_DOTS = ("...", "…")
_SOUND = regex.compile(r"[-–— ]*(?:\[[^\[\]]*\]|\([^()]*\))")


def join_sentences(turns: list[Turn], language: str) -> Iterator[list[Turn]]:
    """The turns in groups, each of which is translated as one text."""
    full_stops = sum(bool(regex.search(r"[.。।]", turn.text)) for turn in turns)
    is_punctuated = full_stops >= _LEAST_FULL_STOPS * len(turns)
    group: list[Turn] = []
    for turn in turns:
        may_join = 0 < len(group) < _MOST_CUES and _is_same_speech(group[-1], turn)
        if group and not (may_join and _runs_on(group[-1].text, turn.text, language, is_punctuated)):
            yield group
            group = []
        group.append(turn)
    if group:
        yield group


def _is_same_speech(turn: Turn, following: Turn) -> bool:
    pause = following.shown[0] - turn.shown[1]
    is_next = following.shown[0] > turn.shown[0] and -0.5 <= pause <= _LONGEST_PAUSE
    has_same_speaker = not following.has_new_speaker and following.voice in ("", turn.voice)
    return is_next and has_same_speaker and _is_speech(turn) and _is_speech(following)


def _is_speech(turn: Turn) -> bool:
    has_words = bool(ANY_WORD.search(turn.text)) and not _SOUND.fullmatch(turn.text)
    return has_words and not turn.is_lyrics and framed(turn.parts).can_move


def _runs_on(text: str, following: str, language: str, is_punctuated: bool) -> bool:
    word = ANY_WORD.findall(following)[0]
    if text.endswith(_DOTS):
        return word[0].islower() or following.startswith(_DOTS)
    if _ENDED.search(text):
        return bool(_TITLE.search(text))
    if word[0].islower() or text.endswith((",", "，", "、")):
        return True
    if not is_punctuated:
        return False
    if text.isupper() or text.istitle():  # a title or a sign, unless the whole file is in capitals
        return text.isupper() and following.isupper()
    # A name, a number or "I" may stand inside a sentence, but "The" begins one.
    return not word.istitle() or word == "I" or is_content(word, language)
