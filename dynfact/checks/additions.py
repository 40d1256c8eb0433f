"""Telling when a model has made a whole sentence of a label."""

import re
from itertools import islice

from dynfact.text.words import COUNTED_WORD

_MOST_WORDS = 3


def is_overlong_label(source: str, translation: str) -> bool:
    """Whether a source of a few words has come out far longer, or longer and with a full stop that it lacked."""
    ours = list(islice(COUNTED_WORD.finditer(source), _MOST_WORDS + 1))
    if not 0 < len(ours) <= _MOST_WORDS:
        return False
    extra = len(COUNTED_WORD.findall(translation)) - len(ours)
    has_new_stop = re.search(r"\w\s*$", source) and re.search(r"\w[.!]$", translation)
    if has_new_stop:
        return extra >= 2
    return extra >= len(ours) + 3 and len(translation) > 3 * len(source)
