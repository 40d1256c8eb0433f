"""What is known of a sentence before it is drafted: a person's translation of it, near matches, and its terms."""

from collections.abc import Sequence

from dynfact.documents.markup import Parts, plain_text
from dynfact.documents.places import Place
from dynfact.documents.spans import wording_of
from dynfact.memory.similarity import NEAR_PERCENT
from dynfact.memory.translation_memory import Exact
from dynfact.terms.forbidden import forbidden_in
from dynfact.terms.occurrences import missing
from dynfact.translation.document_state import DocumentState
from dynfact.translation.sentence import Sentence

_MATCHES = 2


def recall(document: DocumentState, sentences: Sequence[Sentence]) -> None:
    """A sentence with an exact match is finished by it."""
    for sentence in sentences if document.has_memory else ():
        if sentence.is_from_memory:
            continue
        if translation := exact_match(document, sentence.as_written):
            sentence.take_from_memory(translation)
        else:
            sentence.matches = document.memory.matches(sentence.text, _MATCHES, NEAR_PERCENT)
    if document.learner:
        document.learner.recall(sentences)
        return
    for sentence in sentences:
        sentence.give_terms(document.resources.glossary.find(sentence.source))


def exact_match(document: DocumentState, source: Parts, place: Place | None = None) -> Exact | None:
    """A person's translation of this very text.

    One that contradicts the glossary is left to guide the model as a near match does, unless it is a correction or
    was approved for this place.
    """
    resources = document.resources
    translation = document.memory.exact(source, document.backend.align, place) if document.has_memory else None
    glossary = resources.glossary
    has_rules = glossary.terms or glossary.forbidden
    if not (translation and resources.retriever and resources.checks.term_repairs and has_rules):
        return translation
    if translation.is_approved:
        return translation
    wording, text = wording_of(source), plain_text(translation.parts)
    if not missing(glossary.find(wording), text, resources.pair[1]) and not forbidden_in(glossary, wording, text):
        return translation
    return document.corrections.exact(source, document.backend.align)
