"""Which unit of a translation belongs to which of its source, and what has happened to both since the lock."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, starmap, zip_longest

import regex
from rapidfuzz.distance import Indel

from dynfact.memory.alignment import Features
from dynfact.memory.codes import find_codes
from dynfact.memory.full_alignment import Aligner, Step
from dynfact.text.diff import changes
from dynfact.text.markup import Parts
from dynfact.updating.layout import Layout, Unit, digest, line_digests, wording
from dynfact.updating.lock import Record

_LEAST_LIKENESS = 0.5


@dataclass(eq=False, slots=True)
class Row:
    """A segment of the source, of the translation, or of both. `record` is true of the translation as it is now."""

    source: Unit | None
    target: Unit | None = None
    record: Record | None = None
    is_edited: bool = False
    is_due: bool = False
    """True if it must be translated."""
    is_in_doubt: bool = False
    """True if some of its old translation may stand in another unit, and so would stay."""

    @property
    def is_added(self) -> bool:
        """Whether a person has added it to the translation."""
        return bool(self.target and self.record and not self.record.source)

    @property
    def is_removed(self) -> bool:
        return self.source is None and bool(self.record and self.record.source)

    @property
    def flags(self) -> tuple[str, ...]:
        return self.record.flags if self.record and not (self.is_due or self.is_removed) else ()


def rows_of(source: Layout, target: Layout, records: Sequence[Record]) -> list[Row]:
    """Those of the translation in its order, and then those that it lacks."""
    if (source.has_keys or not source.units) and (target.has_keys or not target.units):
        rows = _by_key(source, target, records)
    elif records:
        rows = list(_with_records(records, target))
        _find_sources(rows, source)
    else:
        rows = _adopted(source, target)
    for row in rows:
        if row.source and row.record:
            _compare(row, row.source, row.record, source.is_catalogue)
    taken = {row.source for row in rows}
    rows += [Row(unit, is_due=True) for unit in source.units if unit not in taken]
    if not source.has_keys:
        _follow_joins(rows, source)
    return rows


def _follow_joins(rows: list[Row], source: Layout) -> None:
    """A person may have joined two paragraphs, or split one. A draft takes the place of only one of the two."""
    for row, following in pairwise(rows):
        row.is_in_doubt = row.is_due and row.target is not None and following.is_added
    before = None
    for row in sorted((row for row in rows if row.source), key=lambda row: row.source.number if row.source else 0):
        if row.record and not row.target:
            partner = digest(before.source.wording if before and before.source else "")
            row.is_in_doubt = row.is_due
            row.is_due |= bool(before and before.is_due) or row.record.lead not in ("", partner)
            row.record = row.record._replace(lead=row.record.lead or partner)
        before = row


def _compare(row: Row, source: Unit, record: Record, is_catalogue: bool) -> None:
    is_missing = row.target is not None and row.target.is_blank and not source.is_blank
    old = wording(record.source, is_catalogue)
    if is_missing:
        row.is_due = True
    elif old == source.wording:
        return
    elif _in_sentence_case(old) == _in_sentence_case(source.wording):
        row.record = record._replace(source=source.contents)
    elif row.is_edited:  # nobody knows which of the two sources the person had in mind
        row.record = record._replace(source=source.contents, flags=("source-changed",))
    else:
        row.is_due = True


def _in_sentence_case(text: str) -> str:
    """`Read More` and `Read more` have one translation. In code and in a placeholder, a capital matters."""
    return regex.sub(
        r"(?:`[^`]*`|\{[^{}]*\}|<[^<>]*>)(*SKIP)(*FAIL)|(?<=\w )\p{Lu}(?=\p{Ll}+\b)", lambda it: it[0].lower(), text
    )


def _found(source: Sequence[Parts], target: Unit, lead: str = "") -> Record:
    """For a translation that dynfact did not write. It is a person's, unless its file marks it as a draft."""
    return Record(target.key, source, target.digest, "model" if target.is_marked_draft else "person", (), lead)


def _row(record: Record, target: Unit) -> Row:
    if record.translation == target.digest:
        return Row(None, target, record)
    return Row(None, target, _found(record.source, target, record.lead), is_edited=True)


def _by_key(source: Layout, target: Layout, records: Sequence[Record]) -> list[Row]:
    sources, known = {unit.key: unit for unit in source.units}, defaultdict(list)
    for record in records:
        known[record.key].append(record)
    rows: list[Row] = []
    for unit in target.units:
        own, candidates = sources.get(unit.key), [it for it in known[unit.key] if it.source]
        if own and candidates[1:]:  # from the two sides of a merge
            fits = [
                (it.translation == unit.digest, wording(it.source, source.is_catalogue) == own.wording)
                for it in candidates
            ]
            candidates = [candidates[fits.index(max(fits))]]
        if candidates:
            row = _row(candidates[-1], unit)
        else:
            row = Row(None, unit, _found(own.contents if own else [], unit, _shared_lead(own, rows)))
        row.source = own
        rows.append(row)
    return rows


def _shared_lead(source: Unit | None, rows: list[Row]) -> str:
    """For a unit without a record: its lead stands for the source's only if both follow the same segment."""
    before = next((row.source.number for row in reversed(rows) if row.source), -1)
    return line_digests(source.lead) if source and source.number == before + 1 else ""


# A running text has no keys. The lock's digests show what a person has done to the translation, and the lock's sources
# what has happened to the source.


def _with_records(records: Sequence[Record], target: Layout) -> Iterator[Row]:
    """A record whose translation was deleted gets no row, so that its source is translated again."""
    placed = [record for record in records if record.translation]
    pairs = _same_items([it.translation for it in placed], [unit.digest for unit in target.units])
    rows = {theirs: Row(None, target.units[theirs], placed[ours]) for ours, theirs in pairs.same}
    aligner = cache(lambda: Aligner([_features(it.source, it.lead) for it in placed], _features_of(target)))
    joined = [record for record in records if not record.translation]
    for ours, theirs in pairs.others:
        is_uneven = ours and theirs and len(ours) != len(theirs)
        for step in aligner().steps(ours, theirs) if is_uneven else starmap(Step, zip_longest(ours, theirs)):
            record = Record("", [], "") if step.own is None else placed[step.own]
            if step.other is not None:
                rows[step.other] = _row(record, target.units[step.other])
            elif step.is_joined:
                joined.append(Record("", record.source, ""))
    yield from (rows[number] for number in sorted(rows))
    yield from (Row(None, None, record) for record in joined if record.source)


def _find_sources(rows: list[Row], source: Layout) -> None:
    known = [(row, wording(row.record.source, False)) for row in rows if row.record and row.record.source]
    pairs = _same_items([text for _, text in known], [unit.wording for unit in source.units])
    for ours, theirs in pairs.same:
        known[ours][0].source = source.units[theirs]
    for olds, news in pairs.others:
        if len(olds) == len(news):
            likely = list(zip(olds, news, strict=True))
        else:
            rated = (
                (Indel.normalized_similarity(known[old][1], source.units[new].wording), old, new)
                for old in olds
                for new in news
            )
            likely = [
                (old, new) for _, old, new in sorted((it for it in rated if it[0] >= _LEAST_LIKENESS), reverse=True)
            ]
        free = set(news)
        for old, new in likely:
            if new in free and known[old][0].source is None:
                known[old][0].source = source.units[new]
                free.remove(new)


def _adopted(source: Layout, target: Layout) -> list[Row]:
    """A translation without a lock."""
    rows: list[Row] = []
    if not (source.units and target.units):
        return [Row(None, unit, _found([], unit)) for unit in target.units]
    aligner = Aligner(_features_of(source), _features_of(target))
    for own, other, is_joined, is_sure in aligner.steps(range(len(source.units)), range(len(target.units))):
        ours = None if own is None else source.units[own]
        if other is not None:
            record = _found(ours.contents if ours else [], target.units[other], _shared_lead(ours, rows))
            flags = () if is_sure or not ours else ("unsure-pair",)
            rows.append(Row(ours, target.units[other], record._replace(flags=flags)))
        elif ours and is_joined:
            rows.append(Row(ours, None, Record("", ours.contents, "")))
    return rows


@dataclass
class _Pairs:
    same: list[tuple[int, int]]
    others: list[tuple[list[int], list[int]]]
    """The runs that differ, without what has only moved."""


def _same_items(old: list[str], new: list[str]) -> _Pairs:
    runs = [(range(len(old))[gone], range(len(new))[come]) for gone, come in changes(old, new)]
    gone, come = ({number for run in runs for number in run[side]} for side in (0, 1))
    same = list(zip(sorted(set(range(len(old))) - gone), sorted(set(range(len(new))) - come), strict=True))
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for number in sorted(gone):
        waiting[old[number]].append(number)
    for number in sorted(come):
        if waiting[new[number]]:
            same.append((waiting[new[number]].popleft(), number))
            gone.remove(same[-1][0])
            come.remove(number)
    return _Pairs(
        same, [([it for it in ours if it in gone], [it for it in theirs if it in come]) for ours, theirs in runs]
    )


def _features(contents: Sequence[Parts], lead: str) -> Features:
    """The full stop gives a length to what a person has added, which has no source."""
    return Features.of([*find_codes(contents[-1] if contents else []), "."], [lead])


def _features_of(layout: Layout) -> list[Features]:
    return [_features(unit.contents, line_digests(unit.lead)) for unit in layout.units]
