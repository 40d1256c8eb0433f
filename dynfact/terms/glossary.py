"""Terms, and finding them in a source text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import regex

from dynfact.documents.spans import LETTER
from dynfact.documents.words import fold
from dynfact.languages import language_of

# Scripts without spaces are matched character by character. A hyphen is as good as a space.
_TOKEN = regex.compile(rf"{LETTER}+|[^\s\-‐‑]")


@dataclass(frozen=True)
class Term:
    source: str
    targets: tuple[str, ...]
    """All are accepted, and the first is preferred. A term that is not to be translated has itself."""
    binding: bool = True
    """False for a term that was only picked up from the document."""


class Match(NamedTuple):
    term: Term
    start: int
    end: int


def term_key(source: str) -> tuple[str, ...]:
    return tuple(map(fold, _TOKEN.findall(source)))


class Glossary:
    def __init__(self, terms: Iterable[Term], source_lang: str, target_lang: str) -> None:
        self.source_lang, self.target_lang = source_lang, target_lang
        self.terms: dict[tuple[str, ...], Term] = {}
        self._tree: dict[Any, Any] = {}
        self._language = language_of(source_lang)
        for term in terms:
            self.add(term)

    def add(self, term: Term) -> None:
        """It replaces any term with the same source."""
        node = self._tree
        for token in (key := term_key(term.source)):
            node = node.setdefault(token, {})
        if key:
            node[None] = self.terms[key] = term

    def find(self, text: str, as_scored: bool = False) -> list[Match]:
        """Whole tokens, in any case, longest first and without overlap.

        Plurals match too, and `IT` does not match `it`, except `as_scored` by term recall.
        """
        tokens = list(_TOKEN.finditer(text)) if self._tree else []
        forms = [self._forms(fold(token[0]), as_scored) for token in tokens]
        found = []
        for first in range(len(tokens)):
            nodes, last = [self._tree], first
            while last < len(tokens) and (nodes := [it[form] for it in nodes for form in forms[last] if form in it]):
                start, end = tokens[first].start(), tokens[last].end()
                terms = (node[None] for node in nodes if None in node)
                term = next((it for it in terms if as_scored or _fits_case(it.source, text[start:end])), None)
                found += [Match(term, start, end)] if term else []
                last += 1
        taken, matches = bytearray(len(text)), []
        for match in sorted(found, key=lambda it: it.start - it.end):
            if not any(taken[match.start : match.end]):
                taken[match.start : match.end] = b"\1" * (match.end - match.start)
                matches.append(match)
        return sorted(matches, key=lambda it: it.start)

    def _forms(self, token: str, exact: bool) -> list[str]:
        return [token] if exact else [token, *self._language.singulars(token)]


def _fits_case(source: str, written: str) -> bool:
    is_acronym = source.isupper() and 1 < len(source) <= 4
    return not is_acronym or written.startswith(source)
