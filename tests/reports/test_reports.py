"""The HTML reports."""

import pytest
from bs4 import BeautifulSoup
from programs import dynfact

from dynfact.jobs.report import Report
from dynfact.reports.translation import translation_page

HOSTILE = '</p><script>alert(1)</script><img src=x onerror="alert(2)"> {{ 7*7 }}'


def open_page(path):
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    assert len(page("script")) == 1
    assert not page.select("img, link, [src], [onerror], a:not([href^='#'])")
    return page


def marked(page, kind):
    return [mark.text for mark in page.select(f"main mark.{kind}")]


def test_the_score_page_marks_terms_and_differences_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "s": f"the order\n{HOSTILE}\n",
        "a": f"der Auftrag\n{HOSTILE}\n",
        "<img src=b>": f"der Befehl\n{HOSTILE}\n",
        "ids": "one\n<img src=y>\n",
        "g.tsv": "order\tAuftrag\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    flags = "-s en -t de --source s --reference a --docids ids --glossary g.tsv --report r.html --hypothesis a".split()
    assert dynfact("score", *flags, "<img src=b>").returncode == 0
    page = open_page(tmp_path / "r.html")
    assert [cell.text for cell in page.select("#d1 .row p")] == [HOSTILE] * 4
    assert (marked(page, "diff"), marked(page, "missed")) == (["Auftrag", "Befehl"], ["order"])
    assert len(page.select("svg rect")) == 2


def test_the_translation_page_shows_flags_and_both_adaptations(tmp_path, monkeypatch, adapter_checkpoint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(f"dog is big.\ncat is old.\n{HOSTILE}\n")
    (tmp_path / "g.tsv").write_text("dog\thund\ncat\tunheard\n")
    flags = "in.txt -s en -t de --adapt all --glossary g.tsv --no-term-repairs --report r.html --model".split()
    assert dynfact("translate", *flags, adapter_checkpoint).returncode == 0
    page = open_page(tmp_path / "r.html")
    assert (marked(page, "term"), marked(page, "missed")) == (["dog", "hund"], ["cat"])
    assert "cat → unheard" in page.select_one(".flagged footer").text
    assert [it.text.split()[0] for it in page("figcaption")] == ["Change", "Uncertainty", "Trigger", "Lesson"]
    assert page.select("main .row p")[4].text == HOSTILE


@pytest.mark.slow
def test_the_translation_page_sorts_and_filters_by_confidence(browser):
    def document(confidences):
        plain = {"flags": [], "repairs": [], "missed_terms": [], "source": "a", "translation": "b"}
        segments = [plain | {"line": line, "confidence": it} for line, it in enumerate(confidences)]
        return {"file": "f", "id": "1", "adaptation": None, "learning": None, "segments": segments}

    first, second = list(range(99, 39, -1)), [70, 0]
    report = Report({"source_lang": "en", "target_lang": "de", "model": "m"}, [document(first), document(second)])
    page = browser.new_page()
    page.set_content(translation_page(report.to_dict(), None))

    def shown():
        return list(map(int, page.locator(".row:not([hidden]) .confidence").all_text_contents()))

    page.get_by_label("Least confident first").check()
    assert shown() == [0, 70, *sorted(first)]
    page.get_by_label("Confidence up to").fill("41")
    assert shown() == [0, 40, 41]
    page.get_by_label("Least confident first").uncheck()
    assert shown() == [41, 40, 0]
