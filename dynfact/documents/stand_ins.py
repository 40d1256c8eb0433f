"""Stand-ins: what a model reads in the place of a word code, and is expected to copy."""

import unicodedata
from collections.abc import Callable
from itertools import count, pairwise

import regex

from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, Parts

IN_BRACKETS = "[{}]"
AS_A_NAME = "X{}"
"""The two styles of a numbered stand-in."""

_UNACCENTED = str.maketrans(
    {"Ł": "L", "ł": "l", "Ø": "O", "ø": "o", "Đ": "D", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)


class Masked:
    """A text as the model reads it, with a numbered stand-in of the given `style` for each word code.

    With `can_read`, a name stands in for itself without its accents, if the model can read that.
    """

    def __init__(self, original: CodedText, style: str, can_read: Callable[[str], bool] | None = None) -> None:
        self.original = original
        self._codes: dict[str, Code] = {}  # by stand-in
        numbered = (stand_in for stand_in in map(style.format, count(1)) if stand_in not in original.text)
        for _, code in original.words:
            name = _unaccented(code.raw)
            is_free = name not in original.text and not any(name in taken or taken in name for taken in self._codes)
            is_name = can_read and regex.fullmatch("[A-Za-z]{3,}", name) and is_free and can_read(name)
            self._codes[name if is_name else next(numbered)] = code
        stand_ins = {code: stand_in for stand_in, code in self._codes.items()}
        self.text = "".join(part if isinstance(part, str) else stand_ins.get(part, "") for part in original.parts())

    def mask_copies(self, translation: str) -> str:
        """A translation in plain text, with a stand-in where it spells out one of the word codes."""
        for stand_in, code in sorted(self._codes.items(), key=lambda item: -len(item[1].raw)):
            translation = translation.replace(code.raw, stand_in, 1)
        return translation

    def unmask(self, translation: str) -> tuple[CodedText, bool]:
        """The translation with its codes back, each at most once, and whether each stood there exactly once."""
        if not self._codes:
            return CodedText(translation, [], []), True
        texts_and_stand_ins = regex.split(f"({'|'.join(map(_pattern, self._codes))})", translation)
        waiting = dict(self._codes)
        parts = [waiting.pop(text, "") if index % 2 else text for index, text in enumerate(texts_and_stand_ins)]
        return CodedText.of(_kept_apart(parts)), not waiting and len(parts) // 2 == len(self._codes)


def _pattern(stand_in: str) -> str:
    """X1 is not the beginning of X12."""
    return regex.escape(stand_in) + (r"(?!\d)" if stand_in[-1].isdigit() else "")


def _unaccented(word: str) -> str:
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", word)).translate(_UNACCENTED)


def _kept_apart(parts: Parts) -> Parts:
    """German would join an address to the next word with a hyphen, and so change it."""
    result = list(parts)
    for index, (code, after) in enumerate(pairwise(parts)):
        if isinstance(code, Code) and isinstance(after, str) and regex.search(r"://|\w@\w|^www\.", code.raw):
            result[index + 1] = regex.sub(r"^-?(?=[A-Za-z\d])", " ", after)
    return result
