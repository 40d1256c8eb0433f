"""What is known of a sentence before it is drafted: a person's translation of it, near matches, and its terms."""

from collections.abc import Mapping, Sequence

from dynfact.formats.document import Place
from dynfact.memory.translation_memory import Exact
from dynfact.terms.occurrences import forbidden_in, missing
from dynfact.text.diff import NEAR_PERCENT, differences
from dynfact.text.markup import Parts, plain_text
from dynfact.text.projection import Aligner
from dynfact.text.spans import wording_of
from dynfact.text.words import words_of
from dynfact.translation.document_state import DocumentState
from dynfact.translation.gathering import Gatherer
from dynfact.translation.results import MemoryMatch
from dynfact.translation.sentence import Sentence

_MATCHES = 2


def _match_memory(document: DocumentState, sentence: Sentence, align: Aligner) -> None:
    """A sentence with an exact match is finished by it."""
    if translation := exact_match(document, sentence.as_written, align):
        sentence.take_from_memory(translation)
    else:
        sentence.matches = document.memory.matches(sentence.text, _MATCHES, NEAR_PERCENT)


def recall(window: Mapping[DocumentState, Sequence[Sentence]], model: Gatherer) -> None:
    asking = [(own, it) for own in window if own.has_memory for it in window[own] if not it.is_from_memory]
    model.each(lambda asked: _match_memory(*asked, model.align), asking)
    for document, sentences in window.items():
        _recall_terms(document, sentences)


def _recall_terms(document: DocumentState, sentences: Sequence[Sentence]) -> None:
    if document.learner:
        document.learner.recall(sentences)
        return
    for sentence in sentences:
        sentence.give_terms(document.resources.glossary.find(sentence.source))


def exact_match(document: DocumentState, source: Parts, align: Aligner, place: Place | None = None) -> Exact | None:
    """A person's translation of this very text.

    One that contradicts the glossary is left to guide the model as a near match does, unless it is a correction or
    was approved for this place.
    """
    resources = document.resources
    translation = document.memory.exact(source, align, place) if document.has_memory else None
    glossary = resources.glossary
    has_rules = glossary.terms or glossary.forbidden
    if not (translation and resources.retriever and resources.checks.term_repairs and has_rules):
        return translation
    if translation.is_approved:
        return translation
    wording, text = wording_of(source), plain_text(translation.parts)
    if not missing(glossary.find(wording), text, resources.pair[1]) and not forbidden_in(glossary, wording, text):
        return translation
    return None if document.corrected is None else document.corrected.exact(source, align)


# How well the memory matches a segment, for the reports.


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
