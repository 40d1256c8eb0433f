"""A segment's content: text, with codes that must come through translation unchanged."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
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
    for is_text, run in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        items = list(run)
        result += ["".join(map(str, items))] if is_text else items
    return result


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
