"""What is known of a sentence before it is drafted: a person's translation of it, or else its terms."""

from collections.abc import Sequence

from dynfact.backends.protocol import Candidate, Settled
from dynfact.documents.code_placement import with_codes
from dynfact.translation.document_state import DocumentState
from dynfact.translation.sentence import Sentence


def recall(document: DocumentState, sentences: Sequence[Sentence]) -> None:
    """A sentence with an exact match is finished by it. A person's words are neither checked nor changed."""
    for sentence in sentences:
        if translation := document.exact_match(sentence.source):
            sentence.candidates, sentence.repairs = [Candidate(translation)], ("memory",)
            sentence.parts = with_codes(sentence.masked, translation, document.backend.align)
            sentence.as_context = Settled(sentence.source, translation)
    if document.learner:
        document.learner.recall(sentences)
        return
    for sentence in sentences:
        sentence.give_terms(document.resources.glossary.find(sentence.source))
