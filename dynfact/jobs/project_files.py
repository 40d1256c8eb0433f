"""Names that look like a document's, but belong to a project's machinery, its legal texts or its secrets."""

from fnmatch import fnmatchcase
from pathlib import PurePath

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
