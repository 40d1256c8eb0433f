import gettext
import shutil
import subprocess

import pytest
from backends import Identity, Reversing, parse, resources_of, texts
from catalogues import Shouting, saved, saying, translated
from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact import DynfactError
from dynfact.formats.parallel import read_parallel
from dynfact.jobs.job import Job
from dynfact.jobs.translating import translate_files

TEMPLATE = r"""# A title.
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: demo 1\n"
"POT-Creation-Date: 2020-01-01 10:00+0000\n"
"PO-Revision-Date: YEAR-MO-DA HO:MI+ZONE\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. A note
#: a.c:1
#, c-format
msgid "Removed one file"
msgid_plural "Removed %lu files"
msgstr[0] ""
msgstr[1] ""

#, c-format
msgid "%s cannot read %.*f bytes\n"
msgstr ""

#, python-format
msgid "User %s has %d points"
msgstr ""

#, python-brace-format
msgid "{name} wrote {{this}}"
msgstr ""

#, fuzzy
#~ msgid "Old"
#~ msgstr "Alt"

#| msgid "Quit it"
msgctxt "menu"
msgid "_Quit"
msgstr ""
"""
HEADER = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n"Plural-Forms: nplurals=2; plural=n != 1;\\n"\n\n'
GERMAN = (
    HEADER + 'msgid "_Open"\nmsgstr  "Öff" "_nen"\n\n#, fuzzy\nmsgid "Close"\nmsgstr "Zu"\n\n'
    'msgid "%d cat"\nmsgid_plural "%d cats"\nmsgstr[0] "%d Katze"\nmsgstr[1] "%d Katzen"\n\nmsgid "Use:\\n"\nmsgstr "Aufruf:\\n"\n'
)
needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")


def compiled(text, folder):
    """Fuzzy entries are checked and used too."""
    subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", folder / "a.mo", "-"], input=text.encode(), check=True)
    with (folder / "a.mo").open("rb") as file:
        return gettext.GNUTranslations(file)


@needs_gettext
@pytest.mark.parametrize(("target", "forms"), [("de", 2), ("fr", 2), ("pl", 3), ("ru", 3), ("ja", 1), ("ar", 6)])
def test_a_template_becomes_a_catalogue_that_gettext_accepts(tmp_path, target, forms):
    text, _ = translated(Reversing(), saved(tmp_path, "a.pot", TEMPLATE), target)
    catalogue = compiled(text, tmp_path)
    assert (catalogue.info()["language"], text.count("msgstr[")) == (target, forms)
    assert catalogue.ngettext("Removed one file", "", 21) == "FILES %lu REMOVED"
    assert catalogue.gettext("%s cannot read %.*f bytes\n") == "BYTES %3$.*2$f READ CANNOT %1$s\n"
    assert catalogue.gettext("{name} wrote {{this}}").count("{name}") == 1
    assert "_Q" in catalogue.pgettext("menu", "_Quit")


def test_new_entries_are_fuzzy_and_comments_stay(tmp_path):
    text, _ = translated(Shouting(), saved(tmp_path, "a.pot", TEMPLATE))
    assert text.startswith('# A title.\nmsgid ""\n')
    assert '#. A note\n#: a.c:1\n#, fuzzy, c-format\nmsgid "Removed one file"' in text
    assert '#~ msgstr "Alt"\n\n#, fuzzy\n#| msgid "Quit it"\nmsgctxt "menu"\nmsgid "_Quit"\nmsgstr "_QUIT"\n' in text


def test_placeholders_that_cannot_be_numbered_keep_their_order_and_are_flagged(tmp_path):
    text, segments = translated(Reversing(), saved(tmp_path, "a.pot", TEMPLATE))
    assert 'msgstr "POINTS %s HAS %d USER"' in text
    assert [it["source"] for it in segments if it["flags"]] == ["User %s has %d points"]


def test_existing_translations_stay_and_approved_ones_serve_the_rest(tmp_path):
    new = "".join(f'\nmsgctxt "b"\nmsgid "{it}"\nmsgstr ""\n' for it in ["_Open", "Op_en", "Close", "%d cats", "Use:"])
    text, _ = translated(Shouting(), saved(tmp_path, "de.po", GERMAN + new))
    assert text.startswith(GERMAN)
    (found,) = texts(parse(saved(tmp_path, "de.po", text), pair=("en", "de"), side="hypothesis"))
    assert found[5:] == ["Öff_nen", "Öffn_en", "CLOSE", "%d Katzen", "Aufruf:"]


@pytest.mark.parametrize(
    ("source", "approved"),
    [
        ("%m/%d/%y", "%d.%m.%y"),
        ("  list   show all the files that are here and\\nthere\\n", "  list  alle\\n        Dateien hier und da\\n"),
    ],
)
def test_an_approved_translation_keeps_its_own_layout(tmp_path, source, approved):
    entries = f'msgid "{source}"\nmsgstr "{approved}"\n\nmsgctxt "b"\nmsgid "{source}"\nmsgstr ""\n'
    text, _ = translated(Shouting(), saved(tmp_path, "de.po", HEADER + entries))
    ((old, new),) = texts(parse(saved(tmp_path, "de.po", text), pair=("en", "de"), side="hypothesis"))
    assert new == old


def test_a_line_end_inside_a_sentence_comes_back(tmp_path):
    entry = 'msgid "-a    list all the files that are here and\\nthere\\n"\nmsgstr ""\n'
    text, _ = translated(Shouting(), saved(tmp_path, "de.po", HEADER + entry))
    assert text.endswith('msgstr ""\n"-A    LIST ALL THE FILES THAT ARE HERE AND\\n"\n"THERE\\n"\n')


def test_only_the_empty_forms_of_a_plural_are_filled(tmp_path):
    entry = 'msgid "%d cat"\nmsgid_plural "%d cats"\nmsgstr[0] "%d Katze"\nmsgstr[1] "{}"\n'
    text, _ = translated(Shouting(), saved(tmp_path, "de.po", HEADER + entry.format("")))
    assert text == HEADER + "#, fuzzy\n" + entry.format("%d CATS")


@needs_gettext
def test_a_catalogue_of_another_language_is_translated_anew(tmp_path, caplog):
    polish = saying({"1 cat": "1 kot", "2 cats": "2 koty", "5 cats": "5 kotów"})
    text, _ = translated(polish, saved(tmp_path, "de.po", GERMAN), "pl")
    catalogue = compiled(text, tmp_path)
    assert [catalogue.ngettext("%d cat", "", n) % n for n in (1, 22, 12)] == ["1 kot", "22 koty", "12 kotów"]
    assert "Öff" not in text and "is in de" in caplog.text


def test_where_the_msgid_is_a_key_the_source_is_the_msgstr(tmp_path):
    path = saved(tmp_path, "en.po", HEADER.replace(": de", ": en") + 'msgid "app.hi"\nmsgstr "Hello"\n')
    assert translated(Shouting(), path)[0].endswith('#, fuzzy\nmsgid "app.hi"\nmsgstr "HELLO"\n')


@pytest.mark.parametrize(
    ("source", "read"),
    [
        ("Read %'zu of %-10s at %H:%M", ["Read [1] of [2] at [3]"]),
        ("See https://%s/a%20b or <a href='%s'>this</a>", ["See [1] or this"]),
        ("<key name='%s'> is there twice", ["[1] is there twice"]),
        ("calendar:week_start:0", []),
        ("It is 100% sure", ["It is 100% sure"]),
        ("  --all    list the files that are hidden and\\nthose that are not\\n", ["list the files that are hidden and those that are not"]),
        ("See :ref:`it` and **the** [guide](a.html) for ``x``", ["See [1] and the guide for [2]"]),
        ("Show hi_dden files, not hidden max_size", ["Show [1] files, not hidden [2]"]),
    ],
)  # fmt: skip
def test_what_the_model_reads(tmp_path, source, read):
    text, _ = translated(backend := Identity(), saved(tmp_path, "a.po", f'{HEADER}msgid "{source}"\nmsgstr ""\n'))
    assert backend.seen == read
    path = saved(tmp_path, "a.po", text)
    assert texts(parse(path, pair=("en", "de"), side="hypothesis")) == [[source.replace("\\n", "\n")]]


def test_the_files_own_words_tell_a_key_from_a_name(tmp_path):
    labels = ["_Quit", "Show hi_dden files", "It is hidden", "Set max_size"]
    path = saved(tmp_path, "a.po", HEADER + "".join(f'msgid "{it}"\nmsgstr ""\n\n' for it in labels))
    text, _ = translated(saying({"Show hidden files": "Alle Dateien", "Set [1]": "[1] setzen"}), path)
    assert 'msgstr "Alle _Dateien"' in text and 'msgstr "max_size setzen"' in text


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("po")


@needs_gettext
@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.text('"\\%{}sd\n\t\a#é <&', max_size=8).map(lambda text: f"a{text}z"))
def test_whatever_a_model_writes_stays_text(scratch, written):
    source = '#, c-format\nmsgid "One"\nmsgstr ""\n\n#, python-brace-format\nmsgid "Two"\nmsgstr ""\n\nmsgid "Three"\nmsgstr ""'
    catalogue = compiled(translated(Identity(lambda _: written), saved(scratch, "a.pot", source))[0], scratch)
    assert catalogue.gettext("One") % () == catalogue.gettext("Two").format() == catalogue.gettext("Three") == written


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*" .&_*|", "Word", "a rather long line of words that goes on\\nand on", "\\n", "\\t", '\\"', "\\\\", "%s", "%d", "%%", "{0}", "é", "李", "<b>"]), min_size=1, max_size=10).map("".join))  # fmt: skip
def test_an_identity_back_end_gives_each_message_back(scratch, spelt):
    path = saved(scratch, "a.po", f'{HEADER}msgid "{spelt}"\nmsgstr "{spelt}"\n')
    expected = texts(parse(path, pair=("en", "de"), side="reference"))
    assert translated(Identity(), path)[0] == path.read_text()
    text, _ = translated(Identity(), saved(scratch, "a.po", f'{HEADER}msgid "{spelt}"\nmsgstr ""\n'))
    assert texts(parse(saved(scratch, "a.po", text), pair=("en", "de"), side="hypothesis")) == expected


def test_a_fuzzy_translation_is_no_reference(tmp_path):
    ((sources, targets),) = read_parallel(str(saved(tmp_path, "de.po", GERMAN)), "en", "de")
    assert sources == ["_Open", "Close", "%d cat", "%d cats", "Use:\n"]
    assert targets == ["Öff_nen", "", "%d Katze", "%d Katzen", "Aufruf:\n"]
    with pytest.raises(DynfactError, match="its language is de, not pl"):
        read_parallel(str(tmp_path / "de.po"), "en", "pl")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('msgid "a"\nmsgstr "b\n', "line 2: not valid PO: expected msgstr"),
        ('msgid "a"\n\nmsgid "b"\nmsgstr ""\n', "line 3: not valid PO: expected msgstr, not msgid"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr[1] ""\n', r"line 3: .* expected msgstr\[0\]"),
        ('msgid "a"\nmsgstr ""\nstray words\n', "line 3: not valid PO: expected msgid"),
        ('msgid "a\\q"\nmsgstr ""\n', "line 1: .* no known escape"),
        ('msgid "a"\nmsgstr ""\nmsgid "a"\nmsgstr ""\n', "line 3: .* defined twice"),
        (HEADER.replace("n != 1", "n + 1"), "line 2: Plural-Forms is not a valid formula"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(DynfactError, match=cause):
        parse(saved(tmp_path, "a.po", text), pair=("en", "de"))


@pytest.mark.parametrize(("redo_fuzzy", "expected"), [(False, "Alt"), (True, "CLOSE")])
def test_fuzzy_entries_are_translated_anew_on_request(tmp_path, redo_fuzzy, expected):
    path = saved(tmp_path, "de.po", 'msgid "Open"\nmsgstr "Auf"\n\n#, fuzzy\nmsgid "Close"\nmsgstr "Alt"\n')
    ((_, text, _),) = translate_files(resources_of(Shouting()), Job([path], "en", "de", redo_fuzzy=redo_fuzzy).files)
    assert text.endswith(f'msgstr "Auf"\n\n#, fuzzy\nmsgid "Close"\nmsgstr "{expected}"\n')
