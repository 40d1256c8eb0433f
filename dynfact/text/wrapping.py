"""Breaking a translation into lines again."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

import regex

from dynfact.text.markup import Code, CodedText, Parts, merged

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
# A dash, a note or a French quotation mark stays with its word.
_GAP = regex.compile(
    rf"(?<=[^\s«¿¡])(?<!^\W{{1,20}}) +(?![ !?:;»]|\W{{0,20}}$)|(?<={_UNSPACED}|[、。，！？])(?={_UNSPACED})"
)
_PAUSE = regex.compile(r"(?<=[.!?…,;:–—、。，！？][\"'”“’»)]?)")
_PAUSE_WORTH = 0.4  # how far a cut moves to reach punctuation, as a share of the shorter piece beside it


def wrap(parts: Parts, width: int, between: str = "\n", most_lines: float = float("inf")) -> list[str | Code]:
    """Turn spaces into `between` so that lines stay within `width`, where words allow. Codes take no room."""
    result: list[str | Code] = []
    column, lines = 0, 1
    for part in parts:
        for word in re.split("( +)", part) if isinstance(part, str) else ():
            spaced = bool(result) and isinstance(result[-1], str) and result[-1].isspace()
            if word.strip() and spaced and column + len(word) > width and lines < most_lines:
                result[-1], column, lines = Code(between, "mark"), 0, lines + 1
            result += filter(None, [word])
            column += len(word)
        if isinstance(part, Code):
            result.append(part)
    return result


def balance(parts: Parts, lines: int) -> list[str | Code]:
    """Spread the text over at most so many lines of about equal length."""
    first, *others = share_out(parts, [1] * lines)
    return [*first, *(part for line in others for part in [Code("\n", "mark"), *line])]


def share_out(parts: Parts, weights: Sequence[float]) -> list[Parts]:
    """Cut the text between words into pieces of about these proportions, or into fewer if it has too few words."""
    whole = CodedText.of(parts)
    gaps = [gap.span() for gap in _GAP.finditer(whole.text)]
    starts, scale = [start for start, _ in gaps], len(whole.text) / sum(weights)
    sizes = [scale * weight for weight in weights]
    cuts = min(len(sizes) - 1, len(gaps))
    edges, first = [0], 0
    for index, ideal in enumerate(accumulate(sizes[:cuts])):
        worth = _PAUSE_WORTH * min(sizes[index : index + 2])
        stop = len(gaps) - (cuts - index - 1)  # each later cut needs a gap too
        low = max(first, bisect_left(starts, ideal - worth, first, stop) - 1)
        high = min(stop, bisect_left(starts, ideal + worth, first, stop) + 1)
        costs = [abs(start - ideal) - worth * bool(_PAUSE.match(whole.text, start)) for start in starts[low:high]]
        chosen = low + costs.index(min(costs))
        edges += gaps[chosen]
        first = chosen + 1
    edges.append(len(whole.text))
    return _pieces(whole, list(zip(edges[::2], edges[1::2], strict=True)))


def _pieces(whole: CodedText, ranges: list[tuple[int, int]]) -> list[Parts]:
    """The spaces between the ranges are dropped, and codes among them go with the piece before."""
    before, *sections = whole.cut(ranges)
    pieces: list[Parts] = [
        merged([*piece.parts(), *(code for _, code in gap.anchors)])
        for piece, gap in zip(sections[::2], sections[1::2], strict=True)
    ]
    return [[*before.parts(), *pieces[0]], *pieces[1:]]
