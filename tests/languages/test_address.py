"""Sie and du: telling them, rewriting one as the other, and holding a document to one."""

from dataclasses import replace

import pytest
from backends import Identity, resources_of

from dynfact import DynfactError, Translator
from dynfact.languages.address import forms_used, rewritten, verbs_agree
from dynfact.memory.translation_memory import open_memory
from dynfact.translation.document_state import DocumentState
from dynfact.translation.documents import translate_documents
from dynfact.worksheet.open_document import OpenDocument

PAIR = ("en", "de")
DRAFTS = {
    "Hello.": ("Hallo.", "Hallo.", "Hallo."),
    "Are you there?": ("Bist du da?", "Sind Sie da?", "Bist du da?"),
    "Can you see it?": ("Können Sie es sehen?", "Können Sie es sehen?", "Kannst du es sehen?"),
    'He asked, "Are you there?"': ('Er fragte: "Bist du da?"', 'Er fragte: "Sind Sie da?"', 'Er fragte: "Bist du da?"'),
    "I love you.": ("Ich liebe dich.", "Ich liebe dich.", "Ich liebe dich."),
}
HELLO, DU, SIE, QUOTED, STUBBORN = DRAFTS


class Addressing(Identity):
    def answer(self, query):
        return DRAFTS[query.source][[None, "formal", "informal"].index(query.formality)]


def resources(formality=None, memory=None):
    return replace(resources_of(Addressing(), memory=memory and open_memory([memory], PAIR)), formality=formality)


def translate(lines, **options):
    return translate_documents(resources(**options), [[[line] for line in lines]], ["1"])[0].translation


@pytest.mark.parametrize(
    ("source", "translation", "forms"),
    [
        ("Can you see it?", "Können Sie es sehen?", {"formal"}),
        ("You can go.", "Sie können gehen.", {"formal"}),
        ("You know, it is old.", "Sie wissen, es ist alt.", {"formal"}),
        ("It is old, you see.", "Sie ist ja alt.", set()),
        ("They can go.", "Sie können gehen.", set()),
        ("Her house is old. Their car is new.", "Ihr Haus ist alt. Ihr Auto ist neu.", set()),
        ("You all know.", "Ihr wisst es alle.", {"informal"}),
        ("Do you have time?", "Hast du Zeit?", {"informal"}),
        ("We saw the Cirque du Soleil.", "Wir sahen den Cirque du Soleil.", set()),
        ("If you want your pay, come.", "Wenn Sie deinen Lohn wollen, komm.", {"formal", "informal"}),
    ],
)
def test_the_form_of_a_translation_is_told(source, translation, forms):
    assert forms_used(source, translation, PAIR) == forms


@pytest.mark.parametrize(
    ("source", "formal", "informal"),
    [
        ("What do you see?", "Was sehen Sie?", "Was siehst du?"),
        ("Enter your name and wait.", "Geben Sie Ihren Namen ein und warten Sie.", "Gib deinen Namen ein und warte."),
        ("If you sleep, please call.", "Wenn Sie schlafen, rufen Sie bitte an.", "Wenn du schläfst, rufe bitte an."),
        ("If you run, you win.", "Wenn Sie laufen, gewinnen Sie.", "Wenn du läufst, gewinnst du."),
        ("You open it and read the text.", "Sie öffnen es und lesen den Text.", "Du öffnest es und liest den Text."),
        ("You stay and read the text.", "Sie bleiben und lesen den Text.", "Du bleibst und liest den Text."),
        ("You can come and go.", "Sie können kommen und gehen.", "Du kannst kommen und gehen."),
        ("By clicking and choosing OK.", "Indem Sie klicken und OK wählen.", "Indem du klickst und OK wählst."),
        (
            "We help you and wait for you.",
            "Wir helfen Ihnen und warten auf Sie.",
            "Wir helfen dir und warten auf dich.",
        ),
        ("Imagine that.", "Stellen Sie sich das vor.", "Stelle dir das vor."),
        ("Click to log in.", "Klicken Sie, um sich anzumelden.", "Klicke, um dich anzumelden."),
        ("You were right.", "Sie hatten recht.", "Du hattest recht."),
        ("I thank all of you.", "Ich danke Ihnen allen.", "Ich danke euch allen."),
        ("How you play.", "Wie Sie spielen.", "Wie du spielst."),
        ("You know, it is old.", "Sie wissen, es ist alt.", "Du weißt, es ist alt."),
        ("That would remind you.", "Das würde Sie daran erinnern.", None),
        ("They like you.", "Sie mögen Sie.", None),
    ],
)
def test_sie_is_rewritten_as_du_or_left_to_the_model(source, formal, informal):
    assert rewritten("informal", source, formal, PAIR) == informal


@pytest.mark.parametrize("text", ["Dann geht du zum Arzt.", "Das ist das Haus, das du sehst.", "Du werdest gehen."])
def test_a_wrong_or_invented_verb_does_not_agree_with_du(text):
    assert not verbs_agree("informal", text, "de")
    assert verbs_agree(
        "informal", text.replace("geht", "gehst").replace("sehst", "siehst").replace("werdest", "wirst"), "de"
    )


def test_a_document_keeps_to_its_start_whole_or_segment_by_segment():
    for lines, last in [([HELLO, DU, SIE], "Kannst du es sehen?"), ([HELLO, SIE, DU], "Sind Sie da?")]:
        whole, document = translate(lines), OpenDocument(DocumentState(resources()))
        assert (whole.lines[-1], whole.segments[-1].repairs) == (last, ("address",))
        assert [document.translate(line) for line in lines] == whole.segments


def test_a_quotation_neither_sets_the_form_nor_follows_it_unless_one_is_asked_for():
    assert translate([QUOTED, SIE, QUOTED]).lines == [DRAFTS[line][0] for line in (QUOTED, SIE, QUOTED)]
    assert translate([QUOTED], formality="formal").lines == ['Er fragte: "Sind Sie da?"']


def test_the_flag_comes_before_the_memory_and_the_memory_before_the_start():
    formal, informal = {"Are you there now?": "Sind Sie jetzt da?"}, {"Can you see it now?": "Siehst du es jetzt?"}
    assert translate([DU], memory=formal).lines == ["Sind Sie da?"]
    assert translate([DU], memory=formal, formality="informal").lines == ["Bist du da?"]
    assert translate([DU, SIE], memory=formal | informal).lines == ["Bist du da?", "Können Sie es sehen?"]


def test_a_memory_about_something_else_has_no_say():
    game = {"Do you sleep, orc?": "Schläfst du, Ork?", "Will you fight?": "Wirst du kämpfen?"}
    assert translate([SIE, DU], memory=game).lines == ["Können Sie es sehen?", "Sind Sie da?"]


def test_nor_has_its_one_exact_match():
    lines = translate(["You lose.", SIE, HELLO, DU, HELLO], memory={"You lose.": "Du verlierst."}).lines
    assert lines[:4] == ["Du verlierst.", "Können Sie es sehen?", "Hallo.", "Sind Sie da?"]


def test_a_correction_sets_the_form_of_what_follows():
    document = OpenDocument(DocumentState(resources()))
    assert document.translate(DU).text == "Bist du da?"
    document.learn("Will you come?", "Kommen Sie?")
    assert document.translate(DU).text == "Sind Sie da?"


def test_a_sentence_that_keeps_the_other_form_is_flagged():
    (segment,) = translate([STUBBORN], formality="formal").segments
    assert segment.flags == ("address",)
    assert segment.confidence <= 30


@pytest.mark.parametrize(
    ("language", "formality", "cause"), [("fi", "formal", "no rules"), ("de", "polite", "not 'polite'")]
)
def test_a_form_without_rules_is_refused_before_a_model_is_loaded(language, formality, cause):
    with pytest.raises(DynfactError, match=cause):
        Translator("en", language, model="no/such-model", formality=formality)
