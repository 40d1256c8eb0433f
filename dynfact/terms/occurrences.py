"""Finding wanted and forbidden translations of terms in a target text, inflected or inside a compound."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

import regex

from dynfact.languages import language_of
from dynfact.languages.language import in_case_of
from dynfact.languages.morphology import lemma_of
from dynfact.terms.glossary import Glossary, Term, TermMatch
from dynfact.text.spans import Span
from dynfact.text.words import ANY_WORD, LETTER, SPACED_WORD, UNSPACED, fold, stemmer

Strictness = Literal["stem", "inflected", "exact"]
"""`stem` is term recall's definition. A translation is held to `inflected`, which allows only a change of ending.

Both also accept any form that has the term's lemma.
"""

Occurrence = tuple[Span, ...]
"""A span for each word of a term, from where the term's letters begin to the end of the word that holds them."""

_PARTS = regex.compile(f"{ANY_WORD.pattern}[+#]*")  # C++ and C# are not C
_SIGNS = regex.compile(r"[&/()\[\]@®™©]")
_REST_OF_WORD = regex.compile(f"{LETTER}*")
_ANY_CASE = regex.IGNORECASE | regex.FULLCASE


def occurrences(term: Term, text: str, language: str, strictness: Strictness = "inflected") -> dict[Occurrence, str]:
    """Each occurrence, with the target that it spells. A place that fits two targets counts once."""
    by_start: dict[int, tuple[Occurrence, str]] = {}
    for target in term.targets:
        for found in _occurrences_of(target, text, language, strictness, by_lemma=term.binding):
            if not (term.stands_alone and _begins_compound(text, found[-1], target, language)):
                by_start.setdefault(found[0][0], (found, target))
    return dict(sorted(by_start.values()))


def count_term(term: Term, text: str, language: str, strictness: Strictness) -> int:
    return len(occurrences(term, text, language, strictness))


def find_term(term: Term, text: str, language: str) -> list[Span]:
    """The words of the text that hold the term."""
    return [span for found in occurrences(term, text, language) for span in found]


def own_occurrences(terms: Iterable[Term], text: str, language: str) -> dict[Term, dict[Occurrence, str]]:
    """Occurrences that are not part of another term's: `Seitenbereich` does not count for `Bereich` too."""
    found = {term: occurrences(term, text, language) for term in set(terms)}
    held = [(place[0][0], target) for own in found.values() for place, target in own.items()]

    def is_inside_another(start: int, target: str) -> bool:
        return any(
            len(other) > len(target) and begins <= start < begins + len(other) and fold(target) in fold(other)
            for begins, other in held
        )

    return {
        term: {place: target for place, target in own.items() if not is_inside_another(place[0][0], target)}
        for term, own in found.items()
    }


def missing(matches: Sequence[TermMatch], text: str, language: str) -> list[TermMatch]:
    """The source's matches that the translation has no occurrence for."""
    left = {term: len(own) for term, own in own_occurrences((it.term for it in matches), text, language).items()}
    lost = []
    for match in matches:
        left[match.term] -= 1
        lost += [match] * (left[match.term] < 0)
    return lost


def recall_counts(terms: Iterable[Term], text: str, language: str, strictness: Strictness) -> tuple[int, int]:
    """How many of the source's occurrences are found, and how many there are."""
    wanted = Counter(terms)
    return sum(min(n, count_term(term, text, language, strictness)) for term, n in wanted.items()), wanted.total()


@lru_cache(maxsize=2**12)  # each step of a repair asks again
def _occurrences_of(target: str, text: str, language: str, strictness: Strictness, by_lemma: bool) -> list[Occurrence]:
    if strictness == "exact":
        whole = r"\s+".join(map(regex.escape, fold(target).split()))
        pattern = whole if UNSPACED.search(target) else rf"(?<!{LETTER}){whole}(?!{LETTER})"
        return [(found.span(),) for found in regex.finditer(pattern, text, _ANY_CASE)]
    words = _PARTS.findall(target) or [target]
    places = [_places_of(word, text, language, strictness, by_lemma) for word in words]
    if strictness == "inflected" and _SIGNS.search(target):
        return [run for run in _in_a_row(places, text) if _has_signs(text, run, target)]
    if strictness == "stem" or not _keeps_its_order(words, language):
        return list(zip(*places, strict=False))
    return _in_a_row(places, text)


def _has_signs(text: str, run: Occurrence, target: str) -> bool:
    """What a sign joins stays as it is: neither `E A` nor `Ein/Aus` is an `E/A`."""
    written = fold(text[max(0, run[0][0] - 1) : run[-1][1] + 1])
    return all(fold(piece) in written for piece in target.split() if _SIGNS.search(piece))


def _in_a_row(places: list[list[Span]], text: str) -> list[Occurrence]:
    runs: list[Occurrence] = [(first,) for first in places[0]]
    for later in places[1:]:
        following = ((run, next((it for it in later if _follows(text, run[-1], it)), None)) for run in runs)
        runs = [(*run, span) for run, span in following if span]
    return runs


def _begins_compound(text: str, span: Span, target: str, language: str) -> bool:
    """`Siebdruck` is no `Sieb`, though `Siebes` and `Feinsieb` are."""
    known, word = language_of(language), (_PARTS.findall(target) or [target])[-1]
    if not known.has_compounds or known.class_of_term(target) != "noun":
        return False
    written = in_case_of(word, text[slice(*span)])
    is_form = len(written) <= len(word) + 2 or known.is_form_of(word, written)
    return not is_form or bool(regex.match(r"-\w", text, pos=span[1]))


def _keeps_its_order(words: list[str], language: str) -> bool:
    """A name, a label or a German noun phrase keeps its word order. A verb moves away from the rest of its phrase."""
    return (words[0][0].isupper() or words[-1][0].isupper()) and not language_of(language).ends_in_verb(words)


def _follows(text: str, first: Span, second: Span) -> bool:
    """Whether the second span follows the first in the same word, or in the next."""
    return first[0] < second[0] and not regex.search(r"\w", text[first[1] : second[0]])


def _places_of(word: str, text: str, language: str, strictness: Strictness, by_lemma: bool) -> list[Span]:
    known, hits = language_of(language), _pattern(word, language, strictness).finditer(text)
    places = [(hit.start(), _REST_OF_WORD.match(text, hit.end()).end()) for hit in hits]
    if not by_lemma or UNSPACED.search(word):
        return places
    words = [found.span() for found in SPACED_WORD.finditer(text)]
    if strictness == "inflected" and known.class_of_term(word) != "verb":  # Aktualisierung does for aktualisieren
        starts = {end: start for start, end in words if not known.has_compounds}
        places = [it for it in places if not _is_another_word(text[starts.get(it[1], it[0]) : it[1]], word, language)]
    ends = {end for _, end in places}
    return sorted([*places, *(span for span in known.find_forms(word, text, words) if span[1] not in ends)])


def _is_another_word(written: str, word: str, language: str) -> bool:
    """Polish `pieszo` begins like `pies`, and German `Tasten` like `Taster`, but they are no forms of those."""
    known = language_of(language)
    written, word = known.respell(written), known.respell(word)
    if fold(word) in [fold(written), *known.singulars(fold(written))]:
        return False
    # In a compound, a noun may lose its last letter or gain a link.
    rests = (written[len(word) + link :] for link in range(-word[0].isupper(), 3) if known.has_compounds)
    is_derived = known.has_compounds and fold(written).startswith(fold(word)) and len(written) > len(word) + 3
    if is_derived or any(len(rest) > 2 and lemma_of(rest, known.code) for rest in rests):
        return False
    lemma = lemma_of(in_case_of(word, written), known.code)
    own_lemma = lemma_of(word, known.code)
    if own_lemma and lemma:
        return fold(lemma) not in (fold(word), fold(own_lemma))
    # Of a language with so few endings the list has every form, so French `carteuse` is none of `carter`.
    return bool(own_lemma and known.plural_endings and not known.has_compounds)


@lru_cache(maxsize=2**14)
def _pattern(word: str, language: str, strictness: Strictness) -> regex.Pattern:
    folded, stem = fold(word), stemmer(language)(word)
    # A stemmer also respells (query to queri, Größe to gross), so it only says how much of the word to keep.
    kept = len(stem) - (len(stem) > 3 and stem[-1] not in folded[len(stem) - 1 :] and folded[-1] == "y")
    if strictness == "inflected":
        kept = max(kept, len(folded) - 2)
    pattern = language_of(language).stem_pattern(folded[:kept])
    if strictness == "inflected" and kept <= 3 and not UNSPACED.search(word):
        pattern = rf"(?<!{LETTER}){pattern}(?={LETTER}{{0,3}}(?!{LETTER}))"
    return regex.compile(pattern, _ANY_CASE)


# Finding the translations that a glossary forbids. Unlike a wanted term, one must be there as a whole word.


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


def _is_wanted(start: int, target: str, wanted: Sequence[TermMatch], text: str, language: str) -> bool:
    """A forbidden word may be another term's translation, or a part of its own term's: `Speicher` of `Speicherort`."""
    return any(
        fold(target) in fold(own) and any(low <= start < high for low, high in place)
        for match in wanted
        for place, own in occurrences(match.term, text, language).items()
    )


def _starts(target: str, text: str, language: str) -> list[int]:
    words, known = ANY_WORD.findall(target), language_of(language)
    if UNSPACED.search(target) or not words:
        return [found.start() for found in regex.finditer(regex.escape(target), text, regex.IGNORECASE)]
    parts = [part for found in ANY_WORD.finditer(text) for part in known.compound_parts(text, *found.span())]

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
