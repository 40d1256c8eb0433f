"""A plain memory's index, and a word list, are kept for the next run: privately, within bounds, and never stale."""

import os
import stat

import pytest

from dynfact import caching
from dynfact.languages import word_lists
from dynfact.memory import cached, files
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.translation_memory import open_memory
from dynfact.memory.upkeep import add_to_store

PAIR = ("en", "de")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DYNFACT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cached, "LEAST_BYTES", 0)
    return tmp_path / "cache"


@pytest.fixture
def readings(monkeypatch):
    paths, entries = [], files.MemoryFile.entries
    monkeypatch.setattr(files.MemoryFile, "entries", lambda file: paths.append(file.path) or entries(file))
    return paths


def corpus(tmp_path, name="old", translation="Das Haus ist rot."):
    (tmp_path / f"{name}.en").write_text("The house is red.\nA lost line.\n")
    (tmp_path / f"{name}.de").write_text(f"{translation}\n\n")
    return tmp_path / name


def best(path, pair=PAIR):
    return open_memory([path], pair).matches("The house is red!", 1)[0].target


def test_a_second_run_reads_nothing_and_gives_the_same_warnings(tmp_path, folder, readings, caplog):
    path = corpus(tmp_path)
    assert [best(path), best(path)] == ["Das Haus ist rot."] * 2
    assert readings == [path]
    assert caplog.messages == [f"{path}, line 2: skipping a unit that has no translation"] * 2
    assert [stat.S_IMODE(it.stat().st_mode) for it in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_a_change_that_keeps_size_and_date_is_noticed_and_replaces_the_old_index(tmp_path, folder):
    best(path := corpus(tmp_path))
    before = (tmp_path / "old.de").stat()
    corpus(tmp_path, translation="Ein Haus ist rot.")
    os.utime(tmp_path / "old.de", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert best(path) == "Ein Haus ist rot."
    assert len(list(folder.iterdir())) == 1


def test_each_direction_of_a_table_has_its_own_index(tmp_path, folder):
    (path := tmp_path / "table.tsv").write_text("en\tde\nThe house is red.\tThe house is rot.\n")
    assert [best(path), best(path, ("de", "en"))] == ["The house is rot.", "The house is red."]


def test_another_release_indexes_anew(tmp_path, folder, readings, monkeypatch):
    best(path := corpus(tmp_path))
    monkeypatch.setattr(cached, "_code_digest", lambda: "other")
    best(path)
    assert len(readings) == 2


def test_a_file_that_changes_while_it_is_read_is_not_kept(tmp_path, folder, monkeypatch):
    path, entries = corpus(tmp_path), files.MemoryFile.entries
    monkeypatch.setattr(files.MemoryFile, "entries", lambda it: corpus(tmp_path, "old", "Neu.") and entries(it))
    best(path)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("kept_bytes", [0, 50, 5000])
def test_an_index_that_is_cut_short_is_made_again(tmp_path, folder, readings, kept_bytes):
    best(path := corpus(tmp_path))
    (index,) = folder.iterdir()
    os.truncate(index, kept_bytes)
    assert [best(path), best(path)] == ["Das Haus ist rot."] * 2
    assert len(readings) == 2


@pytest.mark.parametrize("reason", ["small", "switched off", "shared folder", "no folder", "too large"])
def test_a_memory_works_where_nothing_is_kept(tmp_path, folder, monkeypatch, reason):
    if reason == "small":
        monkeypatch.setattr(cached, "LEAST_BYTES", 1000)
    elif reason == "switched off":
        monkeypatch.setenv("DYNFACT_CACHE", "")
        monkeypatch.chdir(tmp_path)
    elif reason == "shared folder":
        folder.mkdir()
        folder.chmod(0o777)
    elif reason == "no folder":
        folder.touch()
    else:
        monkeypatch.setattr(caching, "MOST_BYTES", 1000)
    assert best(corpus(tmp_path)) == "Das Haus ist rot."
    assert not list(tmp_path.rglob("*.dynfact-cache"))


def test_what_was_used_longest_ago_makes_room_and_other_files_stay(tmp_path, folder, readings, monkeypatch):
    first, second, third = (corpus(tmp_path, name) for name in "abc")
    best(first)
    monkeypatch.setattr(caching, "MOST_BYTES", 2 * next(folder.iterdir()).stat().st_size)
    best(second)
    (folder / "notes.txt").touch()
    for path in folder.iterdir():
        os.utime(path, (path.stat().st_mtime - 60,) * 2)
    for path in (first, third, first, second):
        best(path)
    assert readings == [first, second, third, second]
    assert (folder / "notes.txt").exists()


def test_what_has_long_been_idle_is_removed(tmp_path, folder):
    best(corpus(tmp_path, "a"))
    os.utime(idle := next(folder.iterdir()), (0, 0))
    best(corpus(tmp_path, "b"))
    assert not idle.exists()


def test_a_cached_word_list_answers_as_the_loaded_one(folder):
    loaded, kept = (word_lists.word_tables.__wrapped__("ms") for _ in range(2))
    assert type(loaded) is not type(kept)
    assert len(kept.lemmas) == len(loaded.lemmas) > 1000
    assert dict(kept.lemmas) == dict(loaded.lemmas)
    assert dict(kept.forms) == loaded.forms
    assert kept.lemmas.get("no such word") is None


def test_an_open_store_forgets_its_answers_when_it_is_written_to(tmp_path):
    def answers():
        return [match.target for match in memory.matches("A red house", 2)], memory.with_phrase(["red", "house"], 2)

    add_to_store(store := tmp_path / "store", PAIR, [MemoryEntry(["A red house."], ["Alt."])])
    memory = open_memory([store], PAIR)
    assert answers() == (["Alt."], [("A red house.", "Alt.")])
    add_to_store(store, PAIR, [MemoryEntry(["A red house."], ["Neu."]), MemoryEntry(["The big red house"], ["Groß"])])
    assert answers() == (["Neu.", "Groß"], [("A red house.", "Neu."), ("The big red house", "Groß")])
