"""Finding a term's translation in a target text, inflected or inside a compound."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

import regex

from dynfact.documents.spans import LETTER, Span
from dynfact.documents.words import UNSPACED, fold, stemmer
from dynfact.languages import language_of
from dynfact.terms.glossary import Match, Term

Strictness = Literal["stem", "inflected", "exact"]
"""`stem` is term recall's definition. A translation is held to `inflected`, which allows only a change of ending."""

_PARTS = regex.compile(r"[\p{L}\p{M}\p{N}]+[+#]*")


@lru_cache(maxsize=2**14)
def _patterns(target: str, language: str, strictness: Strictness) -> list[regex.Pattern]:
    """One for each word that has to be there."""
    words = _PARTS.findall(target) or [target]
    if strictness == "exact":
        whole = r"\s+".join(map(regex.escape, fold(target).split()))
        sources = [whole if UNSPACED.search(target) else rf"(?<!{LETTER}){whole}(?!{LETTER})"]
    else:
        sources = [_word_pattern(word, language, strictness) for word in words]
        if strictness == "inflected" and _keeps_its_order(words, language):
            sources = [rf"{LETTER}*\W*".join(sources)]
    return [regex.compile(source, regex.IGNORECASE | regex.FULLCASE) for source in sources]


def _keeps_its_order(words: list[str], language: str) -> bool:
    """A name, a label or a German noun phrase does. A verb moves away from the rest of its phrase."""
    return (words[0][0].isupper() or words[-1][0].isupper()) and not language_of(language).ends_in_verb(words)


def _word_pattern(word: str, language: str, strictness: Strictness) -> str:
    folded, stem = fold(word), stemmer(language)(word)
    # A stemmer also respells (query to queri, Größe to gross), so it only says how much of the word to keep.
    kept = len(stem) - (len(stem) > 3 and stem[-1] not in folded[len(stem) - 1 :] and folded[-1] == "y")
    if strictness == "inflected":
        kept = max(kept, len(folded) - 2)
    pattern = language_of(language).stem_pattern(folded[:kept])
    if strictness == "inflected" and kept <= 3 and not UNSPACED.search(word):
        return rf"(?<!{LETTER}){pattern}(?={LETTER}{{0,3}}(?!{LETTER}))"
    return pattern


def count_term(term: Term, text: str, language: str, strictness: Strictness) -> int:
    """A place that fits two of its targets counts once."""
    places: set[int] = set()
    for target in term.targets:
        found = [[it.start() for it in pattern.finditer(text)] for pattern in _patterns(target, language, strictness)]
        places.update(found[0][: min(map(len, found))])
    return len(places)


def find_term(term: Term, text: str, language: str) -> list[Span]:
    """The words of the text that hold the term."""
    spans = []
    for target in term.targets:
        found = [list(pattern.finditer(text)) for pattern in _patterns(target, language, "inflected")]
        for place in (place for places in found for place in places if all(found)):
            rest = regex.compile(f"{LETTER}*").match(text, place.end())
            spans.append((place.start(), rest.end() if rest else place.end()))
    return spans


def missing(matches: Sequence[Match], text: str, language: str) -> list[Match]:
    """The source's matches that the translation has no occurrence for."""
    left = {term: count_term(term, text, language, "inflected") for term in {match.term for match in matches}}
    lost = []
    for match in matches:
        left[match.term] -= 1
        lost += [match] * (left[match.term] < 0)
    return lost


def recall_counts(terms: Iterable[Term], text: str, language: str, strictness: Strictness) -> tuple[int, int]:
    """How many of the source's occurrences are found, and how many there are."""
    wanted = Counter(terms)
    return sum(min(n, count_term(term, text, language, strictness)) for term, n in wanted.items()), wanted.total()
