"""The rules that fit a German term into its sentence. Brackets mark its place."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact.languages import language_of
from dynfact.languages.german.nouns import linked
from dynfact.languages.language import Placement

NEUTERS = ("Release", "Modell", "Kind", "Angebot", "Blech", "Fenster")


def knows_genders(pairs):
    """A model that takes any noun for a masculine, but for some neuters."""
    return [float(("neues" in text or "dieses" in text) != text[:-1].endswith(NEUTERS)) for _, text in pairs]


GRAMMAR = language_of("de").term_grammar(knows_genders)


def placed(marked, term):
    """A term that ends in + is a plural in the source."""
    text = marked.replace("[", "").replace("]", "")
    return Placement(text, marked.index("["), marked.index("]") - 1, term.rstrip("+"), term.endswith("+"))


@pytest.mark.parametrize(
    ("draft", "term", "expected"),
    [
        ("Apps für jede [Aufgabe].", "Auftrag", "Apps für jeden Auftrag."),
        ("Apps für jeden neuen [Job].", "Tätigkeit", "Apps für jede neue Tätigkeit."),
        ("Mit Ihrer alten [Anweisung] geht es.", "Modell", "Mit Ihrem alten Modell geht es."),
        ("Das Ende des langen [Vertrages] naht.", "Sitzung", "Das Ende der langen Sitzung naht."),
        ("Er steht im [Abschnitt].", "Tabelle", "Er steht in der Tabelle."),
        ("Er steht in der [Liste].", "Bereich", "Er steht im Bereich."),
        ("Wir sprechen mit dem [Käufer].", "Kunde", "Wir sprechen mit dem Kunden."),
        ("Er hilft bei neuen [Bestellungen].", "Auftrag+", "Er hilft bei neuen Aufträgen."),
        ("Leeren Sie beide [Bleche].", "Tropfschale+", "Leeren Sie beide Tropfschalen."),
        ("Dank der vom Anbieter erstellten [Seite] geht es.", "Beleg", "Dank dem vom Anbieter erstellten Beleg geht es.|Dank des vom Anbieter erstellten Belegs geht es."),
        ("Das ist ein Feld für den [Vertrag], mit dem er handelt.", "Abnahme", "Das ist ein Feld für die Abnahme, mit der er handelt."),
        ("Er fügt für die [Seite] hinzu, mit der er handelt.", "Blech", "Er fügt für das Blech hinzu, mit dem er handelt."),
        ("Er spricht mit dem [Mann].", "Veteran", "Er spricht mit dem Veteranen."),
        ("Er sorgt für den [Filter].", "Patrone", "Er sorgt für die Patrone."),
        ("Er sorgt für den [Termin].", "Zahlungsfrist", "Er sorgt für die Zahlungsfrist."),
        ("Er klickt auf die neue [grafische Ansicht].", "grafischer View", "Er klickt auf den neuen grafischen View."),
        ("Er bittet um Hilfe mit der [Methode].", "Art der Zahlung", "Er bittet um Hilfe mit der Art der Zahlung."),
        ("Er sorgt für eine [Angabe].", "personenbezogene Daten", "Er sorgt für personenbezogene Daten."),
        ("Ein Feld, das [Dokumente] enthält.", "Beleg+", "Ein Feld, das Belege enthält."),
        ("Wenn der [Drucker] zerrissen ist, geht nichts.", "Blech", "Wenn das Blech zerrissen ist, geht nichts."),
        ("Er steht auf der einen [Seite].", "Blech", "Er steht auf dem einen Blech."),
        # compounds
        ("Er sorgt für die Inventar[dokumente].", "Beleg+", "Er sorgt für die Inventarbelege."),
        ("Er sorgt für die Daten[historie].", "Verlauf", "Er sorgt für den Datenverlauf."),
        ("Er öffnet die [Bestell]nummer.", "Auftrag", "Er öffnet die Auftragsnummer."),
        ("Er öffnet den [Listen]eintrag.", "Tabelle", "Er öffnet den Tabelleneintrag."),
        ("Er öffnet die [Vorfall]-ID.", "Meldung", "Er öffnet die Meldungs-ID."),
        ("Er zeigt den [Einsatz]- und Fehlerstatus.", "Implementierung", "Er zeigt den Implementierungs- und Fehlerstatus."),
        # adjectives and verbs
        ("Er arbeitet mit [nachfrageorientierten] Teilen.", "bedarfsorientiert", "Er arbeitet mit bedarfsorientierten Teilen."),
        ("Er arbeitet in einer [Geschäfts]einheit.", "geschäftlich", "Er arbeitet in einer geschäftlichen Einheit."),
        ("[Akzeptieren] Sie die Regeln.", "annehmen", "Nehmen Sie die Regeln an."),
        ("[Wählen] Sie die Datei aus.", "markieren", "Markieren Sie die Datei."),
        ("Er kam, um die Regeln zu [akzeptieren].", "annehmen", "Er kam, um die Regeln anzunehmen."),
    ],
)  # fmt: skip
def test_a_term_takes_the_place_of_another_word(draft, term, expected):
    assert GRAMMAR.swapped(placed(draft, term)) == expected.split("|")


@pytest.mark.slow  # all forms of all words are sorted by lemma
def test_a_verb_takes_the_form_of_the_one_it_replaces():
    assert GRAMMAR.swapped(placed("Er hat die Regeln [akzeptiert].", "annehmen")) == ["Er hat die Regeln angenommen."]
    assert "Er nimmt die Regeln an." in GRAMMAR.swapped(placed("Er [akzeptiert] die Regeln.", "annehmen"))


def test_the_glossarys_gender_outranks_the_guess():
    assert GRAMMAR.swapped(placed("Für einen [Filter].", "Sieb")._replace(gender="n")) == ["Für ein Sieb."]
    assert GRAMMAR.inflected(placed("Für einen [Sieb].", "Sieb")._replace(gender="n")) == ["Für ein Sieb."]
    assert GRAMMAR.swapped(placed("Für jeden [Mann].", "Kommilitone")._replace(gender="m")) == [
        "Für jeden Kommilitonen."
    ]


def test_where_the_old_article_shows_two_cases_both_are_offered():
    offered = GRAMMAR.swapped(placed("Er öffnet die [Bestellung].", "Auftrag"))
    assert offered == ["Er öffnet der Auftrag.", "Er öffnet den Auftrag."]


@pytest.mark.parametrize(
    ("draft", "term", "expected"),
    [
        ("Leeren Sie beide [Tropfschale].", "Tropfschale+", "Leeren Sie beide Tropfschalen."),
        ("Die [Tropfschale] sind voll.", "Tropfschale+", "Die Tropfschalen sind voll."),
        ("Apps für jeden [Tätigkeit].", "Tätigkeit", "Apps für jede Tätigkeit."),
        ("Er kommt mit drei [Auftrag].", "Auftrag+", "Er kommt mit drei Aufträgen."),
        ("Er kommt mit einem [grafischer View].", "grafischer View", "Er kommt mit einem grafischen View."),
        ("Er ist in der offenen [geschäftlich] Entität.", "geschäftlich", "Er ist in der offenen geschäftlichen Entität."),
        ("Er ändert die [Auftrag]-Operationen.", "Auftrag", "Er ändert die Auftrags-Operationen."),
        # what is right stays
        ("Er kommt mit den [Aufträgen].", "Auftrag+", None),
        ("Das Ende des [Auftrages] naht.", "Auftrag", None),
        ("Die [Wahl] ist vorbei.", "Wahl+", None),
        ("Jeder [Auftrag] zählt, und alle enden.", "Auftrag+", None),
        ("Ein Dienst, der [Aufträge] speichert.", "Auftrag+", None),
        ("Er geht, mit den [Worten] im Ohr.", "Wort+", None),
        ("Er kommt von einer neun Meter breiten [Straße].", "Straße", None),
        ("Er steht auf der einen [Seite] und lacht.", "Seite", None),
        ("Er nennt die [Auftragsnummer].", "Auftrag+", None),
    ],
)  # fmt: skip
def test_a_term_that_is_there_is_inflected(draft, term, expected):
    assert GRAMMAR.inflected(placed(draft, term)) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("Er öffnet den Release_Verlauf.", "Er öffnet den Releaseverlauf."),
        ("Er sorgt für das Inventar_Beleg.", "Er sorgt für den Inventarbeleg."),
        ("Er druckt den FICA_Beleg.", "Er druckt den FICA-Beleg."),
        ("Er gibt dem Kunden_Zugang.", None),
    ],
)
def test_a_split_compound_is_joined(draft, expected):
    assert GRAMMAR.joined(draft.replace("_", " "), draft.index("_"))[-1:] == ([expected] if expected else [])


@pytest.mark.parametrize(
    "first", ["Spalte|n", "Umfang|s", "Funktionsumfang|s", "Name|ns", "Kind|er", "Design|", "Gebäude|", "VORSICHT|"]
)
def test_a_noun_is_linked_as_in_the_compounds_of_the_word_list(first):
    assert linked(first.partition("|")[0]) == first.replace("|", "")


WORDS = [
    "der",
    "im",
    "eine",
    "neuen",
    "Auftrag",
    "Daten-",
    "A-B",
    "und",
    ",",
    "(",
    "5",
    "zu",
    "öffnet",
    "ß",
    "İ",
    "x" * 90,
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=6),
    st.sampled_from(["Tür", "C#", "3D-Drucker", "neuer Weg", "grün", "E-", "Ω", "Art der", "iPad", "Größe (netto)"]),
    st.integers(0, 5),
)
def test_any_term_in_any_place_gives_texts_that_still_hold_it(words, term, index):
    index %= len(words)
    before, after = "".join(it + " " for it in words[:index]), "".join(" " + it for it in words[index + 1 :])
    swapped = GRAMMAR.swapped(placed(f"{before}[{words[index]}]{after}", term))
    for text in swapped + GRAMMAR.inflected(placed(f"{before}[{term}]{after}", term + "+")):
        assert term[:2].lower() in text.lower()
