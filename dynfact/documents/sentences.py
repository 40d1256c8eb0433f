"""Where a segment's sentences begin."""

from itertools import pairwise

import regex
import sentencex

from dynfact.documents.abbreviations import follows_abbreviation
from dynfact.languages.codes import primary_language

LONGEST_SENTENCE = 600
"""In characters. Models are trained on sentences, and drop parts of anything much longer."""
_PART = 250

# The splitter leaves quotations whole, however long. Hidden from it, they are split like other text.
# It also crashes on some spaces outside ASCII.
_HIDDEN = regex.compile(r'["“”„«»()\[\]「」『』（）\s\x1c-\x1f]')
_PAUSES = [r"[.!?…;:]\s+|[。！？；]", r",\s+|\s[-–—]+\s+|[，、]", r"\s+", r"\X"]


def sentence_starts(text: str, language: str, if_in_doubt: bool = False) -> list[int]:
    """The places after the first where a sentence begins. `if_in_doubt` is whether one does after "etc."."""
    starts, hidden = [], _HIDDEN.sub(" ", text)
    for found in sentencex.get_sentence_boundaries(primary_language(language), hidden):
        word = found["start_index"] + len(found["text"]) - len(found["text"].lstrip())
        if not found["start_index"] or word >= len(text) or text[word].islower():
            continue
        if follows_abbreviation(hidden, word, language, not if_in_doubt):
            continue
        start = word
        while start and text[start - 1] in '"“„«([「『（':
            start -= 1
        if start and (text[start - 1].isspace() or not text[start - 1].isascii()):
            starts.append(start)
    return starts


def pause_near_middle(text: str, start: int, end: int) -> int:
    """The best place to cut a sentence in two: after the strongest punctuation in its middle half."""
    margin, middle = (end - start) // 4, (start + end) // 2
    for pause in _PAUSES:
        if places := [it.end() for it in regex.finditer(pause, text, pos=start + margin, endpos=end - margin)]:
            return min(places, key=lambda place: abs(place - middle))
    return middle


def cuts_within(text: str, start: int, end: int) -> list[int]:
    """Where to cut a sentence that is too long."""
    cuts = [start, end]
    while end - start > LONGEST_SENTENCE and (long := [(a, b) for a, b in pairwise(cuts) if b - a > _PART]):
        cuts = sorted([*cuts, *(pause_near_middle(text, a, b) for a, b in long)])
    return cuts[1:-1]
