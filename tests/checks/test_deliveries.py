"""`dynfact check` on other people's translations."""

import json
from pathlib import Path

import pytest
from programs import assert_refused, dynfact

from dynfact.checks.findings import Translated, findings_in
from dynfact.terms.glossary_files import open_glossary

PAIR = "en", "de"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flags_of(*pairs):
    segments = [Translated(line, [source], [text]) for line, (source, text) in enumerate(pairs, start=1)]
    return [[it.flag for it in own] for own in findings_in(segments, PAIR, open_glossary(None, PAIR))]


def check(files, *more):
    for name, text in files.items():
        Path(name).write_text(text)
    return dynfact("check", *files, "-s", "en", "-t", "de", *more)


@pytest.mark.parametrize(
    ("source", "right", "wrong", "flag"),
    [
        ("Add 1,500 g of sand.", "Geben Sie 1.500 g Sand zu.", "Geben Sie 150 g Sand zu.", "number"),
        ("Never touch it.", "Berühren Sie es nie.", "Berühren Sie es.", "negation"),
        ("%s has %d files", "%2$d Dateien hat %1$s", "%d Dateien hat %s", "placeholder"),
        ("Hello {{user}}", "Hallo {{user}}", "Hallo {{Nutzer}}", "placeholder"),
        ("Hello $user_name!", "Hallo $user_name!", "Hallo $Name!", "placeholder"),
        ("Saved", "Gesichert", "%s gesichert", "placeholder"),
        ('See <a title="Help">this</a>', 'Siehe <a title="Hilfe">hier</a>', "Siehe hier", "tag"),
        ("<b>Big</b> <i>red</i>", "<i>Rot</i> <b>groß</b>", "</b>Groß<b> <i>rot</i>", "tag"),
        (
            "Open the valve slowly. Then start the motor, and wait until the lamp on the front panel is green.",
            "Öffnen Sie langsam das Ventil. Starten Sie dann den Motor, und warten Sie, bis die Lampe grün ist.",
            "Öffnen Sie langsam das Ventil.",
            "length",
        ),
        ("Close the lid of the box.", "Schließen Sie den Deckel.", "Close the lid of the box.", "untranslated"),
        ("Close", "Schließen", " ", "missing"),
        (
            "{n, plural, one {# file} other {# files}} of {user}",
            "{n, plural, one {eine Datei} other {# Dateien}} von {user}",
            "{n, plural, one {eine Datei} other {# Dateien}} von {Nutzer}",
            "placeholder",
        ),
    ],
)
def test_a_fault_is_found_and_the_right_translation_passes(source, right, wrong, flag):
    assert flags_of((source, right)) + flags_of((source, wrong)) == [[], [flag]]


def test_the_rarer_of_two_translations_is_inconsistent():
    assert flags_of(("Save", "Sichern"), ("Save", "Speichern"), ("Save", "&Speichern")) == [["inconsistent"], [], []]
    far_apart = [("Exit", "Ausgang"), ("Exit now", "Jetzt beenden"), *[("Yes", "Ja")] * 600]
    assert flags_of(*far_apart, ("Exit", "Beenden"), ("Exit now", "Sofort beenden"))[-2:] == [[], ["inconsistent"]]


def test_in_a_retold_text_only_a_close_translation_shows_a_negation():
    retold = "The house is close.", "Das Haus ist nicht fern. Gleich hinter dem Hügel liegt es."
    close = "Do not open the cover.", "Öffnen Sie die Abdeckung."
    assert flags_of(retold) == [["negation"]]
    assert flags_of(*[retold] * 20, close) == [[]] * 20 + [["negation"]]


def test_each_fault_of_a_bilingual_file_is_told_with_its_line():
    units = [
        ("", "Set it to 25 bar.", "Stellen Sie 52 bar ein."),
        ("", "Start the gear pump.", "Starten Sie die Getriebepumpe."),
        (' maxwidth="8"', "Save", "Dauerhaft sichern"),
        ("", 'Press <g id="1">here</g><x id="2"/>', 'Drücken Sie <g id="1">hier</g>'),
        ("", "Close", "Schließen"),
    ]
    body = "".join(
        f'<trans-unit id="{at}"{size}><source>{source}</source><target>{text}</target></trans-unit>\n'
        for at, (size, source, text) in enumerate(units)
    )
    Path("terms.csv").write_text("en,de\ngear pump,Zahnradpumpe\n")
    files = {"a.xlf": f'<xliff version="1.2"><file original="a"><body>\n{body}</body></file></xliff>'}
    result = check(files, "--glossary", "terms.csv", "--report", "r.json")
    assert result.returncode == 1
    assert [line.split(": ")[:2] for line in result.stdout.splitlines()] == [
        *(["a.xlf:2", "number"], ["a.xlf:3", "term"], ["a.xlf:4", "too-long"], ["a.xlf:5", "tag"])
    ]
    assert all(it in result.stdout for it in ["25", "52", "Zahnradpumpe", '<x id="2"/>'])
    assert json.loads(Path("r.json").read_text())["summary"]["flagged"] == 4
    check(files, "--report", "r.html")
    assert "lacks &lt;x id=" in Path("r.html").read_text()


def test_a_plural_may_spell_out_its_count_and_a_context_may_differ():
    entries = [
        'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "Eine Datei"\nmsgstr[1] "%d Dateien"',
        'msgid "Open"\nmsgstr "Öffnen"',
        'msgctxt "state"\nmsgid "Open"\nmsgstr "Offen"',
        'msgid "%d left"\nmsgstr "übrig"',
    ]
    assert check({"de.po": "\n\n".join(entries)}).stdout == "de.po:14: placeholder: the translation lacks %d\n"


def test_bundles_are_paired_by_key():
    result = check({"en.json": '{"a": "Wait %s", "b": "Open", "c": "Close"}', "de.json": '{"b": "Auf",\n"a": "Warte"}'})
    assert [line.split(": ")[:2] for line in result.stdout.splitlines()] == [
        ["de.json:2", "placeholder"],
        ["de.json:1", "missing"],
    ]


def test_a_paragraph_that_a_page_lacks_shifts_nothing():
    steps = [(f"Wait for {n} minutes.\n\n", f"Warten Sie {n} Minuten.\n\n") for n in range(11, 31)]
    del (texts := [it[1] for it in steps])[7]
    result = check({"en.md": "".join(it[0] for it in steps), "de.md": "".join(texts)})
    assert [line.split(": ")[1] for line in result.stdout.splitlines()] == ["missing"]


def test_a_table_is_checked_and_a_clean_one_passes():
    assert check({"a.tsv": "Wait 5 days.\tWarten Sie 5 Tage.\n"}).returncode == 0
    assert check({"a.tsv": "Yes\tJa\nWait 5 days.\tWarten Sie 6 Tage.\n"}).stdout.startswith("a.tsv:2: number")


def test_what_cannot_be_paired_is_refused():
    assert_refused(check({"en.txt": "One\nTwo\n"}), "one language")
    assert_refused(check({"en.txt": "One\nTwo\n", "de.txt": "Eins\n"}), "2 lines")
    assert_refused(check({"en.json": '{"a": "A"}', "de.json": '{"b": "B"}'}), "no key in common")
    assert_refused(check({"en.json": '{"a": "A"}', "de.json": '{"a": "B"}'}, "--report", "de.json"), "overwrite")


def test_values_are_checked_in_other_languages_and_a_lost_sign_is_named():
    segments = [Translated(1, ["Store it at -20 °C."], ["Guárdelo a 20 °C."])]
    ((finding,),) = findings_in(segments, ("en", "es"), open_glossary(None, ("en", "es")))
    assert finding == ("number", "'20' has lost or gained a minus sign")
