"""Stand-ins: what a model reads in the place of a word code, and is expected to copy."""

import unicodedata
from collections.abc import Callable
from itertools import count, pairwise

import regex

from dynfact.documents.markup import Code, Parts
from dynfact.translation.sentence import Sentence

_UNACCENTED = str.maketrans(
    {"Ł": "L", "ł": "l", "Ø": "O", "ø": "o", "Đ": "D", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)


def _unaccented(word: str) -> str:
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", word)).translate(_UNACCENTED)


class Masked:
    """A sentence as the model reads it.

    At first a name stands in for itself without its accents, and anything else as `[1]`. The
    `second_try` uses `X1`, which a model takes for a name.
    """

    def __init__(self, sentence: Sentence, can_read: Callable[[str], bool], second_try: bool = False) -> None:
        self.sentence = sentence
        self._stand_ins: dict[str, Code] = {}
        style = "X{}" if second_try or (sentence.words and not can_read("[1]")) else "[{}]"
        numbered = (it for number in count(1) if (it := style.format(number)) not in sentence.text)
        for _, code in sentence.words:
            name = _unaccented(code.raw)
            is_free = name not in sentence.text and not any(name in it or it in name for it in self._stand_ins)
            is_name = regex.fullmatch("[A-Za-z]{3,}", name) and is_free and not second_try and can_read(name)
            self._stand_ins[name if is_name else next(numbered)] = code
        stand_in = {code: name for name, code in self._stand_ins.items()}
        self.text = "".join(it if isinstance(it, str) else stand_in.get(it, "") for it in sentence.parts())

    def unmask(self, translation: str) -> tuple[Sentence, bool]:
        """The translation with its codes back, each at most once, and whether each stood there exactly once."""
        if not self._stand_ins:
            return Sentence(translation, [], []), True
        patterns = (regex.escape(name) + r"(?!\d)" * name[-1].isdigit() for name in self._stand_ins)
        pieces = regex.split(f"({'|'.join(patterns)})", translation)
        waiting = dict(self._stand_ins)
        parts: Parts = [waiting.pop(piece, "") if index % 2 else piece for index, piece in enumerate(pieces)]
        return Sentence.of(_kept_apart(parts)), not waiting and len(pieces) // 2 == len(self._stand_ins)


def _kept_apart(parts: Parts) -> Parts:
    """German would join an address to the next word with a hyphen, and so change it."""
    result = list(parts)
    for index, (code, after) in enumerate(pairwise(parts)):
        if isinstance(code, Code) and isinstance(after, str) and regex.search(r"://|\w@\w|^www\.", code.raw):
            result[index + 1] = regex.sub(r"^-?(?=[A-Za-z\d])", " ", after)
    return result
