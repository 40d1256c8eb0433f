"""Checking a delivery: from its files to pairs of segments, and from their findings to a report."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from dynfact.checks.comparison import skipped_checks
from dynfact.checks.findings import Finding, Translated, findings_in
from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile, ReadOptions, Side, Slot
from dynfact.formats.parallel import align
from dynfact.formats.reading import FORMATS, check_limits, read_file
from dynfact.formats.registry import suffix_of
from dynfact.jobs.report import Report
from dynfact.languages.codes import LanguagePair
from dynfact.memory.files import MemoryFile, pairs_by_key
from dynfact.memory.full_alignment import Aligner
from dynfact.memory.previous import features_of
from dynfact.terms.glossary import Glossary
from dynfact.text.markup import Parts, merged, plain_text

logger = logging.getLogger(__name__)

_TABLES = (".tmx", ".tsv", ".csv", ".xlsx")
_PLURAL_KEY = re.compile(r"[_./\[](?:zero|one|two|few|many|other)\]?$")


def check_delivery(
    source: Path, translation: Path | None, pair: LanguagePair, glossary: Glossary, format: str | None = None
) -> Report:
    """Each of the report's segments has its `findings`, one for each of its `flags`."""
    if skipped := skipped_checks(pair):
        logger.warning("not checked from %s to %s: %s", *pair, ", ".join(skipped))
    if translation is None and format is None and suffix_of(source) in _TABLES:
        segments = list(_from_table(source, pair))
    else:
        segments = list(_from_files(source, translation, pair, format))
    found = findings_in(segments, pair, glossary)
    entries = [_entry(*it) for it in zip(segments, found, strict=True) if plain_text(it[0].source).strip() or it[1]]
    if not entries:
        raise DynfactError(f"{source} has no segment to check")
    document = {"file": str(translation or source), "id": "1", "adaptation": None, "learning": None}
    settings = {"source_lang": pair[0], "target_lang": pair[1], "model": None}
    return Report(settings, [document | {"segments": entries}])


def _from_table(path: Path, pair: LanguagePair) -> Iterator[Translated]:
    for number, (place, entry) in enumerate(MemoryFile(path, pair).entries(), start=1):
        line = int(found[0]) if (found := re.search(r"\d+", place)) else number
        if isinstance(entry, str):
            logger.warning("%s, %s: skipping a unit that %s", path, place, entry)
        else:
            yield Translated(line, entry.source, entry.target)


def _from_files(source: Path, translation: Path | None, pair: LanguagePair, format: str | None) -> Iterator[Translated]:
    options = ReadOptions(source, *pair)
    check_limits(ours := read_file(options, format, to_translate=False))
    if translation is None and not FORMATS[ours.format].bilingual:
        raise DynfactError(f"{source} holds one language: give its translation too")
    side: Side = "reference" if translation is None and ours.format in ("jsonl", "wmt") else "hypothesis"
    check_limits(
        theirs := read_file(replace(options, path=translation or source, side=side), format, to_translate=False)
    )
    keys = {slot.key for slot in ours.slots}
    for own, other in _paired(ours, theirs):
        first = own[0]
        is_form = _PLURAL_KEY.search(first.key) or (ours.format == "po" and re.sub(r"\d+]$", "1]", first.key) in keys)
        context = first.key.partition("\x04")[0] if "\x04" in first.key else ""
        line = other[0].line if other else first.line if translation is None else 1
        yield Translated(line, _joined(own), _joined(other), first.check, context, bool(is_form))


def _paired(source: ParsedFile, translation: ParsedFile) -> list[tuple[list[Slot], list[Slot]]]:
    """Every segment of the source, with its translation if it has one."""
    ours, theirs = source.slots, translation.slots
    if by_key := dict(pairs_by_key(source, translation)):
        return [([slot], [by_key[slot]] if slot in by_key else []) for slot in ours]
    if any(slot.key for slot in ours):
        raise DynfactError(f"{source.path} and {translation.path} have no key in common")
    if len(ours) == len(theirs) or source.format == "lines":
        align(source, translation)  # which refuses what does not line up
        return [([own], [other]) for own, other in zip(ours, theirs, strict=True)]
    sources, targets = features_of(source), features_of(translation)
    if not (sources and targets):
        return [([slot], []) for slot in sources]
    ours, theirs = list(sources), list(targets)
    groups: list[tuple[list[Slot], list[Slot]]] = []
    for step in Aligner([*sources.values()], [*targets.values()]).steps(range(len(ours)), range(len(theirs))):
        groups += [([], [])] * (not step.is_joined)
        groups[-1][0].extend([] if step.own is None else [ours[step.own]])
        groups[-1][1].extend([] if step.other is None else [theirs[step.other]])
    return [group for group in groups if group[0]]


def _joined(slots: list[Slot]) -> Parts:
    contents = (slot.message.content if slot.message else slot.parts for slot in slots)
    return merged([part for parts in contents for part in [" ", *parts]][1:])


def _entry(segment: Translated, findings: list[Finding]) -> dict[str, Any]:
    return {
        "line": segment.line,
        "source": plain_text(segment.source),
        "translation": plain_text(segment.translation),
        "flags": [finding.flag for finding in findings],
        "findings": [finding.cause for finding in findings],
        "repairs": [],
        "missed_terms": [],
    }
