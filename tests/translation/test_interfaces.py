"""The command, an open document and the server translate a file alike, and learn alike from a correction."""

import pytest
from programs import dynfact
from serving import new_review, serving, settled, t5_small

from dynfact import Translator

LINES = [
    "We bought a lamp for {name}. The house is new.",
    "The lamp at https://example.org/a is old.",
    "It still works.",
    "",
    "Clean the filter at 3 pm.",
    "We have a camera.",
    "It is very small. Can you see it?",
    "Good morning.",
]
GLOSSARY = "filter\tSieb\n"


@pytest.mark.slow
@pytest.mark.parametrize("turn", [1, 1000])
def test_a_file_is_translated_alike(tmp_path, monkeypatch, turn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dynfact.server.lanes.TURN_CHARACTERS", turn)
    (tmp_path / "a.txt").write_text(content := "\n".join(LINES) + "\n")
    (tmp_path / "g.tsv").write_text(GLOSSARY)
    expected = dynfact("translate", "a.txt", "-s", "en", "-t", "de", "--model", "google-t5/t5-small", "--glossary", "g.tsv").stdout  # fmt: skip
    assert "Sie funktioniert" in expected and "Sieb" in expected
    with Translator("en", "de", model=t5_small(), glossary="g.tsv").document() as document:
        assert "".join(document.translate(line).text + "\n" for line in LINES) == expected
    with serving(tmp_path, model=t5_small()) as client:
        settled(client, path := new_review(client, "a.txt", content, glossary=("g.tsv", GLOSSARY)))
        assert client.get(f"{path}/file").text == expected


@pytest.mark.slow
def test_a_correction_teaches_alike():
    lines, correction = (
        ["Open the valve.", "Then we waited.", "My uncle never liked the valve."],
        "Öffnen Sie den Hahn.",
    )
    translator = Translator("en", "de", model=t5_small())
    with translator.document() as document:
        document.translate(lines[0])
        document.learn(lines[0], correction)
        texts = [document.translate(line).text for line in lines[1:]]
    sheet = translator.open_text("\n".join(lines))
    sheet.translate([0])
    sheet.edit(0, correction, confirm=True)
    sheet.translate([1, 2])
    assert [row.text for row in sheet.rows[1:]] == texts
    assert "den Hahn" in texts[1]
