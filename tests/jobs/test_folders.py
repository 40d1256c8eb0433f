"""A folder comes out as a working copy."""

import os
from pathlib import Path

import pytest
from backends import Identity, resources_of

from dynfact import DynfactError, Job
from dynfact.jobs.routes import plan_routes
from dynfact.jobs.running import run_job
from dynfact.jobs.selection import Selection
from dynfact.jobs.setup import Setup

DOCUMENTS = """README chapter1 index.md notes.txt notes.en guide/requirements.md guide/license-server.md
    guide/notice.txt guide/profile guide/deep/page.md""".split()
MACHINERY = """requirements.txt requirements-dev.txt test_requirements.txt requirements/base.txt CMakeLists.txt robots.txt
    LICENSE LICENSE-MIT LICENCE.md license.txt COPYING NOTICE.txt Makefile Dockerfile Gemfile CNAME _redirects .nojekyll
    .github/bug.md node_modules/a/README.md ~$draft.docx gradle.properties mkdocs.yml package.json locales/en.json
    guide/page.rst main.py""".split()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, content=b"some words\n"):
    for name in names:
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Path("site", name).write_bytes(content)


def translate(source="site", output="out", **options):
    job = Job([source], "en", "de", output=output, **options)
    run_job(job, resources_of(Identity(str.upper)), Setup(source_lang="en", target_lang="de", model="none"), None)
    return {
        path.relative_to(output).as_posix(): path.read_bytes() for path in Path(output).rglob("*") if path.is_file()
    }


def test_documents_are_translated_and_all_else_is_copied():
    make(*DOCUMENTS, *MACHINERY, ".git/config")
    odd = {"logo.png": b"\x89PNG\0", "program": b"\x7fELF\0\0", "run": b"#!/bin/sh\necho hi\n", "pom.xml": b"<project>Hi</project>"}  # fmt: skip
    for name, content in odd.items():
        make(name, content=content)
    Path("site/run").chmod(0o755)
    Path("site/_static").mkdir()
    os.mkfifo("site/pipe")
    assert translate() == dict.fromkeys(DOCUMENTS, b"SOME WORDS\n") | dict.fromkeys(MACHINERY, b"some words\n") | odd
    assert os.access("out/run", os.X_OK)
    assert Path("out/_static").is_dir()


def test_xml_of_a_known_format_is_translated():
    make("talk.xml", content=b'<mteval><srcset><doc docid="1"><seg id="1">some words</seg></doc></srcset></mteval>')
    assert b"SOME WORDS" in translate()["talk.xml"]


@pytest.mark.parametrize(
    ("include", "exclude", "chosen"),
    [
        (["*.txt"], [], "notes.txt guide/notice.txt"),
        (["locales/*"], [], "locales/en.json"),
        (["*.json", "/index.md"], ["package.json"], "locales/en.json index.md"),
        (["guide"], ["deep/", "*.txt", "profile"], "guide/requirements.md guide/license-server.md"),
        (["**/page.*", "*.rst"], [], "guide/deep/page.md guide/page.rst"),
        (["LICENSE", ".github/*.md", "mkdocs.yml"], [], "LICENSE .github/bug.md mkdocs.yml"),
        ([], ["guide/", "notes.*", "README"], "chapter1 index.md"),
        ("index.md", [], "index.md"),
    ],
)
def test_include_and_exclude_choose_what_is_translated(include, exclude, chosen):
    make(*DOCUMENTS, *MACHINERY, "locales/flag.png")
    routes = plan_routes([Path("site")], Path("out"), Selection("en", None, include, exclude))
    assert set(routes.outputs) == {Path("site", name) for name in chosen.split()}
    assert len(routes.outputs) + len(routes.copies.files) == len(DOCUMENTS) + len(MACHINERY) + 1


def test_a_pattern_that_chooses_nothing_is_named(caplog):
    make("a.md")
    translate(exclude=["site/a.md"])
    assert "no file matches the pattern site/a.md" in caplog.text
    with pytest.raises(DynfactError, match="no document that --include"):
        translate(include=["*.po"])
    with pytest.raises(DynfactError, match="no input is one"):
        translate("site/a.md", include=["*.md"])


def test_links_still_work_also_after_a_second_run():
    make("v2/a.md")
    links = {"latest": "v2", "b.md": Path("site/v2/a.md").resolve(), "v2/up": ".."}
    links |= {"gone.md": "nowhere.md", "circle": "circle"}
    for name, target in links.items():
        Path("site", name).symlink_to(target)
    for _ in range(2):
        translate(output="deep/out")
        out = Path("deep/out")
        assert {(out / name).read_text() for name in ("latest/a.md", "b.md", "v2/up/b.md")} == {"SOME WORDS\n"}  # fmt: skip
        assert all((out / name).is_symlink() for name in links)


def test_an_output_and_a_report_inside_the_input_do_not_pile_up():
    make("a.md", "logo.png")
    for _ in range(3):
        found = translate(output="site/build/de", report="site/report.json")
    assert found.keys() - {"report.json"} == {"a.md", "logo.png"}
    assert not Path("site/build/de/build").exists()


def test_a_copy_overwrites_no_input_and_no_other_result():
    make("a.md", "logo.png", "site/logo.png", "../other/b.md", "../other/logo.png")
    with pytest.raises(DynfactError, match="overwrite the input site/logo"):
        translate(output=".")
    with pytest.raises(DynfactError, match="two results would be written to out/logo"):
        Job(["site", "other"], "en", "de", output="out")
