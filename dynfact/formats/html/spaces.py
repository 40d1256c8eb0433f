"""White space in a translation. A model reads any gap between two words as one plain space."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from dataclasses import dataclass

from dynfact.text.markup import Code, Parts, merged

BLANKS = " \t\n\r\f"
"""What HTML takes for white space."""
_REFERENCES = {"\xa0": "&nbsp;", "\u202f": "&#8239;"}
_GAP = re.compile("[ \xa0\u202f]+")
_LONGEST_WORD = 30


@dataclass(frozen=True)
class _Gap:
    """The space between two words."""

    place: int
    text: str
    left: str
    right: str

    @property
    def is_plain(self) -> bool:
        return not self.text.strip(" ")

    def likenesses(self) -> list[tuple[str | None, str | None]]:
        """What another gap may have in common with it, the surest first. A number is the likeliest to be copied."""
        sides = [(self.left, None), (None, self.right)]
        return [(self.left, self.right), *(reversed(sides) if self.right[:1].isdigit() else sides)]


def one_line(text: str) -> str:
    return re.sub(f"[{BLANKS}]+", " ", text)


def spell_no_break_spaces(text: str, source: str) -> str:
    """Write them as character references, unless the source had them as characters."""
    for space, reference in _REFERENCES.items():
        if space in text and space not in source:
            text = text.replace(space, reference)
    return text


def with_spaces_back(source: Parts, translation: Parts) -> Parts:
    return _with_no_break_spaces(source, _with_free_marks(merged(source), merged(translation)))


def _with_free_marks(source: Parts, translation: Parts) -> Parts:
    """An image that stood between two spaces does so again."""
    free = {
        part
        for before, part, after in zip(source, source[1:], source[2:], strict=False)
        if isinstance(part, Code) and part.kind == "mark" and _text([before])[-1:] == _text([after])[:1] == " "
    }
    parts = list(translation)
    for index in range(1, len(parts) - 1):
        before, after = parts[index - 1], parts[index + 1]
        if parts[index] in free and isinstance(before, str) and isinstance(after, str) and before.endswith(" "):
            parts[index - 1], parts[index + 1] = before.rstrip(" ") + " ", " " + after.lstrip(" ")
    return parts


def _with_no_break_spaces(source: Parts, translation: Parts) -> Parts:
    """Each goes beside a word that it stood beside, or else to the same part of the text."""
    source_text = _text(source)
    if not any(space in source_text for space in _REFERENCES):
        return translation
    text = _text(translation)
    gaps, wanted = _gaps(text), [gap for gap in _gaps(source_text) if not gap.is_plain]
    if sum(not gap.is_plain for gap in gaps) >= len(wanted):
        return translation
    by_likeness: dict[object, deque[_Gap]] = defaultdict(deque)
    for gap in gaps:
        for likeness in gap.likenesses():
            by_likeness[likeness].append(gap)
    chosen: dict[int, str] = {}
    for gap in wanted:
        index = bisect_left(gaps, gap.place * len(text) // len(source_text), key=lambda other: other.place)
        nearby = deque([*gaps[index : index + 2], *gaps[index - 1 : index]])
        for candidates in [*(by_likeness[likeness] for likeness in gap.likenesses()), nearby]:
            while candidates and candidates[0].place in chosen:
                candidates.popleft()
            if candidates:
                chosen[candidates[0].place] = gap.text
                break
    return _with_gaps(translation, chosen)


def _text(parts: Parts) -> str:
    """Each code is one character, so that no gap runs through one."""
    return "".join(part.replace("\0", "") if isinstance(part, str) else "\0" for part in parts)


def _gaps(text: str) -> list[_Gap]:
    gaps = []
    for found in _GAP.finditer(text):
        before = _GAP.split(text[max(0, found.start() - _LONGEST_WORD) : found.start()])[-1]
        after = _GAP.split(text[found.end() : found.end() + _LONGEST_WORD])[0]
        gaps.append(_Gap(found.start(), found[0], before.strip("\0(.,"), after.strip("\0).,")))
    return gaps


def _with_gaps(parts: Parts, chosen: dict[int, str]) -> Parts:
    texts = iter(_GAP.sub(lambda gap: chosen.get(gap.start(), gap[0]), _text(parts)).split("\0"))
    result: list[str | Code] = [next(texts)]
    for part in parts:
        if isinstance(part, Code):
            result += [part, next(texts)]
    return merged(result)
