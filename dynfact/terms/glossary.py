"""Terms, and finding them in a source text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import regex

from dynfact.languages import language_of
from dynfact.languages.morphology import LETTERS, WordClass, word_list
from dynfact.text.words import LETTER, fold

# Scripts without spaces are matched character by character. A hyphen is as good as a space.
_TOKEN = regex.compile(rf"{LETTER}+|[^\s\-‐‑]")


@dataclass(frozen=True)
class Term:
    source: str
    targets: tuple[str, ...]
    """All are accepted, and the first is preferred. A term that is not to be translated has itself."""
    binding: bool = True
    """False for a term that was only picked up from the document."""
    stands_alone: bool = field(default=False, repr=False)
    """True where a source has it as a noun of its own, so that a compound that begins with it is something else."""

    @property
    def is_kept(self) -> bool:
        """Whether it is a name that is not translated, and so not inflected either."""
        return self.targets[0] == self.source and not self.source.islower()


class TermMatch(NamedTuple):
    term: Term
    start: int
    end: int


def term_key(source: str) -> tuple[str, ...]:
    return tuple(map(fold, _TOKEN.findall(source)))


class Glossary:
    """The targets of the `forbidden` terms are what their sources must not be translated as."""

    def __init__(
        self, terms: Iterable[Term], source_lang: str, target_lang: str, forbidden: Sequence[Term] = ()
    ) -> None:
        self.source_lang, self.target_lang = source_lang, target_lang
        self.terms: dict[tuple[str, ...], Term] = {}
        self.forbidden = Glossary(forbidden, source_lang, target_lang) if forbidden else None
        self.genders: dict[str, str] = {}
        """By target, `m`, `f` or `n` where the file gives it."""
        self._tree: dict[Any, Any] = {}
        self._language = language_of(source_lang)
        self._by_lemma = False  # words that were picked up from a document are not worth loading a word list
        for term in terms:
            self.add(term)

    def add(self, term: Term) -> None:
        """It replaces any term with the same source."""
        if not (key := term_key(term.source)):
            return
        self._node(key)[None] = self.terms[key] = term
        self._by_lemma = self._by_lemma or term.binding
        if term.binding and len(key) > 1:  # in "czarna dziura", the adjective is not in its dictionary form
            lemmas = (self._language.listed_form(token) for token in _TOKEN.findall(term.source))
            self._node(map(fold, lemmas)).setdefault(None, term)

    def _node(self, key: Iterable[str]) -> dict[Any, Any]:
        node = self._tree
        for token in key:
            node = node.setdefault(token, {})
        return node

    def find(self, text: str, as_scored: bool = False) -> list[TermMatch]:
        """Whole tokens, in any case, longest first and without overlap.

        Inflected forms match too, `IT` does not match `it`, and a noun's entry does not match a verb, except
        `as_scored` by term recall.
        """
        tokens = list(_TOKEN.finditer(text)) if self._tree else []
        forms = [self._forms(token[0], as_scored) for token in tokens]
        found = []
        for first in range(len(tokens)):
            nodes, last = [self._tree], first
            while last < len(tokens) and (nodes := [it[form] for it in nodes for form in forms[last] if form in it]):
                start, end = tokens[first].start(), tokens[last].end()
                terms = (node[None] for node in nodes if None in node)
                fitting = terms if as_scored else (self._as_used(TermMatch(it, start, end), text) for it in terms)
                term = next(filter(None, fitting), None)
                found += [TermMatch(term, start, end)] if term else []
                last += 1
        taken, matches = bytearray(len(text)), []
        for match in sorted(found, key=lambda it: it.start - it.end):
            if not any(taken[match.start : match.end]):
                taken[match.start : match.end] = b"\1" * (match.end - match.start)
                matches.append(match)
        matches.sort(key=lambda it: it.start)
        if as_scored or not any(match.term.binding for match in matches):
            return matches
        attached = {it.term for it in matches if not (it.term.binding and self._language.stands_alone(text, *it[1:]))}
        return [it if it.term in attached else it._replace(term=replace(it.term, stands_alone=True)) for it in matches]

    def forbidden_for(self, source: str) -> list[str]:
        """What a translation of this text must not use."""
        matches = self.forbidden.find(source) if self.forbidden else []
        return list(dict.fromkeys(target for match in matches for target in match.term.targets))

    def is_plural(self, match: TermMatch, text: str) -> bool:
        """Whether the text has the plural of a term that the glossary gives in the singular."""
        pairs = zip(term_key(match.term.source), _TOKEN.findall(text, match.start, match.end), strict=False)
        return any(listed in self._singulars(written) for listed, written in pairs)

    def _singulars(self, token: str) -> list[str]:
        is_letter = len(token) == 2 and token[0].isupper() and token[1] == "s"  # the end of Q&As
        return [fold(token[0])] if is_letter else self._language.singulars(fold(token))

    def _forms(self, token: str, exact: bool) -> list[str]:
        if exact:
            return [fold(token)]
        others = self._language.base_forms(token) if self._by_lemma else []
        return list(dict.fromkeys(map(fold, [token, *self._singulars(token), *others])))

    def _as_used(self, match: TermMatch, text: str) -> Term | None:
        """The term with those of its targets that suit its place in the text, if any do."""
        term, written = match.term, text[match.start : match.end]
        if not _fits_case(term.source, written):
            return None
        if term.is_kept and self._is_common_word(match, text):
            if not term.targets[1:]:
                return None
            term = replace(term, targets=term.targets[1:])
        if not term.binding or not (classes := self._language.word_classes(text)):
            return term
        first = bisect_right(classes, match.start, key=lambda word: word[1])
        here = [kind for _, _, kind in classes[first : bisect_left(classes, match.end, key=lambda word: word[0])]]
        target_language = language_of(self.target_lang)
        kinds: dict[str, WordClass] = {target: target_language.class_of_term(target) for target in term.targets}
        is_conjugated = term_key(written) != term_key(term.source) and not self.is_plural(match, text)
        if is_conjugated:
            suitable = [target for target in kinds if kinds[target] == "verb" and here[0] == "verb"]
        elif here == ["verb"]:
            suitable = [target for target in kinds if kinds[target] != "noun"]
        else:  # an order at the start of a heading is easily taken for a noun
            suitable = [target for target in kinds if kinds[target] != "verb" or here != ["noun"] or not match.start]
        return replace(term, targets=tuple(suitable)) if suitable else None

    def _is_common_word(self, match: TermMatch, text: str) -> bool:
        """Neither "the bridge" nor "Bridges are" has the name `Bridge`, but `github` is `GitHub`."""
        if not self._language.capitals_mark_names:
            return False
        words = LETTERS.findall(text, match.start, match.end)
        pairs = zip(LETTERS.findall(match.term.source), words, strict=False)
        doubtful = [word for own, word in pairs if word.islower() and not own.islower()]
        if match.start == 0 and text[: match.end].istitle() and self._language.is_plural_subject(text, match.end):
            doubtful += words  # the first word's capital tells nothing
        return any(word.lower() in word_list(self._language.code) for word in doubtful)


def _fits_case(source: str, written: str) -> bool:
    is_acronym = source.isupper() and 1 < len(source) <= 4
    return not is_acronym or written.startswith(source)
