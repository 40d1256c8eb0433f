"""Telling when a translation says what a near match says, and not what its own source does."""

from collections.abc import Sequence

import regex

from dynfact.checks.negation import count_negations
from dynfact.languages import has_conventions, language_of
from dynfact.languages.codes import LanguagePair
from dynfact.text.diff import NearMatch
from dynfact.text.words import NUMBER_WORD_OR_MARK, numbers_and_names, words_of

_ENDING = regex.compile(r"(?r)[.!?:…]*$")


def has_old_fact(source: str, translation: str, matches: Sequence[NearMatch], pair: LanguagePair) -> bool:
    """Whether it has a number, a name or a negation as a match has it, against its own source."""
    return any(
        _has_old_word(match, source, translation) or _has_old_negation(match, source, translation, pair)
        for match in matches
    )


def repeats_match(source: str, translation: str, matches: Sequence[NearMatch], language: str) -> bool:
    """Whether it is word for word the translation of a sentence that has other words. It may still be right."""
    words, articles = words_of(source), language_of(language).articles
    repeated = [words_of(match.source) for match in matches if words_of(match.target) == words_of(translation)]
    return bool(repeated) and all((set(old) ^ set(words)) - set(articles) for old in repeated)


def with_own_ending(source: str, translation: str, matches: Sequence[NearMatch]) -> str:
    """A final mark that comes from the best match gives way to the source's."""
    if not matches:
        return translation
    old = _ending(matches[0].source)
    is_taken_over = old == _ending(matches[0].target) == _ending(translation)
    return translation.removesuffix(old) + _ending(source) if is_taken_over else translation


def _ending(text: str) -> str:
    found = _ENDING.search(text.rstrip())
    return found[0] if found else ""


def _has_old_word(match: NearMatch, source: str, translation: str) -> bool:
    def words(text: str) -> set[str]:
        return set(NUMBER_WORD_OR_MARK.findall(text))

    copied = numbers_and_names(match.source) & words(match.target) & words(translation)
    # The source may have another form of the word, as Options for Option.
    return any(word not in words(source) if word.isdigit() else word.lower() not in source.lower() for word in copied)


def _has_old_negation(match: NearMatch, source: str, translation: str, pair: LanguagePair) -> bool:
    if not all(map(has_conventions, pair)):
        return False
    ours, theirs = (count_negations(text, pair[0]) for text in (source, match.source))
    new, old = (count_negations(text, pair[1]) for text in (translation, match.target))
    return ours != theirs and new == old and new != ours
