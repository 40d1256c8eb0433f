"""Placeholders such as `%s`, which take their values in the order in which they stand."""

from itertools import count

import regex

from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, Parts

MOVABLE = "movable"
"""The name of a placeholder that can be given a number if it changes places."""

_VALUE = r"%(?:\d+\$|\([^()]{0,80}\))?"
_SIZE = r"(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_CONVERSION = r"(?:<PRI\w+>|<\w+>[a-z]|(?:hh|ll|[hlLqjzt])[diouxXfeEgGcsn]|[tEO][A-Za-z](?![a-z])|[A-Za-z@])"
DIRECTIVE = rf"%%|{_VALUE}[-+ #0',]*+{_SIZE}{_CONVERSION}"
GUESSED_DIRECTIVE = rf"%%|(?:(?<!\d)|(?=%\d+\$)){_VALUE}[-+#0'_^]*+{_SIZE}(?<!\.){_CONVERSION}"
"""For a message that may be no format at all, as "100% sure" is not. Those of `strftime` are among them."""

_UNNUMBERED = regex.compile(rf"%%(*SKIP)(*FAIL)|%(?!\d+\$|\()[-+ #0',]*+{_SIZE}(?![mn]){_CONVERSION}")
_IN_TURN = regex.compile(rf"%%(*SKIP)(*FAIL)|%[-+#0']*+{_SIZE}[hlLqjzt]{{0,2}}[sdiufxXcgpr@]|\{{(?:[:!][^{{}}]*)?\}}")


def is_in_order(source: CodedText, translation: CodedText) -> bool:
    """Whether the placeholders that cannot change places have not."""
    present = [code for _, code in translation.words if code.name != MOVABLE and _IN_TURN.search(code.raw)]
    wanted = set(present)
    return [code for _, code in source.words if code in wanted] == present


def in_source_order(source: Parts, translation: Parts) -> dict[Code, Code]:
    """What must stand in the place of each placeholder, so that no value meets one of another type."""
    ours, theirs = (_matching(parts, _IN_TURN) for parts in (source, translation))
    return dict(zip(theirs, ours, strict=True)) if set(ours) == set(theirs) and len(ours) == len(theirs) else {}


def numbered(source: Parts, translation: Parts) -> dict[Code, str]:
    """A new spelling for each placeholder, such as `%2$s`, if any has changed places."""
    ours, theirs = (_matching(parts, _UNNUMBERED) for parts in (source, translation))
    if ours == theirs:
        return {}
    numbers = count(1)

    def number(directive: regex.Match[str]) -> str:
        rest = regex.sub(r"\*", lambda _: f"*{next(numbers)}$", directive[0][1:])  # a width comes before its value
        return f"%{next(numbers)}${rest}"

    return {code: _UNNUMBERED.sub(number, code.raw) for code in ours}


def _matching(parts: Parts, pattern: regex.Pattern[str]) -> list[Code]:
    return [part for part in parts if isinstance(part, Code) and pattern.search(part.raw)]
