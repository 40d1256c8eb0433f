"""Putting a translation together again: its own units and what stands between them, and the source's where it must."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from dynfact.updating.layout import Layout, Unit, changed_lines, line_digests
from dynfact.updating.pairing import Row

Arranged = list[tuple[str, Row | None]]
"""Each row of the new file after its lead. None stands for the end of the file."""

# How the keys of each format say what contains a string. Other catalogues are flat.
_TREE = re.compile(r"/[^/\[]*|\[\d+\]|[^/]+")
_STEPS = {"json": _TREE, "yaml": _TREE, "android": re.compile(r"^\S+|[^\[]+|\[.*")}
_INDENT = re.compile(r"\n([ \t]+)")


class Merger:
    """`end` is the lock's digest of what followed the source's last segment."""

    def __init__(self, source: Layout, target: Layout, rows: Sequence[Row], end: str) -> None:
        self._source, self._target, self._rows = source, target, rows
        self._of_source = {row.source.number: row for row in rows if row.source}
        self._old_leads = {row.target.number: row.record.lead for row in rows if row.target and row.record}
        self._old_leads[len(target.units)] = end
        self.lost: list[str] = []
        """A person's lines between the segments of a running text, for which the arrangement has no place."""

    def arrangements(self) -> Iterator[Arranged]:
        """The best first. A catalogue keeps its own order if it can."""
        if not self._target.units and (self._source.file.format != "po" or not self._target.end.strip()):
            rows = [*(self._of_source[unit.number] for unit in self._source.units), None]
            is_same = not self._source.units and self._old_leads[0] == line_digests(self._source.end)
            yield [(self._target.end if is_same else self._source.lead_of(at), row) for at, row in enumerate(rows)]
        elif not (self._source.is_catalogue or self._target.is_catalogue):
            yield self._as_running_text()
        else:
            for order in (self._in_its_own_order, self._in_the_sources_order):
                neighbours = list(pairwise([None, *order(), None]))
                leads = [self._lead_of_string(*it) for it in neighbours]
                if None not in leads:
                    yield [(lead or "", row) for lead, (_, row) in zip(leads, neighbours, strict=True)]

    def _is_untouched(self, number: int) -> bool:
        """Whether a lead of the target is as the source had it."""
        return line_digests(self._target.lead_of(number)) == self._old_leads.get(number)

    def _in_the_sources_order(self) -> list[Row]:
        """What a person has added follows the segment that it followed."""
        added: dict[Row | None, list[Row]] = {}
        before = None
        for row in self._rows:
            if row.source:
                before = row
            elif row.target and not row.is_removed:
                added.setdefault(before, []).append(row)
        rows = (self._of_source[unit.number] for unit in self._source.units)
        return [*added.get(None, []), *(it for row in rows for it in [row, *added.get(row, [])])]

    def _as_running_text(self) -> Arranged:
        """The target's lead stays wherever the source's is what it was."""
        leads: list[str] = []
        unused, taken = dict(self._old_leads), []
        rows = [*(row for row in self._in_the_sources_order() if row.target or row.is_due), None]
        for before, row in pairwise([None, *rows]):
            number = self._number(row, self._source)
            places = [self._number(row, self._target), self._next_number(before, self._target)]
            if number is None or (number == 0 and before):  # only the target has a lead for this place
                place = places[number is not None]
            else:
                wanted = line_digests(self._source.lead_of(number))
                place = next((it for it in places if it is not None and unused.get(it) == wanted), None)
            if place is None:
                taken.append(len(leads))
                leads.append(self._source.lead_of(number or 0))
            else:
                unused.pop(place, None)
                leads.append(self._target.lead_of(place))
        for number, old in unused.items():
            self._carry_edits(old, self._target.lead_of(number), leads, taken)
        return list(zip(leads, rows, strict=True))

    def _carry_edits(self, old: str, lead: str, leads: list[str], taken: list[int]) -> None:
        """What a person has changed in a lead that goes, such as a comment in code, moves to those from the source."""
        if not old:  # there was no lock, so nobody knows what the source had here
            self.lost += (it for it in lead.split("\n") if it.strip() and it not in self._source.file.text)
            return
        for gone, lines in changed_lines(old, lead):
            found = [(at, f".{line_digests(leads[at])}.".split(f".{gone}.")) for at in taken]
            found = [(at, pieces) for at, pieces in found if pieces[1:]]
            if len(found) == 1 and len(found[0][1]) == 2 and gone.strip("-."):
                own, start = leads[found[0][0]].split("\n"), found[0][1][0].count(".")
                own[start : start + gone.count(".") + 1] = lines
                leads[found[0][0]] = "\n".join(own)
            else:
                self.lost += (it for it in lines if it.strip() and it not in self._source.file.text)

    def _unit(self, row: Row, layout: Layout) -> Unit | None:
        return row.source if layout is self._source else row.target

    def _number(self, row: Row | None, layout: Layout) -> int | None:
        """Of the lead before a row. None if this file lacks the row."""
        unit = row and self._unit(row, layout)
        return len(layout.units) if row is None else unit.number if unit else None

    def _next_number(self, row: Row | None, layout: Layout) -> int | None:
        """Of the lead after a row."""
        number = self._number(row, layout) if row else -1
        return None if number is None else number + 1

    # A catalogue. The lead of a string closes what contains the one before it, opens its own, and spells its key.

    def _path(self, unit: Unit | None) -> list[str]:
        steps = _STEPS.get(self._source.file.format)
        return [] if unit is None else steps.findall(unit.key) if steps else [unit.key]

    def _in_its_own_order(self) -> list[Row]:
        """A new string follows its neighbour in the source, without dividing what contains either."""
        rows = [row for row in self._rows if row.target and not row.is_removed]
        paths = [self._path(row.target) for row in rows]
        for unit in self._source.units:
            if (row := self._of_source[unit.number]).target:
                continue
            path = self._path(unit)
            place = _place_for(path, paths, rows.index(self._of_source[unit.number - 1]) if unit.number else None)
            rows.insert(place, row)
            paths.insert(place, path)
        return rows

    def _lead_of_string(self, before: Row | None, row: Row | None) -> str | None:
        """None if neither file has one that fits."""
        source, target = self._source, self._target
        ours, theirs = self._number(row, source), self._number(row, target)
        in_source = ours if ours is not None and ours == self._next_number(before, source) else None
        is_adjacent = theirs is not None and theirs == self._next_number(before, target)
        if source.file.format == "po":
            return self._lead_of_entry(before, row)
        if theirs is not None and is_adjacent:
            follows_source = in_source is not None and self._is_untouched(theirs)
            return source.lead_of(in_source or 0) if follows_source else target.lead_of(theirs)
        # Members that are not strings, as ARB's notes, stand in the leads, and must be neither lost nor doubled.
        has_own_words = theirs is not None and not self._is_untouched(theirs) and source.file.format != "json"
        if in_source is not None and before and not has_own_words:
            return self._reindented(source.lead_of(in_source))
        units = [(it.source or it.target) if it else None for it in (before, row)]
        wanted = self._joint(*units)
        options = [(target, theirs, False), (target, self._next_number(before, target), True), (source, ours, False)]
        options += [(source, self._next_number(before, source), True)]
        if not before and in_source is not None and (source.file.format == "json" or self._is_untouched(0)):
            del options[:2]
        for layout, number, needs_key in options:
            if number is None or self._joint(*_around(layout, number)) != wanted:
                continue
            lead = self._lead_in(layout, number)
            if not needs_key:
                return lead
            own = self._lead_in(target, theirs) if theirs is not None else self._lead_in(source, ours or 0)
            if self._path(_around(layout, number)[1])[:-1] == self._path(units[1])[:-1] and row:
                return lead[: lead.rfind("\n") + 1] + own[own.rfind("\n") + 1 :]
        return None

    def _joint(self, before: Unit | None, after: Unit | None) -> object:
        """What a lead between two strings must close, and from where on it must open."""
        ours, theirs = self._path(before), self._path(after)
        depth = _depth(ours, theirs)
        closed = ours[:1] if self._source.file.format == "android" else [step[0] == "[" for step in ours[depth:]]
        return depth, closed

    def _lead_in(self, layout: Layout, number: int) -> str:
        return self._reindented(layout.lead_of(number)) if layout is self._source else layout.lead_of(number)

    def _lead_of_entry(self, before: Row | None, row: Row | None) -> str:
        """PO's entries are whole units, so the target keeps its header and its obsolete entries."""
        target = self._target
        if not target.units:
            return "\n" if before and not row else "\n\n" if before else target.end.rstrip("\n") + "\n\n"
        if not (before and row):
            return target.lead_of(len(target.units) if before else 0)
        return row.target.lead if row.target and row.target.number else "\n\n"

    @cached_property
    def _indents(self) -> list[str]:
        leads = ("".join(unit.lead for unit in layout.units[:100]) for layout in (self._source, self._target))
        return [min(_INDENT.findall(text), key=len, default="") for text in leads]

    def _reindented(self, lead: str) -> str:
        ours, theirs = self._indents
        if not (ours and theirs) or ours == theirs:
            return lead
        return _INDENT.sub(lambda indent: "\n" + indent[1].replace(ours, theirs), lead)


def _place_for(path: list[str], paths: list[list[str]], neighbour: int | None) -> int:
    """After its neighbour and all that is inside the same member, or else first in what will contain it."""
    if neighbour is not None and paths[neighbour][:-1] == path[:-1]:
        return neighbour + 1
    depths = [_depth(path, other) for other in paths]
    deepest = max(depths, default=0)
    if neighbour is None or depths[neighbour] < deepest:
        return depths.index(deepest) if depths else 0
    member = paths[neighbour][: deepest + 1]
    return next((at for at in range(neighbour, len(paths)) if paths[at][: deepest + 1] != member), len(paths))


def _depth(path: list[str], other: list[str]) -> int:
    """How many containers two strings share."""
    most = max(0, min(len(path), len(other)) - 1)
    return next((depth for depth in range(most) if path[depth] != other[depth]), most)


def _around(layout: Layout, number: int) -> tuple[Unit | None, Unit | None]:
    return layout.units[number - 1] if number else None, layout.units[number] if number < len(layout.units) else None
