"""Files to translate, and where their results go."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dynfact.documents.document import Reading
from dynfact.documents.formats import check_format
from dynfact.documents.reading import check_limits, read_file
from dynfact.documents.text import STANDARD_INPUT
from dynfact.errors import DynfactError
from dynfact.jobs.routes import check_destinations, plan_routes
from dynfact.jobs.selection import Selection
from dynfact.jobs.team import Team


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
        report: str | Path | None = None,
        resume: bool = False,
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
        self.report, self._docids = (Path(path) if path else None for path in (report, docids))
        if self.report and self.report.suffix.lower() not in (".json", ".html", ".htm"):
            raise DynfactError(f"--report must name a .json or .html file, not {report}")
        selection = Selection(source_lang, format, include, exclude)
        self.routes = plan_routes(list(map(Path, inputs)), Path(output) if output else None, selection)
        if resume and self.routes.journal is None:
            raise DynfactError("--resume needs an output file or folder: pass -o")
        if docids and len(self.routes.outputs) > 1:
            raise DynfactError("--docids goes with one input")
        self.check_overwrites()
        readings = (Reading(path, *self.pair, docids=self._docids, field=field) for path in self.routes.outputs)
        self.files = [read_file(reading, format) for reading in readings]
        for file in self.files:
            check_limits(file)
            if file.pack and not self.routes.outputs[file.path]:
                raise DynfactError(f"{file.path} is not a text file, so its translation needs -o FILE")

    def check_overwrites(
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


def _paths(names: Iterable[str | Path | None]) -> list[Path]:
    return [Path(name) for name in names if name]
