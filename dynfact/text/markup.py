"""A segment's content: text with codes that must come through translation unchanged, as parts or as plain text."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import Literal


@dataclass(frozen=True, eq=False)
class Code:
    """Two codes are equal only if they are the same occurrence."""

    raw: str
    kind: Literal["word", "open", "close", "mark", "break"] = "word"
    """A `word` takes part in the sentence, as a placeholder or an address does. The others take no room
    in it, and nothing moves across a `break`."""
    name: str = ""
    """What an opening code and its closing one have in common."""

    @property
    def visible(self) -> str:
        return self.raw if self.kind == "word" else " " if self.kind == "break" and self.raw else ""


Parts = Sequence[str | Code]


def merged(parts: Iterable[str | Code]) -> list[str | Code]:
    """With neighbouring texts joined, and empty ones dropped."""
    result: list[str | Code] = []
    texts: list[str] = []
    for part in parts:
        if not isinstance(part, str):
            result += ["".join(texts), part] if texts else [part]
            texts = []
        elif part:
            texts.append(part)
    return [*result, "".join(texts)] if texts else result


def as_text(parts: Parts, codes: Collection[Code]) -> list[str | Code]:
    """With these codes as plain text again, which a format then escapes as it does all text."""
    return merged(part.raw if isinstance(part, Code) and part in codes else part for part in parts)


def spell(parts: Parts, escape: Callable[[str], str] = str) -> str:
    """Write the codes as they were, and the text between them through `escape`."""
    return "".join(escape(part) if isinstance(part, str) else part.raw for part in parts)


def plain_text(parts: Parts) -> str:
    """What a reader sees."""
    return "".join(part if isinstance(part, str) else part.visible for part in parts)


def partners(codes: Iterable[Code]) -> dict[Code, Code]:
    """Each opening code's closing one, where the two nest properly."""
    pairs: dict[Code, Code] = {}
    stack: list[Code] = []
    waiting: dict[str, int] = {}
    for code in codes:
        if code.kind == "open":
            stack.append(code)
            waiting[code.name] = waiting.get(code.name, 0) + 1
        elif code.kind == "close" and waiting.get(code.name):
            while (opener := stack.pop()).name != code.name:
                waiting[opener.name] -= 1
            waiting[code.name] -= 1
            pairs[opener] = code
    return pairs


_WORD = "X"
"""Holds a word code's place in the text."""

Placed = list[tuple[int, Code]]
"""Codes with their offsets in the text, in order."""

by_offset = itemgetter(0)


@dataclass(frozen=True, eq=False)
class CodedText:
    """A part of a segment as plain text, with its codes set aside."""

    text: str
    words: Placed
    """The codes that are words. Each is one character of `text`."""
    anchors: Placed
    """The codes that take no room. Each stands before the character at its offset."""

    @classmethod
    def of(cls, parts: Parts) -> "CodedText":
        texts: list[str] = []
        words: Placed = []
        anchors: Placed = []
        length = 0
        for part in parts:
            if isinstance(part, str):
                texts.append(part)
                length += len(part)
            elif part.kind == "word":
                words.append((length, part))
                texts.append(_WORD)
                length += 1
            else:
                anchors.append((length, part))
        return cls("".join(texts), words, anchors)

    def parts(self) -> list[str | Code]:
        if not (self.words or self.anchors):
            return [self.text] if self.text else []
        result: list[str | Code] = []
        done = 0
        for offset, code in sorted(self.anchors + self.words, key=by_offset):
            result += [self.text[done:offset], code]
            done = offset + 1 if code.kind == "word" else offset
        return merged([*result, self.text[done:]])

    def cut(self, ranges: list[tuple[int, int]]) -> list["CodedText"]:
        """What is before the first range, the range, what is before the next, and so on, and then the rest.

        Anchors at a range's edge go with the range, unless they close before it or open after it.
        """
        edges = [0, *(edge for span in ranges for edge in span), len(self.text)]
        sections, taken = [], 0
        for index, (start, end) in enumerate(pairwise(edges)):
            is_last, first = index == len(edges) - 2, taken
            staying = ("close", "mark") if index % 2 else ("close",)
            while taken < len(self.anchors):
                offset, code = self.anchors[taken]
                if not (is_last or offset < end or (offset == end and code.kind in staying)):
                    break
                taken += 1
            low, high = (bisect_left(self.words, edge, key=by_offset) for edge in (start, end))
            words = [(offset - start, code) for offset, code in self.words[low:high]]
            anchors = [(offset - start, code) for offset, code in self.anchors[first:taken]]
            sections.append(CodedText(self.text[start:end], words, anchors))
        return sections
