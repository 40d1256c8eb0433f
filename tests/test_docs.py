"""The examples in docs/ run as they are printed, and its links lead somewhere."""

import json
import re
import shutil

import pytest
from programs import ROOT, spawn

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(sh|python)\n(.*?)```", re.S)


@pytest.mark.parametrize("page", [it for it in PAGES[1:] if EXAMPLE.search(it.read_text())], ids=lambda it: it.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ("train", "dev", "test", "baseline", "system"):
        (tmp_path / f"{name}.en").write_text("The lamp is old.\nIt still works.\n")
        (tmp_path / f"{name}.de").write_text("Die Lampe ist alt.\nSie funktioniert noch.\n")
    item = {"source": "It is old.", "reference": "Sie ist alt.", "contrastive": ["Er ist alt."]}
    (tmp_path / "contrapro.jsonl").write_text(json.dumps(item))
    monkeypatch.chdir(tmp_path)
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, {})
        else:
            result = spawn("bash", "-e", "-c", code)
            assert result.returncode == 0, result.stderr
    shutil.rmtree(tmp_path)  # checkpoints are large


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / (path or page.name)).read_text()
        headings = [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in re.findall(r"^#+ (.*)", text, re.M)]
        assert anchor in ["", *headings], path
