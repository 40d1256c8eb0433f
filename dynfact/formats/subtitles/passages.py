"""One turn, or several that a sentence runs over: as a text to translate, and as cues again."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from unicodedata import east_asian_width

from dynfact.formats.subtitles.turns import Framed, Turn, framed, without_dots
from dynfact.languages import language_of
from dynfact.text.markup import Code, CodedText, Parts, merged, partners, plain_text, spell
from dynfact.text.sentences import sentence_starts
from dynfact.text.wrapping import balance, share_out

_LINE_WIDTH = 42
_READING_SPEED = 20  # characters a second


class Passage:
    def __init__(self, text: str, turns: list[Turn], language: str, encode: Callable[[str], str]) -> None:
        self._turns, self._encode = turns, encode
        self._between = [text[turn.end : following.start] for turn, following in pairwise(turns)]
        if len(turns) == 1:
            self.parts = turns[0].parts
            return
        self._frames = [
            without_dots(framed(turn.parts), at_start=turn is not turns[0], at_end=turn is not turns[-1])
            for turn in turns
        ]
        self._lengths, self.parts = _join(self._frames, language)

    def write(self, translation: Parts) -> str:
        cues = map(self._lines, self._turns, self._shares(translation))
        return "".join(cue + between for cue, between in zip(cues, [*self._between, ""], strict=True))

    def check(self, translation: Parts) -> list[str]:
        for turn, share in zip(self._turns, self._shares(translation), strict=True):
            seconds = (turn.shown[1] - turn.shown[0]) * turn.share
            if seconds > 0 and _width(plain_text(share)) > round(_READING_SPEED * seconds):
                return ["too-fast"]
        return []

    def _shares(self, translation: Parts) -> list[Parts]:
        """What each turn shows. Each sentence is shared among the turns that its source was in."""
        translation = [re.sub(r"[\n\r]\s*", " ", part) if isinstance(part, str) else part for part in translation]
        if len(self._turns) == 1:
            return [_with_times_in_order(self.parts, translation)]
        sentences = [list(run) for is_break, run in groupby(translation, _is_break) if not is_break]
        lengths = self._lengths
        if len(sentences) != len(lengths):  # as a match from the memory may have it
            sentences = [[part for part in translation if not _is_break(part)]]
            lengths = [{index: len(turn.text) for index, turn in enumerate(self._turns)}]
        shares: list[list[str | Code]] = [[] for _ in self._turns]
        for sentence, own in zip(sentences, lengths, strict=True):
            for index, piece in zip(own, _with_whole_tags(share_out(sentence, list(own.values()))), strict=False):
                shares[index] += piece
        for earlier, share in pairwise(shares):
            share += [] if plain_text(share).strip() else earlier  # with too few words, the last ones stay on show
        return [
            [*frame.before, *_stripped(share), *frame.after] for frame, share in zip(self._frames, shares, strict=True)
        ]

    def _lines(self, turn: Turn, parts: Parts) -> str:
        """A turn's text on as many lines as it had. A single line that has grown too wide becomes two."""
        if turn.is_lyrics:
            return spell(merged(parts), self._encode)
        has_grown = turn.share == 1 and _width(plain_text(parts)) > _LINE_WIDTH >= _width(turn.text)
        return spell(balance(parts, max(turn.lines, 2 if has_grown else 1)), self._encode)


def _join(frames: list[Framed], language: str) -> tuple[list[dict[int, int]], Parts]:
    """For each sentence, how much of it each turn holds; and the words as one text, with breaks between sentences."""
    space = " " if language_of(language).has_spaces else ""
    parts: list[str | Code] = []
    owners: list[int] = []  # for each character, the index of its turn
    for index, frame in enumerate(frames):
        own = [*_stripped(frame.words), space if frame is not frames[-1] else ""]
        parts += own
        owners += [index] * len(plain_text(own))
    whole = CodedText.of(parts)
    edges = [0, *_outside_tags(whole, sentence_starts(whole.text, language)), len(whole.text)]
    lengths = [{index: len(list(run)) for index, run in groupby(owners[start:end])} for start, end in pairwise(edges)]
    before, *sections = whole.cut(list(pairwise(edges)))
    joined = before.parts()
    for index, section in enumerate(sections):
        joined += [Code("", "break")] if index and index % 2 == 0 else []
        joined += section.parts()
    return lengths, joined


def _outside_tags(whole: CodedText, places: list[int]) -> list[int]:
    offsets = {code: offset for offset, code in whole.anchors}
    spans = (range(offsets[opener] + 1, offsets[closer]) for opener, closer in partners(offsets).items())
    inside = {place for span in spans for place in span}
    return [place for place in places if place not in inside]


def _with_whole_tags(pieces: list[Parts]) -> Iterator[Parts]:
    """A tag ends with its cue, so one that would run on is closed, and opened again in the next."""
    closers = partners(part for piece in pieces for part in piece if isinstance(part, Code))
    opened: list[Code] = []
    for piece in pieces:
        whole, own = [*opened, *piece], set(piece)
        opened = [part for part in whole if isinstance(part, Code) and part in closers and closers[part] not in own]
        yield [*whole, *(closers[opener] for opener in reversed(opened))]


def _with_times_in_order(source: Parts, translation: Parts) -> Parts:
    """The times inside a cue follow their words to new places, and must rise all the same."""

    def is_time(part: str | Code) -> bool:
        return isinstance(part, Code) and bool(re.match(r"<\d", part.raw))

    times = filter(is_time, source)
    return [next(times, "") if is_time(part) else part for part in translation]


def _is_break(part: str | Code) -> bool:
    return isinstance(part, Code) and part.kind == "break"


def _stripped(parts: Parts) -> Parts:
    result = merged(parts)
    if result and isinstance(result[0], str):
        result[0] = result[0].lstrip()
    if result and isinstance(result[-1], str):
        result[-1] = result[-1].rstrip()
    return merged(result)


def _width(text: str) -> int:
    """A Chinese, Japanese or Korean character takes the room and the time of two."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text.strip())
