"""Which terms a person's corrections teach, with an alignment that is given."""

import re

import numpy as np
import pytest
from backends import Identity, resources_of

from dynfact.memory.entry import MemoryEntry
from dynfact.translation.corrections import Correction, Corrections

ORIGINS = {
    "Ventil": "valve",
    "Hahn": "valve",
    "Absperrventil": "valve",
    "Zweiten": "secondary",
    "Klick": "click",
    "Kontexttaste": "secondary click",
    "Zoombereich": "zoom section",
    "Abschnitt": "zoom section",
}


class Knowing(Identity):
    """Any other word comes from the source's first."""

    def align(self, source, target):
        weights = np.zeros((len(target), len(source)))
        for word in re.finditer(r"\w+", target):
            origin = re.search(ORIGINS.get(word[0], r"\w+"), source)
            weights[slice(*word.span()), slice(*origin.span())] = 1 / len(origin[0])
        return weights


def learnt(*triples):
    corrections = Corrections(resources_of(Knowing()))
    for number, (source, draft, text) in enumerate(triples):
        corrections.note(number, Correction(MemoryEntry([source], [text]), source, draft, text))
    return {term.source: term.targets[0] for term in corrections.resources().glossary.terms.values()}


CONFIRMED = ("Check the valve.", "Prüfe das Ventil.", "Prüfe das Ventil.")
ONLY_THE_NOUN = ("Open the valve.", "Öffne das Ventil.", "Öffne den Hahn.")
REWRITTEN = ("Open the valve.", "Öffne das Ventil.", "Entriegle den Hahn.")


def test_a_rewritten_sentence_does_not_outvote_earlier_confirmations_but_a_lone_noun_does():
    assert learnt(REWRITTEN) == learnt(CONFIRMED, ONLY_THE_NOUN) == {"valve": "Hahn"}
    assert learnt(CONFIRMED, REWRITTEN) == {}


@pytest.mark.parametrize(("verb", "terms"), [("Öffne", {"valve": "Absperrventil"}), ("Entriegle", {})])
def test_a_compound_of_the_drafts_word_is_a_term_only_as_the_one_change(verb, terms):
    assert learnt(("Open the valve.", "Öffne das Ventil.", f"{verb} das Absperrventil.")) == terms


def test_a_word_for_a_phrase_is_none_for_its_last_word_nor_the_other_way_round():
    phrase = learnt(("Use the secondary click.", "Nutze den Zweiten Klick.", "Nutze die Kontexttaste."))
    assert phrase == {"secondary click": "Kontexttaste"}
    assert learnt(("Open the zoom section.", "Öffne den Zoombereich.", "Entriegle den Abschnitt.")) == {}
