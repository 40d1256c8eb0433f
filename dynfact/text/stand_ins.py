"""Stand-ins: what a model reads in the place of a word code, and is expected to copy."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, pairwise

import regex

from dynfact.text.markup import Code, CodedText, Parts

IN_BRACKETS = "[{}]"
AS_A_NAME = "X{}"
"""The two styles of a numbered stand-in."""

_SEPARATOR = r"[.,\s]"
_POSSESSIVE = regex.compile(r"['’]s\b")
_UNACCENTED = str.maketrans(
    {"Ł": "L", "ł": "l", "Ø": "O", "ø": "o", "Đ": "D", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)


@dataclass(frozen=True, eq=False)
class Spoken(Code):
    """A word code that a model is first given as something real: a count as a number, `&&` as `&`."""

    readings: tuple[str, ...] = ()
    """The first that is not in the text already is used."""
    needs_reading: bool = False
    """True if the words around it may take the wrong form when the model has not read one."""


def has_owner(text: CodedText) -> bool:
    """Whether a word code takes an English `'s`. Only a stand-in that looks like a name keeps that meaning."""
    return any(_POSSESSIVE.match(text.text, place + 1) for place, _ in text.words)


class Masked:
    """A text as the model reads it, with a numbered stand-in of the given `style` for each word code.

    With `can_read`, a name stands in for itself without its accents, if the model can read that, and a
    `Spoken` code is given as one of its readings.
    """

    def __init__(self, original: CodedText, style: str, can_read: Callable[[str], bool] | None = None) -> None:
        self.original = original
        self._codes: dict[str, Code] = {}  # by stand-in
        spoken = [code for _, code in original.words if isinstance(code, Spoken)]
        for word in spoken if can_read else ():
            free = (
                it for it in word.readings if it not in self._codes and not regex.search(_pattern(it), original.text)
            )
            if reading := next(filter(can_read, free), None):
                self._codes[reading] = word
        read = set(self._codes.values())
        self.lacks_reading = any(code.needs_reading and code not in read for code in spoken)
        numbers = (number for number in count(1) if str(number) not in self._codes)
        numbered = (stand_in for stand_in in map(style.format, numbers) if stand_in not in original.text)
        for code in (code for _, code in original.words if code not in read):
            name = _unaccented(code.raw)
            is_free = name not in original.text and not any(name in taken or taken in name for taken in self._codes)
            is_name = can_read and regex.fullmatch("[A-Za-z]{3,19}", name) and is_free and can_read(name)
            self._codes[name if is_name else next(numbered)] = code
        stand_ins = {code: stand_in for stand_in, code in self._codes.items()}
        self.text = "".join(part if isinstance(part, str) else stand_ins.get(part, "") for part in original.parts())

    def mask_copies(self, translation: str) -> str:
        """A translation in plain text, with a stand-in where it spells out one of the word codes."""
        for stand_in, code in sorted(self._codes.items(), key=lambda item: -len(item[1].raw)):
            translation = translation.replace(code.raw, stand_in, 1)
        return translation

    def blanked(self, text: str) -> str:
        """Its own text or a translation, with underscores for the stand-ins, character for character."""
        if not self._codes:
            return text
        return regex.sub("|".join(map(_pattern, self._codes)), lambda found: "_" * len(found[0]), text)

    def unmask(self, translation: str) -> tuple[CodedText, bool]:
        """The translation with its codes back, each at most once, and whether each stood there exactly once."""
        if not self._codes:
            return CodedText(translation, [], []), True
        texts_and_stand_ins = regex.split(f"({'|'.join(map(_pattern, self._codes))})", translation)
        waiting = {_without_separators(stand_in): code for stand_in, code in self._codes.items()}
        parts = [
            waiting.pop(_without_separators(text), "") if index % 2 else text
            for index, text in enumerate(texts_and_stand_ins)
        ]
        return CodedText.of(_kept_apart(parts)), not waiting and len(parts) // 2 == len(self._codes)


@lru_cache(maxsize=1024)
def _pattern(stand_in: str) -> str:
    """X1 is not the beginning of X12, and a language has its own way to write 1.5 or 1000000."""
    if stand_in[0].isdigit():
        digits = regex.sub(r"(?<=\d)(?=(?:\d{3})+$)", lambda _: f"{_SEPARATOR}?", stand_in.replace(".", "[.,]"))
        return rf"(?<!\d){digits}(?!\d)"
    return regex.escape(stand_in) + (r"(?!\d)" if stand_in[-1].isdigit() else "")


@lru_cache(maxsize=1024)
def _without_separators(stand_in: str) -> str:
    """What all spellings of a number have in common."""
    if not stand_in[0].isdigit():
        return stand_in
    return regex.sub(rf"{_SEPARATOR}(?=\d{{3}})", "", stand_in).replace(",", ".")


def _unaccented(word: str) -> str:
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", word)).translate(_UNACCENTED)


def _kept_apart(parts: Parts) -> Parts:
    """German would join an address to the next word with a hyphen, and so change it."""
    result = list(parts)
    for index, (code, after) in enumerate(pairwise(parts)):
        if isinstance(code, Code) and isinstance(after, str) and regex.search(r"://|\w@\w|^www\.", code.raw):
            result[index + 1] = regex.sub(r"^-?(?=[A-Za-z\d])", " ", after)
    return result
