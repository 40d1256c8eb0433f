"""The codes in a memory's text: finding them, and matching two texts that are the same but for their codes."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import unescape

from dynfact.text.markup import Code, Parts, merged, partners
from dynfact.text.spans import protect
from dynfact.text.words import tidy

# Every code has one of these signs, and most sentences have none. The second pattern is slower, and surer.
_SIGN = re.compile(r"[<>%{$`&@_\\/*\]~\n\t▁:.](?:(?<![:.])|\S)")
_PROTECTED = re.compile(
    r"[`@_\\\n\t▁{]|<\S|>>|%[^\s.,)]|%\.\d|\$\w|&#?\w+;|/\S*/|[~.]/|www\.|mailto:|\.(?:com|org|net|edu|gov|io)"
)
_ADDRESS = r"\((?:[^()\s]|\([^()\s]{0,200}\)){1,2000}(?: \"[^\"]{0,200}\")?\)"
_MARKDOWN = re.compile(
    r"(?P<word>(?<!`)(?P<ticks>`{1,3})(?!`).{1,200}?(?<!`)(?P=ticks)(?!`)|<[a-z]{2,16}://[^\s<>]{1,2000}>)"
    rf"|(?P<mark>!\[[^\[\]]{{0,500}}\]{_ADDRESS})"
    rf"|\[(?P<link>[^\[\]]{{1,500}})\]{_ADDRESS}"
    r"|(?<![A-Za-z\d*_\\/=])(?P<sign>\*{1,3}|_{1,3}|~~)(?![\s*_.,;)])(?P<inner>.{1,500}?)(?<![\s\\])(?P=sign)"
    r"(?![A-Za-z\d*_])"
)
_VERBATIM = re.compile(r"<(code|kbd|samp|tt|var)[\s>]|`+\Z")
_ELEMENT = re.compile(r"<[\w:]+(?:\s[^<>]*)?(?:/>|>.*</[\w:]+>)", re.DOTALL)


def find_codes(parts: Parts) -> list[str | Code]:
    """With codes made of the HTML, Markdown, placeholders and addresses that are still text."""
    if len(parts) == 1 and isinstance(parts[0], str) and not _SIGN.search(parts[0]):
        return [parts[0]]
    found: list[str | Code] = []
    for part in parts:
        found += _markdown(part) if isinstance(part, str) else [part]
    found = merged(found)
    if any(isinstance(part, str) and _PROTECTED.search(part) for part in found):
        return protect(found, lambda text: [])[0]
    return found


def _markdown(text: str) -> Iterator[str | Code]:
    done = 0
    for found in _MARKDOWN.finditer(text):
        yield text[done : found.start()]
        done = found.end()
        if found["word"] or found["mark"]:
            yield Code(found[0], "word" if found["word"] else "mark")
            continue
        start, end = found.span("link" if found["link"] else "inner")
        name = found["sign"] or "link"
        yield Code(text[found.start() : start], "open", name)
        yield from _markdown(text[start:end])
        yield Code(text[end:done], "close", name)
    yield text[done:]


def remembered(parts: Parts) -> list[str | Code]:
    """A side of an entry with its codes found. What stands in `<code>` is one word, as it is in a file."""
    result = find_codes(parts)
    if len(result) < 3:
        return result
    for opener, closer in partners(part for part in result if isinstance(part, Code)).items():
        if _VERBATIM.match(opener.raw):
            start, end = result.index(opener), result.index(closer) + 1
            inner = "".join(part if isinstance(part, str) else part.raw for part in result[start + 1 : end - 1])
            result[start:end] = [Code(opener.raw + inner + closer.raw)]
    return result


def is_optional(code: Code) -> bool:
    """Whether a sentence says the same without the code. A `<ph>` of TMX or XLIFF may stand for mere formatting."""
    return code.kind != "word" or code.name.startswith("#")


def content_of(code: Code) -> str:
    """What a reader sees: `ls -l` without its backticks or its `<code>`."""
    raw = code.raw
    if code.kind != "word":
        return " " if code.kind == "break" else ""
    if raw.startswith("`"):
        return raw.strip("`").strip()
    if _ELEMENT.fullmatch(raw):
        return unescape(re.sub("<[^<>]*>", "", raw))
    if raw.startswith("<") and re.fullmatch(r"<\S+(://|@)\S+>", raw):
        return raw[1:-1]
    return unescape(raw) if raw.startswith("&") else raw


def readable(parts: Parts) -> str:
    """Plain text. Backticks stay, so that what stands in them can be protected again."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return tidy(parts[0])
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            texts.append(part.raw if part.kind == "word" and part.raw.startswith("`") else content_of(part))
    return tidy("".join(texts))


# Whether two texts are the same but for their codes, and which code of one stands for which of the other.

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
