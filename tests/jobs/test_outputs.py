"""An output never replaces a person's work or another job's, and has no more readers than its source."""

import os
import stat
from pathlib import Path
from threading import Thread

import pytest
from backends import Identity
from programs import assert_refused, dynfact, spawn
from serving import Held, known

from dynfact import DynfactError
from dynfact.jobs.resume import Journal

PAIR = ["-s", "en", "-t", "de"]
NO_MODEL = [*PAIR, "--model", "./absent"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("site/guide").mkdir(parents=True)
    for name in ("in.txt", "site/a.txt", "site/guide/b.txt", "site/style.css"):
        Path(name).write_text("some words, some words\n")
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_only_what_dynfact_wrote_is_replaced():
    Path("out.txt").touch()
    for backend in (Identity(str.title), Identity(str.upper)):
        known(backend).translate_file("in.txt", "out.txt")
    assert Path("out.txt").read_text() == "SOME WORDS, SOME WORDS\n"
    Path("out.txt").write_text("SOME WORDS, SOME WORTS\n")
    assert_refused(dynfact("translate", "in.txt", *NO_MODEL, "-o", "out.txt"), "out.txt", "--overwrite")
    assert Path("out.txt").read_text() == "SOME WORDS, SOME WORTS\n"
    known().translate_file("in.txt", "out.txt", overwrite=True)
    known().translate_file("in.txt", "out.txt")
    assert sorted(os.listdir()) == ["in.txt", "out.txt", "site"]  # noqa: PTH208


def test_each_changed_file_of_a_folder_is_named():
    known().translate_file("site", "out")
    Path("site/style.css").write_text("a new style")
    known().translate_file("site", "out")
    assert Path("out/style.css").read_text() == "a new style"
    for name in ("guide/b.txt", "style.css"):
        Path("out", name).write_text("mine")
    result = dynfact("translate", "site", *NO_MODEL, "-o", "out")
    assert_refused(result, "out/guide/b.txt, out/style.css were")


def test_an_edit_during_the_job_is_kept_and_so_is_the_job():
    known().translate_file("in.txt", "out.txt")
    with pytest.raises(DynfactError, match="--overwrite"):
        known(Identity(lambda text: Path("out.txt").write_text("mine") and text)).translate_file("in.txt", "out.txt")
    assert (Path("out.txt").read_text(), mode("out.txt.resume")) == ("mine", 0o600)


@pytest.mark.parametrize(
    "command",
    [
        "terms in.txt -s en -t de --no-proposals -o mine.html",
        "score --reference in.txt --hypothesis in.txt -s en -t de --metrics bleu --report mine.html",
        "memory export store mine.html",
    ],
)
def test_the_other_commands_keep_the_same_rule(command):
    Path("m.tsv").write_text("a\tb\n")
    dynfact("memory", "add", "store", "m.tsv", *PAIR)
    Path("in.txt").chmod(0o600)
    Path("mine.html").write_text("mine")
    assert_refused(dynfact(*command.split()), "mine.html", "--overwrite")
    assert [dynfact(*command.split(), *more).returncode for more in (["--overwrite"], [])] == [0, 0]
    assert mode("mine.html") == mode("store") == 0o600


def test_a_refusal_does_not_wait_for_torch():
    call = f"main({['translate', 'in.txt', *NO_MODEL, '-o', 'site/a.txt']})"
    result = spawn(
        "python", "-c", f"import sys; from dynfact.cli.main import main; print({call}, 'torch' in sys.modules)"
    )
    assert result.stdout == "2 False\n"


def test_a_report_is_an_output_too():
    Path("r.json").write_text("{}")
    assert_refused(dynfact("translate", "in.txt", *NO_MODEL, "--report", "r.json"), "r.json", "--overwrite")


@pytest.mark.parametrize(("source", "output"), [("in.txt", "out.txt"), ("site", "out")])
def test_a_second_job_on_one_output_is_refused(source, output):
    for name in ("in.txt", "site/a.txt"):
        Path(name).write_text("wait\n")
    first = Thread(target=known(backend := Held()).translate_file, args=(source, output))
    first.start()
    try:
        assert backend.arrivals.acquire(timeout=60)
        assert_refused(dynfact("translate", source, *NO_MODEL, "-o", output, "--overwrite"), "another job")
    finally:
        backend.go.set()
        first.join()
    known().translate_file(source, output)


def test_saved_work_is_thrown_away_only_on_request(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Journal, "remove", lambda self: 1 / 0)
        known().translate_file("in.txt", "out.txt")
    saved = Path("out.txt.resume").read_bytes()
    assert_refused(dynfact("translate", "in.txt", *NO_MODEL, "-o", "out.txt"), "--resume", "--overwrite")
    assert Path("out.txt.resume").read_bytes() == saved
    known(Identity(str.title)).translate_file("in.txt", "out.txt", overwrite=True)
    assert Path("out.txt").read_text() == "Some Words, Some Words\n"


def test_a_job_that_fails_leaves_nothing():
    assert_refused(dynfact("translate", "site", *NO_MODEL, "-o", "new/out"), "absent")
    assert not Path("new").exists()


def test_no_output_has_more_readers_than_its_source():
    Path("in.txt").chmod(0o640)
    known().translate_file("in.txt", "out.txt", report="r.json")
    Path("site/guide").chmod(0o700)
    known().translate_file("site", "out")
    found = {name: mode(name) for name in ("out.txt", "r.json", "out", "out/a.txt", "out/guide", "out/guide/b.txt")}
    assert list(found.values()) == [0o640, 0o640, 0o755, 0o644, 0o700, 0o600], found
    Path("site").chmod(0o700)
    known().translate_file("site", "out")
    assert (mode("out/a.txt"), mode("out/style.css")) == (0o600, 0o600)


def test_secrets_and_links_to_elsewhere_are_left_out_and_named(caplog):
    Path("site/.ssh").mkdir()
    secrets = [".env", "guide/.env.local", "prod.env", "server.pem", ".ssh/config"]
    for name in [*secrets, ".env.example", "secrets.md"]:
        Path("site", name).write_text("words\n")
    Path("site/outside.txt").symlink_to("../in.txt")
    Path("site/up").symlink_to("..")
    known().translate_file("site", "out")
    found = {path.relative_to("out").as_posix() for path in Path("out").rglob("*")}
    assert found == {"a.txt", "guide", "guide/b.txt", "style.css", ".env.example", "secrets.md"}
    assert all(f"site/{name}" in caplog.text for name in [*secrets[:-1], ".ssh", "outside.txt", "up"])
