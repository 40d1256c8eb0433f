"""From a segment to the sentences that the model is given, and from their translations back to a segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dynfact.backends.protocol import Settled
from dynfact.checks.comparison import compares_values
from dynfact.formats.catalogues.access_keys import place_keys, take_keys, with_spoken_ampersands
from dynfact.formats.catalogues.icu import IcuMessage, read_icu
from dynfact.formats.catalogues.placeholders import is_wording, with_line_ends, with_spacing_codes
from dynfact.formats.document import Place
from dynfact.memory.translation_memory import Exact
from dynfact.terms.occurrences import forbidden_in, missing
from dynfact.text.capitals import in_sentence_case, spans_in_capitals, with_capitals
from dynfact.text.markup import Code, CodedText, Parts, as_text, merged, plain_text, spell
from dynfact.text.projection import Aligner
from dynfact.text.sentences import Layout, split_segment
from dynfact.text.spans import Span, protect, with_meaningless, wording_of
from dynfact.text.typography import beyond_typography, in_plain_form, is_typeset, with_typography, without_soft_hyphens
from dynfact.text.values.figures import figures_in_target_form, names_numbering
from dynfact.translation.document_state import DocumentState
from dynfact.translation.recall import best_matches, exact_match
from dynfact.translation.results import Segment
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

    def translation(self, document: DocumentState, sentence: Sentence, align: Aligner) -> Parts:
        """A person's words stay as they are, and what the model copied is as it was written."""
        if sentence.is_from_memory:
            return sentence.parts
        if sentence.parts == self.read.parts():
            return self.written.parts()
        language = document.resources.pair[1]
        return with_capitals(self.read, self.in_capitals, sentence.parts, language, align)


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
    forms: Sequence[PlainForm] = ()
    """One for each sentence."""
    exact: Exact | None = None
    """If the whole of it is from the memory."""


class Restored(NamedTuple):
    segment: Segment
    parts: Parts
    """The translation with its codes, for a file format to write."""
    written: str | None = None
    """What the file gets instead, if it is a person's text in their own spelling."""
    as_context: Sequence[Settled] = ()
    """What later segments read of it."""


def split_and_protect(document: DocumentState, source: Parts, place: Place | None, align: Aligner) -> SplitSegment:
    """A segment that a person has translated stays whole, so that the match is found."""
    checks = document.resources.checks
    parts = without_soft_hyphens(source) if checks.protect else source
    document.is_typeset = document.is_typeset or is_typeset(source)
    if exact := exact_match(document, source, align, place) or (
        parts != source and exact_match(document, parts, align)
    ):
        sentence = document.new_sentence(whole := CodedText.of(source))
        sentence.as_written = source
        sentence.take_from_memory(exact)
        forms = [PlainForm(whole, whole, [])]
        return SplitSegment(source, Layout([whole]), [sentence], set(), False, source, forms=forms, exact=exact)
    is_catalogue = document.from_file.is_catalogue
    if is_catalogue and not is_wording(spell(source)):
        return SplitSegment(source, Layout([]), [], set(), has_inserted_terms=False, wording=[])
    document.has_numbering = document.has_numbering or names_numbering(source, document.resources.pair[0])
    protected: set[Code] = set()
    has_inserted_terms, wording, icu = False, source, None
    if checks.protect:
        icu = read_icu(parts, document.resources.pair)
        wording = take_keys(icu.parts if icu else parts)
        parts, terms = _insert_hidden_terms(document, wording)
        has_inserted_terms = plain_text(parts) != plain_text(wording)
        parts, spans = protect(parts, with_meaningless(beyond_typography(document.backend.unreadable)))
        parts, ampersands = with_spoken_ampersands(parts)
        parts, gaps = with_spacing_codes(parts) if is_catalogue else (parts, set())
        protected = terms | spans | ampersands | gaps
    layout = _layout(document, parts, protected, align)
    forms = [PlainForm.of(document, text) for text in layout.sentences]
    sentences = [document.new_sentence(form.read) for form in forms]
    for sentence, form in zip(sentences, forms, strict=True):
        sentence.as_written = as_text(form.written.parts(), protected)
    return SplitSegment(source, layout, sentences, protected, has_inserted_terms, wording, icu, forms)


def _layout(document: DocumentState, parts: Parts, protected: set[Code], align: Aligner) -> Layout:
    """Where it is in doubt whether an abbreviation ends a sentence, a memory that has such a sentence decides."""
    language, splits = document.resources.pair[0], document.resources.checks.split
    layout = split_segment(parts, language, splits)
    if not document.has_memory:
        return layout
    finer = split_segment(parts, language, splits, if_in_doubt=True)
    usual = {sentence.text for sentence in layout.sentences}
    others = (as_text(sentence.parts(), protected) for sentence in finer.sentences if sentence.text not in usual)
    return finer if any(exact_match(document, sentence, align) for sentence in others) else layout


def restore(document: DocumentState, split: SplitSegment, align: Aligner) -> Restored:
    target_lang, glossary = document.resources.pair[1], document.resources.glossary
    parts, wording = split.source, split.wording
    translations = [
        form.translation(document, it, align) for form, it in zip(split.forms, split.sentences, strict=True)
    ]
    exact = split.exact or Exact([])
    if exact.written is not None:
        parts = wording = exact.parts
    elif _is_changed(split, translations):
        assembled = _assembled(document, split, translations)
        wording = as_text(assembled, split.protected)
        parts = as_text(place_keys(with_line_ends(assembled)), split.protected)
        parts = split.icu.written(parts) if split.icu else parts
    elif not split.sentences:
        parts = _with_own_marks(document, parts)
    repairs = []
    if split.has_inserted_terms:
        repairs.append("term-inserted")
    if split.layout.was_cut:
        repairs.append("split")
    repairs += [repair for sentence in split.sentences for repair in sentence.repairs]
    flags = [flag for sentence in split.sentences for flag in sentence.flags if flag not in ("term", "forbidden")]
    flags += split.icu.flags if split.icu else ()
    if not exact.is_approved and any(sentence.may_have_wrong_plural for sentence in split.sentences):
        flags.append("plural")
    # Terms are checked on the finished segment, so that no route to it can hide a miss.
    wanted = glossary.find(wording_of(split.wording)) if glossary.terms else []
    misplaced = [match for sentence in split.sentences for match in sentence.misplaced_terms]
    lacking = max(missing(wanted, plain_text(wording), target_lang), misplaced, key=len)
    missed = tuple(match.term.source for match in lacking)
    if missed:
        flags.append("term")
    if glossary.forbidden and forbidden_in(glossary, wording_of(split.wording), plain_text(wording)):
        flags.append("forbidden")
    checked = tuple(dict.fromkeys(flags)), tuple(dict.fromkeys(repairs)), missed
    matched = best_matches(document, plain_text(split.source), split.sentences)
    segment = Segment(spell(split.source), spell(parts), *checked, *matched, is_approved=exact.is_approved)
    return Restored(segment, parts, exact.written, [sentence.so_far() for sentence in split.sentences])


def _with_own_marks(document: DocumentState, parts: Parts) -> Parts:
    """A table's cell of bare figures gets the marks that the model gives those beside words."""
    pair = document.resources.pair
    if document.from_file.is_catalogue or not (document.resources.checks.protect and compares_values(pair)):
        return parts
    return figures_in_target_form(parts, pair, document.has_numbering)


def _is_changed(split: SplitSegment, translations: Sequence[Parts]) -> bool:
    if split.has_inserted_terms or (split.icu and split.icu.has_new_categories):
        return True
    return any(parts != form.written.parts() for parts, form in zip(translations, split.forms, strict=True))


def _assembled(document: DocumentState, split: SplitSegment, translations: Sequence[Parts]) -> Parts:
    """With the target language's typography, except in a person's words, which are codes for that step."""
    language = document.resources.pair[1]
    if not document.resources.checks.protect:
        return split.layout.assemble(translations, language)
    shielded: list[Parts] = []
    shields = set[Code]()
    for parts, sentence in zip(translations, split.sentences, strict=True):
        shielded.append([Code(it) if isinstance(it, str) and sentence.is_from_memory else it for it in parts])
        shields.update(code for code in set(shielded[-1]).difference(parts) if isinstance(code, Code))
    source = split.layout.assemble([form.written.parts() for form in split.forms], document.resources.pair[0])
    has_curly_marks = is_typeset(source) if document.from_file.is_catalogue else document.is_typeset
    assembled = split.layout.assemble(shielded, language)
    return as_text(with_typography(source, assembled, language, has_curly_marks, document.house_style()), shields)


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
            if holds_protected_span or beyond_typography(document.backend.unreadable)(part[start:end]):
                inserted.add(target := Code(term.targets[0]))
                result += [part[done:start], target]
                done = end
        result.append(part[done:])
    return merged(result), inserted
