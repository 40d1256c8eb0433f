"""Telling when words of the source were left in a translation."""

import re
from functools import cache, partial

import regex

from dynfact.languages import can_compare, conventions_of, language_of
from dynfact.languages.codes import LanguagePair
from dynfact.languages.morphology import is_common_word, lemma_of, word_list
from dynfact.text.words import PROSE_WORD, is_content

_LONGEST_LABEL = 4  # words
_COMMANDS = frozenset("apt brew cargo cat docker echo git go helm kill make node pip ping rake yarn".split())
_QUOTED = regex.compile(r"""["“„«»][^"“”„«»]*["“”«»]|(?<!\w)['‘‚][^'‘’]*['‘’](?!\w)|\([^()]*\)""")
_OWNER = re.compile(r"(?:\b(?P<before>[^\W_]+) )?(?<!_)_+['’]s\b")
_IN_NAME = regex.compile(r"(?<=(?P<before>\p{Lu}\w*) )\p{Ll}{1,4}(?: \p{Ll}{1,3})?(?=(?P<after> \p{Lu}\w?))")


def has_leftovers(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether a word was copied that only the source language has, and that is in no name or quotation."""
    copied = set(PROSE_WORD.findall(source)) & set(PROSE_WORD.findall(translation))
    foreign = {word for word in copied if word.islower() and _telltale(pair).fullmatch(word)}
    if not foreign:
        return False
    # A sentence that is all in quotation marks is speech, and no title.
    text = _QUOTED.sub(lambda quoted: " " if len(quoted[0]) < len(translation) - 2 else quoted[0], translation)
    text = _IN_NAME.sub(lambda small: "" if _is_in_name(small, source) else small[0], text)
    return any(word in foreign and is_content(word, pair[1]) for word in PROSE_WORD.findall(text))


def misses_owner(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether the `'s` of a blanked stand-in was copied, or the name that it stands for was given an article."""
    if not (owner := "_" in source and _OWNER.search(source)):
        return False
    articles = [language_of(language).articles for language in pair]
    if _OWNER.search(translation):
        return True
    is_name = owner["before"] is None or owner["before"].lower() not in articles[0]
    words_before = re.findall(r"(\w+) _", translation) if len(re.findall("_+", source)) == 1 else []
    return is_name and any(word.lower() in articles[1] for word in words_before)


def is_copy(source: str, translation: str) -> bool:
    ours, theirs = source.casefold(), translation.casefold()
    return ours.split(maxsplit=1)[:1] == theirs.split(maxsplit=1)[:1] and ours.split() == theirs.split()


def is_untranslated(source: str, translation: str, pair: LanguagePair) -> bool:
    """Whether it is the source again, and that is more than a name or a word that both languages have."""
    if not (can_compare(pair) and is_copy(source, translation)):
        return False
    is_sentence = source[:1].isupper() and sum(map(str.islower, PROSE_WORD.findall(source))) >= 2
    return is_sentence or has_leftovers(source, source, pair) or _is_foreign_label(source, pair)


def is_label(source: str) -> bool:
    return len(source.split(maxsplit=_LONGEST_LABEL)) <= _LONGEST_LABEL and not source.endswith((".", "!", "?"))


def _is_foreign_label(source: str, pair: LanguagePair) -> bool:
    """Whether it has only common words of the source language, and the target language has not borrowed them all."""
    words = [word for word in PROSE_WORD.findall(source) if len(word) > 2]
    if not (words and is_label(source)) or words[0] in _COMMANDS or any(map(str.isupper, words)):
        return False
    # In a phrase, German would give a borrowed noun its capital.
    listed = word_list(pair[1]).get if " " in source else partial(lemma_of, code=pair[1])
    return all(is_common_word(word, pair[0]) for word in words) and not all(map(listed, words))


def begins_as_copy(source: str, draft: str, rival: str) -> bool:
    """Whether a draft begins by copying, and a rival still has its first word, which only looks like a name."""
    words = source.split()
    return len(words) > 1 and draft.split()[:2] == words[:2] and words[1].islower() and rival.split()[:1] == words[:1]


def _is_in_name(small: regex.Match[str], source: str) -> bool:
    """Whether the small words are part of a name, as "of the" is in "Lord of the Rings"."""
    return f"{small['before']} {small[0]}{small['after']}".lower() in source.lower()


@cache
def _telltale(pair: LanguagePair) -> re.Pattern[str]:
    source = conventions_of(pair[0])
    return re.compile("|".join([*source.function_words, rf"\w{{3,}}(?:{source.own_endings})"]))
