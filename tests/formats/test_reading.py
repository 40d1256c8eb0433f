"""A file is read rightly, or refused with its cause."""

import gzip
import json
from pathlib import Path

import openpyxl
import pytest
from backends import parse, texts
from catalogues import Shouting, saved, translated
from word_files import package, paragraph, run

from dynfact import DynfactError
from dynfact.memory.files import MemoryFile
from dynfact.terms.glossary_files import read_glossary
from dynfact.text.markup import spell

PAIR = ("en", "de")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def pairs(path, pair=PAIR):
    return {spell(entry.source): spell(entry.target) for entry in MemoryFile(path, pair)}


def terms(path, pair=PAIR):
    return {term.source: term.targets[0] for term in read_glossary(path, pair).terms.values()}


XLIFF = '<?xml version="1.0" encoding="{}"?><xliff><file><body><trans-unit><source>{}</source></trans-unit></body></file></xliff>'
PO = '# A comment\nmsgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset={}\\n"\n\nmsgid "{}"\nmsgstr ""\n'
HTML = '<html><head><meta charset="{}"></head><body><p>{}</p></body></html>'


@pytest.mark.parametrize(("name", "template"), [("a.xlf", XLIFF), ("a.po", PO), ("a.html", HTML), ("page", HTML)])
@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("ISO-8859-15", "iso-8859-15", "It costs 5 €."),
        ("ISO-8859-2", "iso-8859-2", "Zażółć gęślą jaźń"),
        ("KOI8-R", "koi8-r", "Проверьте насос"),
        ("ISO-8859-1", "cp1252", "“Größe”"),
        ("UTF-16", "utf-16", "Größe"),
        ("UTF-16", "utf-8", "Größe"),
        ("KOI8-R", "utf-8-sig", "Größe"),
    ],
)
def test_a_mark_or_a_declaration_wins(name, template, declared, encoding, text):
    path = file(name, template.format(declared, text), encoding)
    assert texts(parse(path, pair=PAIR)) == [[text]]
    assert "utf-8" in translated(Shouting(), path)[0].lower()


def test_a_declaration_counts_only_in_its_own_format():
    assert texts(parse(file("a.txt", 'Größe <meta charset="KOI8-R">'))) == [['Größe <meta charset="KOI8-R">']]


@pytest.mark.parametrize("declared", ["UTF-8", "no-such"])
def test_a_false_declaration_is_refused(declared):
    with pytest.raises(DynfactError, match=f"says that it is in {declared.lower()}"):
        parse(file("a.xlf", XLIFF.format(declared, "Größe"), "cp1252"))


def test_a_table_is_in_the_code_page_of_the_language_that_is_not_english():
    assert pairs(file("m.csv", "en;ro\ndoor;Uşa\n", "cp1250"), ("en", "ro")) == {"door": "Uşa"}
    assert pairs(Path("m.csv"), ("ro", "en")) == {"Uşa": "door"}
    sides = '<tuv xml:lang="en"><seg>door</seg></tuv><tuv xml:lang="ru"><seg>дверь</seg></tuv>'
    Path("m.tmx.gz").write_bytes(gzip.compress(f"<tmx><body><tu>{sides}</tu></body></tmx>".encode("cp1251")))
    assert pairs(Path("m.tmx.gz"), ("en", "ru")) == {"door": "дверь"}
    with pytest.raises(DynfactError, match="no code page in common: save it as UTF-8"):
        pairs(file("m.csv", "de;ro\nTür;Uşa\n", "cp1250"), ("de", "ro"))


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("page.rst", b"Title\n=====\n", "Sphinx's gettext builder"),
        ("app_de.ts", b"<!DOCTYPE TS>\n<TS/>", "lconvert"),
        ("main.py", b"print(1)\n", "--format lines"),
        ("a.cs", b"class A {}\n", "--format lines"),
        ("a.ipynb", b'{\n "cells": []}', "jupytext"),
        ("a.odt", b"PK\3\4\x14\0\0\0", "save it as .docx"),
        ("a.doc", b"\xd0\xcf\x11\xe0\0\0\0\0", "save it as .docx"),
        ("a.pdf", b"%PDF-1.7\n", "is a PDF"),
        ("scan", b"\x89PNG\r\n\x1a\n\0", "is a picture"),
        ("a.jpg", b"\xff\xd8\xff\xe0\0", "is a picture"),
    ],
)
def test_an_unknown_kind_is_refused_with_what_to_do(name, content, advice):
    Path(name).write_bytes(content)
    with pytest.raises(DynfactError, match=advice):
        parse(Path(name), pair=PAIR)


@pytest.mark.parametrize("name", ["a.TXT", "a", "a.en", "a.en-GB", "a.eng_Latn", "a.de", "To Dr. Roth"])
def test_plain_text_is_known_by_its_name(name):
    assert texts(parse(file(name, "Hello.\n"), pair=PAIR)) == texts(parse(file("a.rst", "Hello.\n"), "lines"))


GOOD = {"Open it, then wait.": "Öffnen, dann warten.", "Last.": "Letzte."}


@pytest.mark.parametrize(
    ("name", "row", "more", "bad"),
    [
        ("m.csv", "Open the lid, then wait.,Deckel öffnen.", {}, "has 3 cells"),
        ("m.csv", "1,000 items,1.000 Stück", {}, "has 3 cells"),
        ("m.csv", '"Open the lid,Deckel öffnen', {}, "has a quotation mark that is never closed"),
        ("m.csv", '"12" pipe,12-Zoll-Rohr', {'"12" pipe': "12-Zoll-Rohr"}, None),
        ("m.csv", '"Two\nlines","Zwei\nZeilen, ja"', {"Two lines": "Zwei Zeilen, ja"}, None),
        ("m.csv", "old,#N/A", {}, "has no translation"),
        ("Acme, Inc.csv", "long," + "x" * 150_000, {"long": "x" * 150_000}, None),
        ("m.tsv", "# of items\tAnzahl\n# only a comment", {"# of items": "Anzahl"}, None),
        ("m.tsv", '"Hi.\tHallo.\nSo.\tAlso.\nBye."\tTschüss.', {'"Hi.': "Hallo.", "So.": "Also.", 'Bye."': "Tschüss."}, None),
        ("m.tsv", '"Hi."\t„Hallo.“', {'"Hi."': "„Hallo.“"}, None),
        ("m.tsv", "Open\tthe lid\tDeckel auf", {}, "has 3 cells"),
        ("m.tsv", "no tab, none", {}, "has no translation"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
@pytest.mark.parametrize("has_header", [True, False])
def test_a_bad_row_is_named_and_changes_no_other(name, row, more, bad, has_header, caplog):
    first = (
        '"Open it, then wait.","Öffnen, dann warten."' if name.endswith("csv") else "\t".join(next(iter(GOOD.items())))
    )
    separator = "," if name.endswith("csv") else "\t"
    lines = [f"en{separator}de" * has_header, first, row, f"Last.{separator}Letzte."]
    assert pairs(file(name, "\n".join(lines))) == GOOD | more
    assert f"line 3: skipping a unit that {bad}" in caplog.text if bad else not caplog.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ID;English term;German translation;Comment\n1;pump;Pumpe;a device", {}),
        ("Benennung DE;Definition DE;Benennung EN\nPumpe;ein Gerät;pump", {}),
        ("Wording (German),Wording (English)\nPumpe,pump", {}),
        ("Deutscher Begriff;Englischer Begriff\nPumpe;pump", {}),
        ("ger,eng\nPumpe,pump", {}),
        ("Target text [de-DE],Source text [en-US]\nPumpe,pump", {}),
        ("English muffin,Toastbrötchen\npump,Pumpe", {"English muffin": "Toastbrötchen"}),
        ("source,target,tgt_lng\npump,Pumpe,de\nglove,gant,fr", {}),
        ("en,de,Do not translate?\npump,Pumpe,\nCloud,,TRUE", {"Cloud": "Cloud"}),
        ("en,de,note\npump,Pumpe\nwait,warte, bitte", {}),
        ("src_lang,tgt_lang,source text,target text\nen,de,pump,Pumpe\nde,en,Tür,door", {}),
        ("SourceTerm,TargetTerm,SourceLanguage,TargetLanguage\npump,Pumpe,eng,ger\nglove,gant,eng,fre", {}),
        ("Term,Translation,Language\npump,Pumpe,German\nglove,gant,French\nOK,OK,", {"OK": "OK"}),
        ("en,de,Translatable\npump,Pumpe,yes\nGreen Garden,Grüner Garten,no", {"Green Garden": "Green Garden"}),
        ("en,de\npump,Pumpe\nlong," + "x" * 2000, {}),
    ],
)
def test_a_glossarys_columns_and_conditions(text, expected):
    assert terms(file("g.csv", text)) == {"pump": "Pumpe"} | expected


@pytest.mark.parametrize(
    "text",
    [
        "Deutsch;Bedeutung\nPumpe;pump",
        "Text EN;Name EN;Text DE\na;b;c",
        "English term,French term\npump,pompe",
        "Die Tür ist nicht zu.\tThe door is not shut at the moment.",
    ],
)
def test_columns_in_doubt_are_refused(text):
    with pytest.raises(DynfactError, match=r"(?i)head the|has no column de"):
        terms(file("g.csv", text))


def test_an_error_cell_is_no_term():
    book = openpyxl.Workbook()
    for row in [["en", "de"], ["pump", "#N/A"], ["#REF!", "Tür"], ["lid", "#WERT!"], ["#tag", "#Marke"]]:
        book.active.append(row)
    book.save("g.xlsx")
    assert terms(Path("g.xlsx")) == {"#tag": "#Marke"}


def test_a_term_that_needs_no_translation_stays():
    def entry(note, *sides):
        sets = "".join(
            f'<langSet xml:lang="{tag}"><tig><term>{term}</term>{own}</tig></langSet>' for tag, term, own in sides
        )
        return f"<termEntry>{note}{sets}</termEntry>"

    keep = '<termNote type="x-doNotTranslate">true</termNote>'
    entries = [
        entry('<descrip type="Translation needed">No</descrip>', ("en", "Green Garden", "")),
        entry("", ("en", "Cloud", keep), ("de", "Wolke", "")),
        entry("", ("en", "pump", ""), ("de", "Pumpe", ""), ("fr", "pump", keep)),
    ]
    found = terms(file("g.tbx", f"<martif><body>{''.join(entries)}</body></martif>"))
    assert found == {"Green Garden": "Green Garden", "Cloud": "Cloud", "pump": "Pumpe"}


def test_only_notes_are_passed_over_in_a_bundle(tmp_path):
    bundle = {"a": {"title": "one", "defaultMessage": "two", "description": "a note"}, "@all": "three"}
    text, _ = translated(Shouting(), saved(tmp_path, "a.json", json.dumps(bundle, indent=1)))
    assert json.loads(text) == {
        "a": {"title": "ONE", "defaultMessage": "TWO", "description": "a note"},
        "@all": "THREE",
    }


def test_what_a_word_document_keeps_untranslated_is_counted(caplog):
    picture = '<w:r><w:drawing><wp:docPr id="1" name="Picture" descr="A dog"/></w:drawing></w:r>'
    comments = "".join(f'<w:comment w:id="{n}">{paragraph(run("Check this."))}</w:comment>' for n in (1, 2))
    Path("a.docx").write_bytes(package(paragraph(run("See ") + picture), comments=comments))
    parse(Path("a.docx"), pair=PAIR)
    assert "not translated: 2 comments, 1 alternative text" in caplog.text
