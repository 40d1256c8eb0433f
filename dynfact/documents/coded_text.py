"""A stretch of a segment as plain text, with its codes set aside."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter

from dynfact.documents.markup import Code, Parts, merged

WORD = "X"
"""Holds a word code's place in the text."""

Placed = list[tuple[int, Code]]
"""Codes with their offsets in the text, in order."""

by_offset = itemgetter(0)


@dataclass(frozen=True, eq=False)
class CodedText:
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
                texts.append(WORD)
                length += 1
            else:
                anchors.append((length, part))
        return cls("".join(texts), words, anchors)

    def parts(self) -> list[str | Code]:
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
        stretches, taken = [], 0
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
            stretches.append(CodedText(self.text[start:end], words, anchors))
        return stretches
