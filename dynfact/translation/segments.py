"""From a segment to the sentences that the model is given, and from their translations back to a segment."""

from dataclasses import dataclass
from typing import NamedTuple

from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, Parts, as_text, merged, plain_text, spell
from dynfact.documents.messages.access_keys import place_keys, take_keys, with_spoken_ampersands
from dynfact.documents.messages.icu import IcuMessage, read_icu
from dynfact.documents.messages.placeholders import is_wording
from dynfact.documents.messages.spacing import with_line_ends, with_spacing_codes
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
    wording: Parts
    """The source without its access keys, and with an ICU message's branches as sentences."""
    icu: IcuMessage | None = None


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
        return SplitSegment(source, Layout([whole]), [sentence], set(), has_inserted_terms=False, wording=source)
    is_catalogue = document.from_file.is_catalogue
    if is_catalogue and not is_wording(spell(source)):
        return SplitSegment(source, Layout([]), [], set(), has_inserted_terms=False, wording=[])
    protected: set[Code] = set()
    has_inserted_terms, wording, icu = False, source, None
    if checks.protect:
        icu = read_icu(source, document.resources.pair)
        wording = take_keys(icu.parts if icu else source)
        parts, terms = _insert_hidden_terms(document, wording)
        has_inserted_terms = plain_text(parts) != plain_text(wording)
        parts, spans = protect(parts, document.backend.unreadable)
        parts, ampersands = with_spoken_ampersands(parts)
        parts, gaps = with_spacing_codes(parts) if is_catalogue else (parts, set())
        protected = terms | spans | ampersands | gaps
    layout = split_segment(parts, document.resources.pair[0], checks.split)
    sentences = [document.new_sentence(text) for text in layout.sentences]
    for sentence in sentences:
        sentence.as_written = as_text(sentence.masked.original.parts(), protected)
    return SplitSegment(source, layout, sentences, protected, has_inserted_terms, wording, icu)


def restore(document: DocumentState, split: SplitSegment) -> Restored:
    target_lang, glossary = document.resources.pair[1], document.resources.glossary
    parts, wording = split.source, split.wording
    if _is_changed(split):
        assembled = split.layout.assemble([sentence.parts for sentence in split.sentences], target_lang)
        wording = as_text(assembled, split.protected)
        parts = as_text(place_keys(with_line_ends(assembled)), split.protected)
        parts = split.icu.written(parts) if split.icu else parts
    repairs = []
    if split.has_inserted_terms:
        repairs.append("term-inserted")
    if split.layout.was_cut:
        repairs.append("split")
    repairs += [repair for sentence in split.sentences for repair in sentence.repairs]
    flags = [flag for sentence in split.sentences for flag in sentence.flags if flag != "term"]
    flags += split.icu.flags if split.icu else ()
    if any(sentence.may_have_wrong_plural for sentence in split.sentences):
        flags.append("plural")
    # Terms are checked on the finished segment, so that no route to it can hide a miss.
    wanted = glossary.find(wording_of(split.wording)) if glossary.terms else []
    missed = tuple(match.term.source for match in missing(wanted, plain_text(wording), target_lang))
    if missed:
        flags.append("term")
    checked = tuple(dict.fromkeys(flags)), tuple(dict.fromkeys(repairs)), missed
    matched = best_matches(document, plain_text(split.source), split.sentences)
    return Restored(Segment(spell(split.source), spell(parts), *checked, *matched), parts)


def _is_changed(split: SplitSegment) -> bool:
    if split.has_inserted_terms or (split.icu and split.icu.has_new_categories):
        return True
    return any(sentence.parts != sentence.masked.original.parts() for sentence in split.sentences)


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
