"""From a user's file, or from Python objects, to a glossary."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dynfact.documents.formats import suffix_of
from dynfact.documents.limits import MAX_TERM_CHARACTERS
from dynfact.documents.words import fold
from dynfact.errors import DynfactError
from dynfact.terms.exchange import read_tbx
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.terms.spreadsheets import Entry, Pair, read_table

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
        entries += [Entry(number, " ".join(term.split()), " ".join(target.split())) for target in targets]
    return _glossary_of(entries, "the glossary", pair)


def read_glossary(path: Path, pair: Pair) -> Glossary:
    entries = read_tbx(path, pair) if suffix_of(path) in (".tbx", ".xml") else read_table(path, pair)
    return _glossary_of(entries, path, pair)


def _glossary_of(entries: list[Entry], origin: object, pair: Pair) -> Glossary:
    by_source: dict[tuple[str, ...], dict[str, Entry]] = {}
    for entry in entries:
        if max(len(entry.source), len(entry.target)) > MAX_TERM_CHARACTERS:
            raise DynfactError(f"{origin}, line {entry.line}: a term is longer than {MAX_TERM_CHARACTERS} characters")
        by_source.setdefault(term_key(entry.source), {}).setdefault(fold(entry.target), entry)
    groups = [list(group.values()) for group in by_source.values()]
    conflicts = [group for group in groups if len({entry.line for entry in group}) > 1]
    for group in conflicts[:_MOST_WARNINGS]:
        lines, first = " and ".join(str(entry.line) for entry in group), group[0]
        logger.warning("%s, lines %s: %r has several translations; preferring %r", origin, lines, *first[1:])
    if len(conflicts) > _MOST_WARNINGS:
        logger.warning("%s: %d more terms have several translations", origin, len(conflicts) - _MOST_WARNINGS)
    if not groups:
        logger.warning("%s holds no terms", origin)
    return Glossary((Term(group[0].source, tuple(entry.target for entry in group)) for group in groups), *pair)
