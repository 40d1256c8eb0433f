"""Seeing through markup: the codes in a memory's text, and what a reader sees of each."""

import re
from collections.abc import Iterator
from html import unescape

from dynfact.documents.markup import Code, Parts, merged, partners
from dynfact.documents.spans import protect
from dynfact.memory.tokens import tidy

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
    """Whether a sentence says the same without it. A `<ph>` of TMX or XLIFF may stand for mere formatting."""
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
