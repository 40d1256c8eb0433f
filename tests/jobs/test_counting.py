"""`dynfact count`."""

import pytest
from backends import Identity, parse, resources_of
from programs import dynfact

from dynfact.jobs.report import Report
from dynfact.jobs.translating import translate_files
from dynfact.memory.translation_memory import open_memory

MEMORY = "Open the valve of the big pump.\tÖffnen Sie das Ventil der großen Pumpe.\nClose the lid.\tDeckel zu.\n"
LINES = [
    "Close the **lid**.",
    "Open the valve of the small pump.",
    "Close the lid. Then wait a while.",
    "Open the valve of the big pump. Close the lid.",
    "Something else entirely",
]


@pytest.fixture
def memory(tmp_path):
    (path := tmp_path / "memory.tsv").write_text(MEMORY)
    return path


def count(*args):
    result = dynfact("count", *args, "-s", "en", "-t", "de")
    assert result.returncode == 0, result.stderr
    rows = (line.rsplit(maxsplit=2) for line in result.stdout.splitlines()[1:])
    return {name: (int(segments), int(words)) for name, segments, words in rows}


def test_the_bands_are_those_of_a_translations_report(tmp_path, memory):
    (path := tmp_path / "a.md").write_text("\n\n".join(LINES))
    resources = resources_of(Identity(), memory=open_memory([memory], ("en", "de")))
    ((_, _, records),) = translate_files(resources, [parse(path)])
    counted = count(path, "--memory", memory)
    assert counted["100%"] == (2, 13)
    assert Report({}, records).words_by_match().items() <= {name: it[1] for name, it in counted.items()}.items()


def test_repetitions_are_counted_apart_across_files_unless_the_memory_has_them(tmp_path, memory):
    (folder := tmp_path / "docs").mkdir()
    for name in "ab":
        (folder / f"{name}.txt").write_text("Close the lid.\n\nSomething else\n")
    counted = count(folder, "--memory", memory)
    assert [counted[it] for it in ("100%", "no match", "repetitions", "total")] == [(2, 6), (1, 2), (1, 2), (4, 10)]
    assert count(folder)["repetitions"] == (2, 5)


def test_what_a_file_has_translated_is_no_work_and_is_memory(tmp_path):
    (path := tmp_path / "de.po").write_text('msgid "Open"\nmsgstr "Auf"\n\nmsgctxt "x"\nmsgid "Open"\nmsgstr ""\n')
    counted = count(path)
    assert counted["had a translation"] == counted["100%"] == (1, 1)
