"""What a correction of a noun teaches a worksheet and an open document, with a real model."""

import pytest

from dynfact import Translator

pytestmark = pytest.mark.slow

LATER = {
    "The valve is connected to the hose.": "Der Hahn ist an den Schlauch angeschlossen.",
    "The handle of the valve is red.": "Der Griff des Hahns ist rot.",
    "The valves are new.": "Die Hähne sind neu.",
    "Open the hose.": "Öffnen Sie den Schlauch.",
}
CORRECTIONS = [
    ("Open the valve.", "Öffnen Sie den Hahn."),
    ("Check all valves.", "Überprüfen Sie alle Hähne."),
    ("The color of the valve is blue.", "Die Farbe des Hahns ist blau."),
    ("The valve must be replaced.", "Tauschen Sie den Hahn aus."),
]


@pytest.fixture(scope="module")
def translator():
    return Translator("en", "de", model="google-t5/t5-small", precision="fp32")


@pytest.mark.parametrize(("source", "corrected"), CORRECTIONS)
def test_a_noun_spreads_to_its_own_places_and_can_be_taken_back(translator, source, corrected):
    sheet = translator.open_text("\n".join([source, *LATER]))
    sheet.translate()
    drafts = [row.text for row in sheet.rows]
    sheet.edit(0, corrected, confirm=True)
    sheet.translate(sheet.affected_by(0))
    assert [(row.text, row.flags) for row in sheet.rows[1:]] == [(text, ()) for text in LATER.values()]
    sheet.edit(0, None)
    sheet.translate(sheet.affected_by(0))
    assert [row.text for row in sheet.rows] == drafts


@pytest.mark.parametrize(("source", "corrected"), CORRECTIONS)
def test_an_open_document_learns_the_same(translator, source, corrected):
    with translator.document() as document:
        document.translate(source)
        document.learn(source, corrected)
        assert [document.translate(later).text for later in LATER] == list(LATER.values())
