"""`dynfact update`, with a back end that writes in capitals."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from backends import Identity, resources_of
from programs import assert_refused, dynfact

from dynfact.cli import update as command

PAGE = """# Pumps

Open the valve.

```sh
start  # go
```

## The motor

Start the [motor](a.md) slowly.

Close the lid.
"""


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Its wording is not checked."""
    monkeypatch.chdir(tmp_path)
    backend = Identity(str.upper)
    monkeypatch.setattr(
        command, "_resources", lambda args, language: resources_of(backend, ("en", language), protect=False)
    )
    return backend


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text, indent=2) + "\n")


def read(name):
    return Path(name).read_text()


def edit(name, old, new):
    assert old in read(name)
    write(name, read(name).replace(old, new, 1))


def update(suffix, *more, status=0):
    result = dynfact("update", f"en{suffix}", f"{{lang}}{suffix}", "-s", "en", "-t", "de", *more)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def records():
    return [it for line in read("dynfact.lock").split("\n") if line and "by" in (it := json.loads(line))]


def flag_numbers(monkeypatch):
    backend = Identity(lambda text: text.replace("Wait 25 minutes", "Warte").replace("Save", "Sichern"))
    monkeypatch.setattr(command, "_resources", lambda args, language: resources_of(backend, ("en", language)))


def test_only_what_changed_is_translated_into_each_language(model):
    write("en.json", {"a": "Open", "b": "Close", "c": "Save"})
    update(".json", "fr")
    write("en.json", {"a": "Open", "new": "Print", "c": "Save all"})
    assert (
        "fr.json: out of date: 1 new segment, 1 changed segment, 1 removed"
        in update(".json", "fr", "--check", status=1).stdout
    )
    model.passages.clear()
    update(".json", "fr")
    assert model.seen == ["Print", "Save all"] * 2
    assert read("de.json") == read("fr.json") == '{\n  "a": "OPEN",\n  "new": "PRINT",\n  "c": "SAVE ALL"\n}\n'
    update(".json", "fr", "--check")


def test_a_bundle_keeps_its_own_order_spelling_and_extra_keys():
    write("en.json", {"z": "Open", "menu": {"b": "Close", "a": "Save"}, "k": "Quit"})
    old = '\ufeff{\r\n\t"k": "Ende",\r\n\t"menu": {\r\n\t\t"a": "Sichern",\r\n\t\t"b": "Schlie\\u00dfen"\r\n\t},\r\n'
    old += '\t"own": "Impressum",\r\n\t"z": "Öffnen"\r\n}'
    Path("de.json").write_bytes(old.encode())
    update(".json")
    assert Path("de.json").read_bytes() == old.encode()
    assert {record["by"] for record in records()} == {"person"}
    write("en.json", {"z": "Open", "menu": {"b": "Close", "c": "Print"}, "k": "Quit"})
    update(".json")
    new = old.replace('\t\t"a": "Sichern",\r\n', "").replace('en"\r\n\t}', 'en",\r\n\t\t"c": "PRINT"\r\n\t}')
    assert Path("de.json").read_bytes() == new.encode()


def random_tree(chance, depth=0):
    return {
        name: random_tree(chance, depth + 1) if name > "e" else f"Text {name} {chance.choice('xxxy')}"
        for name in "abcdfg"[: 4 if depth == 2 else 6]
        if name == "c" or chance.random() < 0.6
    }


def in_capitals(tree, chance=None):
    items = chance.sample(list(tree.items()), len(tree)) if chance else tree.items()
    return {name: value.upper() if isinstance(value, str) else in_capitals(value, chance) for name, value in items}


@pytest.mark.parametrize("suffix", [".json", ".yml"])
@pytest.mark.parametrize("seed", range(12))
def test_any_change_of_a_tree_gives_its_translation(suffix, seed):
    import yaml

    chance = random.Random(seed)
    dump = (lambda it: it) if suffix == ".json" else lambda it: yaml.safe_dump(it, sort_keys=False)
    tree = random_tree(chance)
    write(f"de{suffix}", dump(in_capitals(tree, chance if seed % 2 else None)))
    for _ in range(4):
        write(f"en{suffix}", dump(tree))
        update(suffix)
        assert yaml.safe_load(read(f"de{suffix}")) == in_capitals(tree)
        assert read(f"de{suffix}").count("TEXT") == read(f"en{suffix}").count("Text")
        update(suffix, "--check")
        tree = random_tree(chance)


BLOCKS = {
    ".md": ("", ["{}\n\n", "## {}\n\n", "- {}\n\n", "```\ncode\n```\n\n{}\n\n", "See ![{}](a.png) here.\n\n"], ""),
    ".mdx": ("import A from './a'\n\n", ["{}\n\n", '<A title="{}" />\n\n', "<A>\n\n{}\n\n</A>\n\n"], ""),
    ".html": ('<html lang="en"><body>\n', ["<p>{}</p>\n", "<ul><li>{}</li></ul>\n", '<img alt="{}">\n'], "</html>"),
    ".strings": ("", ['"{1}" = "{0}";\n', '\n/* A {1} */\n"{1}" = "{0}";\n'], ""),
    ".txt": ("", ["{}\n", "{}\n\n"], ""),
    ".properties": ("# top\n", ["{1}={0}\n", "# note {1}\n{1} = {0}\n"], ""),
    ".arb": ("{\n", ['  "{1}": "{0}",\n', '  "{1}": "{0}",\n  "@{1}": {{"description": "d"}},\n'], '  "z": "End"\n}'),
    ".xml": (
        "<resources>\n",
        [
            '  <string name="{1}">{0}</string>\n',
            '  <string-array name="{1}">\n    <item>{0}</item>\n  </string-array>\n',
        ],
        "</resources>\n",
    ),
    ".po": (
        'msgid ""\nmsgstr ""\n',
        ['\nmsgid "{}"\nmsgstr ""\n', '\nmsgid "{0}"\nmsgid_plural "{0}s"\nmsgstr[0] ""\n'],
        "",
    ),
    ".xlf": (
        '<xliff version="1.2"><file original="a"><body>\n',
        [
            '<trans-unit id="{1}"><source>{0}</source></trans-unit>\n',
            '<group><trans-unit id="{1}"><source>{0}</source></trans-unit></group>\n',
        ],
        "</body></file></xliff>",
    ),
}


@pytest.mark.parametrize("suffix", BLOCKS)
@pytest.mark.parametrize("seed", range(4))
def test_updating_drafts_gives_what_translating_afresh_does(suffix, seed):
    chance, (opening, blocks, end) = random.Random(seed), BLOCKS[suffix]
    for _ in range(5):
        names = [name for name in ["pump", "valve", "motor", "lid", "hose", "seal"] if chance.random() < 0.7] or ["lid"]
        texts = [
            blocks[(ord(it[0]) + seed) % len(blocks)].format(f"{chance.choice(['A', 'A', 'One'])} {it}", it)
            for it in names
        ]
        write(f"en{suffix}", opening + "".join(texts) + end)
        update(suffix)
        update(suffix, "--check")
        Path(f"fresh{suffix}").unlink(missing_ok=True)
        dynfact("update", f"en{suffix}", f"fresh{suffix}", "-s", "en", "-t", "de")
        assert read(f"de{suffix}") == read(f"fresh{suffix}")


def test_a_persons_edits_to_a_page_are_kept():
    write("en.md", PAGE)
    update(".md")
    edit("de.md", "OPEN THE VALVE.", "Öffnen Sie\ndas _Ventil_.\n\nDas gilt nur in Österreich.")
    edit("de.md", "# go", "# los")
    edit("de.md", "THE MOTOR", "Der Motor")
    before = read("de.md")
    edit("en.md", "## The motor", "Wait a moment.\n\n## The motor")
    edit("en.md", "Close the lid.", "Close the door.")
    update(".md")
    assert read("de.md") == before.replace("## Der", "WAIT A MOMENT.\n\n## Der").replace("LID", "DOOR")
    assert [record["by"] for record in records()] == ["model", "person", "person", "model", "person", "model", "model"]


def test_code_follows_the_source_without_a_model(monkeypatch):
    write("en.md", PAGE)
    update(".md")
    before = read("de.md")
    monkeypatch.setattr(command, "_resources", lambda *_: pytest.fail("a model was loaded"))
    edit("en.md", "start  #", "launch  #")
    edit("en.md", "Open the valve", "Open the\nvalve")
    update(".md", "--check", status=1)
    update(".md")
    assert read("de.md") == before.replace("start  #", "launch  #")


def test_joined_paragraphs_come_apart_only_when_one_changes():
    write("en.md", "Open the valve.\n\nStart the motor.\n\nClose the lid.\n")
    update(".md")
    write("de.md", joined := "Ventil öffnen und Motor starten.\n\nCLOSE THE LID.\n")
    update(".md")
    update(".md", "--check")
    assert read("de.md") == joined
    edit("en.md", "valve", "tap")
    update(".md")
    assert read("de.md") == read("en.md").upper()


def test_a_page_without_a_lock_is_approved_and_completed():
    write(
        "en.md",
        "# Model 7\n\nFill in 20 litres.\n\nNever leave it running at night, whatever else you may do.\n\nWait 90 seconds.\n",
    )
    write("de.md", "# Modell 7\n\nFüllen Sie 20 Liter ein.\n\nWarten Sie 90 Sekunden.\n")
    update(".md")
    assert read("de.md").split("\n\n")[1:] == [
        "Füllen Sie 20 Liter ein.",
        "NEVER LEAVE IT RUNNING AT NIGHT, WHATEVER ELSE YOU MAY DO.",
        "Warten Sie 90 Sekunden.\n",
    ]


def test_approved_text_is_memory_and_a_draft_is_not(model):
    write("en.json", {"a": "Open the valve.", "b": "Close the lid."})
    update(".json")
    edit("de.json", "OPEN THE VALVE.", "Ventil öffnen.")
    update(".json")
    model.change = lambda text: text.replace("e", "3")
    write(
        "en.json",
        {"a": "Open the valve. Then wait.", "b": "Close the lid.", "c": "Close the lid.", "d": "Open the valve."},
    )
    update(".json")
    assert list(json.loads(read("de.json")).values()) == [
        *("Ventil öffnen. Th3n wait.", "CLOSE THE LID.", "Clos3 th3 lid.", "Ventil öffnen.")
    ]
    assert [record["by"] for record in records()] == ["model", "model", "model", "memory"]


@pytest.mark.parametrize("way", ["edit", "de.json:3", "de.json:b", "de.json"])
def test_a_draft_is_flagged_until_it_is_edited_or_accepted(way, monkeypatch):
    flag_numbers(monkeypatch)
    write("en.json", {"a": "Save", "b": "Wait 25 minutes"})
    for _ in range(2):
        assert "de.json:3: number" in update(".json").stdout
    update(".json", "--accept", "de.json:2")
    assert "de.json:3: number" in update(".json", "--check", status=1).stdout
    if way == "edit":
        edit("de.json", "Warte", "25 Minuten warten")
    else:
        update(".json", "--accept", way)
    update(".json", "--check")


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        (".json", '{"n_one": "{{count}} file", "n_other": "{{count}} files"}', ("files", "pages")),
        (".json", '{\n "a": "Open",\n "b": ["One", "Two"]\n}', ('"One"', '"Zero", "One"')),
        (".json", '{\n "a": "Open"\n}', ('\n "a": "Open"\n', "")),
        (".json", "{}", ("{}", '{"a": "Open"}')),
        (".yml", "en:\n  a: Open\n  n:\n    one: A file\n    other: Files\n", ("  a: Open\n", "")),
        (
            ".xml",
            '<resources>\n<plurals name="n">\n<item quantity="one">%d file</item>\n<item quantity="other">%d files</item>\n</plurals>\n</resources>',
            ("</res", '<string name="a">Open</string>\n</res'),
        ),
        (".po", 'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n', ("files", "pages")),
        (
            ".xlf",
            '<xliff version="2.0" srcLang="en"><file id="f"><unit id="a"><segment><source>Open</source></segment></unit></file></xliff>',
            ("<unit", '<unit id="b"><segment><source>Save</source></segment></unit><unit'),
        ),
        (".md", "```\ncode\n```\n", ("code", "more")),
        (
            ".md",
            "---\ntitle: Pumps\n---\n\n| Name | Use |\n|---|---|\n| Lid | Close it |\n",
            ("| Lid", "| Tap | Open it |\n| Lid"),
        ),
        (".md", "(top)=\n# Pumps\n\nOpen it.\n\n## Motors\n\nStart it.\n", ("## Motors", "Wait.\n\n### Motors")),
    ],
)
def test_a_change_of_structure_gives_what_translating_afresh_does_in_russian(suffix, old, new):
    write(f"en{suffix}", old)
    update(suffix, "ru")
    edit(f"en{suffix}", *new)
    update(suffix, "ru")
    update(suffix, "ru", "--check")
    dynfact("update", f"en{suffix}", f"fresh{suffix}", "-s", "en", "-t", "ru")
    assert read(f"ru{suffix}") == read(f"fresh{suffix}")


def test_title_case_is_no_change_but_a_placeholders_capital_is(model):
    write("en.json", {"a": "Read More", "b": "Hello { Name }"})
    write("de.json", {"a": "Mehr lesen", "b": "Hallo { Name }"})
    update(".json")
    write("en.json", {"a": "Read more", "b": "Hello { name }"})
    update(".json")
    assert json.loads(read("de.json"))["a"] == "Mehr lesen"
    assert "{ name }" in read("de.json")


def test_an_xliff_unit_keeps_its_notes_and_its_state_tells_a_draft():
    def file(*units):
        body = "".join(
            f'<trans-unit id="{name}"><source>{source}</source>{rest}</trans-unit>\n' for name, source, rest in units
        )
        return f'<xliff version="1.2"><file original="a" target-language="de"><body>\n{body}</body></file></xliff>'

    done = "a", "Open", '<target state="final">Auf</target><note>Kurz!</note>'
    draft = "b", "Close", '<target state="needs-review-translation">Nah</target>'
    write("de.xlf", file(done, draft, ("c", "Save", "<target>Sichern</target>")))
    write("en.xlf", file(("a", "Open", ""), ("b", "Close", ""), ("c", "Save", "")))
    update(".xlf")
    write("en.xlf", file(("a", "Open", ""), ("b", "Close", "")))
    update(".xlf")
    assert read("de.xlf") == file(done, draft)
    assert [record["by"] for record in records()] == ["person", "model"]


def test_a_lock_of_version_1_opens():
    write("dynfact.lock", (Path(__file__).parents[1] / "stored" / "lock-1.jsonl").read_text())
    write("en.json", {"a": "Save", "b": "Wait 25 minutes", "c": "Close it"})
    write("de.json", {"a": "Sichern", "b": "Warte", "c": "Schließen"})
    write("en.md", "# Title\n\nOpen the **valve**.\n")
    write("de.md", "# Titel\n\nÖffnen Sie das **Ventil**.\n\nNur hier.\n")
    result = update(".json", "--check", status=1)
    assert result.stdout == "de.json: out of date: 1 changed segment\nde.json:3: number: Warte\n"
    assert "1 draft" in result.stderr
    assert "2 segments in 1 file: 0 out of date, 0 drafts, 0 flagged; 1 kept" in update(".md", "--check").stderr


def test_an_edit_is_kept_and_flagged_if_its_source_changed_too():
    write("en.json", {"a": "Open"})
    update(".json")
    write("en.json", {"a": "Open all"})
    write("de.json", {"a": "Öffnen"})
    assert "de.json:2: source-changed: Öffnen" in update(".json").stdout
    update(".json", "--check", status=1)


def test_a_po_file_keeps_its_header_and_comments_and_fuzzy_is_no_memory(model):
    entries = '\n# Kurz!\nmsgid "Open"\nmsgstr "Auf"\n\n#, fuzzy\nmsgid "Close"\nmsgstr "Nah"\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n'
    write("de.po", old := 'msgid ""\nmsgstr "Language: de\\nLast-Translator: Team\\n"\n' + entries)
    write(
        "en.po",
        "".join(
            f'{it}\nmsgstr ""\n\n' for it in ['msgid ""', 'msgid "Open"', 'msgctxt "x"\nmsgid "Close"', 'msgid "Close"']
        ),
    )
    update(".po")
    assert read("de.po") == old.replace("#, fuzzy", '#, fuzzy\nmsgctxt "x"\nmsgid "Close"\nmsgstr "CLOSE"\n\n#, fuzzy')
    edit("de.po", '#, fuzzy\nmsgid "Close"', 'msgid "Close"')
    update(".po")
    assert [record["by"] for record in records()] == ["person", "model", "person"]


def test_a_renamed_page_keeps_its_approved_text_and_unrecorded_edits_are_never_deleted():
    for name in "abc":
        write(f"en/{name}.md", f"Page {name} is here.\n")
    write("de/a.md", "Hier ist Seite a.\n")
    update("")
    write("de/b.md", "Hier ist Seite b.\n")
    Path("en/a.md").rename("en/z.md")
    Path("en/b.md").unlink()
    assert "de/a.md: out of date" in update("", "--check", status=1).stdout
    assert "de/b.md" in update("").stderr
    assert {path.name: path.read_text() for path in Path("de").iterdir()} == {
        "b.md": "Hier ist Seite b.\n",
        "c.md": "PAGE C IS HERE.\n",
        "z.md": "Hier ist Seite a.\n",
    }
    update("", "--check", status=1)
    Path("de/b.md").unlink()
    update("", "--check")


def test_drafts_stay_drafts_when_source_and_target_are_moved_together():
    write("en/a.md", "Open the valve.\n\nClose the lid.\n")
    update("")
    for language in ("en", "de"):
        Path(language, "a.md").rename(Path(language, "b.md"))
    edit("de/b.md", "CLOSE THE LID.", "Deckel zu.")
    update("")
    assert [record["by"] for record in records()] == ["model", "person"]


def test_translations_inside_the_source_folder_are_no_sources():
    write("docs/a.md", "Open.\n")
    for language in ["de", "fr", "de"]:
        assert dynfact("update", "docs", "docs/{lang}", "-s", "en", "-t", language).returncode == 0
    assert sorted(map(str, Path("docs").rglob("*.md"))) == ["docs/a.md", "docs/de/a.md", "docs/fr/a.md"]


@pytest.mark.parametrize("writes", range(5))
def test_a_kill_at_any_write_leaves_no_draft_approved(writes, monkeypatch):
    write("en/a.md", "Open the valve.\n")
    write("de/a.md", "Ventil öffnen.\n")
    write("en/b.md", "Start the motor.\n")
    update("")
    write("en/a.md", "Wait.\n\nOpen the valve.\n")
    write("en/b.md", "Stop the motor.\n")
    left, replace = iter(range(writes)), Path.replace

    def killed(self, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", killed)
        update("", status=130)
    update("")
    assert (read("de/a.md"), read("de/b.md")) == ("WAIT.\n\nVentil öffnen.\n", "STOP THE MOTOR.\n")
    assert [record["by"] for record in records()] == ["model", "person", "model"]


def test_an_edit_during_the_update_is_not_overwritten(model):
    write("en.json", {"a": "Open", "b": "Close"})
    write("de.json", {"a": "Auf"})
    model.change = lambda text: write("de.json", {"a": "Öffnen"}) or text
    assert "changed during the update" in update(".json", status=2).stderr
    assert json.loads(read("de.json")) == {"a": "Öffnen"}


def merged_with_git(name, versions):
    for side, version in zip(["base", "ours", "theirs"], versions, strict=True):
        write(side, version[name])
    done = subprocess.run(["git", "merge-file", "-p", "ours", "base", "theirs"], capture_output=True, text=True)
    write(name, done.stdout)
    return done.returncode


def branches(*changes):
    def state():
        return {name: read(name) for name in ["en.md", "de.md", "dynfact.lock"]}

    write("en.md", "Open the valve.\n\nStart the motor.\n")
    update(".md")
    versions = [state()]
    for change in changes:
        for name, text in versions[0].items():
            write(name, text)
        edit("en.md", *change)
        update(".md")
        versions.append(state())
    return versions


def test_changes_to_neighbours_merge_without_a_conflict():
    versions = branches(("valve", "tap"), ("motor", "pump"))
    assert [merged_with_git(name, versions) for name in versions[0]] == [0, 0, 0]
    update(".md", "--check")


def test_a_conflict_in_the_lock_is_resolved_by_what_the_target_holds(model):
    versions = branches(("valve", "tap"), ("valve", "door"))
    assert merged_with_git("dynfact.lock", versions) == 1
    assert "merge conflicts" in update(".md", "--check", status=1).stdout
    update(".md")
    assert read("dynfact.lock") == versions[2]["dynfact.lock"]


def test_nothing_to_do_needs_no_torch_and_writes_nothing():
    write("en.json", {"a": "Open"})
    update(".json")
    write("pairs.tsv", "Open\tAuf\n")
    stamps = [Path(name).stat().st_ino for name in ("de.json", "dynfact.lock")]
    script = """import sys
from dynfact.cli.main import main
for command in ["update en.json de.json", "update en.json de.json --check", "check en.json de.json --report r.html", "count en.json --memory pairs.tsv"]:
    assert main([*command.split(), "-s", "en", "-t", "de"]) == 0
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert stamps == [Path(name).stat().st_ino for name in ("de.json", "dynfact.lock")]


def test_mistakes_are_refused():
    write("en.json", {"a": "Open"})
    write("en.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    languages = "-s", "en", "-t", "de"
    assert_refused(dynfact("update", "en.json", "de.json", *languages, "fr"), "{lang}")
    assert_refused(dynfact("update", "en.json", "en.json", *languages), "overwrite the input")
    assert_refused(dynfact("update", "en.srt", "de.srt", *languages), "in place")
    assert_refused(dynfact("update", "en.json", "de.json", *languages, "--accept", "de.json:9"), "de.json:9")
    update(".json")
    assert_refused(dynfact("update", "en.json", "de.json", "-s", "en", "-t", "fr"), "de.json", "into de")
    write("other.json", {"b": "Close"})
    assert_refused(dynfact("update", "other.json", "de.json", *languages), "translation of en.json")
    write("de.json", "{")
    assert_refused(dynfact("update", "en.json", "de.json", *languages), "de.json, line 1")
    edit("dynfact.lock", '"version": 1', '"version": 2')
    assert_refused(dynfact("update", "en.json", "de.json", *languages), "upgrade")
