"""Files and texts in memory: translating them in any order, editing them with labels for tags, and writing them."""

import io
import json
import zipfile
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from backends import Identity
from catalogues import Shouting, saying
from hypothesis import given
from hypothesis import strategies as st
from serving import known
from word_files import BOLD, package, paragraph, run

from dynfact import DynfactError, Markup, Worksheet
from dynfact.backends.protocol import Settled

XLIFF = '<xliff version="1.2"><file original="a" source-language="en"><body><trans-unit id="1" maxwidth="12" size-unit="char"><source>One <g id="1">two</g></source></trans-unit><trans-unit id="2"><source>Three</source></trans-unit></body></file></xliff>'
PO = 'msgid ""\nmsgstr "Language: de\\n"\n\n#, c-format\nmsgid "Copy %s to %s\\n"\nmsgstr ""\n\n#, fuzzy\nmsgid "_Open"\nmsgstr ""\n\nmsgid "Quit"\nmsgstr "Beenden"\n\nmsgid "Quit now"\nmsgstr ""\n'
FILES = {
    "typeset.txt": 'Say "one".\nSay “two”.\n',
    "a.txt": "One.\r\n\r\n  Two <1> %s.\r\n42\r\n",
    "a.md": "# One\n\nA **b** [c](d) `e` `e` ![f g](h.png)  \nand &copy; i.\n",
    "a.html": '<p title="One">A <b>b <img alt="c d"> e</b><br>f <code>g</code></p>',
    "a.srt": "1\n00:00:01,000 --> 00:00:03,000\n<i>One. And two\n\n2\n00:00:03,000 --> 00:00:05,000\nthree.</i>\n",
    "a.xlf": XLIFF,
    "a.po": PO,
    "a.json": '{\n "a": "Hi {name}, <b>you</b>",\n "b": "{n, plural, one {# file} other {# files}}", "c": "true"}',
    "a.yaml": "a: One %{two}\nb: |\n  Three\n  four\n",
    "a.properties": "a=One {0} isn''t\n",
    "strings.xml": '<resources><string name="a">One <b>%1$s</b> two</string></resources>',
    "a.docx": package(paragraph(run("One "), run("two", BOLD), run(" three."))),
}


def opened(name, translator=None):
    content = FILES[name]
    return (translator or known()).open_file(content if isinstance(content, bytes) else content.encode(), name)


def comparable(name, content):
    return zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml") if name.endswith("docx") else content


@pytest.mark.parametrize("name", FILES)
def test_rows_in_any_order_give_the_file_that_the_command_gives(name, tmp_path):
    content = FILES[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    known().translate_file(tmp_path / name, tmp_path / "out")
    expected, sheet = comparable(name, (tmp_path / "out").read_bytes()), opened(name)
    for index in reversed(range(len(sheet.rows))):
        sheet.translate([index])
    assert comparable(name, sheet.write()) == expected

    again = opened(name)
    for row, saved in zip(again.rows, sheet.rows, strict=True):
        row.restore_draft(saved.saved_draft())
        assert (row.draft, row.check(row.text)) == (saved.draft, None)
    assert comparable(name, again.write()) == expected


@pytest.mark.parametrize("name", FILES)
def test_confirmed_pairs_as_tmx_translate_the_same_file_again(name, tmp_path):
    sheet = opened(name, known(Identity(lambda text: text.replace("o", "ö").replace("n", "nn"))))
    sheet.translate()
    for index, row in enumerate(sheet.rows):
        sheet.edit(index, row.text, confirm=True)
    (tmp_path / "pairs.tmx").write_bytes(sheet.tmx())
    again = opened(name, known(memory=tmp_path / "pairs.tmx"))
    again.translate()
    assert [row.text.replace("/> ", "/>") for row in again.rows] == [
        row.text.replace("/> ", "/>") for row in sheet.rows
    ]


def test_labels():
    assert [row.key for name in ("a.json", "a.po") for row in opened(name).rows] == ["/a", "/b", "/c", "", "", ""]
    assert opened("a.md").rows[-1].source == "A <1>b</1> <2>c</2> <3:`e`> <4:`e`> <5/><6/>and © i."
    (row,) = known().open_text("Type &lt;1&gt; <b>here</b>", Markup(kind="html")).rows
    assert row.source == "Type <1> <2>here</2>"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("<1>a</1> <2>b", "lacks </2>"),
        ("<1>a</1> <2>b</2> <1>", "<1> more than once"),
        ("<1>a <2>b</1></2>", "out of order"),
        ("</1>a<1> <2>b</2>", "out of order"),
    ],
)
def test_an_edit_that_would_damage_the_file_is_neither_confirmed_nor_written(text, cause):
    sheet = known().open_file(b"<p><b>a</b> <i>b</i></p>", "a.html")
    sheet.translate()
    with pytest.raises(DynfactError, match=cause):
        sheet.edit(0, text, confirm=True)
    sheet.edit(0, text)
    assert sheet.write() == b"<p><b>A</b> <i>B</i></p>"


def test_doubts_about_placeholders_that_are_text():
    row = opened("a.json").rows[1]
    assert row.check("{n, plural, one {# plik} few {# pliki} many {# plików} other {# pliku}}") is None
    assert row.check("{n, plural, one {# Datei} other {# Dateien}") == "the braces of the message do not match"
    assert row.check("Dateien") == "the translation lacks {n,"
    assert known().open_text("%s and %s").rows[0].check("%s und") == "the translation lacks %s"


def test_what_is_confirmed_is_not_marked_for_review():
    sheet = opened("a.po")
    sheet.translate()
    assert ([row.source for row in sheet.rows], sheet.kept) == (["Copy <1:%s> to <2:%s>", "_Open", "Quit now"], 1)
    assert sheet.rows[2].draft.matches[0].translation == "Beenden"
    sheet.edit(0, "Nach <2:%s> kommt <1:%s>, 100 %", confirm=True)
    sheet.edit(1, "Ö_ffnen", confirm=True)
    entries = sheet.write().decode().split("\n\n")
    assert entries[1] == '#, c-format\nmsgid "Copy %s to %s\\n"\nmsgstr "Nach %2$s kommt %1$s, 100 %%\\n"'
    assert entries[2] == 'msgid "_Open"\nmsgstr "Ö_ffnen"'
    assert entries[4].startswith("#, fuzzy")

    sheet = opened("a.xlf")
    sheet.translate()
    sheet.edit(0, "<1>Zwei</1> & eins", confirm=True)
    assert '<target state="translated"><g id="1">Zwei</g> &amp; eins</target>' in sheet.write().decode()
    assert sheet.write().count(b"needs-review-translation") == 1
    sheet.edit(0, "<1>Zwei</1> und noch eins", confirm=True)
    assert sheet.rows[0].flags == ("too-long",)


def test_an_edit_stays_on_its_line():
    sheet = opened("a.txt")
    sheet.edit(0, " Eins,\r\n zwei.\0", confirm=True)
    assert sheet.write() == b"Eins, zwei.\r\n\r\n  Two <1> %s.\r\n42\r\n"


def test_a_row_reads_the_confirmed_text_before_it_and_a_correction_can_be_taken_back():
    backend = Shouting()
    backend.reads_context = True
    sheet = known(backend).open_text("Hello there. A lamp.\nIt is old.\nGo home.\nHello there. A lamp.")
    sheet.translate()
    sheet.edit(0, sheet.rows[0].text, confirm=True)
    assert sheet.affected_by(0) == [3]
    sheet.edit(0, "Hallo. Eine Lampe.", confirm=True)
    assert sheet.affected_by(0) == [1, 3]
    sheet.translate([1, 3])
    assert backend.passages[-1][0] == Settled("A lamp.", "Eine Lampe.")
    assert sheet.rows[3].text == "Hallo. Eine Lampe."
    sheet.edit(0, None)
    sheet.translate([3])
    assert sheet.rows[3].text == sheet.rows[0].text == "HELLO THERE. A LAMP."


def test_a_corrected_noun_is_a_term_until_a_person_departs_from_it():
    sheet = known().open_text("Remove the strainer.\nHello.\nNever run a pump if its strainer is torn.\nA dirty strainer, you know, stinks.")  # fmt: skip
    sheet.translate()

    def after_confirming(index, text):
        sheet.edit(index, text, confirm=True)
        sheet.translate(affected := sheet.affected_by(index))
        return affected, sheet.rows[2].text.removeprefix("NEVER RUN A PUMP IF ITS ")

    assert after_confirming(0, "REMOVE THE SIEB.") == ([2, 3], "SIEB IS TORN.")
    assert after_confirming(0, "REMOVE THE STRAINER.") == ([2, 3], "STRAINER IS TORN.")
    assert after_confirming(0, "REMOVE THE FILTER.") == ([2, 3], "FILTER IS TORN.")
    assert after_confirming(3, "ES STINKT.") == ([2], "STRAINER IS TORN.")


def test_taking_a_correction_back_takes_back_what_it_changed_and_what_it_overruled():
    sheet = known().open_text("Remove the strainer.\nHello.\nNever run a pump if its strainer is torn.\nWash the strainer.")  # fmt: skip
    sheet.translate()

    def after(index, text):
        sheet.edit(index, text, confirm=text is not None)
        sheet.translate(sheet.affected_by(index))
        return sheet.rows[2].text.removeprefix("NEVER RUN A PUMP IF ITS ")

    assert after(0, "REMOVE THE SIEB.") == "SIEB IS TORN."
    assert after(3, "WASH THE FILTER.") == "FILTER IS TORN."
    assert after(3, None) == "SIEB IS TORN."
    assert after(0, None) == "STRAINER IS TORN."
    assert [row.text for row in sheet.rows] == [row.source.upper() for row in sheet.rows]


def test_taking_back_a_form_of_address():
    answers = {"Can you come?": "Können Sie kommen?", "Go.": "Los.", "Have you got time?": "Haben Sie Zeit?"}
    sheet = known(saying(answers)).open_text("\n".join(answers))
    sheet.translate()
    sheet.edit(0, "Kannst du kommen?", confirm=True)
    sheet.translate(sheet.affected_by(0))
    assert sheet.rows[2].text == "Hast du Zeit?"
    sheet.edit(0, None)
    sheet.translate(sheet.affected_by(0))
    assert [row.text for row in sheet.rows] == list(answers.values())


def test_a_changed_row_can_be_put_back_also_after_it_was_saved():
    text = "Remove the strainer.\nA pump needs a strainer, you know."
    sheet, again = known().open_text(text), known().open_text(text)
    sheet.translate()
    first = sheet.rows[1].draft
    with pytest.raises(DynfactError, match="no earlier draft"):
        sheet.rows[1].put_back()
    sheet.edit(0, "REMOVE THE SIEB.", confirm=True)
    sheet.translate([1])
    sheet.translate([1])
    (row := again.rows[1]).restore_draft(json.loads(json.dumps(sheet.rows[1].saved_draft())))
    assert (row.text, row.earlier_draft) == ("A PUMP NEEDS A SIEB, YOU KNOW.", first)
    row.put_back()
    assert (row.draft, row.edit, row.earlier_draft) == (first, None, sheet.rows[1].draft)
    assert again.write().decode().endswith(first.text)


def test_the_form_of_address_lasts_from_row_to_row_and_follows_a_correction():
    answers = {"Can you come?": "Können Sie kommen?", "Go.": "Los.", "That is for you.": "Das ist für dich."}
    sheet = known(saying(answers)).open_text("Can you come?\nGo.\nThat is for you.")
    for index in range(3):
        sheet.translate([index])
    assert sheet.rows[2].text == "Das ist für Sie." or sheet.rows[2].flags == ("address",)

    answers["That is for you."] = "Das ist für Sie."
    sheet.translate([2])
    sheet.edit(0, "Kannst du kommen?", confirm=True)
    assert sheet.affected_by(0) == [2]
    answers["That is for you."] = "Das ist für dich."
    sheet.translate([2])
    assert (sheet.rows[2].text, sheet.rows[2].flags) == ("Das ist für dich.", ())


def test_worksheets_that_are_translated_together_keep_their_own_glossaries_and_memories(tmp_path):
    base = known(glossary={"dog": "HUND", "cat": "KATZE"}, store=tmp_path / "store")
    translators = [base, base.using(glossary={"dog": "KÖTER"}), base.using(memory={"a dog, a cat": "Tiere"})]
    sheets = [translator.open_text("a dog, a cat") for translator in translators]
    Worksheet.translate_together({sheet: [0] for sheet in sheets})
    assert [sheet.write().decode() for sheet in sheets] == ["A HUND, A KATZE", "A KÖTER, A KATZE", "A HUND, A KATZE"]
    assert [sheet.rows[0].draft.match for sheet in sheets] == [None, None, 100]
    assert translators[1].remember({"a bird": "ein Vogel"}) == 1
    assert base.translate(["a bird"]).lines == ["ein Vogel"]
    with pytest.raises(DynfactError, match="give it a store"):
        known().remember({"a": "b"})


@given(st.sampled_from(list(FILES)), st.data())
def test_whatever_is_typed_can_be_shown_and_written(name, data):
    sheet = opened(name)
    for index, row in enumerate(sheet.rows):
        pieces = st.sampled_from([*row.tags, "", " ", "a", "\n", "<", "{", "&", '"', "%", "\0", "."])
        text = "".join(data.draw(st.lists(pieces, max_size=3)) + data.draw(st.permutations(list(row.tags))))
        sheet.edit(index, text if data.draw(st.booleans()) else text[:2])
        with suppress(DynfactError):
            sheet.edit(index, text, confirm=True)
        assert set(row.flags) <= {"too-long", "too-fast"}
    known().open_file(sheet.write(), name)  # raises unless the file is still valid
    assert ElementTree.fromstring(sheet.tmx()).tag == "tmx"


PIECES = ["<a>", "</a>", "<b c='>'>", "</b>", "<x/>", "<br/>", "<!--", "-->", "<![CDATA[", "]]>", "&amp;", "&", "<", " ", "\n", "\r\n", "One", "two.", "%s", "<1>", "\0", "☃"]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.sampled_from([None, "xml"]))
def test_any_text_that_the_model_copies_comes_back_as_it_was(text, kind):
    sheet = known(Identity()).open_text(text, Markup(kind=kind, ignored=["x"], splitting=["b"]))
    sheet.translate()
    assert sheet.write().decode() == text


FUZZY = 'msgid ""\nmsgstr "Language: de\\n"\n\n#, fuzzy, c-format\n#| msgid "Move"\nmsgid "Copy %s to %d"\nmsgstr ""\n"%2$d aus %1$s, 5 %%"\n\n#, fuzzy\nmsgid "%s (%s)"\nmsgstr "%s [%s]"\n'


def test_a_fuzzy_entry_stays_until_a_person_confirms_it_or_takes_the_draft():
    sheet = known().open_file(FUZZY.encode(), "a.po")
    sheet.translate()
    (row,) = sheet.rows
    assert (row.text, row.is_confirmed, sheet.entries()) == ("%d aus %s, 5 %", False, [])
    assert sheet.write().decode().endswith(FUZZY.partition("\n\n")[2])
    sheet.edit(0, row.text, confirm=True)
    assert '\n#, c-format\nmsgid "Copy %s to %d"\nmsgstr "%2$d aus %1$s, 5 %%"\n' in sheet.write().decode()
    sheet.edit(0, None)
    assert "#, fuzzy, c-format" in sheet.write().decode() and "aus" not in sheet.write().decode()
