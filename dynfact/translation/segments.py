"""From a segment to the sentences that the model is given, and from their translations back to a segment."""

from dataclasses import dataclass
from typing import NamedTuple

from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, Parts, merged, plain_text, spell
from dynfact.documents.spans import protect, wording_of
from dynfact.documents.splitting import Layout, split_segment
from dynfact.terms.occurrences import missing
from dynfact.translation.document_state import DocumentState
from dynfact.translation.matching import best_matches
from dynfact.translation.recall import exact_match
from dynfact.translation.results import Segment
from dynfact.translation.sentence import Sentence


@dataclass(frozen=True)
class SplitSegment:
    source: Parts
    layout: Layout
    sentences: list[Sentence]
    """One for each of the layout's."""
    protected: set[Code]
    """The codes that were text in the file."""
    has_inserted_terms: bool


class Restored(NamedTuple):
    segment: Segment
    parts: Parts
    """The translation with its codes, for a file format to write."""


def split_and_protect(document: DocumentState, source: Parts) -> SplitSegment:
    """A segment that a person has translated stays whole, so that the match is found."""
    checks, parts = document.resources.checks, source
    if translation := exact_match(document, source):
        sentence = document.new_sentence(whole := CodedText.of(source))
        sentence.as_written = source
        sentence.take_from_memory(translation)
        return SplitSegment(source, Layout([whole]), [sentence], set(), has_inserted_terms=False)
    protected: set[Code] = set()
    has_inserted_terms = False
    if checks.protect:
        parts, terms = _insert_hidden_terms(document, parts)
        has_inserted_terms = plain_text(parts) != plain_text(source)
        parts, spans = protect(parts, document.backend.unreadable)
        protected = terms | spans
    layout = split_segment(parts, document.resources.pair[0], checks.split)
    sentences = [document.new_sentence(text) for text in layout.sentences]
    for sentence in sentences:
        sentence.as_written = _unprotected(sentence.masked.original.parts(), protected)
    return SplitSegment(source, layout, sentences, protected, has_inserted_terms)


def restore(document: DocumentState, split: SplitSegment) -> Restored:
    target_lang, glossary = document.resources.pair[1], document.resources.glossary
    parts = split.source
    if split.has_inserted_terms or any(
        sentence.parts != sentence.masked.original.parts() for sentence in split.sentences
    ):
        assembled = split.layout.assemble([sentence.parts for sentence in split.sentences], target_lang)
        parts = _unprotected(assembled, split.protected)
    repairs = []
    if split.has_inserted_terms:
        repairs.append("term-inserted")
    if split.layout.was_cut:
        repairs.append("split")
    repairs += [repair for sentence in split.sentences for repair in sentence.repairs]
    flags = [flag for sentence in split.sentences for flag in sentence.flags if flag != "term"]
    # Terms are checked on the finished segment, so that no route to it can hide a miss.
    wanted = glossary.find(wording_of(split.source)) if glossary.terms else []
    missed = tuple(match.term.source for match in missing(wanted, plain_text(parts), target_lang))
    if missed:
        flags.append("term")
    checked = tuple(dict.fromkeys(flags)), tuple(dict.fromkeys(repairs)), missed
    matched = best_matches(document, plain_text(split.source), split.sentences)
    return Restored(Segment(spell(split.source), spell(parts), *checked, *matched), parts)


def _unprotected(parts: Parts, protected: set[Code]) -> Parts:
    """What was text in the file is text again, and so is escaped as text."""
    return merged(part.raw if isinstance(part, Code) and part in protected else part for part in parts)


def _insert_hidden_terms(document: DocumentState, parts: Parts) -> tuple[Parts, set[Code]]:
    """A term that the model would never see, because it holds a protected span, becomes its target at once.

    Returns the parts, and the codes that those targets are.
    """
    glossary = document.resources.glossary
    result: list[str | Code] = []
    inserted = set()
    for part in parts:
        if isinstance(part, Code) or not glossary.terms:
            result.append(part)
            continue
        done, visible = 0, glossary.find(wording_of([part]))
        for match in glossary.find(part):
            term, start, end = match
            holds_protected_span = match not in visible and wording_of([term.source]) != term.source
            if holds_protected_span or document.backend.unreadable(part[start:end]):
                inserted.add(target := Code(term.targets[0]))
                result += [part[done:start], target]
                done = end
        result.append(part[done:])
    return merged(result), inserted
