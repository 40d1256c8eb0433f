"""Labels: sources of a few words, which a model tends to copy, or to make a sentence or an order of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import regex

from dynfact.backends.protocol import Candidate
from dynfact.checks.untranslated import is_copy, is_label
from dynfact.languages import language_of
from dynfact.languages.address import addresses_someone
from dynfact.languages.codes import LanguagePair
from dynfact.languages.morphology import word_list
from dynfact.text.words import PROSE_WORD
from dynfact.translation.sentence import Sentence

_QUOTATION_MARKS = '"“”„«» \u00a0'
_IN_BRACKETS = regex.compile(r"(?P<open>[\[(])(?P<words>\p{L}[^\[\]()]*)(?P<close>[\])])")
_SURE = -0.3  # mean log-probability from which a word that no dictionary has is taken for a compound


def without_orders(sentences: Sequence[Sentence], pair: LanguagePair, is_catalogue: bool) -> None:
    """A verb on a button names an action. Outside a catalogue, two words such as "Come in" may well be speech."""
    for sentence in sentences:
        words = sentence.source.split()
        is_bare = len(words) <= 1 + is_catalogue and all(map(str.isalpha, words))
        if not is_bare or sentence.matches or addresses_someone(sentence.source, pair[0]):
            continue
        if action := language_of(pair[1]).action_of_order(sentence.best.text):
            sentence.candidates = [replace(sentence.best, text=action)]


def is_copied_label(sentence: Sentence) -> bool:
    best = sentence.best
    return "untranslated" in best.flags and is_label(sentence.source) and is_copy(sentence.source, best.text)


def may_be_rightly_copied(label: str) -> bool:
    """A name has capitals throughout, and a command has none. Only a person can tell that they are neither."""
    words = label.split()
    return all(word[0].isupper() for word in words) or all(word.isalpha() and word.islower() for word in words)


def has_real_words(candidate: Candidate, source: str, language: str) -> bool:
    """A model that copies a label does not know its words, and makes some up when it is pressed."""
    listed, words = word_list(language), PROSE_WORD.findall(candidate.text)
    unknown = [word for word in words if len(word) > 2 and word not in listed and word.lower() not in listed]
    is_sure = fmean(candidate.log_probs or [0.0]) > _SURE
    return not unknown or (is_sure and not any(word.lower() in source.lower() for word in unknown))


def rewordings(label: str, language: str) -> Iterator[str]:
    """With a capital it reads as a heading, and in quotation marks as a word that is talked about."""
    bracketed = _IN_BRACKETS.fullmatch(label)
    words = bracketed["words"] if bracketed else label.removesuffix(".")
    yield from language_of(language).as_phrases(words, is_event=bool(bracketed))
    yield from (words[:1].upper() + words[1:], f'"{words}"')


def as_label(text: str, source: str, language: str) -> str:
    """The translation without the marks or the capital that the rewording has added, and with the source's."""
    if source == source.strip(_QUOTATION_MARKS):
        text = text.strip(_QUOTATION_MARKS)
    if bracketed := _IN_BRACKETS.fullmatch(source):
        return bracketed["open"] + text.removesuffix(".") + bracketed["close"]
    if source[0].islower() and text.istitle() and language_of(language).capitals_mark_names:
        text = text.lower()
    return text + "." * (source.endswith(".") and text[-1:].isalnum())
