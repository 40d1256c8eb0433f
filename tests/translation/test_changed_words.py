"""A near match must not spoil the word in which the sentence differs from it."""

import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from backends import Identity, resources_of

from dynfact import Translator
from dynfact.adaptation.retrieval.retriever import Guidance
from dynfact.backends.protocol import Candidate
from dynfact.decoding.neighbours import Neighbours
from dynfact.memory.translation_memory import open_memory
from dynfact.text.words import words_of
from dynfact.translation.documents import translate_documents

MATCH = {"Turn the upper valve slowly.": "Dreh das obere Ventil langsam."}
SOURCE = "Turn the right valve slowly."
WRONG, RIGHT, PLAIN = (
    "Dreh das wahre Ventil langsam.",
    "Dreh das rechte Ventil langsam.",
    "Dreh den rechten Hahn langsam.",
)


GLOSSES = {"right": ("recht", "wahr"), "upper": ("ober",), "valve": ("ventil", "hahn"), "slowly": ("langsam",),
           "turn": ("dreh",), "today": ("heute",)}  # fmt: skip


class Misled(Identity):
    """It knows the words of `GLOSSES`, and gives the `guided` drafts until it is asked in another way."""

    def __init__(self, guided, again, plain=PLAIN):
        super().__init__()
        self.guided, self.again, self.plain = guided, again, plain

    def answer(self, query):
        if not query.neighbours:
            return self.plain
        return self.again if query.avoided or query.neighbours.trust < 1 else list(map(Candidate, self.guided))

    def align(self, source, target):
        weights = np.zeros((len(target), len(source)))
        for ours, theirs in product(re.finditer(r"\w+", target), re.finditer(r"\w+", source)):
            if ours[0].lower().startswith(GLOSSES.get(theirs[0].lower(), ())):
                weights[slice(*ours.span()), slice(*theirs.span())] = 1 / len(theirs[0])
        return weights

    def losses(self, lessons):
        """Ten nats for each known word that only one side has."""

        def loss(source, target):
            ours, theirs = words_of(source), words_of(target)
            stems = tuple(stem for word in ours for stem in GLOSSES.get(word, ()))
            lost = [word for word in ours if word in GLOSSES and not any(it.startswith(GLOSSES[word]) for it in theirs)]
            known = [word for word in theirs if word.startswith(sum(GLOSSES.values(), ()))]
            return 10.0 * (len(lost) + sum(not word.startswith(stems) for word in known))

        return torch.tensor([loss(lesson.query.source, lesson.translation) for lesson in lessons])


def translate(backend, memory=MATCH, source=SOURCE):
    guidance = Guidance(Neighbours(None, None, None))
    retriever = SimpleNamespace(tuner=None, adapt=lambda requests: [([guidance], None)])
    resources = replace(resources_of(backend, memory=open_memory([memory], ("en", "de"))), retriever=retriever)
    return translate_documents(resources, [[[source]]], ["1"])[0].translation.segments[0]


@pytest.mark.parametrize("bad", [WRONG, "Dreh das Ventil langsam.", "Dreh jetzt das obere Ventil langsam."])
@pytest.mark.parametrize("is_in_beam", [True, False])
def test_the_plain_drafts_word_goes_into_the_memorys_wording(bad, is_in_beam):
    backend = Misled([bad, RIGHT], bad) if is_in_beam else Misled([bad], RIGHT)
    segment = translate(backend)
    assert (segment.text, segment.repairs, segment.flags) == (RIGHT, ("plain-word",), ())
    assert len(backend.seen) == (2 if is_in_beam else 3)


@pytest.mark.parametrize("bad", [WRONG, "Dreh das Ventil langsam.", "Dreh jetzt das obere Ventil langsam."])
@pytest.mark.parametrize("other", ["Dreh das rechte Ventil.", "Dreh das rechte Ventil langsam kaputt."])
def test_a_draft_is_flagged_and_not_given_up_for_one_that_loses_or_adds_another_word(bad, other):
    segment = translate(Misled([bad, other], other))
    assert (segment.text, segment.repairs, segment.flags) == (bad, (), ("changed-word",))


def test_a_word_that_the_model_also_offers_without_the_memory_is_not_flagged():
    plain = [Candidate(PLAIN), Candidate("Dreh den wahren Hahn langsam.")]
    assert translate(Misled([WRONG], WRONG, plain)).flags == ()
    assert translate(Misled([WRONG], RIGHT, plain)).text == RIGHT


def test_no_more_is_taken_from_the_plain_draft_than_was_lacking():
    more, plain = "Dreh das rechte Ventil am Hahn langsam kaputt.", "Dreh den rechten Hahn langsam kaputt."
    assert translate(Misled(["Dreh das Ventil langsam.", more], more, plain)).flags == ("changed-word",)


def test_what_only_the_match_says_is_taken_out():
    memory = {"Turn the right valve slowly today.": "Dreh heute das rechte Ventil langsam."}
    segment = translate(Misled(["Dreh das rechte Ventil heute langsam.", RIGHT], RIGHT), memory)
    assert (segment.text, segment.repairs) == (RIGHT, ("plain-word",))


def test_a_word_that_the_plain_draft_lacks_too_is_not_the_memorys_fault():
    segment = translate(Misled(["Dreh das Ventil langsam."], RIGHT, plain="Dreh den Hahn langsam."))
    assert (segment.text, segment.flags) == ("Dreh das Ventil langsam.", ())


def test_a_sound_draft_with_a_word_that_the_memory_knows_costs_no_search():
    segment = translate(backend := Misled([RIGHT], WRONG), MATCH | {"Go right.": "Geh rechts."})
    assert (segment.text, segment.flags, len(backend.seen)) == (RIGHT, (), 1)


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "translation", "source", "word"),
    [
        ("Count the words, including short words, in the file.", "Zählt die Wörter in der Datei, auch kurze Wörter.",
         "Count the words, including short words, in the files.", "Dateien"),
        ("Works out the gap in weeks between two dates.", "Ermittelt den Wochenabstand zweier Daten.",
         "Works out the gap in years between two dates.", "Jahr"),
        ("Type a name and press Send.", "Geben Sie einen Namen ein und drücken Sie Senden.",
         "Type a file name and press Send.", "Datei"),
    ],
)  # fmt: skip
def test_the_changed_word_is_translated(old, translation, source, word):
    translator = Translator("en", "de", model="google-t5/t5-small", memory={old: translation})
    assert word in translator.translate([source]).lines[0]
