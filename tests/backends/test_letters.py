"""The letters of French and Romanian that T5's vocabulary lacks, or has in two forms."""

import pytest

from dynfact import Translator
from dynfact.languages import language_of
from dynfact.languages.language import UNKNOWN_LETTER
from dynfact.terms.glossary import Term
from dynfact.terms.occurrences import count_term

WITHOUT_THEM = str.maketrans(dict.fromkeys("œïëŒÀÇÊÂÈȘȚĂñč", UNKNOWN_LETTER))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("fr", "Œuvre de ma sœur : un cœur, un œil, des œufs, un nœud, la main-d'œuvre, nos vœux, un fœtus."),
        ("fr", "Le maïs d'Haïti, un héroïque aïeul naïf, une coïncidence à Hawaï, l'ambiguïté d'un païen."),
        ("fr", "Noël en Israël, en canoë, une voix aiguë."),
        ("fr", "À la fin. Ça va ? Êtes-vous là ? À 5 ans. Âgée. PREMIÈRE"),
        ("ro", "Și apoi. Știu. Șeful. Șase. Șansele. Școala. Ștergeți. Și-a dat seama."),
        ("ro", "Țara. Țările. Ține. Ținta. Ți-am spus. Ăsta e."),
    ],
)
def test_a_missing_letter_is_told_by_its_word(language, text):
    assert language_of(language).spell_unknown(text.translate(WITHOUT_THEM)) == text


@pytest.mark.parametrize("language", ["fr", "ro"])
def test_other_letters_are_not_guessed(language):
    text = "España, Karadžič, El Niño, un č seul".translate(WITHOUT_THEM)
    assert language_of(language).spell_unknown(text) == text


def test_a_cedilla_is_the_same_letter_as_a_comma_below():
    assert language_of("ro").respell("Ţara şi viața") == "Țara și viața"
    for target, text in [("ştiinţă", "Despre știința lui"), ("știință", "Despre ştiinţa lui")]:
        assert count_term(Term("science", (target,)), text, "ro", "inflected") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "source", "words"),
    [("fr", "It is a coincidence.", "coïncidence"), ("ro", "Science is important.", "Știința")],
)
def test_t5_writes_the_letters_that_it_lacks(language, source, words):
    assert words in Translator("en", language, model="google-t5/t5-small").translate([source]).lines[0]
