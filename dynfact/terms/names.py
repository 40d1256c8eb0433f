"""Finding proper names without a tagger: by capital letters, or in Chinese by jieba's dictionary."""

from collections.abc import Sequence
from itertools import accumulate

from dynfact.documents.text import primary_language
from dynfact.documents.words import import_jieba, is_content

_UNMARKED = {"de", "lb", "ja", "ko", "th", "ar", "he", "fa", "hi"}  # German capitalises every noun


def can_find_names(language: str) -> bool:
    return primary_language(language) not in _UNMARKED


def find_names(document: Sequence[Sequence[str]], language: str) -> list[list[range]]:
    """For each sentence, given as its words, the runs of words that are names.

    A sentence's first word counts only if it is also capitalised inside a sentence. Headings in title case do not.
    """
    if primary_language(language) == "zh":
        return list(map(_chinese_names, document))
    if not can_find_names(language):
        return [[] for _ in document]

    def is_title(words: Sequence[str]) -> bool:
        return len(words) > 3 and all(word[0].isupper() for word in words if len(word) > 3)

    inside = {word for words in document if not is_title(words) for word in words[1:] if word[0].isupper()}
    found = []
    for words in document:
        runs: list[range] = []
        for index, word in enumerate(words):
            if word in inside and is_content(word, language):
                start = runs.pop().start if runs and runs[-1].stop == index else index
                runs.append(range(start, index + 1))
        found.append(runs)
    return found


def _chinese_names(words: Sequence[str]) -> list[range]:
    tagged = list(import_jieba("jieba.posseg").cut(" ".join(words)))
    starts = accumulate((len(it.word) for it in tagged), initial=0)
    names = {(start, it.word) for start, it in zip(starts, tagged, strict=False) if it.flag[:2] in ("nr", "ns", "nt")}
    places = zip(accumulate((len(word) + 1 for word in words), initial=0), words, strict=False)
    return [range(index, index + 1) for index, place in enumerate(places) if place in names and len(place[1]) > 1]
