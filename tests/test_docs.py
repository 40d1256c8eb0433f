"""The documented examples run and print what the pages show, and the pages' links lead somewhere."""

import io
import re
import shutil
from contextlib import redirect_stdout
from dataclasses import dataclass

import pytest
from programs import ROOT, spawn

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)


@dataclass
class Example:
    language: str
    code: str
    output: str | None = None


def examples_in(text):
    """An `output` block belongs to the block before it, which must be an example."""
    examples, previous = [], None
    for language, content in BLOCK.findall(text):
        if language in ("sh", "python"):
            examples.append(Example(language, content))
        elif language == "output":
            assert previous in ("sh", "python"), f"no example prints this:\n{content}"
            examples[-1].output = content
        previous = language
    return examples


def examples_to_run(page):
    """The README's commands that set up an environment are left to test_t5.py."""
    examples = examples_in(page.read_text(encoding="utf-8"))
    return [example for example in examples if page != README or not example.code.startswith(("scripts/", "pip"))]


def shows(output, printed):
    """`...` stands for any text within one line. Spaces at the end of a line cannot be seen, and do not count."""
    expected, found = ([line.rstrip() for line in text.splitlines()] for text in (output, printed))
    patterns = [".*".join(map(re.escape, line.split("..."))) for line in expected]
    return len(patterns) == len(found) and all(map(re.fullmatch, patterns, found))


def run(example, namespace):
    """Returns the standard output."""
    if example.language == "python":
        with redirect_stdout(io.StringIO()) as printed:
            exec(example.code, namespace)
        return printed.getvalue()
    result = spawn("bash", "-e", "-o", "pipefail", "-c", example.code, encoding="utf-8")
    assert result.returncode == 0, f"{example.code}\n{result.stderr}"
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples_to_run, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, warm_programs):
    """A page's examples share a folder and their Python names, as they do for a reader who follows it."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples_to_run(page):
        printed = run(example, namespace)
        assert example.output is None or shows(example.output, printed), f"{example.code}\nprinted:\n{printed}"
    shutil.rmtree(tmp_path)  # checkpoints are large


@pytest.mark.parametrize(
    ("output", "printed", "is_shown"),
    [
        ("Sie ist alt.\n", "Sie ist alt.\n", True),
        ("Sie ist alt.\n", "Es ist alt.\n", False),
        ("Sie ist alt.\n", "Sie ist alt!\n", False),
        ("Sie ist alt.\n", "Sie ist alt.\nMehr.\n", False),
        ("loss ... after\n", "loss 2.5 after\n", True),
        ("one\n...\n", "one\ntwo\n", True),
        ("one\n...\n", "one\ntwo\nthree\n", False),
    ],
)
def test_an_output_must_be_shown_whole(output, printed, is_shown):
    assert shows(output, printed) == is_shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        text = BLOCK.sub("", (page.parent / (path or page.name)).read_text(encoding="utf-8", errors="replace"))
        headings = re.findall(r"^#+ (.*)", text, re.M)
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert anchor in ["", *anchors], f"{path}#{anchor}"
