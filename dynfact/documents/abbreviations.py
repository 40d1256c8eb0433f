"""Full stops that belong to an abbreviation, and end no sentence."""

import regex

from dynfact.documents.words import is_content
from dynfact.languages.conventions import conventions_of, has_conventions

_WORD_BEFORE = regex.compile(r"(?r)(?<![\p{L}\p{N}/_-])(?:\d+)?(?P<word>\p{L}[\p{L}.-]{0,10})\.\s+")
_NEXT_WORD = regex.compile(r"[\p{L}\p{M}]+")
_NUMBERING = regex.compile(r"[§#(]?\s?\d|[IVXL]{2,}\b|[A-Z](?:\d|[.,)]|$)|[B-HJ-Z]\b(?!['’-])")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")  # U.S. and p.m.


def follows_abbreviation(text: str, start: int, language: str, if_in_doubt: bool = True) -> bool:
    """Whether what seems to begin a sentence at `start` only goes on after an abbreviation.

    Some, such as "etc.", can end a sentence. They are taken to do so before a word such as "The", and are otherwise
    in doubt.
    """
    before = _WORD_BEFORE.match(text, 0, start)
    if not (before and has_conventions(language)):
        return False
    conventions, written = conventions_of(language), before["word"]
    word, is_acronym = written.lower(), len(written) > 1 and written.isupper() and not text.isupper()
    if word in conventions.leading_abbreviations and not is_acronym:
        return True
    if word in conventions.numbering_abbreviations and _NUMBERING.match(text, start):
        return True
    if not ((word in conventions.other_abbreviations and not is_acronym) or _DOTTED.fullmatch(word)):
        return False
    after = _NEXT_WORD.match(text, start)
    return if_in_doubt and not (after and _begins_sentences(after[0], text, language))


def _begins_sentences(word: str, text: str, language: str) -> bool:
    return word in ("A", "I") or ((word.istitle() or text.isupper()) and not is_content(word, language))
