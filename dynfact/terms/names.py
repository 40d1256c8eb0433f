"""Finding proper names by their capital letters, or by their language's tagger."""

from collections.abc import Sequence

from dynfact.documents.words import is_content
from dynfact.languages import language_of


def find_names(document: Sequence[Sequence[str]], language: str) -> list[list[range]]:
    """For each sentence, given as its words, the runs of words that are names.

    A sentence's first word counts only if it is also capitalised inside a sentence. Headings in title case do not.
    """
    known = language_of(language)
    if not known.capitals_mark_names:
        return [[range(index, index + 1) for index in known.tag_names(words) or []] for words in document]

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
