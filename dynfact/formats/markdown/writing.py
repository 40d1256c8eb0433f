"""Writing a translation so that no part of its text is taken for Markdown."""

import re

from dynfact.formats.html.inner_text import spelling
from dynfact.formats.html.spaces import one_line
from dynfact.text.markup import Code, Parts, merged, partners, plain_text

_SPECIAL = re.compile(
    r"[\\*`\[\]]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?]|\Z)|&(?=#?\w+;)|~(?=[~\w])|(?<=~)~|\{(?= ?[#.:%])"
)
_BLOCK_START = re.compile(r"\A(\d{1,9}(?=[.)](?:\s|\Z))|(?=[-+:%](?:\s|\Z)|[#>|]|[-=:!?/+^$ ]{2}|[-=]\Z|\(.*\)=))(.)")
# Python-Markdown, which MkDocs uses, knows a backslash only before these, and before $ where that marks formulas.
_TAKE_A_BACKSLASH = set("\\`*_{}[]()>#+-.!|$")
_REFERENCES = {"<": "&lt;", "&": "&amp;"}
_LOOKALIKES = str.maketrans("`<>\"'\\|", "ʼ‹›”’⧵¦")
_EMPHASIS = {"em", "strong", "s"}


def _escaped(character: str) -> str:
    if character in _TAKE_A_BACKSLASH:
        return "\\" + character
    return _REFERENCES.get(character, f"&#{ord(character)};")


def escape_text(text: str, also: str = "") -> str:
    pattern = re.compile(f"{_SPECIAL.pattern}|[{re.escape(also)}]") if also else _SPECIAL
    return pattern.sub(lambda found: _escaped(found[0]), text)


def write_text(parts: Parts, also: str = "", opens_block: bool = False) -> str:
    """`also` names more characters to escape, such as a table's bar."""
    written: list[str] = []
    parts, begins_line = merged(parts), opens_block
    for index, part in enumerate(parts):
        if isinstance(part, Code):
            text = spelling(part)
            if text.startswith("[") and index and isinstance(parts[index - 1], str) and written[-1].endswith("!"):
                written[-1] = written[-1][:-1] + "\\!"  # or the link would be an image
            begins_line = (part.kind == "break" and "\n" in text) or (begins_line and not text)
        else:
            text = escape_text(re.sub(r"[\n\r]+", " ", part), also)
            if begins_line:
                text = _BLOCK_START.sub(lambda found: found[1] + _escaped(found[2]), text.lstrip(" \t"))
            begins_line = False
        written.append(text)
    return "".join(written)


def write_plain(parts: Parts, forbidden: str) -> str:
    """For a place where not every dialect has a way to escape: a forbidden sign becomes one that looks like it."""
    return "".join(it.translate(_LOOKALIKES) if it in forbidden else it for it in one_line(plain_text(parts)).strip())


def emphasis_count(parts: Parts) -> int:
    return sum(map(_is_emphasis, parts))


def with_emphasis_as_html(parts: Parts) -> Parts:
    """Asterisks and underscores mean emphasis only beside certain characters, and tags mean it anywhere."""
    tags: dict[str | Code, Code] = {}
    for opener, closer in partners(part for part in parts if isinstance(part, Code)).items():
        if _is_emphasis(opener):
            tags[opener], tags[closer] = Code(f"<{opener.name}>", "open"), Code(f"</{opener.name}>", "close")
    return [tags.get(part, part) for part in parts]


def _is_emphasis(part: str | Code) -> bool:
    return isinstance(part, Code) and part.name in _EMPHASIS and not part.raw.startswith("<")
