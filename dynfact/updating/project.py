"""A source file or folder, its translations, and their lock."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dynfact.errors import DynfactError
from dynfact.formats.catalogues.catalogue import short_key
from dynfact.formats.document import ParsedFile, ReadOptions
from dynfact.formats.files import read_bytes
from dynfact.formats.reading import check_format, check_limits, read_file
from dynfact.jobs.report import counted
from dynfact.jobs.routes import check_destinations, contents_of
from dynfact.jobs.selection import Selection
from dynfact.outputs import listed
from dynfact.storage import atomic_file, writing
from dynfact.updating.lock import Lock, Section
from dynfact.updating.pairing import Row
from dynfact.updating.target import Target

if TYPE_CHECKING:
    from dynfact.translation.resources import Resources

logger = logging.getLogger(__name__)

_LANGUAGE = "{lang}"
# Their segments cannot be found again in a translation, or all languages share one file.
_NOT_IN_PLACE = {"docx", "srt", "vtt", "jsonl", "wmt", "mteval", "tags", "xcstrings"}


class Project:
    """All is read at once, so that a mistake is found before a model is loaded or a file is changed."""

    def __init__(
        self,
        source: Path,
        target: str,
        source_lang: str,
        languages: Sequence[str],
        lock: Lock,
        format: str | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> None:
        check_format(format)
        if languages[1:] and _LANGUAGE not in target:
            raise DynfactError(f"with several languages, the target must hold {_LANGUAGE}")
        self._source, self._source_lang, self._format, self.lock = source, source_lang, format, lock
        self._roots = {language: Path(target.replace(_LANGUAGE, language)) for language in languages}
        names = self._documents(Selection(source_lang, format, include, exclude), target)
        self._readers = [source, *(source / name for name in names)]
        outputs = [root / name for root in self._roots.values() for name in names]
        check_destinations([source / name for name in names], [*outputs, lock.path])
        self.targets = [
            Target(file, root / name, (source_lang, language), lock)
            for language, root in self._roots.items()
            for name in names
            if (file := self._read(source / name, language))
        ]
        self.orphans = list(self._orphans())
        """The translations of files that the source folder no longer has."""

    def _documents(self, selection: Selection, target: str) -> list[Path]:
        if not self._source.is_dir():
            if selection.include or selection.exclude:
                raise DynfactError(f"--include and --exclude choose among the files of a folder, not {self._source}")
            return [Path()]
        # Translations may lie inside the source folder, also those of languages that this run leaves alone.
        languages = {section.language for own in self.lock.sections.values() for section in own}
        roots = {Path(target.replace(_LANGUAGE, it)).resolve() for it in {*languages, *self._roots}}
        home = self._source.resolve()
        inside = [root for root in roots if home in root.parents]
        names = [
            name
            for name in contents_of(self._source, self.lock.path, selection).documents
            if not any((home / name).is_relative_to(root) for root in inside)
            if self.lock.name_of(home / name) not in self.lock.sections
        ]
        if not names:
            raise DynfactError(f"{self._source} holds no document in a known format; JSON and YAML need --include")
        return names

    def _read(self, path: Path, language: str) -> ParsedFile | None:
        check_limits(file := read_file(ReadOptions(path, self._source_lang, language), self._format))
        if file.format not in _NOT_IN_PLACE and path.suffix != ".gz":
            return file
        cause = f"the translation of {path} cannot be updated in place: use dynfact translate"
        if path == self._source:
            raise DynfactError(cause)
        logger.warning("%s", cause)
        return None

    def _orphans(self) -> Iterator[Target]:
        if not self._source.is_dir():
            return
        home = self._source.resolve()
        for section in (own[-1] for own in self.lock.sections.values()):
            source = self.lock.path_of(section.source)
            if section.language not in self._roots or home not in source.parents or source.exists():
                continue
            path = self._roots[section.language] / source.relative_to(home)
            if self.lock.name_of(path) == section.target:
                empty = ParsedFile(source, [], [], format=self._format or "")
                yield Target(empty, path, (self._source_lang, section.language), self.lock)

    def accept(self, places: Sequence[str]) -> None:
        """Approve drafts. A place is a target, a folder of them, `FILE:LINE` or `FILE:KEY`. No place means all."""
        chosen = [self._rows_at(place) for place in places] or [target.rows for target in self.targets]
        for row in (row for rows in chosen for row in rows):
            if row.record and not row.record.is_approved and not (row.is_due or row.is_removed):
                row.record = row.record._replace(by="person", flags=())
        self.lock.sections |= {it.name: [it.as_it_is()] for it in self.targets if it.content is not None}
        self.lock.save(self._readers)

    def _rows_at(self, place: str) -> list[Row]:
        rows = []
        for target in self.targets:
            if target.path.resolve().is_relative_to(Path(place).resolve()):
                rows += target.rows
            for cut in (at for at, sign in enumerate(place) if sign == ":"):
                if Path(place[:cut]).resolve() == target.path.resolve():
                    rows += (row for row in target.rows if place[cut + 1 :] in _names(row))
        if not rows:
            raise DynfactError(f"--accept {place}: this is no target, nor a line or a key of a segment in one")
        return rows

    def outdated(self) -> Iterator[str]:
        """A line for each thing that an update would do."""
        for target in (target for target in self.targets if target.is_out_of_date):
            yield f"{target.path}: out of date: {_changes(target)}"
        yield from (f"{it.path}: out of date: its source is gone" for it in self.orphans if it.content is not None)
        if self.lock.has_conflicts:
            yield f"{self.lock.path}: out of date: it has merge conflicts"

    def flagged(self) -> Iterator[str]:
        for target in self.targets:
            for row in (row for row in target.rows if row.flags):
                line, text = (row.target.slots[0].line, row.target.slots[-1].text) if row.target else (1, "")
                yield f"{target.path}:{line}: {', '.join(row.flags)}: {' '.join(text.split())[:80]}"

    def summary(self) -> str:
        rows = [row for target in self.targets for row in target.rows if row.source]
        drafts = sum(row.record is not None and row.record.by == "model" and not row.is_due for row in rows)
        line = f"{counted(len(rows), 'segment')} in {counted(len(self.targets), 'file')}: "
        line += f"{sum(row.is_due for row in rows)} out of date, {counted(drafts, 'draft')}, "
        line += f"{sum(bool(row.flags) for row in rows)} flagged"
        added = sum(row.is_added for target in self.targets for row in target.rows)
        return line + f"; {added} kept that the source lacks" * bool(added)

    def update(self, resources_for: Callable[[str], "Resources"]) -> None:
        """`resources_for` loads the model of a language, and is called only if that has something to translate."""
        before = dict(self.lock.sections)
        self.lock.sections |= {it.name: [it.as_it_is()] for it in self.targets if not it.is_out_of_date}
        outdated = [target for target in self.targets if target.is_out_of_date]
        for language in self._roots:
            self._update_language(language, [it for it in outdated if it.pair[1] == language], resources_for)
        self._remove_orphans()
        for name in {it.old_name for it in self.targets} - {it.name for it in self.targets}:
            self.lock.sections.pop(name, None)
        if outdated or self.lock.has_conflicts or self.lock.sections != before:
            self.lock.save(self._readers)
            self.lock.has_conflicts = False
        self.targets = [
            Target(it.source.file, it.path, it.pair, self.lock) if it.is_out_of_date else it for it in self.targets
        ]

    def _update_language(
        self, language: str, targets: list[Target], resources_for: Callable[[str], "Resources"]
    ) -> None:
        drafter = None
        if any(row.is_due for target in targets for row in target.rows):
            from dynfact.updating.drafting import Drafter

            everything = (it for it in [*self.orphans, *self.targets] if it.pair[1] == language)
            drafter = Drafter(resources_for(language), [entry for it in everything for entry in it.approved()])
        for target in targets:
            self._replace(target, *target.updated(drafter.drafts(target) if drafter else {}))
            logger.info("%s: %s", target.path, _changes(target))

    def _replace(self, target: Target, content: bytes, section: Section) -> None:
        """The lock learns of the new version first, and forgets the old one later, so it is true of either."""
        self.lock.sections[target.name] = [target.as_it_is(), section]
        self.lock.save(self._readers)
        with atomic_file(target.path, [self._source, target.source.file.path]) as staging:
            staging.write_bytes(content)
            _check_unchanged(target)
        self.lock.sections[target.name] = [section]

    def _remove_orphans(self) -> None:
        """One with new edits or with text of its own stays, and is out of date until a person removes it."""
        edited = [it for it in self.orphans if any(row.is_edited or row.is_added for row in it.rows)]
        for orphan in (it for it in self.orphans if it not in edited):
            if orphan.content is not None:
                _check_unchanged(orphan)
                with writing(orphan.path):
                    orphan.path.unlink()
                logger.info("%s: removed", orphan.path)
            del self.lock.sections[orphan.name]
        if edited:
            logger.warning("not removed, since a person has edited it: %s", listed([it.path for it in edited]))
        self.orphans = edited


def _check_unchanged(target: Target) -> None:
    if (read_bytes(target.path) if target.path.exists() else None) != target.content:
        raise DynfactError(f"{target.path} was changed during the update: run it again")


def _names(row: Row) -> list[str]:
    unit = row.target
    return [str(unit.slots[0].line), *filter(None, [unit.key, short_key(unit.key)])] if unit else []


def _changes(target: Target) -> str:
    def kind(row: Row) -> str:
        if row.is_due:
            return "changed" if row.target and not row.target.is_blank else "new"
        return "removed" if row.is_removed else ""

    counts = Counter(map(kind, target.rows))
    told = [counted(counts[it], f"{it} segment") for it in ("new", "changed", "removed") if counts[it]]
    return ", ".join(told) or "code, markup or the order of segments"
