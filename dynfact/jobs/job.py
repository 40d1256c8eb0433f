"""Files to translate, and where their results go."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.document import ReadOptions
from dynfact.formats.files import STANDARD_INPUT
from dynfact.formats.reading import check_format, check_limits, read_file
from dynfact.jobs.report import check_report_name
from dynfact.jobs.routes import check_destinations, plan_routes
from dynfact.jobs.selection import Selection
from dynfact.jobs.workers import Team
from dynfact.outputs import check_replaceable, locked
from dynfact.storage import limit_readers, writing


class Job:
    """The files are read and checked at once, so that a mistake is found before any model is loaded.

    The arguments are those of `dynfact translate`. `team` is for that command alone, when torchrun starts it.
    """

    def __init__(
        self,
        inputs: Sequence[str | Path],
        source_lang: str,
        target_lang: str,
        *,
        output: str | Path | None = None,
        format: str | None = None,
        docids: str | Path | None = None,
        field: str | None = None,
        redo_fuzzy: bool = False,
        report: str | Path | None = None,
        resume: bool = False,
        overwrite: bool = False,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        team: Team | None = None,
    ) -> None:
        if not inputs or isinstance(inputs, str | Path):
            raise DynfactError("inputs must be a list of one or more files or folders")
        check_format(format)
        if team and STANDARD_INPUT in map(Path, inputs):
            raise DynfactError("several workers cannot share standard input: save it as a file")
        self.pair, self.resume, self.team = (source_lang, target_lang), resume, team
        self.overwrite, self._is_claimed = overwrite, False
        self.report, self._docids = (Path(path) if path else None for path in (report, docids))
        check_report_name(self.report)
        selection = Selection(source_lang, format, include, exclude)
        self.routes = plan_routes(list(map(Path, inputs)), Path(output) if output else None, selection)
        if resume and self.routes.journal is None:
            raise DynfactError("--resume needs an output file or folder: pass -o")
        if docids and len(self.routes.outputs) > 1:
            raise DynfactError("--docids goes with one input")
        self.check_destinations()
        readings = (
            ReadOptions(path, *self.pair, docids=self._docids, field=field, opens_drafts=redo_fuzzy)
            for path in self.routes.outputs
        )
        self.files = [read_file(reading, format) for reading in readings]
        for file in self.files:
            check_limits(file)
            if file.pack and not self.routes.outputs[file.path]:
                raise DynfactError(f"{file.path} is not a text file, so its translation needs -o FILE")

    def check_destinations(
        self, reads: Iterable[str | Path | None] = (), writes: Iterable[str | Path | None] = ()
    ) -> None:
        """Refuse to write over an input, or twice to one place. `reads` and `writes` are a translator's own files."""
        if self.team and self.team.rank:  # only the leader writes
            return
        reads = [*self.routes.outputs, self._docids, *reads]
        copies = self.routes.copies
        new_links = [path for path in copies.links if not path.is_symlink()]  # an old one is replaced, not followed
        results = [*self.routes.outputs.values(), *copies.files, *new_links]
        check_destinations(_paths(reads), _paths([*results, self.report, *writes, self.routes.journal]))
        # A report or a cache may lie in an input folder, where the next run finds it and writes it again.
        check_destinations(list(copies.files.values()), _paths(results))

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Keep other jobs from the outputs, and refuse to replace anybody's work. It may be claimed again inside."""
        if self._is_claimed or (self.team and self.team.rank):
            yield
            return
        with ExitStack() as stack:
            if folder := self.routes.folder:
                self._make_folder(folder, stack)
                stack.enter_context(locked(folder, folder / ".dynfact-lock"))
            files = _paths([self.report] if folder else [*self.routes.outputs.values(), self.report])
            for path in (path for path in files if path.is_file() or not path.exists()):
                self._make_folder(path.resolve().parent, stack)
                stack.enter_context(
                    locked(path, path.resolve().with_name(f".dynfact-lock-{path.resolve().name[-60:]}"))
                )
            self._check_work()
            for folder in self.routes.copies.folders:
                self._make_folder(folder, stack)
            self._is_claimed = True
            stack.callback(setattr, self, "_is_claimed", False)
            yield

    def _make_folder(self, folder: Path, stack: ExitStack) -> None:
        """If the job fails, it is taken away again unless it holds something."""
        if folder.is_dir():
            return
        self._make_folder(folder.parent, stack)
        with writing(folder):
            folder.mkdir(exist_ok=True)
            limit_readers(folder, self.routes.copies.folders.get(folder, []))

        def remove_after_failure(failure: object, *_: object) -> None:
            with suppress(OSError):
                if failure:
                    folder.rmdir()

        stack.push(remove_after_failure)

    def _check_work(self) -> None:
        copies, journal = self.routes.copies, self.routes.journal
        new_links = [path for path in copies.links if not path.is_symlink()]
        results = [*self.routes.outputs.values(), *copies.changed_files(), *new_links, self.report]
        check_replaceable(_paths(results), self.overwrite)
        if journal and journal.is_file() and journal.stat().st_size and not (self.resume or self.overwrite):
            raise DynfactError(f"{journal} holds saved work: pass --resume to go on, or --overwrite to start afresh")


def _paths(names: Iterable[str | Path | None]) -> list[Path]:
    return [Path(name) for name in names if name]
