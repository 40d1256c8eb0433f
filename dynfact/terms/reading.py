"""From a user's file to a glossary."""

import logging
from pathlib import Path

from dynfact.documents.formats import suffix_of
from dynfact.documents.limits import MAX_TERM_CHARACTERS
from dynfact.documents.words import fold
from dynfact.errors import DynfactError
from dynfact.terms.exchange import read_tbx
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.terms.tables import Entry, Pair, read_table

logger = logging.getLogger(__name__)

_MOST_WARNINGS = 10


def read_glossary(path: Path, pair: Pair) -> Glossary:
    entries = read_tbx(path, pair) if suffix_of(path) in (".tbx", ".xml") else read_table(path, pair)
    by_source: dict[tuple[str, ...], dict[str, Entry]] = {}
    for entry in entries:
        if max(len(entry.source), len(entry.target)) > MAX_TERM_CHARACTERS:
            raise DynfactError(f"{path}, line {entry.line}: a term is longer than {MAX_TERM_CHARACTERS} characters")
        by_source.setdefault(term_key(entry.source), {}).setdefault(fold(entry.target), entry)
    groups = [list(group.values()) for group in by_source.values()]
    conflicts = [group for group in groups if len({entry.line for entry in group}) > 1]
    for group in conflicts[:_MOST_WARNINGS]:
        lines, first = " and ".join(str(entry.line) for entry in group), group[0]
        logger.warning("%s, lines %s: %r has several translations; preferring %r", path, lines, *first[1:])
    if len(conflicts) > _MOST_WARNINGS:
        logger.warning("%s: %d more terms have several translations", path, len(conflicts) - _MOST_WARNINGS)
    if not groups:
        logger.warning("%s holds no terms", path)
    return Glossary((Term(group[0].source, tuple(entry.target for entry in group)) for group in groups), *pair)
