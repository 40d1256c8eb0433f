import gzip
import json
import re
import xml.etree.ElementTree as ElementTree

import pytest
import srt
import webvtt
from backends import Identity, Reversing, Rot13, parse, put_through, texts
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dynfact import DynfactError, limits
from dynfact.formats.reading import check_limits

# For each file: its text, what a reader should find in it, and what must survive translation untouched.
SAMPLES = {
    "a.txt": ("<d>\nCafé one. Two!\n\n<D> \nThree\n", [["Café one. Two!", ""], ["Three"]], ["<d>\n", "\n\n<D> \n"]),
    "a.md": (
        "---\ntitle: Front\n---\n# Café *one* #\n\n> See [the **big**\n> page](http://x.org/a_b 'Title') or `run it`.\n\n"
        "- [x] Done &amp; \\*dusted\\*[^1]  \n  Next\n\n| Head |\n|---|\n| a \\| b |\n\n```\nsome code\n```\n\n"
        "    indented code\n\n[^1]: A note.\n\n<div>Raw <b>part</b></div>\n",
        [
            [
                "Front",
                "Café one",
                "Title",
                "See the big page or `run it`.",
                "Done & *dusted* Next",
                "Head",
                "a | b",
                "A note.",
                "Raw part",
            ]
        ],
        ["---\ntitle: ", "](http://x.org/a_b '", "`run it`", "- [x] ", "some code", "indented code", "[^1]: "],
    ),
    "a.html": (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>Café</title><style>p > a {}</style>'
        '<script>if (a < b) say("Hi");</script></head>\n<body><P class=x>One <a href="?a=1&amp;b">two\n  <b>three</b></a>'
        ' &lt;4&gt; <code>keep it</code><br>Five<!-- note --><p translate="no">Six</p><pre>seven</pre>'
        '<ul><li>Eight <span class="notranslate">Acme</span><li>Nine</ul></body></html>\n',
        [
            [
                "Café",
                "One two three <4> <code>keep it</code>",
                "Five",
                'Eight <span class="notranslate">Acme</span>',
                "Nine",
            ]
        ],
        [
            "p > a {}",
            'say("Hi")',
            '<a href="?a=1&amp;b">',
            "&lt;4&gt;",
            "keep it",
            "<!-- note -->",
            "Six",
            "seven",
            "Acme",
        ],
    ),
    "a.srt": (
        "1\n00:00:01,000 --> 00:00:02,500  X1:1\n{\\an8}<i>Café is where\nwe meet</i>\n\n"
        "2\n00:00:03,000 --> 00:00:04,000\n- Yes?\n- No & never.\n\n3\n00:00:05,000 --> 00:00:06,000\n\n",
        [["Café is where we meet", "- Yes?", "- No & never."]],
        ["00:00:01,000 --> 00:00:02,500  X1:1\n{\\an8}<i>", "</i>\n\n2\n", "?\n- ", " & ", "\n3\n00:00:05,000"],
    ),
    "a.vtt": (
        "WEBVTT Title\n\nNOTE keep me\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ann>Café &amp; <c.loud>more</c>\n\n00:03.000 --> 00:04.000\nOne <00:03.500>two\n",
        [["Café & more", "One two"]],
        [
            "WEBVTT Title",
            "NOTE keep me",
            "color: red",
            "intro\n",
            "align:start\n<v Ann>",
            "&amp; <c.loud>",
            "<00:03.500>",
        ],
    ),
    "train.tags.en-de.en": (
        '<doc docid="7">\n<url>http://x.org</url>\n<talkid>7</talkid>\n<title>Title</title>\n Café one.\nTwo\n'
        "<reviewer></reviewer>\n</doc>\n<url>http://y.org</url>\nThree\n",
        [[" Café one.", "Two"], ["Three"]],
        ["<title>Title</title>", "</doc>"],
    ),
    "a.sgm": (
        '<tstset trglang="en" sysid="dynfact">\n<DOC docid="10" sysid="dynfact">\n<p>\n<seg id="1">Café &amp; one</seg>\n</p>\n'
        '</DOC>\n<doc docid="2" sysid="dynfact">\n<seg id="1">R&D</seg>\n</doc>\n</tstset>\n',
        [["Café & one"], ["R&D"]],
        ['<seg id="1">', "&amp;"],
    ),
}
BILINGUAL = {
    "a.jsonl": (
        '{"doc_id": 10, "Source": "Café one", "n": 1.10}\n{"doc_id": 10, "source": "Two\\nlines"} \n\n'
        '{"translation": {"en": "Three"}}\n{"sentences": ["Four", "Five"]}\n',
        [["Café one", "Two\nlines"], ["Three"], ["Four", "Five"]],
    ),
    "a.xml": (
        '<?xml version="1.0" encoding="utf-8"?>\n<dataset id="x">\n <doc id="10">\n  <src lang="en"><p><seg id="1">Café '
        '&amp; one</seg><seg id="2"/></p></src>\n  <ref lang="de"><p><seg id="1">Eins</seg></p></ref>\n </doc>\n'
        ' <doc id="2"><src lang="en"><p><seg id="1"><![CDATA[a < b]]></seg></p></src></doc>\n</dataset>\n',
        [["Café & one", ""], ["a < b"]],
    ),
    "one.xlf": (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file original="f"><body>\n'
        '<trans-unit id="1">\n <source>Café <g id="1">one</g> and <x id="2"/></source>\n <note>Note</note></trans-unit>\n'
        '<trans-unit id="2"><source>Two</source><target>Zwei</target></trans-unit>\n'
        '<trans-unit id="3"><source><bpt id="1">&lt;b></bpt>Three<ept id="1">&lt;/b></ept></source><target state="new"/>'
        '<alt-trans><source>Other</source></alt-trans></trans-unit>\n<trans-unit id="4"><source>Four five</source>'
        '<seg-source><mrk mtype="seg" mid="1">Four</mrk> <mrk mtype="seg" mid="2">five</mrk></seg-source></trans-unit>\n'
        '<group translate="no"><trans-unit id="5"><source>Six</source></trans-unit></group></body></file></xliff>\n',
        [['Café one and <x id="2"/>', "Two", "Three", "Four five"]],
    ),
    "two.xlf": (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="f"><unit id="1">'
        '<segment><source>Café <pc id="1">one</pc> <mrk id="m" translate="no">Acme</mrk></source></segment>'
        "<ignorable><source> </source></ignorable><segment><source>Two</source><target>Zwei</target></segment></unit>"
        '<unit id="2" translate="no"><segment><source>Three</source></segment></unit></file></xliff>\n',
        [['Café one <mrk id="m" translate="no">Acme</mrk>', "Two"]],
    ),
}
EVERY = SAMPLES | BILINGUAL


def saved(folder, name, text=None):
    (folder / name).write_bytes((EVERY[name][0] if text is None else text).encode())
    return folder / name


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: re.sub("(?i)utf-8", "windows-1252", text).replace("\n", "\r\n").encode("cp1252"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["clean", "bom", "utf-16", "windows", "cr", "no-last-newline", "gzip"],
)
def test_each_format_is_read_however_it_was_saved(name, save, tmp_path):
    (path := tmp_path / name).write_bytes(save(EVERY[name][0]))
    assert texts(parse(path)) == EVERY[name][1]


@pytest.mark.parametrize("name", sorted(EVERY.keys() - {"a.md"}))
def test_formats_are_told_by_content_too(name, tmp_path):
    assert texts(parse(saved(tmp_path, "unnamed", EVERY[name][0]))) == EVERY[name][1]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_identity_back_end_gives_the_file_back(name, newline, tmp_path):
    text = SAMPLES[name][0].replace("\n", newline)
    assert put_through(Identity(), saved(tmp_path, name, text)) == text


@pytest.mark.parametrize("name", SAMPLES)
def test_translation_changes_all_text_and_nothing_else(name, tmp_path):
    once = put_through(Rot13(), saved(tmp_path, name))
    assert "Pnsé" in once
    assert [kept for kept in SAMPLES[name][2] if kept not in once] == []
    twice = put_through(Rot13(), saved(tmp_path, name, once))
    assert texts(parse(saved(tmp_path, name, twice))) == SAMPLES[name][1]


@pytest.mark.parametrize("name", BILINGUAL)
def test_bilingual_files_keep_their_source_and_gain_its_translation(name, tmp_path):
    path = saved(tmp_path, name, put_through(Identity(), saved(tmp_path, name)))
    expected = [
        ["Zwei" if it == "Two" and name.endswith("xlf") else it for it in document] for document in EVERY[name][1]
    ]
    assert texts(parse(path, side="hypothesis")) == expected
    remaining = iter(path.read_text())
    assert all(character in remaining for character in EVERY[name][0].replace('"new"/>', "")), "only additions"


def test_xliff_targets_are_well_placed_and_existing_ones_stay(tmp_path):
    text = put_through(Reversing(), saved(tmp_path, "one.xlf"), pair=("en", "de"))
    state = ' state="needs-review-translation" state-qualifier="mt-suggestion"'
    assert text.count(f"<target{state}>") == 3
    text = text.replace(state, "")
    assert '</source>\n <target><x id="2"/> AND <g id="1">ONE</g> CAFÉ</target>\n <note>' in text
    assert '<target><bpt id="1">&lt;b></bpt>THREE<ept id="1">&lt;/b></ept></target><alt' in text
    assert (
        '</seg-source><target><mrk mtype="seg" mid="1">FOUR</mrk> <mrk mtype="seg" mid="2">FIVE</mrk></target>' in text
    )
    assert "<source>Two</source><target>Zwei</target></trans" in text
    assert len(ElementTree.fromstring(text).findall(".//{*}file[@target-language='de']//{*}target")) == 4
    assert (
        ElementTree.fromstring(put_through(Reversing(), saved(tmp_path, "two.xlf"), pair=("en", "de"))).get("trgLang")
        == "de"
    )


def test_campaign_files_come_back_as_submissions(tmp_path):
    source = '<?xml version="1.0" encoding="UTF-16"?>\n<mteval><srcset setid="s" srclang="en"><doc sysid="ref" docid="1"><seg id="1">R&D now</seg></doc></srcset></mteval>'
    (tmp_path / "iwslt.xml").write_text(source, encoding="utf-16")
    (submission,) = ElementTree.fromstring(put_through(Reversing(), tmp_path / "iwslt.xml", pair=("en", "de")).encode())
    assert (submission.tag, submission.get("setid"), submission.get("trglang")) == ("tstset", "s", "de")
    assert (submission[0].attrib, submission[0][0].text) == ({"docid": "1", "sysid": "dynfact"}, "NOW R&D")

    root = ElementTree.fromstring(put_through(Reversing(), saved(tmp_path, "a.xml"), pair=("en", "de")))
    assert [[child.tag for child in document] for document in root] == [["src", "ref", "hyp"], ["src", "hyp"]]
    assert root[0][2].attrib == {"system": "dynfact", "lang": "de"}
    assert [(it.get("id"), it.text) for it in root[0][2].findall("p/seg")] == [("1", "ONE & CAFÉ"), ("2", None)]


def test_subtitles_keep_their_timing_and_line_count(tmp_path):
    before, after = (
        list(srt.parse(it)) for it in (SAMPLES["a.srt"][0], put_through(Reversing(), saved(tmp_path, "a.srt")))
    )
    assert [(it.start, it.end, it.content.count("\n")) for it in after] == [
        (it.start, it.end, it.content.count("\n")) for it in before
    ]
    assert [cue.text for cue in webvtt.from_string(put_through(Reversing(), saved(tmp_path, "a.vtt")))][1] == "TWO ONE"


def test_hard_wrapped_text_is_joined_and_wrapped_again(tmp_path):
    path = saved(
        tmp_path, "a.txt", "Title\n=====\n\n  One two three four\nfive six seven.\n\n- Item that is\n  long\n- Short\n"
    )
    assert texts(parse(path, "wrapped")) == [
        ["Title", "One two three four five six seven.", "Item that is long", "Short"]
    ]
    doubled = put_through(Identity(lambda text: f"{text} {text}"), path, "wrapped")
    assert doubled.endswith("\n\n- Item that is long\n  Item that is long\n- Short Short\n")
    assert "Title Title\n=====\n\n  One two three four\nfive six seven. One\n" in doubled


def test_a_markdown_link_that_is_its_own_label_keeps_its_target(tmp_path):
    text = put_through(Rot13(), saved(tmp_path, "a.md", "See [docs] and [not one].\n\n[docs]: http://x.org\n"))
    assert MarkdownIt().render(text) == '<p>Frr <a href="http://x.org">qbpf</a> naq [abg bar].</p>\n'


HOSTILE = st.lists(
    st.sampled_from([*"*_`[]<>&|#-+\\\"'~ ", "a", "1. ", "<b>", "&amp;", "](x)", "-->"]), min_size=1
).map("".join)


@given(HOSTILE.map(lambda text: " ".join(f"{text}z".split())))
@pytest.mark.parametrize("name", ["a.md", "a.html", "a.vtt", "a.xml", "a.sgm", "one.xlf", "a.jsonl"])
def test_whatever_a_model_writes_stays_text(scratch, name, written):
    source = {
        "a.md": "Word\n",
        "a.html": "<p>Word</p>",
        "a.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\nWord\n",
        "a.xml": '<dataset><doc><src><seg id="1">Word</seg></src></doc></dataset>',
        "a.sgm": "<srcset><doc><seg>Word</seg></doc></srcset>",
        "one.xlf": "<xliff><file><body><trans-unit><source>Word</source></trans-unit></body></file></xliff>",
        "a.jsonl": '{"text": "Word"}',
    }[name]
    text = put_through(Identity(lambda _: written), saved(scratch, name, source))
    if name == "a.md":
        assert (
            MarkdownIt().render(text)
            == f"<p>{written.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;').replace(chr(34), '&quot;')}</p>\n"
        )
    else:
        assert texts(parse(saved(scratch, name, text), side="hypothesis")) == [[written]]


FRAGMENTS = [*"\n\n\n   *_`[]()<>&|#-.!\"\t", "Word", "Next one. ", "é", "李", "😀", "{n}", "%d", "<b>", "</b>", "<p>", "&amp;", "> ",
             "](u)", "http://x.org", "\u2028", "\x85", "```", "1. ", "<!--", "-->", "<d>", "€5"]  # fmt: skip


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join))
@pytest.mark.parametrize("format", ["lines", "wrapped", "markdown", "html", "tags"])
def test_identity_holds_for_any_text(scratch, format, text):
    assert put_through(Identity(), saved(scratch, "any", text), format) == text


@given(
    st.lists(
        st.lists(st.sampled_from([it for it in FRAGMENTS if it not in ("\n", "-->")]), max_size=12).map("".join),
        min_size=1,
        max_size=4,
    )
)
def test_identity_holds_for_any_subtitles_and_records(scratch, lines):
    cues = "".join(f"{n}\n00:00:0{n}.000 --> 00:00:09.000\nA{line}\nB\n\n" for n, line in enumerate(lines))
    assert put_through(Identity(), saved(scratch, "a.srt", cues)) == cues
    records = "".join(json.dumps({"text": line}) + "\n" for line in lines)
    back = put_through(Identity(), saved(scratch, "a.jsonl", records)).split("\n")[:-1]
    assert list(map(json.loads, back)) == [{"text": line, "hypothesis": line} for line in lines]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", "PK\x03\x04\x14\x00", "binary"),
        ("a.pdf", "%PDF-1.7\n", "is a PDF"),
        ("a.tmx", "<tmx></tmx>", "none of the formats"),
        ("a.xlf", "<xliff>\n<file></xliff>", "line 2: not well-formed"),
        ("a.xlf", "<xliff>" + "<g>" * 200, "nested"),
        ("a.xlf", '<!DOCTYPE x [<!ENTITY e SYSTEM "secret.txt">]><xliff>&e;</xliff>', "never resolved"),
        ("a.xlf", '<!DOCTYPE x SYSTEM "secret.dtd"><xliff>&e;</xliff>', "never resolved"),
        ("a.md", "> " * 500 + "deep", "nested"),
        ("a.md", "".join("  " * depth + "- deep\n" for depth in range(400)), "nested"),
        ("a.html", "<div>" * 500, "nested"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"body": "a"}\n', "the fields are body"),
        ("a.jsonl", "[" * 100_000, "line 1"),
        ("a.sgm", "<srcset><doc><seg>One<seg>Two</seg></doc></srcset>", "do not match"),
        ("a.sgm", "<srcset><doc><seg>One</seg>", "cut short"),
        ("a.srt", "Just some words\n", "not valid SRT"),
        ("a.vtt", "Just some words\n", "not valid WebVTT"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_and_hostile_files_are_refused(tmp_path, name, content, cause):
    with pytest.raises(DynfactError, match=cause):
        parse(saved(tmp_path, name, content))


def test_limits(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"a" * (limits.MAX_FILE_BYTES + 1), 1))
    with pytest.raises(DynfactError, match="larger than"):
        parse(tmp_path / "bomb.gz")
    for text in ("a" * (limits.MAX_SEGMENT_CHARACTERS + 1), "a\n" * (limits.MAX_DOCUMENT_SEGMENTS + 1)):
        with pytest.raises(DynfactError, match="the limit is"):
            check_limits(parse(saved(tmp_path, "long.txt", text)))
    for name, sign in [("a.md", "[a "), ("a.html", "<a ")]:
        with pytest.raises(DynfactError, match=f"more than {limits.MAX_MARKUP_SIGNS}"):
            parse(saved(tmp_path, name, sign * (limits.MAX_MARKUP_SIGNS + 1)))


def test_a_novel_is_one_document(tmp_path):
    text, backend = (
        "".join(f"Sentence number {n} is here.{' ' if n % 5 else chr(10)}" for n in range(1, 10_001)),
        Identity(),
    )
    check_limits(parse(path := saved(tmp_path, "novel.txt", text)))
    assert put_through(backend, path) == text
    assert (len(parse(path).documents), len(backend.seen)) == (1, 10_000)


def test_chinese_as_windows_saves_it(tmp_path):
    (tmp_path / "a.txt").write_bytes("你好，世界。\r\n".encode("gbk"))
    assert texts(parse(tmp_path / "a.txt", pair=("zh", "en"))) == [["你好，世界。"]]
