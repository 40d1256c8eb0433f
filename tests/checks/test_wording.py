"""Negations, leftovers, additions and old facts; abbreviations, capitals, soft hyphens and typography."""

import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256

import pytest
from backends import Identity, Reversing, put_through, resources_of, translate_lines

from dynfact import Translator
from dynfact.backends.protocol import Candidate
from dynfact.checks.old_facts import has_old_fact
from dynfact.checks.untranslated import is_untranslated
from dynfact.languages.english import GENDERLESS_PRONOUN
from dynfact.memory.translation_memory import open_memory
from dynfact.text.diff import NearMatch
from dynfact.translation.documents import translate_documents

PAIR = ("en", "de")


def run(backend, line, pair="en de", **options):
    (segment,) = translate_lines(backend, [line], tuple(pair.split()), **options)
    return segment


def read_by_model(line, pair="en de", **options):
    run(backend := Identity(), line, pair, **options)
    return backend.seen


@pytest.mark.parametrize(
    ("source", "translation", "pair", "flags"),
    [
        ("Don’t open it.", "Öffnen Sie es.", "en de", ["negation"]),
        ("Open it.", "Öffnen Sie es nicht.", "en de", ["negation"]),
        ("I do not know why he did not come.", "Ich weiß nicht, warum er kam.", "en de", ["negation"]),
        ("It is unknown.", "Es ist nicht bekannt.", "en de", []),
        ("It is not possible.", "Es ist unmöglich.", "en de", []),
        ("It is big, isn't it?", "Es ist groß, oder?", "en de", []),
        ("See No Time to Die.", "Sieh No Time to Die.", "en de", []),
        ("It is not open.", "C'est ouvert.", "en fr", ["negation"]),
        ("It has only one.", "Il n'en a qu'un.", "en fr", []),
        ("PART NO.: 4T", "TEIL NR.: 4T", "en de", []),
        ("No. of items", "Anzahl der Artikel", "en de", []),
        ("It is open.", "Nu este deschis.", "en ro", ["negation"]),
        ("It is not open.", "Het is open.", "en nl", []),
        ("He sat with the dog.", "Er saß with the Hund.", "en de", ["untranslated"]),
        ("It closed quickly.", "Es schloss quickly.", "en de", ["untranslated"]),
        ("Read Lord of the Rings online.", "Lies Lord of the Rings online.", "en de", []),
        ('She sang "out of the blue" in May.', "Sie sang „out of the blue“ im Mai.", "en de", []),
        ("staff", "Das Personal war sehr freundlich.", "en de", ["invented"]),
        ("Undo", "Annuler la dernière action", "en fr", []),
        ("Sorry.", "Es tut mir leid.", "en de", []),
    ],
)
def test_what_is_flagged(source, translation, pair, flags):
    assert list(run(Identity(lambda _: translation), source, pair).flags) == flags


@pytest.mark.parametrize(
    ("line", "is_flagged"),
    [
        *((line, True) for line in ("Bake for an hour.", "[door slams]", "[1]'s garden", "Drawer", "Tyre pressure")),
        *((line, False) for line in ("New York", "git push", "Status", "Google", "USB cable")),
    ],
)
def test_a_copy_is_untranslated_unless_it_may_be_a_name_or_a_command(line, is_flagged):
    assert is_untranslated(line, line, PAIR) == is_flagged


def test_the_beam_repairs_a_negation_but_not_a_copy_that_only_looks_better():
    beam = [Candidate("Es ist offen."), Candidate("Es ist nicht offen.")]
    assert run(Identity(lambda _: beam), "It is not open.").text == "Es ist nicht offen."
    beam = [Candidate("Bake for eine Stunde."), Candidate("Bake für eine Stunde.")]
    assert run(Identity(lambda _: beam), "Bake for an hour.").flags == ("untranslated",)


@pytest.mark.parametrize(
    ("label", "pair", "expected"),
    [("staff", "en de", "Personal"), ("staff.", "en de", "Personal."), ("staff", "en ro", "personal")],
)
def test_an_invented_sentence_is_asked_for_again_as_a_heading(label, pair, expected):
    invented = [Candidate("Das Personal war sehr freundlich und nett."), Candidate("Nettes Personal")]
    segment = run(Identity(lambda text: "Personal" if text == "Staff" else invented), label, pair)
    assert (segment.text, segment.flags, segment.repairs) == (expected, (), ("reworded",))


@pytest.mark.parametrize(
    ("line", "pair"),
    [
        ("The price incl. VAT is shown in para. 2 of Art. 7.", "en de"),
        ("Add 2 tbsp. Dijon mustard and 4 oz. Cheddar.", "en de"),
        ("See Sec. IV, approx. Five pages, or Tel. 555.", "en de"),
        ("The U.S. Army left.|It stayed in the U.S.|The rest went.", "en de"),
        ("Read the item.|Anna sat in the sun.|Paul left.", "en de"),
        ("Buy eggs, milk etc.|Then see the STD.|Anna waits.", "en de"),
        ("Der Preis inkl. Steuer gilt gem. Abs. 2.|Danke.", "de en"),
        ("Voir M. Dupont.|Merci.", "fr en"),
        ("Vezi dl. Popescu pe str. Mare.", "ro en"),
    ],
)
def test_no_sentence_ends_at_an_abbreviation(line, pair):
    backend = Identity()
    backend.unreadable = lambda text: []
    run(backend, line.replace("|", " "), pair)
    assert backend.seen == line.split("|")


def test_a_sentence_that_the_memory_has_ends_at_its_abbreviation():
    line, memory = "Add 2 tbsp. Anna waits.", open_memory([{"Add 2 tbsp.": "Nimm 2 EL."}], PAIR)
    assert read_by_model(line) == [line]
    assert run(Identity(str.upper), line, memory=memory).text == "Nimm 2 EL. ANNA WAITS."


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("WHERE ARE MY KEYS?", "Where are my keys?"),
        ("I'M SURE I HAVE A PDF OF PLAN B ON MY MP3", "I'm sure I have a PDF of plan B on my MP3"),
        ("SEE {page} FOR HELP", "See [1] for help"),
        ("LOG IN", "Log in"),
        ("Note: KEEP THIS DOOR SHUT in winter.", "Note: keep this door shut in winter."),
        ("Look at the SAFETY ROPE, and NEVER cut it.", "Look at the safety rope, and never cut it."),
        *((line, line) for line in ("Use ORDER BY here.", "He is at BBC NEWS now.", "They study AIDS here.")),
        *((line, line) for line in ("USB", "NATO and the EU agree.", "Use IS NOT NULL here.", "SELECT * FROM USERS")),
    ],
)
def test_capitals_are_read_in_sentence_case_and_a_copy_keeps_them(line, read):
    assert read_by_model(line) == [read]
    assert run(Identity(), line).text == line


def test_a_translation_is_in_capitals_where_its_source_is():
    backend = Identity(lambda _: "Größte Last 50 kg, siehe [1]")
    assert run(backend, "MAXIMUM LOAD 50 kg, SEE {page}").text == "GRÖSSTE LAST 50 kg, SIEHE {page}"
    assert run(Identity(lambda _: "İyi bir gün"), "NICE DAY", "en tr").text == "İYİ BİR GÜN"
    backend = Reversing(lambda text: " ".join(reversed(text.split())))
    assert (
        run(backend, "now KEEP THIS DOOR SHUT in cold winters", "en nl").text
        == "winters cold in SHUT DOOR THIS KEEP now"
    )


def test_capitals_keep_the_glossarys_acronyms_and_the_memorys_words():
    assert read_by_model("CALL THE IT DESK", glossary={"IT": "IT"}) == ["Call the IT desk"]
    memory = open_memory([{"THANK YOU.": "Danke."}], PAIR)
    assert run(Identity(lambda _: "Geh heim."), "THANK YOU. LEAVE NOW.", memory=memory).text == "Danke. GEH HEIM."


@pytest.mark.parametrize("suffix", ["txt", "html", "md"])
@pytest.mark.parametrize("hyphen", ["\u00ad", "&shy;", "&#173;", "\u200b"])
def test_soft_hyphens_are_not_read(tmp_path, suffix, hyphen):
    (path := tmp_path / f"a.{suffix}").write_text(text := f"Our gov{hyphen}ern{hyphen}ment\n")
    assert put_through(Identity(str.upper), path) == "OUR GOVERNMENT\n"
    assert put_through(Identity(), path) == text


def test_the_glossary_and_the_memory_see_through_soft_hyphens():
    line = "Our kitch\u00aden"
    assert run(Identity(lambda _: "Unser Raum"), line, glossary={"kitchen": "Küche"}, term_repairs=False).flags == (
        "term",
    )
    for stored in (line, "Our kitchen"):
        assert run(Identity(), line, memory=open_memory([{stored: "Unsere Küche"}], PAIR)).text == "Unsere Küche"


def test_marks_that_a_model_cannot_read_are_given_plain():
    line = "“Don’t,” he said—in 1990–1995…"
    assert read_by_model(line) == ['"Don\'t," he said - in 1990-1995...']
    (backend := Identity()).unreadable = lambda text: []
    run(backend, line)
    assert backend.seen == [line]


@pytest.mark.parametrize(
    ("line", "language", "expected"),
    [
        ("“He said ‘go’ twice”—the boys’ game isn’t 1–2…", "de", "„HE SAID ‚GO‘ TWICE“ – THE BOYS’ GAME ISN’T 1–2…"),
        ("‘Go home. Now,’ she said in the ’90s.", "de", "„GO HOME. NOW,“ SHE SAID IN THE ’90S."),
        ("He said: “<b>Go</b> at 10:30!”", "fr", "HE SAID\u00a0: «\u00a0<b>GO</b> AT 10:30\u00a0!\u00a0»"),
        ("Say “go”!", "fr-CA", "SAY «\u00a0GO\u00a0»!"),
        ("Say “go”", "de-CH", "SAY «GO»"),
        ("Say “{name}”", "ro", "SAY „{name}”"),
        ("Say “go”", "sw", 'SAY "GO"'),
        ("Set “mode” to `a=\"b\" - 'c'`", "de", "SET „MODE“ TO `a=\"b\" - 'c'`"),
        ('The 15" screen isn’t "big"', "de", 'THE 15" SCREEN ISN’T "BIG"'),
        ('Say "go" - it\'s ok...', "de", 'SAY "GO" - IT\'S OK...'),
    ],
)
def test_the_target_languages_typography_is_written_where_the_source_has_any(line, language, expected):
    assert run(Identity(str.upper), line, f"en {language}").text == expected


def test_a_typeset_document_is_typeset_throughout_except_in_a_persons_words():
    backend = Identity(lambda _: "L'eau est « là »!")
    memory = open_memory([{"Yes.": "C'est ça!"}], ("en", "fr"))
    segments = translate_lines(backend, ["The water is here", "It’s the water. Yes."], ("en", "fr"), memory=memory)
    typeset = "L’eau est «\u00a0là\u00a0»\u00a0!"
    assert [segment.text for segment in segments] == [typeset, f"{typeset} C'est ça!"]


@pytest.mark.slow
def test_t5_gets_times_units_abbreviations_capitals_and_labels_right():
    expected = {
        "The shop closes at 7:30 pm and opens at 6 am.": r"19.30 Uhr und öffnet um 6 Uhr",
        "The farm covers 200 acres.": r"200 Acres",
        "The price incl. VAT is shown in para. 2 of Art. 7.": r"^Der Preis inkl\. MwSt\.",
        "WHERE ARE MY KEYS?": r"^WO SIND MEINE SCHLÜSSEL\?$",
        "Our cus\u00adtom\u00aders like the new kitch\u00aden.": r"Kunden .* Küche",
        "staff": r"^Personal$",
    }
    for segment in Translator(*PAIR, model="google-t5/t5-small").translate(list(expected)).segments:
        assert re.search(expected[segment.source], segment.text) and not segment.flags


@pytest.mark.parametrize(("old", "is_flagged"), [('Start "Writer" now.', True), ("Writer starts now.", False)])
def test_a_name_in_quotation_marks_is_an_old_fact_and_a_first_word_is_none(old, is_flagged):
    match = NearMatch(old, "Starten Sie „Writer“.", 60)
    assert has_old_fact('Start "Calc" now.', match.target, [match], PAIR) == is_flagged


class Copying(Identity):
    """It copies what it has no answer for, and says so as a model's back end does."""

    def __init__(self, answers):
        super().__init__()
        self.answers = answers

    def answer(self, query):
        texts = self.answers.get(query.source, [query.source])
        flags = [("untranslated",) * is_untranslated(query.source, text, PAIR) for text in texts]
        return [Candidate(text, own, log_probs=(-0.5,)) for text, own in zip(texts, flags, strict=True)]


@pytest.mark.parametrize(
    ("label", "answers", "expected"),
    [
        ("[door slams]", {"The door slams.": ["Die Tür slams.", "Die Tür knallt."]}, "[Die Tür knallt]"),
        ("(birds singing)", {"The birds are singing.": ["Die Vögel singen."]}, "(Die Vögel singen)"),
    ],
)
def test_a_copied_label_is_asked_for_in_other_words(label, answers, expected):
    segment = run(Copying(answers), label)
    assert (segment.text, segment.flags, segment.repairs) == (expected, (), ("reworded",))


@pytest.mark.parametrize(
    ("draft", "answer", "expected"),
    [
        (("[Hund bellt]", -0.5), ("Der Hund bellt.", -0.1), ("[Hund bellt]", (), ())),
        (("[Hundriegel]", -1.5), ("Der Hund bellt.", -0.5), ("[Der Hund bellt]", (), ("reworded",))),
        (("[Hundriegel]", -3.0), ("Der Hund riecht.", -4.0), ("[Der Hund riecht]", ("guessed",), ())),
        (("[Hundriegel]", -3.0), ("Der Hund barkt.", -2.5), ("[Hundriegel]", ("guessed",), ())),
    ],
)
def test_a_sound_that_the_model_can_only_guess_at_is_flagged_and_no_repair(draft, answer, expected):
    class Doubting(Copying):
        def answer(self, query):
            text, log_prob = answer if query.source == "The dog is barking." else draft
            return [Candidate(text.strip("[]") if "[" not in query.source else text, log_probs=(log_prob,))]

    segment = run(Doubting({}), "[dog barking]")
    assert (segment.text, segment.flags, segment.repairs) == expected


def test_an_owner_is_read_as_a_name_and_must_be_translated_as_one():
    for draft in ("X1's garden", "X1's Garten", "Garten des X1"):
        backend = Copying({"X1's garden": [draft, "Garten X1"], "The garden of X1": ["Der Garten von X1"]})
        assert run(backend, "{user}'s garden").text == "Der Garten von {user}"
    assert run(Copying({"X1's garden": ["X1's Garten"]}), "{user}'s garden").flags == ("untranslated",)
    assert run(Copying({"The X1's name": ["Der Name des X1"]}), "The {role}'s name").flags == ()


@pytest.mark.parametrize(
    ("label", "answers"),
    [
        ("[door slams]", {"Door slams": ["Türschlamsen"]}),
        ("Slack", {"Slack": ["Slack", "Locker"], '"Slack"': ["Lose"]}),
    ],
)
def test_a_copied_label_is_flagged_rather_than_made_worse(label, answers):
    segment = run(Copying(answers), label)
    assert (segment.text, segment.flags, segment.repairs) == (label, ("untranslated",), ())
    assert run(Copying(answers), "Slack", glossary={"Slack": "Slack"}).flags == ()


def test_a_sound_in_brackets_is_a_sentence_of_its_own():
    assert read_by_model("[door slams] Who is there? (dog barks)") == ["[door slams]", "Who is there?", "(dog barks)"]
    for line in ("(iii) The court [sic] Agrees.", "He left (angrily) Monday."):
        assert read_by_model(line) == [line]


@pytest.mark.parametrize(
    ("label", "draft", "expected"),
    [
        ("You", "Sie", "Du"),
        ("Only you", "Nur Sie", "Nur du"),
        ("Enter", "Geben Sie ein", "Eingeben"),
        ("Register", "Melden Sie sich an", "Anmelden"),
        ("Wait!", "Warten Sie!", "Warte!"),
    ],
)
def test_a_label_is_no_order_and_gains_no_verb(label, draft, expected):
    resources = replace(resources_of(Identity(lambda _: draft)), formality="informal")
    (translated,) = translate_documents(resources, [[[label]]], ["1"])
    assert [(it.text, it.flags) for it in translated.translation.segments] == [(expected, ())]


@pytest.mark.parametrize(
    "token",
    [
        sha256(b"a").hexdigest(),
        b64encode(sha256(b"b").digest()).decode(),
        "a94a8fe",
        "21636369-1111-4222-8333-509231234567",
        "CCATACCAGTCGGTCAAAAGTTCC",
        "pGGqXvVbeArgJqanpJbeaY",
        "8109647925959329894559",
        "." * 20,
    ],
)
def test_a_meaningless_token_is_not_given_to_the_model(token):
    assert read_by_model(f"Enter {token} here") == ["Enter [1] here"]
    assert run(Identity(str.swapcase), f"Enter {token} here").text == f"eNTER {token} HERE"


def test_words_with_digits_are_given_to_the_model():
    line = "The 25-year-old came 1st/2nd/3rd in an A380, counterrevolutionaries said..."
    assert read_by_model(line) == [line]


def test_a_table_has_one_convention_for_its_numbers():
    cells = ["2.125 kg", "2.5 kg", "2,125", "1.500", "£1,204.50", "3.5", "12.05.2021", "1999", "10:30"]
    german = ["2,125 kg", "2,5 kg", "2.125", "1,500", "£1.204,50", "3,5", "12.05.2021", "1999", "10:30"]
    assert [it.text for it in translate_lines(Identity(), cells)] == german
    assert [it.text for it in translate_lines(Identity(), cells, protect=False)] == cells
    versions = translate_lines(Identity(), ["Version", "3.10", "4.5%", "2,125"])
    assert [it.text for it in versions] == ["Version", "3.10", "4,5%", "2.125"]


@pytest.mark.parametrize(
    ("language", "draft", "expected"),
    [
        ("zh", "你好, 世界! 真的吗?", "你好，世界！真的吗？"),
        ("zh", "注意: 打开 a.txt (见下文), 共1,250.5个.", "注意：打开 a.txt（见下文），共1,250.5个。"),
        ("zh", "在10:30调用 f(x), 然后用 Python.", "在10:30调用 f(x)，然后用 Python。"),
        ("zh", "等等...", "等等..."),
        ("ja", "はい, そうです.", "はい、そうです。"),
        ("ko", "네, 맞아요.", "네, 맞아요."),
    ],
)
def test_chinese_and_japanese_get_their_own_punctuation(language, draft, expected):
    assert run(Identity(lambda _: draft), "Some words", f"en {language}").text == expected


@pytest.mark.parametrize(
    ("line", "refers"),
    [
        *((line, False) for line in ("It snowed all day.", "It doesn't matter if he comes.", "It's time to go.")),
        *((line, True) for line in ("It is old.", "It is important to me.", "It seems broken.", "Its lid is off.")),
    ],
)
def test_an_it_that_refers_to_nothing_takes_no_gender_from_the_context(line, refers):
    assert bool(GENDERLESS_PRONOUN.search(line)) == refers
