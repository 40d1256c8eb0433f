"""Reading glossaries and memories as people save them, and finding their terms."""

import subprocess
import sys

import openpyxl
import pytest
from backends import exact_parts
from programs import dynfact

from dynfact import DynfactError
from dynfact.memory.translation_memory import open_memory
from dynfact.terms.extraction import extract_terms, mine_lexicon
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.glossary_files import open_glossary, read_glossary
from dynfact.terms.occurrences import count_term, forbidden_in, missing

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
        return f'<termSec><term>{text}</term><termNote type="grammaticalGender">masculine</termNote><termNote type="administrativeStatus">{status}</termNote></termSec>'

    german = term("Order") + term("Befehl", "deprecatedTerm-admn-sts") + term("Auftrag", "preferredTerm-admn-sts")
    sides = f'<langSec xml:lang="de-DE">{german}</langSec><langSec xml:lang="EN">{term("order")}</langSec>'
    (tmp_path / "g.tbx").write_text(f"<tbx><text><body><conceptEntry>{sides}</conceptEntry></body></text></tbx>")
    assert entries(tmp_path / "g.tbx") == {"order": ("Auftrag", "Order")}
    glossary = read_glossary(tmp_path / "g.tbx", ("en", "de"))
    assert (glossary.forbidden_for("an order"), glossary.genders["Auftrag"]) == (["Befehl"], "m")
    with pytest.raises(DynfactError, match="its languages are de-de, en"):
        entries(tmp_path / "g.tbx", ("en", "fr"))


@pytest.mark.parametrize(("text", "cause"), [("a\nb\n", "one column"), ("Go, now.\nStay.\nWait.", "one column"), ("fr,en\nchat,cat\n", "no column de")])  # fmt: skip
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    (tmp_path / "g.csv").write_text(text)
    with pytest.raises(DynfactError, match=cause):
        entries(tmp_path / "g.csv")


def test_a_damaged_workbook_is_named(tmp_path):
    openpyxl.Workbook().save(path := tmp_path / "g.xlsx")
    whole = path.read_bytes()
    start = whole.index(b"xl/workbook.xml") + len("xl/workbook.xml")
    path.write_bytes(whole[:start] + b"\xff" + whole[start + 1 :])
    with pytest.raises(DynfactError, match="as a workbook"):
        entries(path)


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
        ("Splitkriterium", "zwei Splitkriterien", True),
        ("Kunde", "unsere Kundinnen", True),
        ("Leben", "ihre Lebenskraft", True),
        ("Gesundheit", "aus gesundheitlichen Gründen", True),
        ("Taster", "diese Tasten", False),
        ("Stamm", "er stammt daher", False),
        ("Schule", "im Schulbus", True),
        ("Tür", "an der Haustür", True),
        ("annehmen", "Er nimmt die Regeln an.", True),
        ("annehmen", "Er nimmt an der Sitzung teil.", False),
    ],
)
def test_matching_in_the_translation(target, text, is_there):
    assert (not missing(Glossary([Term("a", (target,))], "en", "de").find("a"), text, "de")) == is_there


@pytest.mark.slow  # their word lists take seconds to load
@pytest.mark.parametrize(
    ("language", "lemma", "inflected", "unrelated"),
    [("pl", "pies", "Widzę psa.", "Idę pieszo."), ("ru", "окно", "Нет окон.", "Это окончание."), ("fr", "œil", "Les yeux.", "Un œillet.")],
)  # fmt: skip
def test_a_term_is_matched_by_its_lemma_on_both_sides(language, lemma, inflected, unrelated):
    term, texts = Term("x", (lemma,)), (inflected, unrelated)
    assert [count_term(term, text, language, "inflected") for text in texts] == [1, 0]
    assert count_term(term, inflected, language, "stem") == 1
    assert [len(Glossary([Term(lemma, ("x",))], language, "en").find(text)) for text in texts] == [1, 0]


@pytest.mark.parametrize(
    ("source", "text", "is_there"),
    [
        ("Rinse the strainer under water.", "Spülen Sie den Siebdruck.", False),
        ("Rinse the strainer under water.", "Spülen Sie das Feinsieb.", True),
        ("Rinse the strainer holder.", "Spülen Sie den Siebhalter.", True),
        ("Note the size of the strainer.", "Beachten Sie die Siebgröße.", True),
    ],
)
def test_a_compound_may_begin_with_a_term_only_where_the_source_joins_it_to_a_noun(source, text, is_there):
    assert (not missing(Glossary([Term("strainer", ("Sieb",))], "en", "de").find(source), text, "de")) == is_there


def test_one_word_does_not_do_for_two_terms():
    matches = Glossary([Term("panel", ("Seitenbereich",)), Term("section", ("Bereich",))], "en", "de").find("a section of the panel")  # fmt: skip
    assert [it.term.source for it in missing(matches, "ein Abschnitt des Seitenbereichs", "de")] == ["section"]


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("You can change the date.", ["ändern"]),
        ("The change failed.", ["Änderung"]),
        ("She changed two changes.", ["ändern", "Änderung"]),
        ("We will invoice the customer.", []),
        ("Order a book for this order.", ["Auftrag"]),
        ("Order new spare parts.", []),
        ("The ordered item is here.", []),
        ("The date defaults to the current date.", []),
        ("Order history", ["Auftrag"]),
        ("Order", ["Auftrag"]),
        ("These criteria apply to mice.", ["Kriterium", "Maus"]),
    ],
)
def test_a_nouns_entry_does_not_apply_to_a_verb(text, targets):
    pairs = (
        "change:Änderung change:ändern invoice:Rechnung order:Auftrag default:Vorgabe criterion:Kriterium mouse:Maus"
    )
    glossary = open_glossary([tuple(pair.split(":")) for pair in pairs.split()], ("en", "de"))
    assert [target for match in glossary.find(text) for target in match.term.targets] == targets


def test_a_text_without_terms_loads_no_word_list_and_no_tagger():
    script = """if True:
        import sys
        from dynfact.languages.word_lists import word_tables
        from dynfact.terms.glossary_files import open_glossary
        from dynfact.terms.occurrences import missing
        glossary = open_glossary({"drip tray": "Tropfschale"}, ("en", "de"))
        for text in ("The dogs barked.", "The drip tray."):
            missing(glossary.find(text), "Die Hunde bellten.", "de")
            print(word_tables.cache_info().currsize + ("HanTa" in sys.modules))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split() == ["0", "2"]


@pytest.mark.parametrize(
    "text",
    [
        "en\tde\tForbidden\tGender\norder\tAuftrag\tBefehl; Order\tm\ncar\t\tAuto\n",
        'German (forbidden),English,German,Genus\n"Befehl\nOrder",order,Auftrag,der\nAuto,car,,\n',
        "en;de;Status;gender\norder;Befehl;deprecated\norder;Auftrag;preferred;masculine\norder;Order;Do not use\ncar;Auto;forbidden\n",
        "source,target,gender,Forbidden (en),forbidden?\norder,Befehl,,,yes\norder,Auftrag,M.,command,no\norder,Order,,,x\ncar,Auto,,,TRUE\n",
    ],
)  # fmt: skip
def test_a_table_forbids_translations_and_gives_genders(tmp_path, caplog, text):
    (tmp_path / "g.csv").write_text(text)
    glossary = read_glossary(tmp_path / "g.csv", ("en", "de"))
    assert (entries(tmp_path / "g.csv"), glossary.genders) == ({"order": ("Auftrag",)}, {"Auftrag": "m"})
    assert glossary.forbidden_for("the order for a car") == ["Befehl", "Order", "Auto"]
    assert not caplog.text


@pytest.mark.parametrize(
    ("source", "text", "found"),
    [
        ("the orders", "mit den Befehlen", ["Befehl"]),
        ("the order", "der Kundenbefehl", ["Befehl"]),
        ("the order", "die Befehlsliste", ["Befehl"]),
        ("the order", "die Anforderung", []),
        ("the sentence", "der Befehl", []),
        ("the order and the command", "der Auftrag und der Befehl", []),
        ("the memory", "der Arbeitsspeicher", []),
        ("the memory", "der Speicher", ["Speicher"]),
    ],
)
def test_a_forbidden_word_is_found_in_any_form_unless_it_is_wanted(source, text, found):
    terms = [Term("order", ("Auftrag",)), Term("command", ("Befehl",)), Term("memory", ("Arbeitsspeicher",))]
    glossary = Glossary(terms, "en", "de", [Term("order", ("Befehl", "Order")), Term("memory", ("Speicher",))])
    assert forbidden_in(glossary, source, text) == found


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
        assert (exact_parts(memory, [source], None), exact_parts(memory, [source.lower()], None)) == ([target], None)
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
