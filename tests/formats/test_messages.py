"""ICU messages, access keys and the order of placeholders, which the loop handles in any format."""

import pytest
from backends import Identity, Reversing, translate_lines
from catalogues import Shouting, message, saved, saying, translated
from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact.backends.protocol import Candidate
from dynfact.formats.catalogues import icu_syntax
from dynfact.languages.plurals import gettext_formula, plural_rule

FILES = "{n, plural, one {# file} other {# files}}"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (FILES, "{n, plural, one {# FILE} other {# FILES}}"),
        ("{g, select, female {She left.} other {They left.}}", "{g, select, female {SHE LEFT.} other {THEY LEFT.}}"),
        (f"Hello. You have {FILES} left.", "HELLO. {n, plural, one {YOU HAVE # FILE LEFT.} other {YOU HAVE # FILES LEFT.}}"),
        ("{n, plural, one {One is} other {# are}} {n, plural, one {a cat} other {cats}}", "{n, plural, one {ONE IS A CAT} other {# ARE CATS}}"),
        (FILES + " of {g, select, a {hers} other {his}}", "{g, select, a {{n, plural, one {# FILE OF HERS} other {# FILES OF HERS}}} other {{n, plural, one {# FILE OF HIS} other {# FILES OF HIS}}}}"),
        (FILES + " in {m, plural, other {# days}}", "{n, plural, one {{m, plural, other {{n, number} FILE IN # DAYS}}} other {{m, plural, other {{n, number} FILES IN # DAYS}}}}"),
        ("{n,plural,offset:1\n  =0{nobody}\n  other{{who} and # more}\n}", "{n,plural,offset:1\n  =0{NOBODY}\n  other{{who} AND # MORE}\n}"),
        ("Sent on {day, date, long} by '{'me'}'", "SENT ON {day, date, long} BY '{'ME'}'"),
        (f"Item #7 has {FILES}", "{n, plural, one {ITEM '#'7 HAS # FILE} other {ITEM '#'7 HAS # FILES}}"),
        (f"<b>Only</b> {FILES}", "{n, plural, one {<b>ONLY</b> # FILE} other {<b>ONLY</b> # FILES}}"),
        ("It''s {0,choice,0#off|1#on|1<{0} times on}", "{0,choice,0#IT’S OFF|1#IT’S ON|1<IT’S {0} TIMES ON}"),
        ("{n, plural, one {&Copy it} other {&Copy all}}", "{n, plural, one {&COPY IT} other {&COPY ALL}}"),
    ],
)  # fmt: skip
def test_each_branch_is_a_whole_sentence_and_the_syntax_stays(source, expected):
    segment = message(Shouting(), source)
    assert (segment.text, segment.flags) == (expected, ())
    assert message(Identity(), source).text == source


@pytest.mark.parametrize(
    ("target", "source", "categories", "read"),
    [
        ("pl", FILES, "one few many other", ["1 file", "2 files", "5 files", "1.5 files"]),
        ("ja", FILES, "other", ["5 files"]),
        ("ar", FILES, "one zero two few many other", ["1 file", "0 files", "2 files", "5 files", "11 files", "100 files"]),
        ("ru", "{n, plural, one {a file} other {# files}}", "one few many other", ["21 files", "2 files", "5 files", "1.5 files"]),
        ("cs", "{n, plural, =1 {a file} other {{n} files}}", "=1 few many other", ["a file", "2 files", "1.5 files", "5 files"]),
        ("de", "{n, selectordinal, one {#st try} two {#nd try} few {#rd try} other {#th try}}", "other", ["24th try"]),
    ],
)  # fmt: skip
def test_the_categories_are_the_targets_and_the_model_reads_a_number_of_each(target, source, categories, read):
    segment = message(backend := Identity(), source, target)
    (choice,) = icu_syntax.parse([segment.text])
    assert [branch.selector for branch in choice.branches] == categories.split()
    assert (backend.seen, segment.flags) == (read, ())


def test_a_count_is_found_however_the_language_writes_its_number():
    polish = saying({"1 file": "1 plik", "2 files": "2 pliki", "5 files": "5 plików", "1.5 files": "1,5 pliku"})
    assert (
        message(polish, FILES, "pl").text == "{n, plural, one {# plik} few {# pliki} many {# plików} other {# pliku}}"
    )
    assert "many {# de fichiers}" in message(saying({"1000000 files": "1 000 000 de fichiers"}), FILES, "fr").text


def test_a_form_that_was_made_without_its_number_is_flagged():
    segment = message(saying({"2 files": "dwa pliki", "X1 files": "X1 plików"}), FILES, "pl")
    assert "few {# plików}" in segment.text
    assert segment.flags == ("plural",)
    assert message(saying({"1 file": "eine Datei", "X1 file": "X1 Datei"}), FILES).flags == ()


def test_a_language_without_a_singular_gains_one():
    assert message(Identity(), "{n, plural, other {# ko}}", "de", "ja").text == "{n, plural, one {# ko} other {# ko}}"


@pytest.mark.parametrize(
    "source", [FILES[:-1], "{n, plural, one {a file}}", "{n, select, other {" * 200 + "deep" + "}}" * 200]
)
def test_a_broken_message_is_copied_and_flagged(source):
    segment = message(Shouting(), source)
    assert (segment.text, segment.flags) == (source, ("bad-message",))


def test_a_message_with_too_many_combinations_is_translated_in_fragments():
    source = " and ".join(f"{{n{index}, plural, one {{# cat}} other {{# cats}}}}" for index in range(12))
    segment = message(Shouting(), source)
    assert (segment.text, segment.flags) == (source.replace("cat", "CAT").replace("Ts", "TS").replace("and", "AND"), ("fragments",))  # fmt: skip


@settings(derandomize=True, max_examples=60)
@given(st.text("{}#'|<a ", max_size=8).map(lambda text: f"{text}z".strip()))
def test_whatever_a_model_writes_stays_text_in_a_branch(written):
    text = message(Identity(lambda _: written), "{n, plural, one {Word} other {Word}}").text
    (choice,) = icu_syntax.parse([text])
    for branch in choice.branches:
        assert "".join(it if isinstance(it, str) else it.raw[1:-1].replace("''", "'") for it in branch.items) == written


def test_an_apostrophe_does_not_quote_the_placeholder_after_it():
    french = saying({"the [1] of [2]": "l'[1] d'un [2]"})
    assert message(french, "the {thing} of {n, number}", "fr").text == "l''{thing} d'un {n, number}"


def test_a_branch_of_javas_choice_is_quoted_as_java_reads_it():
    segment = message(saying({"none": "#0 < {a}"}), "{0,choice,0#none|0<some}")
    assert segment.text == "{0,choice,0#'#'0 '<' '''{'''a'}'|0<some}"


def test_messages_are_found_in_other_formats(tmp_path):
    unit = '<xliff version="1.2"><file><body><trans-unit id="1"><source>{}</source></trans-unit></body></file></xliff>'
    source = unit.format('{N, plural, =0 {just now} other {<x id="a"/> days &amp; more}}')
    text, _ = translated(Shouting(), saved(tmp_path, "a.xlf", source))
    assert '>{N, plural, =0 {JUST NOW} other {<x id="a"/> DAYS &amp; MORE}}</target>' in text
    text, _ = translated(Shouting(), saved(tmp_path, "a.html", f"<p>See <b>{FILES}</b></p>"))
    assert "<p>{n, plural, one {SEE <b># FILE</b>} other {SEE <b># FILES</b>}}</p>" in text


def test_the_rules_of_plurals():
    assert list(plural_rule("pt-BR")) == ["one", "many", "other"]
    assert plural_rule("qqq") == plural_rule("en")
    assert gettext_formula("fr") == "nplurals=2; plural=(n > 1);"
    assert gettext_formula("es-MX") == "nplurals=2; plural=(n != 1);"
    assert gettext_formula("zh-Hans") == "nplurals=1; plural=0;"


@pytest.mark.parametrize(
    ("source", "read", "answer", "expected"),
    [
        ("Save &as...", "Save as...", "Speichern unter...", "Speichern &unter..."),
        ("E&xit", "Exit", "Beenden", "&Beenden"),
        ("Pre&ferences", "Preferences", "Präferenzen", "Prä&ferenzen"),
        ("&New folder", "New folder", "Einen neuen Ordner", "Einen &neuen Ordner"),
        ("_Open", "Open", "Öffnen", "Ö_ffnen"),
        ("Cu_t", "Cut", "Вырезать", "_Вырезать"),
        ("&Save...", "Save...", "保存...", "保存(&S)..."),
        ("Save (&V)", "Save", "Verwahren", "&Verwahren"),
        ("Search && replace", "Search & replace", "Suchen & Ersetzen", "Suchen && Ersetzen"),
        ("&Cut and paste", "Cut and paste", "Schneiden & Kleben", "S&chneiden && Kleben"),
        ("&Send to %s", "Send to [1]", "[1] geben", "%s &geben"),
        ("<b>_Name:</b>", "Name:", "Titel:", "<b>_Titel:</b>"),
        ("&Open\tF2", "Open", "Laden", "&Laden\tF2"),
    ],
)
def test_an_access_key_lands_on_a_letter_of_the_translation(source, read, answer, expected):
    assert message(saying({read: answer}), source).text == expected
    assert message(Identity(), source).text == source


@pytest.mark.parametrize(
    "text",
    [
        "R&D budget",
        "Call AT&T",
        "Barnes&Noble",
        "Use drag&drop",
        "Fish & chips",
        "Edit _config.yml",
        "A _very_ big one",
    ],
)
def test_other_ampersands_and_underscores_are_no_keys(text):
    message(backend := Identity(), text)
    assert backend.seen == [text]


def test_a_term_is_found_in_spite_of_a_key():
    backend = saying({"Open folder": "Ordner laden"})
    options = {"glossary": {"folder": "Ordner", "open": "öffnen"}, "term_repairs": False}
    (segment,) = translate_lines(backend, ["O&pen folder"], **options)
    assert segment.missed_terms == ("open",)


def test_placeholders_without_numbers_keep_their_order():
    both = Identity(lambda _: [Candidate("[2] hat [1]"), Candidate("[1] gehört zu [2]")])
    assert message(both, "%s belongs to %d").text == "%s gehört zu %d"
    assert message(Reversing(), "%s has %d").flags == ("placeholder",)
    assert message(Reversing(), "%1$s has %2$d").flags == ()


def test_a_sentence_can_end_in_a_placeholder():
    message(backend := Identity(), "Signed in as %s. Tap to leave.")
    assert backend.seen == ["Signed in as [1].", "Tap to leave."]
