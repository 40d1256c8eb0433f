"""Finding the translations that a glossary forbids. Unlike a wanted term, one must be there as a whole word."""

from collections.abc import Sequence

import regex

from dynfact.documents.words import UNSPACED, fold
from dynfact.languages import language_of
from dynfact.languages.lemmas import lemma_of
from dynfact.terms.glossary import Glossary, Match
from dynfact.terms.occurrences import occurrences

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


def forbidden_in(glossary: Glossary, source: str, text: str) -> list[str]:
    """What a translation of this source uses and must not, in any form or as part of a compound."""
    banned = glossary.forbidden_for(source)
    if not banned:
        return []
    wanted, language = glossary.find(source), glossary.target_lang
    return [
        target
        for target in banned
        if any(not _is_wanted(start, target, wanted, text, language) for start in _starts(target, text, language))
    ]


def avoided_for(glossary: Glossary, source: str) -> tuple[str, ...]:
    """What the search is to begin no word with. That must not rule out a term that is wanted."""
    wanted = [fold(target) for match in glossary.find(source) for target in match.term.targets]
    banned = [it for it in glossary.forbidden_for(source) if not any(fold(it) in target for target in wanted)]
    return tuple(dict.fromkeys(spelling for it in banned for spelling in (it, it[0].upper() + it[1:])))


def _is_wanted(start: int, target: str, wanted: Sequence[Match], text: str, language: str) -> bool:
    """A forbidden word may be another term's translation, or a part of its own term's: `Speicher` of `Speicherort`."""
    return any(
        fold(target) in fold(own) and any(low <= start < high for low, high in place)
        for match in wanted
        for place, own in occurrences(match.term, text, language).items()
    )


def _starts(target: str, text: str, language: str) -> list[int]:
    words, known = _WORD.findall(target), language_of(language)
    if UNSPACED.search(target) or not words:
        return [found.start() for found in regex.finditer(regex.escape(target), text, regex.IGNORECASE)]
    parts = [part for found in _WORD.finditer(text) for part in known.compound_parts(text, *found.span())]

    def ends_of(word: str, first: int) -> list[int]:
        """After which parts the word ends, if it begins at this one. It may be a compound itself."""
        lasts = range(first, min(first + 4, len(parts)))
        return [last + 1 for last in lasts if _is_form(text[parts[first][0] : parts[last][1]], word, language)]

    starts = []
    for first, (start, _) in enumerate(parts):
        reached = [first]
        for word in words:
            reached = [end for at in reached for end in ends_of(word, at)]
        starts += [start] * bool(reached)
    return starts


def _is_form(written: str, word: str, language: str) -> bool:
    known = language_of(language)
    if fold(word) in [fold(written), *known.singulars(fold(written))]:
        return True
    written = written.capitalize() if word[0].isupper() else written.lower()
    lemma = lemma_of(written, known.code)
    return lemma is not None and lemma in (word, lemma_of(word, known.code))
