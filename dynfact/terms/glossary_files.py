"""From a user's file, or from Python objects, to a glossary."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dynfact.documents.formats import suffix_of
from dynfact.documents.limits import MAX_TERM_CHARACTERS
from dynfact.documents.words import fold
from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.terms.exchange import read_tbx
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.terms.notes import Termbase, genders_in, take_forbidden
from dynfact.terms.spreadsheets import BadRow, Entry, Pair, entries_of, tables_in

logger = logging.getLogger(__name__)

_MOST_WARNINGS = 10


GlossarySource = str | Path | Mapping[str, str | Sequence[str]] | Iterable[tuple[str, str | Sequence[str]]]
"""A file, or source terms that each have one translation or several."""


def open_glossary(source: GlossarySource | None, pair: Pair) -> Glossary:
    if not source:
        return Glossary([], *pair)
    if isinstance(source, str | Path):
        return read_glossary(Path(source), pair)
    entries = []
    for number, item in enumerate(source.items() if isinstance(source, Mapping) else source, start=1):
        match item:
            case (str(term), str(target)):
                targets = [target]
            case (str(term), [*targets]):
                pass
            case _:
                targets = []
        if not targets or not all(isinstance(text, str) and text.strip() for text in [term, *targets]):
            raise DynfactError(f"entry {number} of the glossary must be a term and its translation, not {item!r}")
        if max(map(len, [term, *targets])) > MAX_TERM_CHARACTERS:
            raise DynfactError(f"entry {number} of the glossary is longer than {MAX_TERM_CHARACTERS} characters")
        entries += [Entry(number, " ".join(term.split()), " ".join(target.split())) for target in targets]
    return _glossary_of(Termbase(entries, [], {}), "the glossary", pair)


def read_glossary(path: Path, pair: Pair) -> Glossary:
    if suffix_of(path) in (".tbx", ".xml"):
        return _glossary_of(read_tbx(path, pair), path, pair)
    found = Termbase([], [], {})
    for table in tables_in(path, pair):
        rest, forbidden = take_forbidden(table, pair)
        entries, bad_rows = entries_of(rest)
        _name_skipped(bad_rows, path)
        found.allowed.extend(entries)
        found.forbidden.extend(forbidden)
        found.genders.update(genders_in(rest))
    return _glossary_of(found, path, pair)


def _name_skipped(bad_rows: list[BadRow], origin: object) -> None:
    for line, cause in bad_rows[:_MOST_WARNINGS]:
        logger.warning("%s, line %d: skipping an entry that %s", origin, line, cause)
    if len(bad_rows) > _MOST_WARNINGS:
        logger.warning("%s: skipped %d entries in all", origin, len(bad_rows))


def _is_too_long(entry: Entry) -> bool:
    return max(len(entry.source), len(entry.target)) > MAX_TERM_CHARACTERS


def _glossary_of(termbase: Termbase, origin: object, pair: Pair) -> Glossary:
    entries, forbidden, genders = termbase
    cause = f"is longer than {MAX_TERM_CHARACTERS} characters"
    _name_skipped([(entry.line, cause) for entry in filter(_is_too_long, entries + forbidden)], origin)
    entries, forbidden = ([entry for entry in own if not _is_too_long(entry)] for own in (entries, forbidden))
    groups = _by_source(entries)
    # A word that one entry forbids may be right in another, for another meaning of the source term.
    allowed = {(term_key(entry.source), fold(entry.target)) for entry in entries}
    banned = _by_source(it for it in forbidden if (term_key(it.source), fold(it.target)) not in allowed)
    conflicts = [group for group in groups if _has_rival_lines(group, pair[1])]
    for group in conflicts[:_MOST_WARNINGS]:
        lines, first = " and ".join(str(entry.line) for entry in group), group[0]
        logger.warning("%s, lines %s: %r has several translations; preferring %r", origin, lines, *first[1:])
    if len(conflicts) > _MOST_WARNINGS:
        logger.warning("%s: %d more terms have several translations", origin, len(conflicts) - _MOST_WARNINGS)
    if not entries and not forbidden:
        logger.warning("%s holds no terms", origin)
    glossary = Glossary(map(_term_of, groups), *pair, forbidden=list(map(_term_of, banned)))
    glossary.genders = genders
    return glossary


def _by_source(entries: Iterable[Entry]) -> list[list[Entry]]:
    groups: dict[tuple[str, ...], dict[str, Entry]] = {}
    for entry in entries:
        groups.setdefault(term_key(entry.source), {}).setdefault(fold(entry.target), entry)
    return [list(group.values()) for group in groups.values()]


def _has_rival_lines(group: list[Entry], language: str) -> bool:
    """A noun and a verb are no rivals."""
    classes = {entry.line: language_of(language).class_of_term(entry.target) for entry in group[::-1]}
    return len(set(classes.values())) < len(classes)


def _term_of(group: list[Entry]) -> Term:
    return Term(group[0].source, tuple(entry.target for entry in group))
