"""Finding what must not be translated in plain text: addresses, placeholders, tags and markers."""

import re
from collections.abc import Callable, Iterable, Iterator

import regex

from dynfact.text.markup import Code, Parts, merged, partners, spell
from dynfact.text.words import SPACED_WORD

Span = tuple[int, int]

_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+)"""
_PATTERNS = {
    "break": r"\n|\t|(?:\\r)?\\n|\\t",
    "address": r"""\b(?:[a-zA-Z][a-zA-Z+.-]{1,15}://|www\.|mailto:)[^\s<>"“”„\p{Han}、。，]*[\w/=#](?<!\p{Han})"""
    r"|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.-])(?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|edu|gov|io)\b(?:/[\w/.?=&%#-]*[\w/])?",
    "path": r"(?<![\w/])(?:[A-Z]:\\|\\\\|~/|\.\.?/|/(?=[\w.-]+/))[\w\\/.-]*[\w\\/]",
    "tag": rf"</?[A-Za-z][\w:.-]*(?:{_ATTRIBUTE}(?:\s+[\w-]+(?=[\s/>]))*)*+\s?/?>|</?\d{{1,2}}/?>",
    "placeholder": r"\$?\{\{[^{}]{1,80}\}\}|\{%[^{}]{1,80}%\}|[$%#]?\{[^{}\s]{0,60}\}|%\(\w+\)[-#0+]*\d*(?:\.\d+)?[a-z]"
    r"|%[A-Z_]{2,}%|(?<!\d)%(?:\d+\$)?[-#0+]*\d*(?:\.\d+)?l{0,2}[sdifuxXgc@](?![a-z]{2})|(?<!\w)%\d\b|%%"
    r"|\$[A-Za-z_]\w+|`[^`]{1,200}`|&(?:[A-Za-z]{2,10}|#\d{1,7}|#x[\dA-Fa-f]{1,6});",
    "marker": r"<\|[^<>|\s]{1,40}\|>|@@+|▁+|>>\w+<<|(?<!\w)\w*[^\W_]_\w+|(?<!\w)__\w+",
}
_PROTECTED = regex.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()))
# Each of them holds one of these, and most prose has none.
_SIGN = re.compile(r"[\n\t\\@/<>%{$`&_▁]|:\S|\.[a-z]|www\.")


def _find_protected(text: str) -> Iterable[regex.Match[str]]:
    return _PROTECTED.finditer(text) if _SIGN.search(text) else ()


# Checksums, keys and rules. A model copies a few tokens faithfully, but not dozens that mean nothing to it.
_TOKEN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9](?:[A-Za-z0-9+/=_-]|\.(?!\.)){5,}[A-Za-z0-9=]|([.=_*~#·-])\1{4,}")
_MEANINGLESS = re.compile(
    r"[0-9][A-Za-z]+[0-9]+[A-Za-z]+[0-9]|[A-Za-z][0-9]+[A-Za-z]+[0-9]+[A-Za-z]"  # letters and digits in turn
    r"|(?=[A-Za-z]{0,15}[0-9])[A-Za-z0-9]{16}|[0-9A-Fa-f]{8}-[0-9A-Fa-f]{4}-"
    r"|(?=[A-Za-z]{20})(?:[a-z]{1,4}[A-Z]{1,4}){4}|[ACGTUN]{20}|[A-Fa-f]{20}"
)
_MAY_HAVE_TOKEN = re.compile(r"[0-9][A-Za-z]|[A-Za-z0-9]{16}|[0-9A-Fa-f]{8}-|([.=_*~#·-])\1{4}")


def with_meaningless(unknown: Callable[[str], list[Span]]) -> Callable[[str], list[Span]]:
    """Adds those to what a model cannot read. They are no `protected_spans`, since a memory's keys depend on these."""

    def find(text: str) -> list[Span]:
        tokens = _TOKEN.finditer(text) if _MAY_HAVE_TOKEN.search(text) else ()
        return [*unknown(text), *(found.span() for found in tokens if found[1] or _MEANINGLESS.search(found[0]))]

    return find


def tag_code(raw: str) -> Code:
    name = regex.match(r"</?([\w:-]+)", raw)
    if name is None or raw.endswith("/>"):
        return Code(raw, "break" if name and name[1] == "br" else "mark")
    kind = "break" if name[1] == "br" else "close" if raw.startswith("</") else "open"
    return Code(raw, kind, name[1].lower())  # type: ignore[arg-type]


def protected_spans(text: str) -> Iterator[tuple[Span, str]]:
    """Each with its kind: break, address, path, tag, placeholder or marker."""
    return ((match.span(), str(match.lastgroup)) for match in _find_protected(text))


def _cut_out(text: str, codes: Iterable[tuple[Span, Code]]) -> Iterator[str | Code]:
    done = 0
    for (start, end), code in codes:
        yield from (text[done:start], code)
        done = end
    yield text[done:]


def protect(parts: Parts, unknown: Callable[[str], list[Span]]) -> tuple[list[str | Code], set[Code]]:
    """Make codes of all that a model would damage, and say which those are.

    `unknown` finds the characters that the model cannot read. A word that holds one is kept whole.
    """
    made: set[Code] = set()

    def known_kinds(text: str) -> Iterator[tuple[Span, Code]]:
        for match in _find_protected(text):
            code = tag_code(match[0]) if match["tag"] else Code(match[0], "break" if match["break"] else "word")
            yield match.span(), code

    def unreadable(text: str) -> Iterator[tuple[Span, Code]]:
        if not (spans := unknown(text)):
            return
        marked = bytearray(len(text))
        for start, end in spans:
            marked[start:end] = b"\1" * (end - start)
        for word in SPACED_WORD.finditer(text):
            if any(marked[word.start() : word.end()]):
                marked[word.start() : word.end()] = b"\1" * len(word[0])
        for run in regex.finditer(b"\1+", bytes(marked)):
            yield run.span(), Code(text[run.start() : run.end()])

    for find in (known_kinds, unreadable):
        found = [(part, list(find(part)) if isinstance(part, str) else []) for part in parts]
        made.update(code for _, codes in found for _, code in codes)
        parts = merged(
            it for part, codes in found for it in (_cut_out(part, codes) if isinstance(part, str) else [part])
        )
    return _loose_tags_as_words(list(parts), made) if made else list(parts), made


def _loose_tags_as_words(parts: list[str | Code], made: set[Code]) -> list[str | Code]:
    """A tag with no partner that stands on its own, as `<file>` or `</s>` do, is being talked about."""
    pairs = partners(part for part in parts if isinstance(part, Code))
    loose = {code for code in made if code.kind in ("open", "close")} - {*pairs, *pairs.values()}
    for index, (before, part, after) in enumerate(zip(["", *parts], parts, [*parts[1:], ""], strict=False)):
        is_apart = not (spell([before])[-1:].strip() or spell([after])[:1].isalnum())
        if isinstance(part, Code) and part in loose and is_apart:
            made.add(word := Code(part.raw))
            parts[index] = word
    return parts


def wording_of(parts: Parts) -> str:
    """The plain text with code and addresses blanked out, character for character."""
    parts = protect(parts, lambda text: [])[0]
    return "".join(
        it if isinstance(it, str) else "\ufffc" * len(it.raw) if it.kind == "word" else it.visible for it in parts
    )
