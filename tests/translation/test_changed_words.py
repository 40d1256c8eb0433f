"""A near match must not spoil the word in which the sentence differs from it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from backends import Identity, resources_of

from dynfact import Translator
from dynfact.adaptation.retrieval.retriever import Guidance
from dynfact.backends.protocol import Candidate
from dynfact.memory.translation_memory import open_memory
from dynfact.translation.documents import translate_documents

MATCH = {"Turn the upper valve slowly.": "Dreh das obere Ventil langsam."}
SOURCE = "Turn the right valve slowly."
WRONG, RIGHT, PLAIN = (
    "Dreh das wahre Ventil langsam.",
    "Dreh das rechte Ventil langsam.",
    "Dreh den rechten Hahn langsam.",
)


class Misled(Identity):
    def __init__(self, guided, avoiding):
        super().__init__()
        self.guided, self.avoiding = guided, avoiding

    def answer(self, query):
        if not query.neighbours:
            return PLAIN
        return self.avoiding if "wahre" in query.avoided else list(map(Candidate, self.guided))


def translate(backend, memory):
    retriever = SimpleNamespace(tuner=None, adapt=lambda requests: [([Guidance(neighbours=True)], None)])
    resources = replace(resources_of(backend, memory=open_memory([memory], ("en", "de"))), retriever=retriever)
    return translate_documents(resources, [[[SOURCE]]], ["1"])[0].translation.segments[0]


@pytest.mark.parametrize(("guided", "avoiding", "searches"), [([WRONG, RIGHT], WRONG, 2), ([WRONG], RIGHT, 3)])
def test_the_plain_drafts_word_goes_into_the_memorys_wording(guided, avoiding, searches):
    segment = translate(backend := Misled(guided, avoiding), MATCH)
    assert (segment.text, segment.repairs, len(backend.seen)) == (RIGHT, ("plain-word",), searches)


def test_a_word_that_the_memory_translates_so_stays_and_costs_no_search():
    segment = translate(backend := Misled([WRONG, RIGHT], RIGHT), MATCH | {"It is right.": "Es ist wahr."})
    assert (segment.text, len(backend.seen)) == (WRONG, 1)


@pytest.mark.slow
def test_the_right_screw_is_not_the_correct_one():
    memory = {"Tighten the left screw before you start the motor.": "Ziehen Sie die linke Schraube fest, bevor Sie den Motor starten."}  # fmt: skip
    translator = Translator("en", "de", model="google-t5/t5-small", memory=memory)
    assert translator.translate(["Tighten the right screw before you start the motor."]).lines == [
        "Ziehen Sie die rechte Schraube fest, bevor Sie den Motor starten."
    ]
