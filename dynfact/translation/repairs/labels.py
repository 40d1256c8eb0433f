"""Labels: sources of a few words, which a model tends to copy, or to make a sentence or an order of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import regex

from dynfact.backends.protocol import Candidate, Candidates
from dynfact.checks.untranslated import is_copy, is_label
from dynfact.languages import language_of
from dynfact.languages.address import addresses_someone
from dynfact.languages.codes import LanguagePair
from dynfact.languages.language import capitalised
from dynfact.languages.morphology import is_common_word, word_list
from dynfact.text.words import PROSE_WORD
from dynfact.translation.sentence import Sentence

_QUOTATION_MARKS = '"“”„«» \u00a0'
_IN_BRACKETS = regex.compile(r"(?P<open>[\[(])(?P<words>\p{L}[^\[\]()]*)(?P<close>[\])])")
_SURE_OF_TOKENS = -0.3  # mean log-probability from which a word that no dictionary has is taken for a compound
# Log-probabilities of a whole label. From the first on, it is not asked for again. Below the second, it is a guess.
_SURE, _GUESS = -1.0, -2.0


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


def misses_owner(sentence: Sentence) -> bool:
    comparison = sentence.compared_with(sentence.best.text)
    return bool(comparison and comparison.misses_owner)


def _is_doubtful_aside(sentence: Sentence, language: str) -> bool:
    """Such as `[door slams]`. A model has seen few, and finds no grammar in them to go by."""
    bracketed = _IN_BRACKETS.fullmatch(sentence.source)
    if not (bracketed and is_label(bracketed["words"])) or sentence.matches or sentence.binding_terms:
        return False
    is_name = bracketed["words"].istitle() and not is_common_word(bracketed["words"].split()[0], language)
    return not is_name and sum(sentence.best.log_probs) < _SURE


def needs_rewording(sentence: Sentence, language: str) -> bool:
    if "untranslated" in sentence.flags and is_label(sentence.source):
        return misses_owner(sentence) or (is_copied_label(sentence) and not may_be_rightly_copied(sentence.source))
    return "invented" in sentence.flags or _is_doubtful_aside(sentence, language)


def rewordings(label: str, language: str) -> Iterator[str]:
    """With a capital it reads as a heading, and in quotation marks as a word that is talked about."""
    bracketed = _IN_BRACKETS.fullmatch(label)
    words = bracketed["words"] if bracketed else label.removesuffix(".")
    yield from language_of(language).as_phrases(words, is_event=bool(bracketed))
    yield from [words] * bool(bracketed) + [capitalised(words), f'"{words}"']


def offers(sentence: Sentence, answers: Candidates, language: str) -> list[Candidate]:
    """What the search for one of its rewordings has to offer for a label."""
    if "invented" in sentence.flags:  # the rest of such a beam is pieces of the same made-up sentence
        answers = [answers[0]]
    else:
        answers = [it for it in answers if _has_real_words(it, sentence.source, language)]
    return [replace(it, text=_as_label(it.text, sentence.source, language)) for it in answers]


def likeliest(sentence: Sentence, sound: Sequence[Candidate], language: str) -> Candidate:
    """Of its draft and the sound offers. A model that is pressed answers anyway, so a guess is no repair."""
    draft = sentence.accepted[0]
    if sentence.flags and not sound:
        return draft
    takes_part = not sentence.flags and _has_real_words(draft, sentence.source, language)
    # By the mean, since a candidate that leaves a word out has the higher sum.
    best = max([*sound, *[draft] * takes_part], key=lambda it: fmean(it.log_probs or [0.0]), default=draft)
    if sum(best.log_probs) < _GUESS:
        return replace(best, flags=("guessed",), repairs=())
    return best if best.text == draft.text else replace(best, repairs=(*best.repairs, "reworded"))


def _has_real_words(candidate: Candidate, source: str, language: str) -> bool:
    """A model that copies a label does not know its words, and makes some up when it is pressed."""
    listed, words = word_list(language), PROSE_WORD.findall(candidate.text)
    unknown = [word for word in words if len(word) > 2 and word not in listed and word.lower() not in listed]
    is_sure = fmean(candidate.log_probs or [0.0]) > _SURE_OF_TOKENS
    return not unknown or (is_sure and not any(word.lower() in source.lower() for word in unknown))


def _as_label(text: str, source: str, language: str) -> str:
    """The translation without the marks or the capital that the rewording has added, and with the source's."""
    if source == source.strip(_QUOTATION_MARKS):
        text = text.strip(_QUOTATION_MARKS)
    if bracketed := _IN_BRACKETS.fullmatch(source):
        return bracketed["open"] + text.removesuffix(".") + bracketed["close"]
    if source[0].islower() and text.istitle() and language_of(language).capitals_mark_names:
        text = text.lower()
    return text + "." * (source.endswith(".") and text[-1:].isalnum())
