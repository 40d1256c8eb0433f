"""How well the memory matches a segment, for the reports."""

from collections.abc import Sequence

from dynfact.memory.translation_memory import differences, words_of
from dynfact.translation.document_state import DocumentState
from dynfact.translation.results import MemoryMatch
from dynfact.translation.sentence import Sentence


def best_matches(
    document: DocumentState, text: str, sentences: Sequence[Sentence]
) -> tuple[int | None, tuple[MemoryMatch, ...]]:
    """The percentage, and what it is from: the segment's own best match, or its sentences' if those are better."""
    if not document.has_memory or not sentences:
        return None, ()
    found = [(sentence.text.strip(), sentence.matches[0]) for sentence in sentences if sentence.matches]
    words = max(1, sum(len(words_of(sentence.text)) for sentence in sentences))
    percent = sum(len(words_of(own)) * match.percent for own, match in found) // words
    if all(sentence.is_from_memory for sentence in sentences):
        percent = 100
    elif len(sentences) > 1 or not found:
        for match in document.memory.matches(text, 1, least=percent + 1):
            percent, found = match.percent, [(text.strip(), match)]
    if not found:
        return None, ()
    return percent, tuple(MemoryMatch(*match, tuple(differences(match.source, own))) for own, match in found)
