"""Reading a glossary from a table, a TBX file or Python objects."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import regex

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder, ReadOptions
from dynfact.formats.files import read_text
from dynfact.formats.registry import suffix_of
from dynfact.formats.tables import (
    KEEP,
    NO,
    TRANSLATE,
    YES,
    BadRow,
    Pair,
    Table,
    TableEntry,
    as_typed,
    column_of,
    entries_of,
    on_one_line,
    tables_in,
)
from dynfact.formats.xml import Element, parse_xml
from dynfact.languages import language_of
from dynfact.languages.codes import closest_language
from dynfact.limits import MAX_TERM_CHARACTERS
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.text.words import fold

logger = logging.getLogger(__name__)

# What a glossary says of a translation besides that it is one: that it is forbidden, or its gender.

_WORDS = (
    r"(is.?)?(forbidden|deprecated|superseded|obsolete|banned|prohibited|rejected|blacklist(ed)?|(to.)?avoid"
    r"|do.?not.?use|don.?t.?use|not.?(allowed|recommended)|verboten\w*|veraltet\w*|nicht.?verwenden)"
)
_STATUS = regex.compile(rf"{_WORDS}(.?term(-admn-sts)?)?", regex.IGNORECASE)
_HEADING = regex.compile(rf"(?:^|[\W_]){_WORDS}(?:$|[\W_]|(?=term|translation))", regex.IGNORECASE)
_NO = NO | {"-", "–", "n/a", "none"}
_SEPARATOR = regex.compile(r"[;,|\n]|\s/\s")
_GENDER_HEADING = regex.compile(r"\b(?:gender|genus|geschlecht)\b", regex.IGNORECASE)
_GENDERS = {"m": r"m|mas[ck]\w*|der", "f": r"f|fem\w*|die", "n": r"n|nt|neut\w*|das"}


class _Termbase(NamedTuple):
    allowed: list[TableEntry]
    forbidden: list[TableEntry]
    genders: dict[str, str]
    """By target."""


def _gender_named(text: str) -> str:
    """`m`, `f` or `n`, or nothing for anything else."""
    return next((it for it, names in _GENDERS.items() if regex.fullmatch(names, text.strip(" .").lower())), "")


def _genders_in(table: Table) -> dict[str, str]:
    """Of several such columns, the first after the translations is theirs."""
    columns = [at for at, cell in enumerate(table.header) if _GENDER_HEADING.search(cell)]
    column = min(columns, key=lambda at: (at < table.target, at), default=None)
    rows = [] if column is None else [(row.cells[table.target], row.cells[column]) for row in table.rows]
    return {as_typed(on_one_line(target)): _gender_named(cell) for target, cell in rows if _gender_named(cell)}


def _take_forbidden(table: Table, pair: Pair) -> tuple[Table, list[TableEntry]]:
    """The table without the rows that only forbid, and all that it forbids: in a column, or by a mark on a row."""
    sides = table.source, table.target
    lists = [at for at, cell in enumerate(table.header) if at not in sides and _heads_forbidden_targets(cell, pair)]
    notes = [at for at in range(len(table.header)) if at not in sides and at not in lists]
    rows, forbidden = [], []
    for row in table.rows:
        line, cells = row.line, row.cells
        is_marked = any(_STATUS.fullmatch(cells[at]) for at in notes) or any(cells[at].lower() in YES for at in lists)
        words = [cells[table.target]] * is_marked
        words += [word for at in lists if cells[at].lower() not in YES | _NO for word in _SEPARATOR.split(cells[at])]
        term = as_typed(on_one_line(cells[table.source]))
        own = [TableEntry(line, term, as_typed(on_one_line(word))) for word in words if term and word.strip()]
        forbidden += own
        if not own or (cells[table.target] and not is_marked):
            rows.append(row)
    return table._replace(rows=rows), forbidden


def _heads_forbidden_targets(cell: str, pair: Pair) -> bool:
    """`Forbidden (en)` is about the source language."""
    rest = regex.sub(r"^\W+|\W+$", "", _HEADING.sub("", cell))
    is_about_source = not rest.lower().startswith("term") and column_of([rest], 0, pair) is not None
    return bool(_HEADING.search(cell)) and not is_about_source


# Reading a glossary from any source.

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
        entries += [TableEntry(number, " ".join(term.split()), " ".join(target.split())) for target in targets]
    return _glossary_of(_Termbase(entries, [], {}), "the glossary", pair)


def read_glossary(path: Path, pair: Pair) -> Glossary:
    if suffix_of(path) in (".tbx", ".xml"):
        return _glossary_of(_read_tbx(path, pair), path, pair)
    found = _Termbase([], [], {})
    for table in tables_in(path, pair, has_notes=True):
        rest, forbidden = _take_forbidden(table, pair)
        entries, bad_rows = entries_of(rest)
        _name_skipped(bad_rows, path)
        found.allowed.extend(entries)
        found.forbidden.extend(forbidden)
        found.genders.update(_genders_in(rest))
    return _glossary_of(found, path, pair)


def _name_skipped(bad_rows: list[BadRow], origin: object) -> None:
    for line, cause in bad_rows[:_MOST_WARNINGS]:
        logger.warning("%s, line %d: skipping an entry that %s", origin, line, cause)
    if len(bad_rows) > _MOST_WARNINGS:
        logger.warning("%s: skipped %d entries in all", origin, len(bad_rows))


def _is_too_long(entry: TableEntry) -> bool:
    return max(len(entry.source), len(entry.target)) > MAX_TERM_CHARACTERS


def _glossary_of(termbase: _Termbase, origin: object, pair: Pair) -> Glossary:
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


def _by_source(entries: Iterable[TableEntry]) -> list[list[TableEntry]]:
    groups: dict[tuple[str, ...], dict[str, TableEntry]] = {}
    for entry in entries:
        groups.setdefault(term_key(entry.source), {}).setdefault(fold(entry.target), entry)
    return [list(group.values()) for group in groups.values()]


def _has_rival_lines(group: list[TableEntry], language: str) -> bool:
    """A noun and a verb are no rivals."""
    classes = {entry.line: language_of(language).class_of_term(entry.target) for entry in group[::-1]}
    return len(set(classes.values())) < len(classes)


def _term_of(group: list[TableEntry]) -> Term:
    return Term(group[0].source, tuple(entry.target for entry in group))


# TBX, the translation industry's exchange format for terms.

_NATIVE_CODES = {"bpt", "ept", "it", "ph", "ut"}
_FORBIDDEN = ("deprec", "supersed", "notrecommended", "not recommended", "obsolete", "forbidden")


def _sides(path: Path, pair: Pair) -> Iterator[tuple[int, Element, Element]]:
    """The line of each entry that has both languages, and its part for each.

    One that needs no translation has its source for both.
    """
    builder = Builder(read_text(path, *pair), ReadOptions(path, *pair))
    root, seen, is_empty = parse_xml(builder), set(), True
    for unit in (unit for name in ("termEntry", "conceptEntry") for unit in root.find(name)):
        sets = unit.elements("langSet", "langSec")
        parts = {it.attributes.get("xml:lang") or it.attributes.get("lang", ""): it for it in sets}
        source, target = (closest_language(language, list(parts)) for language in pair)
        seen |= {language.lower() for language in parts}
        others = [part for language, part in parts.items() if language not in (source, target)]
        if source and _stays(unit, others):
            is_empty = False
            yield builder.line_at(unit.start), parts[source], parts[source]
        elif source and target and source != target:
            is_empty = False
            yield builder.line_at(unit.start), parts[source], parts[target]
    if is_empty:
        languages = ", ".join(sorted(seen)) or "none"
        raise DynfactError(f"{path} has no entry in both {pair[0]} and {pair[1]}; its languages are {languages}")


def _stays(element: Element, other_languages: list[Element]) -> bool:
    """Whether a note in it says that it is not to be translated. Each tool has its own."""
    kind, value = element.attributes.get("type", element.name).removeprefix("x-"), element.text.strip().casefold()
    if element.name == "term" or element in other_languages:
        return False
    if KEEP.fullmatch(value) or (KEEP.fullmatch(kind) and value in YES) or (TRANSLATE.fullmatch(kind) and value in NO):
        return True
    return element.attributes.get("translate") == "no" or any(_stays(it, other_languages) for it in element.elements())


def _read_tbx(path: Path, pair: Pair) -> _Termbase:
    """Any source synonym is found. Of the targets, the preferred one comes first, and deprecated ones are forbidden."""
    found = _Termbase([], [], {})
    for line, source, target in _sides(path, pair):
        if target is source:
            found.allowed.extend(TableEntry(line, text, text) for text in map(_text, source.find("term")) if text)
            continue
        sections = sorted(target.elements("tig", "ntig", "termSec"), key=lambda it: not _has_status(it, "preferred"))
        for section in sections:
            entries = found.forbidden if _has_status(section, *_FORBIDDEN) else found.allowed
            targets = [text for text in map(_text, section.find("term")) if text]
            entries += [TableEntry(line, _text(term), text) for term in source.find("term") for text in targets]
            found.genders.update(dict.fromkeys(targets, _gender(section)))
    return found


def _gender(section: Element) -> str:
    notes = [note for note in section.find("termNote") if note.attributes.get("type") == "grammaticalGender"]
    return next((_gender_named(note.text) for note in [*notes, *section.find("grammaticalGender")]), "")


def _has_status(section: Element, *prefixes: str) -> bool:
    notes = [*section.find("termNote"), *section.find("administrativeStatus")]
    return any(note.text.strip().lower().startswith(prefixes) for note in notes)


def _text(element: Element) -> str:
    def visible(node: Element | str) -> str:
        return (
            node
            if isinstance(node, str)
            else ""
            if node.name in _NATIVE_CODES
            else "".join(map(visible, node.children))
        )

    return " ".join(visible(element).split())
