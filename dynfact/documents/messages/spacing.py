"""The line ends and columns of a program's message. They become codes only once the memory has been asked for it."""

import regex

from dynfact.documents.markup import Code, Parts, merged, spell

_SOFT_BREAK = "soft break"
_LONG_LINE = 30
# Columns of a help text, and the forms of a plural in Vue and Laravel.
_COLUMN = regex.compile(r"((?<![\s.!?]) {2,}+|(?<!\s) \| )")


def with_spacing_codes(parts: Parts) -> tuple[Parts, set[Code]]:
    """A gap between columns becomes a break, and a line end that only wraps a sentence stops being one.

    Returns the parts, and the codes that those gaps are.
    """
    result: list[str | Code] = []
    gaps: set[Code] = set()
    line_length = 0
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if isinstance(part, str):
            pieces = [Code(it, "break") if index % 2 else it for index, it in enumerate(_COLUMN.split(part))]
            gaps.update(piece for piece in pieces if isinstance(piece, Code))
            result += pieces
        elif part.raw == "\n" and line_length > _LONG_LINE and _runs_on(before, after):
            result += [" ", Code("", "mark", _SOFT_BREAK)]
        else:
            result.append(part)
        spelt = spell([part])
        line_length = 0 if spelt == "\n" else line_length + len(spelt)
    return merged(result), gaps


def _runs_on(before: str | Code, after: str | Code) -> bool:
    last = before[-1:] if isinstance(before, str) else ""
    return (last.isalpha() or last == ",") and isinstance(after, str) and after[:1].islower()


def with_line_ends(translation: Parts) -> Parts:
    """Each that wrapped a sentence takes the place of the space beside it."""
    result: list[str | Code] = []
    follows_break = False
    for part in translation:
        if isinstance(part, Code) and part.name == _SOFT_BREAK:
            if result and isinstance(result[-1], str):
                result[-1] = result[-1].removesuffix(" ")
            follows_break = bool(result)
        elif follows_break and isinstance(part, str) and not any(map(str.isalnum, part)) and part[0] != " ":
            result.append(part)  # punctuation stays with its word
            follows_break = False
        else:
            result += ["\n", part.removeprefix(" ") if isinstance(part, str) else part] if follows_break else [part]
            follows_break = False
    return merged(result)
