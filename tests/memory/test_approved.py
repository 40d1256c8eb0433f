"""An approved translation stays with its key or its place, however it reaches a job."""

import codecs
import json
import random
import re
from pathlib import Path

import pytest
from backends import Identity
from catalogues import Shouting
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import dynfact
from serving import known
from word_files import package, paragraph, run

from dynfact import DynfactError
from dynfact.memory.previous import Previous


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(**files):
    """`old_de_po` is `old.de.po`."""
    for name, content in files.items():
        Path(name.replace("_", ".")).write_bytes(content if isinstance(content, bytes) else content.encode())


def translate(name, target="de", **options):
    report = known(Shouting(), target, **options).translate_file(name)
    return report.text, [segment["flags"] for document in report.documents for segment in document["segments"]]


def each(template, texts, joint=""):
    return joint.join(template.format(text=text, n=n, s=n + 10) for n, text in enumerate(texts, start=1))


CUE = "00:00:{s}.000 --> 00:00:{s}.900\n{text}\n\n"
FORMATS = {
    "a.txt": lambda texts: each("{text}\n", texts),
    "a.md": lambda texts: each("## {text}\n\n- *{text}* ![{text}](a.png)\n\n", texts),
    "a.html": lambda texts: each('<p title="{text}"><b>{text}</b> &amp; <img alt="{text}"> go</p>\n', texts),
    "a.srt": lambda texts: each("{n}\n" + CUE.replace(".", ","), texts),
    "a.vtt": lambda texts: "WEBVTT\n\n" + each(CUE, texts),
    "a.xlf": lambda texts: "<xliff><file><body>" + each('<trans-unit id="{n}"><source><g id="1">{text}</g> &amp; go</source></trans-unit>', texts) + "</body></file></xliff>",
    "a.po": lambda texts: each('#, c-format\nmsgctxt "k{n}"\nmsgid "{text} %s 5%%"\nmsgstr ""\n\n', texts),
    "a.json": lambda texts: "{\n" + each('"k{n}": "{text}"', texts, ",\n") + "}",
    "a.yaml": lambda texts: each("k{n}: '{text}'\n", texts),
    "a.properties": lambda texts: each("k{n}={text} {{0}}\n", texts),
    "a.strings": lambda texts: each('"k{n}" = "{text} %@";\n', texts),
    "a.mdx": lambda texts: each('<Tab label="{text}">\n  {text} {{a.b}} \\{{ go\n</Tab>\n', texts),
    "a.xml": lambda texts: "<resources>" + each('<string name="k{n}"><b>{text}</b> %1$s</string>', texts) + "</resources>",
    "a.jsonl": lambda texts: each('{{"source": "{text}"}}\n', texts),
    "a.sgm": lambda texts: '<srcset><doc docid="1">' + each('<seg id="{n}">{text}</seg>\n', texts) + "</doc></srcset>",
    "wmt.xml": lambda texts: '<dataset><doc id="1"><src lang="en"><p>' + each('<seg id="{n}">{text} &amp; go</seg>', texts) + "</p></src></doc></dataset>",
    "tags.en": lambda texts: "<url>x</url>\n<talkid>1</talkid>\n" + each("{text}\n", texts),
    "wrapped.txt": lambda texts: each("{text} and the line\ngoes on here.\n\n", texts),
    "a.docx": lambda texts: package("".join(paragraph(run(text)) for text in texts)),
}  # fmt: skip
TEXTS = ["Open", "Close", "Open the door.", "It is late. Go home.", "He said that he would", "come back in the spring."]


class Moody(Identity):
    """Never translates a text in the same way twice."""

    def __init__(self, seed):
        super().__init__()
        self.chance = random.Random(seed)

    def change(self, text):
        return codecs.encode(text, "rot13").replace("r", self.chance.choice("äöüéèàâêîôû"))


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=12)
@given(texts=st.lists(st.sampled_from(TEXTS), min_size=1, max_size=8), seed=st.integers(0, 99))
def test_an_unchanged_source_gets_its_old_translation_back(name, texts, seed):
    Path(name).write_bytes(content if isinstance(content := FORMATS[name](texts), bytes) else content.encode())
    format = "wrapped" if name.startswith("wrapped") else None
    old, new = Path(f"old-{name}"), Path(f"new-{name}")
    known(Moody(seed)).translate_file(name, old, format=format, overwrite=True)
    if name in ("a.po", "a.xlf"):  # a person approves it
        old.write_bytes(old.read_bytes().replace(b"fuzzy, ", b"").replace(b"needs-review-translation", b"final"))
    model = Shouting()
    known(model, previous=[name, old, *filter(None, [format])]).translate_file(name, new, format=format)
    expected = old.read_bytes()
    if name == "a.xlf":
        assert known(previous=[name, new]).translate_file(name).text.encode() == new.read_bytes()
        first, second = (Previous(Path(name), it, ("en", "de")).entries for it in (old, new))
        assert [repr(it.target) for it in first] == [repr(it.target) for it in second]
    else:
        assert new.read_bytes() == expected
    assert model.seen == []


HEADER = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
APPROVED = [
    ('msgctxt "button"\nmsgid "Open"\nmsgstr "{}"\n', ["Öffnen"]),
    ('msgctxt "shop"\nmsgid "Open"\nmsgstr "{}"\n', ["Geöffnet"]),
    ('msgid "Open"\nmsgstr "{}"\n', ["Offen"]),
    ('#, c-format\nmsgid "%d sheep"\nmsgid_plural "%d sheep"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\n', ["Ein Schaf", "%d Schafe"]),
    ('#, c-format\nmsgid "%s has %d%%"\nmsgstr "{}"\n', ["%2$d %% hat %1$s "]),
    ('msgid "Use the git log --all of the tree\\n"\nmsgstr "{}"\n', ["Use the git log --all of the tree\\n"]),
    ('msgid "_Quit at 3 pm"\nmsgstr "{}"\n', ["Um 15 Uhr _beenden"]),
]  # fmt: skip


@pytest.mark.parametrize("way", ["previous", "memory", "store", "tmx", "worksheet"])
def test_a_string_keeps_its_own_text_and_stays_approved(way):
    approved = HEADER + "\n".join(entry.format(*texts) for entry, texts in APPROVED)
    save(old_po=approved, new_po=HEADER + "\n".join(entry.format("", "") for entry, _ in APPROVED))
    save(first_tsv="Open\tAufmachen\n")
    dynfact("memory", "add", "a.store", "old.po", "-s", "en", "-t", "de")
    dynfact("memory", "export", "a.store", "a.tmx")
    if way == "worksheet":
        (sheet := known(memory="a.store").open_file(Path("new.po").read_bytes(), "new.po")).translate()
        reopened = known().open_file(Path("new.po").read_bytes(), "new.po")
        for row, saved in zip(reopened.rows, sheet.rows, strict=True):
            row.restore_draft(json.loads(json.dumps(saved.saved_draft())))
        assert sheet.write().decode() == reopened.write().decode() == approved
        return
    memory = ["first.tsv", {"memory": "old.po", "store": "a.store"}.get(way, "a.tmx")]
    options = {"previous": ["new.po", "old.po"]} if way == "previous" else {"memory": memory}
    assert translate("new.po", **options) == (approved, [[]] * 8)


def test_an_old_version_may_have_any_suffix():
    save(a_json='{\n"a": "Open"}', a_json_old='{\n"a": "Open"}', de_json_old='{\n"a": "Auf"}')
    assert translate("a.json", previous=["a.json.old", "de.json.old"])[0] == '{\n"a": "Auf"}'


def test_a_new_key_or_a_changed_source_is_not_approved():
    save(old_po=HEADER + "\n".join(entry.format(*texts) for entry, texts in APPROVED[:2]))
    save(new_po=HEADER + 'msgctxt "menu"\nmsgid "Open"\nmsgstr ""\n\nmsgctxt "shop"\nmsgid "Open now"\nmsgstr ""\n')
    text, flags = translate("new.po", memory="old.po")
    assert (text.count("#, fuzzy"), flags[0], "OPEN NOW" in text) == (2, ["ambiguous"], True)


def test_a_removed_entry_no_longer_belongs_to_its_key():
    save(old_po=HEADER + APPROVED[0][0].format("Öffnen"), new_po=HEADER + APPROVED[0][0].format(""))
    dynfact("memory", "add", "a.store", "old.po", "-s", "en", "-t", "de")
    dynfact("memory", "remove", "a.store", 1)
    assert 'msgstr "OPEN"' in translate("new.po", memory="a.store")[0]


def test_a_confirmed_string_is_remembered_with_its_key():
    source = json.dumps({"door": "Open {name}", "shop": "Open {name}"}, indent=1)
    save(a_json=source)
    sheet = (translator := known(store="a.store")).open_file(source.encode(), "a.json")
    for index, text in enumerate(["{name} öffnen", "{name} ist offen"]):
        sheet.edit(index, text, confirm=True)
    translator.remember(sheet)
    save(a_tmx=sheet.tmx())
    for memory in ("a.store", "a.tmx"):
        assert translate("a.json", memory=memory) == (sheet.write().decode(), [[], []])


def test_android_keeps_each_quantity_and_drops_what_is_not_translatable():
    plurals = '<plurals name="n">{}</plurals>\n</resources>'.format
    item = '<item quantity="{}">{}</item>'.format
    source = '<resources>\n<string name="host" translatable="false">a.com</string>\n'
    old = "<resources>\n" + plurals(
        item("one", "%d choisi") + item("many", "%d d\\'élus") + item("other", "%d choisis")
    )
    save(a_xml=source + plurals(item("one", "%d selected") + item("other", "%d selected")), old_xml=old)
    assert translate("a.xml", "fr", previous=["a.xml", "old.xml"]) == (old, [[]] * 3)
    assert translate("a.xml", "fr", memory="a.xml,old.xml") == (old, [[]] * 3)


@pytest.mark.parametrize("memory", ["old.xlf", "a.tmx"])
def test_a_unit_of_xliff_keeps_its_own_text_and_tags(memory):
    file = '<xliff><file target-language="de"><body>{}</body></file></xliff>'.format
    one = '<trans-unit id="{}"><source><g id="1">Open</g> it <x id="2"/></source>{}</trans-unit>'.format
    targets = ['<x id="2"/> es <g id="1">öffnen</g>', 'Es <x id="2"/> ist <g id="1">offen</g>']
    save(old_xlf=file("".join(one(name, f"<target>{text}</target>") for name, text in zip("ab", targets, strict=True))))
    save(new_xlf=file(one("b", "") + one("a", "")))
    dynfact("memory", "add", "a.store", "old.xlf", "-s", "en", "-t", "de")
    dynfact("memory", "export", "a.store", "a.tmx")
    text, flags = translate("new.xlf", memory=memory)
    assert (re.findall('<target state="translated".*?>(.*?)</target>', text), flags) == (targets[::-1], [[], []])
    with pytest.raises(DynfactError, match="its target language is de, not fr"):
        known(target="fr", memory="old.xlf")


def unit(target, properties="", date=""):
    sides = f'<tuv xml:lang="en"><seg>Open</seg></tuv><tuv xml:lang="de"><seg>{target}</seg></tuv>'
    return f"<tu{f' changedate={date!r}' if date else ''}>{properties}{sides}</tu>"


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ([unit("Auf"), unit("Offen")], ("Offen", ["ambiguous"])),
        ([unit("Auf"), unit("Auf")], ("Auf", [])),
        ([unit("Auf", date="20250101T000000Z"), unit("Offen", date="20240101T000000Z")], ("Auf", [])),
        ([unit("Auf", '<prop type="x-context">door.open</prop>'), unit("Offen")], ("Auf", [])),
        ([unit("Auf", '<prop type="x-context">a</prop>', "20250101T000000Z"), unit("Offen", '<prop type="x-context">b</prop>', "20240101T000000Z")], ("Auf", ["ambiguous"])),
    ],
)  # fmt: skip
def test_two_translations_are_flagged_unless_something_tells_them_apart(units, expected):
    save(a_tmx=f"<tmx><header/><body>{''.join(units)}</body></tmx>", a_json='{\n"door": {"open": "Open"}}')
    text, (flags,) = translate("a.json", memory="a.tmx")
    assert (json.loads(text)["door"]["open"], flags) == expected


def test_a_correction_replaces_one_of_the_same_second():
    translator = known(store="a.store")
    for text in ("Auf", "Offen"):
        translator.remember({"Open": text})
    assert [(it.text, it.flags) for it in translator.translate(["Open"]).segments] == [("Offen", ())]


@pytest.mark.parametrize(
    ("source", "translation", "flags"),
    [
        ("Hello {name}, you have %d messages.", "Hallo {Name}, Sie haben Nachrichten.", ("placeholder",)),
        ("Copy %s to %s", "%s kopieren", ("placeholder",)),
        ("Copy %s to %d", "Nach %2$d %1$s kopieren", ()),
        ("It is %I:%M %p", "Es ist %H:%M", ()),
        ("{n, plural, one {file} other {files}}", "{n, plural, one {Datei} other {Dateien}}", ()),
    ],
)
def test_a_match_that_lacks_a_placeholder_is_flagged(source, translation, flags):
    (segment,) = known(memory={source: translation}).translate([source]).segments
    assert (segment.text, segment.flags) == (translation, flags)


def test_an_edit_leaves_the_other_paragraphs_as_a_person_spelt_them():
    source = "Yes.\n\nSee [the guide](/en/guide) at 3 pm.\n\nYes.\n\nThe warranty lasts 24 months.\n\n{}\n"
    old = "Ja.\n\nSiehe [die Anleitung](/de/hilfe)\num 15&nbsp;Uhr.\n\nDoch.\n\nDie Garantie gilt 36 Monate.\n\n{}\n"
    save(old_md=source.format("Close the lid."), old_de_md=old.format("Deckel schließen."))
    save(new_md="New.\n\n" + source.format("Go."))
    text, flags = translate("new.md", previous=["old.md", "old.de.md"], glossary={"guide": "Handbuch"})
    assert text == "NEW.\n\n" + old.format("GO.")
    assert ("term" in flags[2], {"old-fact", "unsure-pair"}.isdisjoint(flags[4])) == (True, False)


def lines_without_clues(count):
    chance = random.Random(count)
    for _ in range(count):
        words = max(1, round(chance.lognormvariate(2.2, 0.6)))
        yield tuple(
            " ".join("".join(chance.choices(letters, k=chance.randint(2, 8))) for _ in range(words))
            for letters in ("abcdefghijkl", "mnopqrstuvwx")
        )


@pytest.mark.parametrize("lacking", [0, 1])
def test_a_missing_block_makes_no_wrong_pair(lacking):
    right = dict(lines_without_clues(2000))
    sides = [list(right), list(right.values())]
    del sides[lacking][700:1100]
    save(a_txt="\n".join(sides[0]), b_txt="\n".join(sides[1]))
    entries = Previous(Path("a.txt"), Path("b.txt"), ("en", "de")).entries
    assert [it for it in entries if right[it.source[0]] != it.target[0]] == []
    assert len(entries) > 0.9 * 1600
