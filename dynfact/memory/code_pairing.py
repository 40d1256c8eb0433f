"""Whether two texts are the same but for their codes, and which code of one stands for which of the other."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from dynfact.documents.markup import Code, Parts
from dynfact.memory.inline_codes import content_of, is_optional

_State = tuple[int, int]
_Pairs = tuple[tuple[Code, Code | None], ...]


@dataclass(frozen=True)
class Pairing:
    theirs: dict[Code, Code]
    """By the file's code, the memory's at the same place."""
    dropped: set[Code]
    """The codes of either side for which the other has nothing. The remaining ones are text on the other side."""

    @property
    def changes(self) -> int:
        """How many words differ."""
        changed = [code for code, other in self.theirs.items() if content_of(code) != content_of(other)]
        return sum(code.kind == "word" for code in [*changed, *self.dropped])

    @property
    def unchanged(self) -> set[Code]:
        """The file's words that have no markup, and are spelt the same in the memory."""
        return {
            code
            for code, other in self.theirs.items()
            if code.raw == other.raw == content_of(code) and not is_optional(other)
        }

    def without(self, codes: set[Code]) -> "Pairing":
        """For a file that has these as text."""
        return Pairing({code: other for code, other in self.theirs.items() if code not in codes}, self.dropped)


class _Side:
    """Characters without spaces. Each code is followed by its content, which a match may go through or jump."""

    def __init__(self, parts: Parts, spelling: Callable[[Code], str]) -> None:
        self.items: list[str | Code | None] = []
        self.after: dict[Code, int] = {}
        for part in parts:
            if isinstance(part, str):
                self._add(part)
            else:
                self.items.append(part)
                self._add(spelling(part))
                self.after[part] = len(self.items)
        self.items.append(None)

    def _add(self, text: str) -> None:
        self.items += "".join(unicodedata.normalize("NFC", text).split())


def as_text(code: Code) -> str:
    """How a file may have a memory's code as text. Markdown stays text where a protected span cuts through it."""
    is_markdown = code.kind in ("open", "close", "mark") and code.raw.startswith(("*", "_", "~", "[", "]", "!"))
    return code.raw if is_markdown else content_of(code)


def pair_codes(file: Parts, memory: Parts) -> Pairing | None:
    ours, theirs = _Side(file, content_of), _Side(memory, as_text)
    waiting: list[tuple[_State, _Pairs]] = [((0, 0), ())]
    seen: set[_State] = set()
    while waiting:
        state, pairs = waiting.pop()
        if state in seen:
            continue
        seen.add(state)
        if ours.items[state[0]] is None and theirs.items[state[1]] is None:
            paired = {code: other for code, other in pairs if other}
            return Pairing(paired, {code for code, other in pairs if not other})
        waiting += reversed([(following, pairs + new) for following, new in _steps(ours, theirs, *state)])
    return None


def _steps(ours: _Side, theirs: _Side, here: int, there: int) -> Iterator[tuple[_State, _Pairs]]:
    """The ways to go on, the likeliest first."""
    mine, other = ours.items[here], theirs.items[there]
    if isinstance(mine, str) and mine == other:
        yield (here + 1, there + 1), ()
    if isinstance(mine, Code) and isinstance(other, Code) and _can_pair(mine, other):
        yield (ours.after[mine], theirs.after[other]), ((mine, other),)
    steps: list[tuple[Code, _State, _State]] = []
    if isinstance(mine, Code):
        steps.append((mine, (here + 1, there), (ours.after[mine], there)))
    if isinstance(other, Code):
        steps.append((other, (here, there + 1), (here, theirs.after[other])))
    # A tag is passed first, since a word code may have its counterpart behind it.
    for code, into, past in sorted(steps, key=lambda step: step[0].kind == "word"):
        if into != past and code.kind == "word":
            yield into, ()
        if into == past or is_optional(code):
            yield past, ((code, None),)
        if into != past and code.kind != "word":
            yield into, ()


def _can_pair(mine: Code, other: Code) -> bool:
    """A memory's `<ph>` or `<x0/>` can stand for anything, and so can a file's."""
    if mine.kind == other.kind:
        return True
    is_wild = other.kind == "mark" or (other.kind == "word" and is_optional(other))
    return is_wild or (mine.kind == "word" and is_optional(mine) and is_optional(other))
