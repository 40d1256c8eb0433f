"""Asking again in other words, for a sentence whose values came out wrong and for a label that became a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dynfact.backends.protocol import Backend, Candidate
from dynfact.languages import language_of
from dynfact.translation.sentence import Sentence

_QUOTATION_MARKS = '"“”„«» \u00a0'


def reworded_drafts(
    sentences: Sequence[Sentence], backend: Backend, language: str
) -> Mapping[Sentence, list[Candidate]]:
    """More candidates for those of the sentences that can be reworded. They are still to be checked."""
    attempts = [(it, source) for it in sentences for source in dict.fromkeys(_sources(it)) if source != it.source]
    drafts = backend.draft([sentence.in_context(source=source) for sentence, source in attempts]) if attempts else []
    offers: dict[Sentence, list[Candidate]] = {}
    for (sentence, _), candidates in zip(attempts, drafts, strict=True):
        if "invented" in sentence.flags:  # the rest of such a beam is pieces of the same invention
            candidates = [replace(candidates[0], text=_as_label(candidates[0].text, sentence.source, language))]
        offers.setdefault(sentence, []).extend(replace(it, repairs=(*it.repairs, "reworded")) for it in candidates)
    return offers


def _sources(sentence: Sentence) -> Iterator[str]:
    if "invented" in sentence.flags:
        # With a capital it reads as a heading, and in quotation marks as a word that is talked about.
        label = sentence.source.removesuffix(".")
        yield from (label[:1].upper() + label[1:], f'"{label}"')
    elif comparison := sentence.compared_with(sentence.accepted[0].text):
        yield comparison.reworded(sentence.source)


def _as_label(text: str, source: str, language: str) -> str:
    """Without what the rewording has added."""
    if source == source.strip(_QUOTATION_MARKS):
        text = text.strip(_QUOTATION_MARKS)
    if source[0].islower() and text.istitle() and language_of(language).capitals_mark_names:
        text = text.lower()
    return text + "." * (source.endswith(".") and text[-1:].isalnum())
