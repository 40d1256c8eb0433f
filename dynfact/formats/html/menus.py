"""Links and buttons that stand side by side, as in a menu, are labels and not one sentence."""

from dataclasses import dataclass
from itertools import pairwise

import regex

from dynfact.formats.html.superscripts import LINKS
from dynfact.text.markup import Code, Parts, merged, partners

_CONTROLS = {*LINKS, "button"}
_SEPARATOR = r"[|·•›»‹«→←>/–—-]"
_ENDS_APART = regex.compile(rf"(?r)(?:\s{_SEPARATOR}|:)\s*\Z")
_BEGINS_APART = regex.compile(rf"\s*{_SEPARATOR}\s")
_GOES_ON = regex.compile(r"\s*[\p{Ll}\p{Lo}.,;!?)。、，]")


@dataclass
class _Run:
    """A control, or what stands between two."""

    parts: list[str | Code]
    control: str = ""

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else "x" * (part.kind == "word") for part in self.parts)

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, self.text))


def with_labels_apart(parts: Parts) -> list[str | Code]:
    """With a break, which is written as nothing, on each side of a label."""
    runs = _runs(_part_touching_elements(merged(parts)))
    if sum(run.has_words for run in runs) < 2:
        return [part for run in runs for part in run.parts]
    is_row = _is_row(runs)
    result: list[str | Code] = []
    for run, after in pairwise([*runs, _Run([])]):
        is_lone_button = run.control == "button" and not _GOES_ON.match(after.text)
        if (run.control and is_row) or is_lone_button:
            result += [_gap(), *run.parts, _gap()]
        elif is_row:
            result += [piece for part in run.parts for piece in _with_separators_apart(part)]
        else:
            result += run.parts
    return merged(result)


def _with_separators_apart(part: str | Code) -> Parts:
    if isinstance(part, Code):
        return [part]
    pieces = regex.split(rf"((?<=\s){_SEPARATOR}(?=\s))", part)
    return [it for index, piece in enumerate(pieces) for it in ([_gap(), piece, _gap()] if index % 2 else [piece])]


def _gap() -> Code:
    return Code("", "break")


def _runs(parts: Parts) -> list[_Run]:
    """Controls alternate with the runs between them. The first and the last run are no controls."""
    closers = partners(part for part in parts if isinstance(part, Code))
    runs, closer = [_Run([])], None
    for part in parts:
        if closer is None and isinstance(part, Code) and part.name in _CONTROLS and part in closers:
            runs.append(_Run([], part.name))
            closer = closers[part]
        runs[-1].parts.append(part)
        if part is closer:
            runs.append(_Run([]))
            closer = None
    return runs


def _is_row(runs: list[_Run]) -> bool:
    """Words between the controls must be labels too, such as the name of the current page."""
    controls = sum(run.has_words for run in runs[1::2])
    has_separator = False
    for index, run in enumerate(runs):
        if run.control or not run.has_words:
            continue
        begins_apart = index == 0 or _BEGINS_APART.match(run.text)
        ends_apart = index == len(runs) - 1 or _ENDS_APART.search(run.text)
        if begins_apart and ends_apart:
            has_separator = has_separator or bool(regex.search(r"[|·•›»]", run.text))
        elif not _is_one_element(run.parts):
            return False
    return controls > 1 or (controls == 1 and has_separator)


def _is_one_element(parts: Parts) -> bool:
    worded = [index for index, part in enumerate(parts) if isinstance(part, str) and any(map(str.isalpha, part))]
    if len(worded) != 1 or worded[0] in (0, len(parts) - 1):
        return False
    return _kind(parts[worded[0] - 1]) == "open" and _kind(parts[worded[0] + 1]) == "close"


def _kind(part: str | Code) -> str:
    return part.kind if isinstance(part, Code) else "text"


def _part_touching_elements(parts: Parts) -> list[str | Code]:
    """Only a style sheet keeps `<span>Price</span><span>Total</span>` apart. A capital shows that it is two words."""
    result: list[str | Code] = []
    last_character, seam = "", None
    for part in parts:
        if isinstance(part, str):
            if seam is not None and last_character.islower() and part[0].isupper():
                result.insert(seam, _gap())
            last_character, seam = part[-1], None
        elif part.kind == "word":
            last_character = ""
        elif part.kind == "open" and result and _kind(result[-1]) == "close":
            seam = len(result)
        result.append(part)
    return result
