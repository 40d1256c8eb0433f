"""A client's own ellipsis and quotation marks, from a memory."""

from dataclasses import replace

import pytest
from backends import Identity, resources_of, translate_lines

from dynfact import Retrieval
from dynfact.adaptation.retrieval.retriever import Retriever
from dynfact.memory.translation_memory import open_memory
from dynfact.text.house_style import HouseStyle
from dynfact.translation.documents import translate_documents

PAIR = ("en", "de")
NOUNS = ["door", "gate", "box", "lid"]
REST = " and then walk in at once"  # what makes a memory related


def translate(line, draft, habit=None, source="Open the “{}”... now" + REST):
    memory = open_memory([{source.format(noun): habit.format(noun) for noun in NOUNS}], PAIR) if habit else None
    resources = replace(resources_of(Identity(lambda _: draft), memory=memory), retriever=Retriever(None, Retrieval()))
    (translated,) = translate_documents(resources, [[[line + REST]]], ["1"])
    return translated.translation.segments[0].text


@pytest.mark.parametrize(
    ("translations", "expected"),
    [
        (["»Ja«, sagte er … »nein«.", "Und »so…« weiter…"], ("…", "»«")),
        (["„Ja“... „so“...", "„Gut“...."], ("...", "„“")),
        (["« Oui », dit-il, « non », « si »."], ("", "")),
        (["So… »ja«"], ("", "")),
        (["A… B… C… D... E..."], ("", "")),
        ([], ("", "")),
    ],
)
def test_only_a_clear_habit_counts(translations, expected):
    assert HouseStyle.of(translations) == expected


@pytest.mark.parametrize(
    ("line", "habit", "expected"),
    [
        ("Open the “can”... now", None, "Öffne „Dose“... jetzt"),
        ("Open the “can”... now", "Öffne »{}«… jetzt", "Öffne »Dose«… jetzt"),
        ("Open the “can”… now", "Öffne „{}“... jetzt", "Öffne „Dose“... jetzt"),
        ('Open the "can"... now', "Öffne »{}«… jetzt", 'Öffne "Dose"… jetzt'),
    ],
)
def test_a_related_memory_decides_the_marks(line, habit, expected):
    assert translate(line, 'Öffne "Dose"... jetzt', habit) == expected


def test_an_unrelated_memory_decides_no_mark():
    found = translate("Open the “can”... now", 'Öffne "Dose"... jetzt', "Orks »{}«… weg", "Orcs have fled past a {}")
    assert found == "Öffne „Dose“... jetzt"


@pytest.mark.parametrize("quoted", ["Dose", "die Dose!", "...die Dose"])
def test_marks_that_point_inwards_are_not_taken_for_those_of_french(quoted):
    assert translate("Open the “can” now", f"Öffne »{quoted}« jetzt") == f"Öffne „{quoted}“ jetzt"


def test_french_marks_keep_one_space_before_an_ellipsis():
    (segment,) = translate_lines(Identity(lambda _: "Dites « oui »... et partez"), ["Say “yes” and go"], ("en", "fr"))
    assert segment.text == "Dites «\u00a0oui\u00a0»... et partez"
