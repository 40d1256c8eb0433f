"""Reading glossaries and memories as people save them, and finding their terms."""

import openpyxl
import pytest
from programs import assert_refused, dynfact

from dynfact import DynfactError
from dynfact.memory.translation_memory import open_memory
from dynfact.terms.extraction import extract_terms
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.glossary_files import read_glossary
from dynfact.terms.lexicon import mine_lexicon
from dynfact.terms.occurrences import count_term, missing

CLEAN = {"order": ("Auftrag",), "New York": ("New York",), "size, total": ("Größe",)}


def entries(path, pair=("en", "de")):
    return {term.source: term.targets for term in read_glossary(path, pair).terms.values()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "order\tAuftrag\nNew York\tNew York\nsize, total\tGröße\n",
        'order,Auftrag\r\nNew York, DNT\r\n"size, total",Größe',
        "sep=;\nSource;Target;Note\n\n;;\norder;Auftrag;a, b, c\nNew York;;do not translate\nsize, total;Größe;\n",
        "My glossary;;\nVersion;2;\nDEUTSCH;Id;English\nAuftrag;1; order \nNew York;2;New York\nGröße;3;size, total\n",
        "Terms for the manual\n\n1\torder\tAuftrag\n2\tNew York\tNew York\n3\tsize, total\tGröße\n",
        "fr\ten-US\tde-DE\tDNT\nx\torder\tAuftrag\tno\nx\tNew York\t\tyes\nx\tsize, total\tGröße\nx\tunfilled\t\n",
        "# a comment\nTerm (EN)|Term (DE)\norder|Auftrag\nOrder|auftrag\nNew York|New York\nsize, total|Größe\n",
    ],
)
def test_a_table_as_it_is_saved_gives_the_clean_entries(tmp_path, text, encoding):
    (tmp_path / "g.csv").write_bytes(text.encode(encoding))
    assert entries(tmp_path / "g.csv") == CLEAN


def test_a_workbook_and_a_termbase(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet()
    for row in [["Title"], [], [None, "en", "de"], *([None, source, it[0]] for source, it in CLEAN.items())]:
        sheet.append(row)
    book.save(tmp_path / "g.xlsx")
    assert entries(tmp_path / "g.xlsx") == CLEAN

    def term(text, status=""):
        return f'<termSec><term>{text}</term><termNote type="administrativeStatus">{status}</termNote></termSec>'

    german = term("Order") + term("Befehl", "deprecatedTerm-admn-sts") + term("Auftrag", "preferredTerm-admn-sts")
    sides = f'<langSec xml:lang="de-DE">{german}</langSec><langSec xml:lang="EN">{term("order")}</langSec>'
    (tmp_path / "g.tbx").write_text(f"<tbx><text><body><conceptEntry>{sides}</conceptEntry></body></text></tbx>")
    assert entries(tmp_path / "g.tbx") == {"order": ("Auftrag", "Order")}
    with pytest.raises(DynfactError, match="its languages are de-de, en"):
        entries(tmp_path / "g.tbx", ("en", "fr"))


@pytest.mark.parametrize(("text", "cause"), [("a\nb\n", "one column"), ("fr,en\nchat,cat\n", "no column de"), ("a\t" + "b" * 2000, "longer than")])  # fmt: skip
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    (tmp_path / "g.csv").write_text(text)
    with pytest.raises(DynfactError, match=cause):
        entries(tmp_path / "g.csv")


def test_two_targets_are_both_kept_with_a_warning(tmp_path, caplog):
    (tmp_path / "g.tsv").write_text("order\tAuftrag\ncat\tKatze\nOrder\tBestellung\n")
    assert entries(tmp_path / "g.tsv")["order"] == ("Auftrag", "Bestellung")
    assert "lines 1 and 3" in caplog.text


@pytest.mark.parametrize(
    ("terms", "text", "found"),
    [
        ("Ann|York|New York", "Annual sales in New York rose.", ["New York"]),
        ("query|box|storage type", "Queries on boxes and storage-types", ["Queries", "boxes", "storage-types"]),
        ("plan|new|IT|C++", "It has planes, news, IT and C++, not C.", ["IT", "C++"]),
        ("a b|b c d", "a b c d", ["b c d"]),
        ("北京|北京大学|サーバー", "他在北京大学的サーバーです", ["北京大学", "サーバー"]),
    ],
)
def test_matching_in_the_source(terms, text, found):
    glossary = Glossary([Term(it, ("x",)) for it in terms.split("|")], "en", "de")
    assert [text[it.start : it.end] for it in glossary.find(text)] == found


@pytest.mark.parametrize(
    ("target", "text", "is_there"),
    [
        ("Speicher", "die Arbeitsspeicherressourcen", True),
        ("Auftrag", "den Aufträgen", True),
        ("grafischer View", "im grafischen View", True),
        ("grafischer View", "im View", False),
        ("Einschränkung", "einschränken", False),
        ("ID", "die Identität", False),
    ],
)
def test_matching_in_the_translation(target, text, is_there):
    assert (not missing(Glossary([Term("a", (target,))], "en", "de").find("a"), text, "de")) == is_there


def test_memories_in_each_form(tmp_path):
    source, target = "Open the red door now.", "Öffne jetzt die rote Tür."
    seg = 'Open the <bpt i="1">&lt;b></bpt>red<ept i="1">&lt;/b></ept> door\n now.'
    files = {
        "m.tmx": f'<tmx><body><tu><tuv xml:lang="de-AT"><seg>{target}</seg></tuv><tuv lang="EN"><seg>{seg}</seg></tuv></tu></body></tmx>',
        "m.tsv": f"{source}\tAlt.\n{source}\t{target}\n",
        "m.en": source,
        "m.de": target,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-16")
    for name in ["m.tmx", "m.tsv", "m", "m.en"]:
        memory = open_memory([tmp_path / name], ("en", "de"))
        assert (memory.exact([source], None), memory.exact([source.lower()], None)) == ([target], None)
        assert [memory.matches(text, 2, 60) for text in ("Open the blue door now.", "The door fell over.")] == [
            [(source, target, 83)],
            [],
        ]


def test_extraction_prefers_a_whole_term_to_its_parts():
    text = ["The storage unit failed.", "Replace the storage units.", "A storage unit, a pump.", "The pump is loud."]
    assert [it.text for it in extract_terms([text], "en")] == ["storage unit", "pump"]


def test_a_lexicon_is_mined_from_words_that_go_together():
    pairs = [(f"{a} {b}", f"{y} {x}") for a, x in [("dog", "Hund"), ("cat", "Katze")] for b, y in [("eats", "frisst"), ("sleeps", "schläft")]]  # fmt: skip
    assert mine_lexicon(pairs * 2, "en", "de").terms[("dog",)].targets == ("Hund",)


@pytest.mark.parametrize("name", ["g.tsv", "g.csv", "g.xlsx"])
def test_extracted_terms_go_back_in_as_a_glossary(tmp_path, sentence_checkpoint, name):
    (tmp_path / "in.txt").write_text("=dog is big.\ndog is old.\ndog is small.\ncat is red.\ncat is new.\n")
    command = ["terms", tmp_path / "in.txt", "-s", "en", "-t", "de", "--model", sentence_checkpoint]
    assert "\t'=dog is big." in dynfact(*command, "--no-proposals").stdout
    assert dynfact(*command, "-o", tmp_path / name).returncode == 0
    assert entries(tmp_path / name) == {"dog": ("hund",), "cat": ("katze",)}
    assert_refused(dynfact(*command, "-o", tmp_path / name), "already exists")


@pytest.mark.parametrize(
    ("target", "text", "count"),
    [
        ("Speichern unter", "Wählen Sie unter Speichern.", 0),
        ("Speichern unter", "Wählen Sie Speichern unter.", 1),
        ("künstliche Intelligenz", "mit der künstlichen Intelligenz", 1),
        ("künstliche Intelligenz", "Intelligenz und künstliche Blumen", 0),
        ("Rechnung stellen", "Er stellt eine Rechnung.", 1),
    ],
)
def test_only_a_verb_may_leave_its_place_in_a_term(target, text, count):
    assert count_term(Term("x", (target,)), text, "de", "inflected") == count
