"""A stretch of a segment as plain text, with its codes set aside."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from dynfact.documents.markup import Code, Parts, merged

WORD = "X"
"""Holds a word code's place in the text."""

Placed = list[tuple[int, Code]]
"""Codes with their offsets in the text, in order."""


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    words: Placed
    """The codes that are words. Each is one character of `text`."""
    anchors: Placed
    """The codes that take no room. Each stands before the character at its offset."""

    @classmethod
    def of(cls, parts: Parts) -> "Sentence":
        texts: list[str] = []
        words: Placed = []
        anchors: Placed = []
        length = 0
        for part in parts:
            if isinstance(part, Code):
                (words if part.kind == "word" else anchors).append((length, part))
            texts.append(part if isinstance(part, str) else WORD * (part.kind == "word"))
            length += len(texts[-1])
        return cls("".join(texts), words, anchors)

    def parts(self) -> list[str | Code]:
        result: list[str | Code] = []
        done = 0
        for place, code in sorted(self.anchors + self.words, key=lambda it: it[0]):
            result += [self.text[done:place], code]
            done = place + (code.kind == "word")
        return merged([*result, self.text[done:]])

    def cut(self, ranges: list[tuple[int, int]]) -> list["Sentence"]:
        """What is before the first range, the range, what is before the next, and so on, and then the rest.

        Anchors at a range's edge go with the range, unless they close before it or open after it.
        """
        edges = [0, *(edge for span in ranges for edge in span), len(self.text)]
        pieces, taken = [], 0
        for index, (start, end) in enumerate(pairwise(edges)):
            is_last, first = index == len(edges) - 2, taken
            staying = ("close", "mark") if index % 2 else ("close",)
            while taken < len(self.anchors):
                place, code = self.anchors[taken]
                if not (is_last or place < end or (place == end and code.kind in staying)):
                    break
                taken += 1
            low, high = (bisect_left(self.words, edge, key=lambda it: it[0]) for edge in (start, end))
            words, anchors = (
                [(at - start, it) for at, it in codes] for codes in (self.words[low:high], self.anchors[first:taken])
            )
            pieces.append(Sentence(self.text[start:end], words, anchors))
        return pieces
