"""A sentence in the form that a model reads best, and its translation in the form that the sentence had."""

from typing import NamedTuple

from dynfact.documents.capitals import in_sentence_case, spans_in_capitals, with_capitals
from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Parts
from dynfact.documents.spans import Span
from dynfact.documents.typography import in_plain_form
from dynfact.translation.document_state import DocumentState
from dynfact.translation.sentence import Sentence


class PlainForm(NamedTuple):
    written: CodedText
    read: CodedText
    """In sentence case, and with plain marks for those that the model cannot read."""
    in_capitals: list[Span]

    @classmethod
    def of(cls, document: DocumentState, written: CodedText) -> "PlainForm":
        resources, language = document.resources, document.resources.pair[0]
        if not resources.checks.protect:
            return cls(written, written, [])
        plain = CodedText.of(in_plain_form(written.parts(), document.backend.unreadable))
        spans = spans_in_capitals(plain, language)
        terms = resources.glossary.find(plain.text) if spans else []
        acronyms = [(match.start, match.end) for match in terms if match.term.source.isupper()]
        return cls(written, in_sentence_case(plain, spans, acronyms, language), spans)

    def translation(self, document: DocumentState, sentence: Sentence) -> Parts:
        """A person's words stay as they are, and what the model copied is as it was written."""
        if sentence.is_from_memory:
            return sentence.parts
        if sentence.parts == self.read.parts():
            return self.written.parts()
        language = document.resources.pair[1]
        return with_capitals(self.read, self.in_capitals, sentence.parts, language, document.backend.align)
