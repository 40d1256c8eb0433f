"""Breaking a translation into lines again."""

import re

from dynfact.documents.markup import Code, Parts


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
    words = [word for part in parts if isinstance(part, str) for word in part.split()]
    return wrap(parts, (sum(map(len, words)) + len(words)) // lines + 4, most_lines=lines)
