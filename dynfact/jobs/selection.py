"""Which of a folder's files are translated."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from dynfact.errors import DynfactError, first_line
from dynfact.formats.files import read_text
from dynfact.formats.reading import FORMATS, choose_format
from dynfact.formats.registry import suffix_of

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


# Names that look like a document's, but belong to a project's machinery, its legal texts or its secrets.

# Matched in lower case.
_FOLDERS = ".* node_modules bower_components site-packages *.egg-info *.dist-info licenses licences".split()
_FILES = """
    .* ~$*
    requirements*.txt *[-_.]requirements.txt constraints.txt constraints[-_.]*.txt runtime.txt apt.txt packages.txt
    cmakelists.txt cmakecache.txt conanfile.txt meson_options.txt compile_flags.txt spelling_wordlist.txt wordlist.txt
    robots.txt ads.txt app-ads.txt humans.txt security.txt version.txt *sums.txt vocab.txt merges.txt
    licen[cs]e licen[cs]e.* licen[cs]es licen[cs]es.* *[-_.]licen[cs]e.txt unlicense unlicense.* ofl.txt
    copying copying.* copyright copyright.* third[-_]party[-_]* thirdpartynotices.*
    gradle*.properties *-wrapper.properties local.properties application.properties application-*.properties
    log4j*.properties logging.properties sonar-project.properties build.properties config.properties
    """.split()
_WITHOUT_SUFFIX = "makefile gnumakefile dockerfile justfile kbuild kconfig _*".split()
# Matched as they are written, since `notice.md` or `license-server.md` may well be a page.
_IN_CAPITALS = "LICEN[CS]E* *[-_]LICEN[CS]E.* NOTICE NOTICE.* AUTHORS.txt CONTRIBUTORS.txt PATENTS.*".split()
_PROSE_IN_CAPITALS = "README INSTALL FAQ NEWS CHANGES CHANGELOG HISTORY CONTRIBUTING HACKING USAGE TODO HELP".split()
_SECRETS = """
    .env .env[-_.~]* *.env .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .s3cfg .htpasswd
    .git-credentials .vault[-_]* .*_history .ssh .gnupg .aws .azure .kube .docker .secrets id_rsa id_dsa id_ecdsa
    id_ed25519 *.pem *.key *.ppk *.p8 *.p12 *.pfx *.jks *.keystore *.kdbx *.tfstate *.tfstate.* *.tfvars
    secrets.json secrets.toml secrets.y*ml credentials.json credentials.y*ml client_secret*.json
    service[-_]account*.json key.properties keystore.properties secrets.properties
    """.split()
_SAMPLES = (".example", ".sample", ".template", ".dist")


def holds_secrets(name: str) -> bool:
    """Of a file or a folder that is known for passwords or keys."""
    return _matches(name.lower(), _SECRETS) and not name.lower().endswith(_SAMPLES)


def machinery_in(path: PurePath) -> set[str]:
    """The parts of a relative path that mark its file as no document. Hidden names are among them."""
    marks = {folder for folder in path.parts[:-1] if _matches(folder.lower(), _FOLDERS)}
    if path.parent.name == "requirements" and path.suffix == ".txt":
        marks.add(path.parent.name)
    if _is_project_file(path.name):
        marks.add(path.name)
    return marks


def _is_project_file(name: str) -> bool:
    if _matches(name.lower(), _FILES) or _matches(name, _IN_CAPITALS):
        return True
    if "." in name:
        return False
    is_for_a_tool = name.isupper() and name not in _PROSE_IN_CAPITALS  # CNAME, VERSION, CODEOWNERS
    is_a_recipe = fnmatchcase(name, "[A-Z]*file")  # Gemfile, Procfile, Jenkinsfile
    return is_for_a_tool or is_a_recipe or _matches(name.lower(), _WITHOUT_SUFFIX)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
