"""Which of a folder's files are translated."""

from collections.abc import Callable, Sequence
from pathlib import Path

from dynfact.documents.formats import FORMATS, choose_format, suffix_of
from dynfact.documents.text import read_text
from dynfact.errors import DynfactError, first_line
from dynfact.jobs.project_files import machinery_in

_MOSTLY_CONFIGURATION = {".json", ".yaml", ".yml"}


class Selection:
    """`include` and `exclude` are patterns as in a .gitignore file, for paths inside the folder."""

    def __init__(
        self, source_lang: str, format: str | None = None, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> None:
        self._source_lang, self._format = source_lang, format
        self.include, self.exclude = ([given] if isinstance(given, str) else [*given] for given in (include, exclude))
        self._is_included, self._is_excluded = _matcher(self.include), _matcher(self.exclude)
        self._named = {part for pattern in self.include for part in pattern.split("/")}
        self._suffixes = {"", ".txt", ".xml", f".{source_lang.lower()}"}
        self._suffixes.update(suffix for form in FORMATS.values() for suffix in form.suffixes)
        if self.include:
            self._suffixes |= _MOSTLY_CONFIGURATION | {suffix_of(Path(pattern)) for pattern in self.include}
        else:
            self._suffixes -= _MOSTLY_CONFIGURATION

    def is_document(self, file: Path, relative: Path) -> bool:
        """A wildcard does not reach a hidden file or a project's machinery: a pattern must spell out its name."""
        if self._is_excluded(relative) or (self.include and not self._is_included(relative)):
            return False
        if suffix_of(file) not in self._suffixes or machinery_in(relative) - self._named:
            return False
        return suffix_of(file) not in ("", ".xml") or self._holds_a_document(file)

    def unused_patterns(self, paths: Sequence[Path]) -> list[str]:
        patterns = [*self.include, *self.exclude]
        return [pattern for pattern in patterns if not any(map(_matcher([pattern.removeprefix("!")]), paths))]

    def _holds_a_document(self, file: Path) -> bool:
        """Where its name does not tell, it may be a program, a script or XML for some tool."""
        try:
            text = read_text(file, self._source_lang)
            choose_format(file, text, self._format)
        except DynfactError:
            return False
        return not text.startswith("#!")


def _matcher(patterns: Sequence[str]) -> Callable[[Path], bool]:
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise DynfactError(f"--include or --exclude: {first_line(error)}") from error
