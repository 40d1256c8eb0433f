"""The store on disk, its command, and the files that go in and out."""

import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
from backends import exact_parts

from dynfact.cli import memory as command
from dynfact.errors import DynfactError
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.indexing import Indexer
from dynfact.memory.store_file import open_to_write
from dynfact.memory.translation_memory import open_memory
from dynfact.text.diff import NearMatch
from dynfact.text.markup import spell

PAIR = ("en", "de")
LANGUAGES = ["-s", "en", "-t", "de"]
RICH = """<tu tuid="7" creationdate="20200101T000000Z" creationid="Åsa" x:state="final">
  <note>Asked the client &amp; waited</note><prop type="x-job">42</prop>
  <tuv xml:lang="en-GB"><seg>Open the <bpt i="1" x="1">&lt;b></bpt>red<ept i="1">&lt;/b></ept> door. Then <ph x="2">%s</ph> leaves.</seg></tuv>
  <tuv xml:lang="fr"><seg><![CDATA[Ouvrez </tu> la porte.]]></seg></tuv>
  <tuv xml:lang="de-AT" changedate="20210101T000000Z" changeid="Bo"><seg>Öffne die <bpt i="5" x="1">&lt;b></bpt>rote<ept i="5">&lt;/b></ept> Tür. Dann geht <ph x="2">%s</ph>.</seg></tuv>
</tu>"""


def unit(source, target, attributes=""):
    return (
        f'<tu{attributes}><tuv xml:lang="en"><seg>{source}</seg></tuv><tuv xml:lang="de"><seg>{target}</seg></tuv></tu>'
    )


def tmx(*units, prologue=""):
    header = '<header creationid="Cy" srclang="en"><note>Ours</note></header>'
    return f'{prologue}<tmx version="1.4" xmlns:x="urn:x">{header}<body>\n' + "\n".join(units) + "\n</body></tmx>\n"


def write(name, text, encoding="utf-8"):
    Path(name).write_text(text, encoding=encoding)
    return name


def exact(source, text):
    memory = open_memory([source], PAIR) if isinstance(source, str) else source
    return (parts := exact_parts(memory, [text], None)) and spell(parts)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        command.add_arguments(parser := ArgumentParser())
        assert command.run(parser.parse_args(arguments)) == 0
        return capsys.readouterr().out.splitlines()

    return run


@pytest.fixture
def store(run):
    run("add", "store", write("first.tsv", "Go home.\tGeh heim.\n"), *LANGUAGES)
    return "store"


@pytest.mark.parametrize("name", ["m.tmx", "m.tmx.gz", "m.tsv", "m", "m.en", "m.de"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_kind_of_file_works_alone_and_in_a_store(run, name, encoding):
    source, target = "Open the red door now.", "Öffne jetzt die rote Tür."
    write("m.tmx", tmx(unit("Open the red\n   door now.", target)).replace("\n", "\r\n"), encoding)
    Path("m.tmx.gz").write_bytes(gzip.compress(Path("m.tmx").read_bytes()))
    write("m.tsv", f"{source}\tAlt.\n{source}\t{target}\n", encoding)
    write("m.en", source, encoding)
    write("m.de", target, encoding)
    run("add", "store", name, *LANGUAGES)
    assert exact(name, source) == exact("store", source) == target


def test_parallel_text_may_mark_documents_but_must_line_up(run):
    write("m.en", "<d>\nGo.\n<d>\nStay.\n")
    write("m.de", "<d>\nGeh.\n<d>\nBleib.\n")
    assert (len(open_memory(["m"], PAIR)), exact("m", "Stay.")) == (2, "Bleib.")
    write("m.en", "Go.\nStay.\nSit.\n")
    write("m.de", "Geh.\nSitz.\n")
    with pytest.raises(DynfactError, match="has 3 lines but"):
        open_memory(["m"], PAIR)


def test_tmx_goes_in_and_out_without_loss(run, monkeypatch):
    monkeypatch.setattr("dynfact.formats.files.CHUNK_SIZE", 120)  # so that units straddle chunks
    write(
        "a.tmx",
        tmx(RICH, f"<!-- {unit('No', 'Nein')} -->", unit("Yes", "Ja", ' tuid="1"'), unit("Yes", "Ja", ' tuid="2"')),
    )
    run("add", "store", "a.tmx", write("b.tsv", "Use <b> & go\tNimm <b> & geh\n"), *LANGUAGES)
    assert run("export", "store", "out.tmx") == ["out.tmx: 4 exported"]
    before, after = (ElementTree.parse(name) for name in ("a.tmx", "out.tmx"))
    units = [list(map(ElementTree.tostring, tree.iter("tu"))) for tree in (before, after)]
    assert list(map(bytes.strip, units[0])) == list(map(bytes.strip, units[1][:3]))
    assert (after.find("header").get("creationid"), after.findtext("header/note")) == ("Cy", "Ours")
    assert exact("out.tmx", "Use <b> & go") == "Nimm <b> & geh"
    assert run("add", "store", "out.tmx", "a.tmx", *LANGUAGES) == [
        "out.tmx: 0 added, 4 already there, 0 skipped",
        "a.tmx: 0 added, 3 already there, 0 skipped",
    ]


def test_the_newer_entry_wins_by_date_and_else_by_order(run):
    dated = [unit("Go.", "Neu.", ' changedate="20240101T000000Z"'), unit("Go.", "Alt.", ' creationdate="2019-05-01"')]
    run("add", "store", write("a.tmx", tmx(*dated)), *LANGUAGES)
    assert exact("a.tmx", "Go.") == exact("store", "Go.") == "Neu."
    run("add", "store", write("b.tsv", "Go.\tZuletzt.\n"), "a.tmx", *LANGUAGES)
    run("export", "store", "out.tmx")
    assert exact("store", "Go.") == exact("out.tmx", "Go.") == "Zuletzt."


def test_a_bad_unit_is_skipped_and_counted_with_its_line(run, caplog):
    bad = [
        unit("R & D", "x"),
        unit("Empty", ""),
        '<tu><tuv xml:lang="en"><seg>Alone</seg></tuv></tu>',
        unit("a", "b")[:-5],
    ]
    write("a.tmx", tmx(bad[0], unit("One", "Eins"), *bad[1:], unit("Two", "Zwei")))
    assert run("add", "store", "a.tmx", *LANGUAGES) == ["a.tmx: 2 added, 0 already there, 4 skipped"]
    assert [message.partition(":")[0] for message in caplog.messages] == [
        f"a.tmx, line {line}" for line in (2, 4, 5, 6)
    ]


def test_entities_are_neither_expanded_nor_fetched(run):
    write("own.txt", "fetched")
    prologue = '<!DOCTYPE tmx [<!ENTITY inner "expanded"><!ENTITY outer SYSTEM "own.txt">]>'
    write("a.tmx", tmx(unit("A", "&inner;"), unit("B", "&outer;"), unit("C", "&#228;&amp;"), prologue=prologue))
    assert [exact("a.tmx", text) for text in "ABC"] == [None, None, "ä&"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tmx(unit("One", "Eins"), unit("Two", "Zwei"))[:-30], "cut short"),
        (tmx(unit("One", "Un").replace('"de"', '"fr"')), "its languages are en, fr"),
        ("<html></html>", "is not TMX"),
        ("", "empty"),
    ],
)
def test_a_bad_file_leaves_the_store_as_it_was(run, store, text, cause):
    files = write("good.tsv", "Three\tDrei\n"), write("bad.tmx", text)
    for name in (store, "new"):
        with pytest.raises(DynfactError, match=cause):
            run("add", name, *files, *LANGUAGES)
    assert len(open_memory([store], PAIR)) == 1
    assert not list(Path().glob("new*"))


def test_a_killed_import_leaves_the_store_as_it_was(run, store):
    script = """
import os, pathlib, signal
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.indexing import Indexer
from dynfact.memory.store_file import open_to_write
with open_to_write(pathlib.Path("store"), ("en", "de")) as connection:
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("PRAGMA cache_spill = 1")
    Indexer(connection).add(MemoryEntry(["Go home."], [f"Falsch {number}."]) for number in range(2000))
    os.kill(os.getpid(), signal.SIGKILL)"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    assert subprocess.run([sys.executable, "-c", script], env=environment, check=False).returncode == -9
    assert Path("store-journal").stat().st_size > 0
    assert (len(open_memory([store], PAIR)), exact(store, "Go home.")) == (1, "Geh heim.")
    assert run("add", store, write("b.tsv", "Stay.\tBleib.\n"), *LANGUAGES) == [
        "b.tsv: 1 added, 0 already there, 0 skipped"
    ]


def test_readers_work_during_a_write_and_see_it_when_it_ends(store):
    early = open_memory([store], PAIR)
    assert early.frequency("home") == 1
    with open_to_write(Path(store), PAIR) as connection:
        connection.execute("PRAGMA cache_size = 1")
        Indexer(connection).add(MemoryEntry(["Go home."], [f"Neu {number}."]) for number in range(500))
        late = open_memory([store], PAIR)
        assert exact(early, "Go home.") == exact(late, "Go home.") == "Geh heim."
    assert exact(early, "Go home.") == exact(late, "Go home.") == "Neu 499."
    assert early.frequency("home") == 501


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_store_is_written_without_shared_memory_even_if_it_was_left_with_that(store, has_reader):
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    reader = open_memory([store], PAIR) if has_reader else store
    with open_to_write(Path(store), PAIR) as connection:
        Indexer(connection).add([MemoryEntry(["Stay."], ["Bleib."])])
        assert sorted(path.name for path in Path().glob("store*")) == ["store", "store-journal"]
    assert (exact(reader, "Go home."), exact(reader, "Stay.")) == ("Geh heim.", "Bleib.")


def test_a_store_is_one_file_and_opens_read_only(store):
    assert list(Path().glob("store*")) == [Path(store)]
    Path("shelf").mkdir()
    copy = Path(shutil.copy(store, "shelf/a ?#% store"))
    copy.chmod(0o444)
    copy.parent.chmod(0o555)
    assert exact(str(copy), "Go home.") == "Geh heim."
    assert (list(copy.parent.iterdir()), copy.read_bytes()) == ([copy], Path(store).read_bytes())
    copy.parent.chmod(0o755)


def test_a_wrong_entry_is_found_and_removed(run, store):
    run(
        "add", store, write("b.tsv", "Go home. Stay there.\tKauf Brot. Bleib dort.\nGo home.\tKauf Brot.\n"), *LANGUAGES
    )
    found = [line.split("\t") for line in run("search", store, "Go home.")]
    assert [row[:2] for row in found] == [["3", "100%"], ["1", "100%"], ["2", "100%"]]
    assert run("search", store, "kauf brot", "--top", "1") == ["3\t-\tGo home.\tKauf Brot."]
    with pytest.raises(DynfactError, match="no entry 9"):
        run("remove", store, "3", "9")
    assert exact(store, "Go home.") == "Kauf Brot."
    assert run("remove", store, "2", "3") == ["store: 2 removed"]
    memory = open_memory([store], PAIR)
    assert memory.matches("Go home. Stay there.", 5) == [NearMatch("Go home.", "Geh heim.", 50)]
    assert (len(memory), memory.frequency("stay"), memory.with_phrase(["stay"], 3)) == (1, 0, [])


def test_other_pairs_versions_and_files_are_refused_and_left_alone(run, store):
    with pytest.raises(DynfactError, match="for en to de, not en to fr"):
        open_memory([store], ("en", "fr"))
    with closing(sqlite3.connect("other.db")) as connection:
        connection.execute("CREATE TABLE notes (text)")
    Path("damaged").write_bytes(Path(store).read_bytes()[:5000])
    shutil.copy(store, "newer")
    with closing(sqlite3.connect("newer")) as connection, connection:
        connection.execute("UPDATE about SET value = 2 WHERE name = 'version'")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, cause in [
        (["add", store, "first.tsv", "-s", "de", "-t", "en"], "for en to de, not de to en"),
        (["add", "newer", "first.tsv", *LANGUAGES], "upgrade dynfact"),
        (["search", "newer", "Go"], "upgrade dynfact"),
        (["add", "first.tsv", "first.tsv", *LANGUAGES], "not a dynfact memory store"),
        (["add", "other.db", "first.tsv", *LANGUAGES], "not a dynfact memory store"),
        (["search", "damaged", "Go"], "cannot use the store damaged"),
        (["remove", "absent", "1"], "cannot read the store absent"),
        (["export", store, store], "would be lost"),
    ]:
        with pytest.raises(DynfactError, match=cause):
            run(*arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_a_store_of_version_1_opens_whole(run):
    """The sample is never regenerated."""
    with closing(sqlite3.connect("old")) as connection:
        connection.executescript((Path(__file__).parents[1] / "stored/memory-1.sql").read_text(encoding="utf-8"))
    memory = open_memory(["old"], PAIR)
    assert exact(memory, "Then {name} leaves.") == "Dann geht {name}."
    assert memory.matches("Open the blue door.", 1) == [NearMatch("Open the red door.", "Öffne die rote Tür.", 80)]
    assert (len(memory), memory.with_phrase(["go", "home"], 1)) == (2, [("Go home.", "Geh heim.")])
    run("export", "old", "out.tmx")
    assert RICH in Path("out.tmx").read_text(encoding="utf-8")
    run("remove", "old", "1")
    assert memory.matches("Open the blue door.", 1) == []


def in_varieties(*units):
    """Each is a source, a language and a translation."""
    return write("m.tmx", tmx(*(unit(source, target).replace('"de"', f'"{tag}"') for source, tag, target in units)))


def test_a_memory_keeps_to_its_script(run):
    path = in_varieties(("Software", "zh-CN", "软件"), ("Software", "zh-TW", "軟體"), ("Mouse", "zh-Hant", "滑鼠"))
    for tag, expected in [("zh-Hans", ["软件", None]), ("zh", ["软件", None]), ("zh_HK", ["軟體", "滑鼠"])]:
        memory = open_memory([path], ("en", tag))
        assert [exact(memory, text) for text in ("Software", "Mouse")] == expected
    with pytest.raises(DynfactError, match="its languages are en, sr-cyrl"):
        open_memory([in_varieties(("Mouse", "sr-Cyrl", "Миш"))], ("en", "sr-Latn"))


def test_another_region_only_fills_in_what_a_memory_lacks(run):
    units = [("Screen", "pt-BR", "Tela"), ("Screen", "pt-PT", "Ecrã"), ("Screen", "pt", "Ecrã"), ("Yes", "pt", "Sim")]
    units += [("Mouse", "pt-BR", ""), ("Mouse", "pt-PT", "Rato")]
    for order in (units, units[::-1]):
        memory = open_memory([in_varieties(*order)], ("en", "pt-BR"))
        assert [exact(memory, text) for text in ("Screen", "Yes", "Mouse")] == ["Tela", "Sim", "Rato"]


def test_a_store_that_names_no_script_is_read_for_any_but_takes_no_other(run, caplog):
    table = write("m.tsv", "Software\t軟體\n")
    for tag in ("zh", "zh-TW"):
        run("add", tag, table, "-s", "en", "-t", tag)
    assert exact(open_memory(["zh-TW"], ("eng", "zh-Hant")), "Software") == "軟體"
    assert not caplog.text
    assert exact(open_memory(["zh"], ("en", "zh-TW")), "Software") == "軟體"
    assert "may be in another script" in caplog.text
    with pytest.raises(DynfactError, match="for en to zh-TW, not en to zh-Hans"):
        open_memory(["zh-TW"], ("en", "zh-Hans"))
    with pytest.raises(DynfactError, match="for en to zh, not en to zh-TW"):
        run("add", "zh", table, "-s", "en", "-t", "zh-TW")


@pytest.mark.parametrize(("locale", "tag"), [("pt_BR", "pt-BR"), ("sr_RS@latin", "sr-Latn-RS")])
def test_tmx_is_written_with_language_tags(run, locale, tag):
    theirs = unit("Yes", "Sim", ' tuid="1"').replace('"de"', f'"{locale}"').replace('"de-DE"', f'"{locale}"')
    run("add", "store", write("a.tmx", tmx(theirs)), write("b.tsv", "Go on\tVai\n"), "-s", "en_US", "-t", locale)
    run("export", "store", "out.tmx")
    variants = ElementTree.parse("out.tmx").iterfind(".//tuv[2]")
    assert [it.get("{http://www.w3.org/XML/1998/namespace}lang") for it in variants] == [tag, tag]
    assert "en_US" not in Path("out.tmx").read_text()
