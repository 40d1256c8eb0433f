import struct
import xml.etree.ElementTree as ElementTree
from itertools import groupby

import numpy as np
import pytest
import web_pages
from backends import Identity, Reversing, parse, resources_of, texts
from hypothesis import given, settings
from hypothesis import strategies as st
from word_files import BOLD, ITALIC, W, box, field, holding, link, package, paragraph, run, sign, unpacked

from dynfact import DynfactError
from dynfact.jobs.job import Job
from dynfact.jobs.translating import translate_files
from dynfact.memory.previous import Previous
from dynfact.text.markup import plain_text

PAIR = ("en", "de")


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docx")

    def save(data, name="a.docx"):
        (folder / name).write_bytes(data)
        return folder / name

    return save


def translate(path, backend):
    ((file, text, _),) = translate_files(resources_of(backend, PAIR), [parse(path, pair=PAIR)])
    return unpacked(file.pack(text))


def body_of(parts):
    return ElementTree.fromstring(parts["word/document.xml"])


def text_of(element):
    return "".join(it.text for it in element.iter(f"{W}t"))


def styled(element):
    """Runs of text, each with the names of its properties."""

    def names(run):
        return "".join(it.tag.removeprefix(W) for it in run.findall(f"{W}rPr/*"))

    runs = [it for it in element.iter(f"{W}r") if text_of(it)]
    return [("".join(map(text_of, same)), style) for style, same in groupby(runs, names)]


def test_every_story_is_translated_and_all_else_is_copied(save):
    cell = f"<w:tbl><w:tr><w:tc>{paragraph(run('a cell'))}</w:tc></w:tr></w:tbl>"
    others = {kind: paragraph(run(f"a {kind}")) for kind in ("footnotes", "endnotes", "header", "footer")}
    data = package(paragraph(run("the bo"), box(run("a box") + box(run("an inner"))), run("dy")) + cell, **others)
    assert texts(parse(save(data))) == [["the body", "a cell", *(f"a {kind}" for kind in others), "a box", "an inner"]]
    parts = translate(save(data), Reversing())
    assert list(parts) == list(unpacked(data))
    assert parts["word/media/Image.png"] == bytes(range(256))
    for kind in others:
        assert text_of(ElementTree.fromstring(parts[f"word/{kind}.xml"])) == f"{kind.upper()} A"
    boxes = [text_of(it) for it in body_of(parts).iter(f"{W}txbxContent")]
    assert boxes == ["BOX AINNER ANINNER AN", "INNER AN", "INNER AN"] * 2


def test_words_that_are_split_over_runs_are_joined(save):
    content = [
        run("The gov"),
        '<w:proofErr w:type="spellStart"/>',
        holding("<w:lastRenderedPageBreak/><w:t>ern</w:t><w:softHyphen/>", '<w:lang w:val="en-GB"/><w:bCs/>'),
        '<w:bookmarkStart w:id="0" w:name="_GoBack"/><w:bookmarkEnd w:id="0"/>',
        '<w:del w:id="1"><w:r><w:delText>or</w:delText></w:r></w:del>',
        run("ment ", '<w:rFonts w:hint="eastAsia"/>'),
        run("secretly ", "<w:vanish/>"),
        f'<w:ins w:id="2">{run("met")}</w:ins>',
    ]
    parts = translate(save(package(paragraph(*content))), backend := Reversing())
    assert backend.seen == ["The government met"]
    assert text_of(body_of(parts).find(f".//{W}ins")) == "MET"
    assert [len(body_of(parts).findall(f".//{W}{name}")) for name in ("bookmarkStart", "delText", "vanish")] == [1] * 3


def test_styles_and_links_follow_their_words(save):
    content = [run("see "), run("ve", BOLD), run("ry ", BOLD), run("big", BOLD + ITALIC), run(" "), link(run("old page", ITALIC)), run(" now")]  # fmt: skip
    body = body_of(translate(save(package(paragraph(*content))), Reversing()))
    expected = [("NOW ", ""), ("PAGE OLD", "i"), (" ", ""), ("BIG", "bi"), (" VERY", "b"), (" SEE", "")]
    assert styled(body) == expected
    assert text_of(body.find(f".//{W}hyperlink")) == "PAGE OLD"


def test_fields_notes_and_code_stay_whole(save):
    note, code = holding('<w:footnoteReference w:id="2"/>'), '<w:rStyle w:val="VerbatimChar"/>'
    content = [run("page "), field("PAGE", run("iv")), run(" says"), note, run(" "), run("l", code), run("s", code), run(" "), field("HYPERLINK x", run("see this"))]  # fmt: skip
    listing = paragraph('<w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>', run("print it"))
    parts = translate(save(package(paragraph(*content) + listing)), Reversing())
    xml = parts["word/document.xml"].decode()
    assert text_of(body_of(parts)) == "THIS SEE ls SAYS iv PAGEprint it"
    assert field("PAGE", run("iv")) in xml
    assert f"THIS SEE</w:t></w:r>{sign('end')}" in xml
    assert f"SAYS</w:t></w:r>{note}" in xml


def test_raised_and_lowered_text_holds_what_it_held(save):
    low, high = '<w:vertAlign w:val="subscript"/>', '<w:vertAlign w:val="superscript"/>'
    content = [run("pure H"), run("2", low), run("O lasts"), run("7", high), run(" to 4"), run("th", high), run(" row")]
    body = body_of(translate(save(package(paragraph(*content))), Reversing()))
    assert styled(body) == [
        ("ROW 4TH TO LASTS", ""),
        ("7", "vertAlign"),
        (" H", ""),
        ("2", "vertAlign"),
        ("O PURE", ""),
    ]


@pytest.mark.parametrize(
    ("before", "raised", "after", "expected"),
    [
        ("see it", "1", " now", "NOW IT1 SEE"),
        ("in 2019", "3", " too", "TOO 20193 IN"),
        ("very long", "1, 2", " river", "RIVER LONG1, 2 VERY"),
        ("ten km", "2", " wide", "WIDE km2 TEN"),
        ("use ", "14", "C now", "NOW 14C USE"),
        ("le 1", "er", " mai", "MAI 1ER LE"),
        ("buy ", "discounted", " goods", "GOODS DISCOUNTED BUY"),
    ],
)
def test_raised_text_is_read_as_in_html(save, before, raised, after, expected):
    content = [run(before), run(raised, '<w:vertAlign w:val="superscript"/>'), run(after)]
    assert text_of(body_of(translate(save(package(paragraph(*content))), Reversing()))) == expected
    page = web_pages.translate(f"{before}<sup>{raised}</sup>{after}", "html", Reversing())
    assert page.replace("<sup>", "").replace("</sup>", "") == expected


def test_a_table_of_contents_keeps_its_field_and_its_tabs(save):
    opening = sign("begin") + holding("<w:instrText>TOC</w:instrText>") + sign("separate")
    page = holding("<w:tab/>") + field("PAGEREF a", run("3"))
    data = package(paragraph(opening, link(run("first part") + page)) + paragraph(sign("end")))
    xml = translate(save(data), Reversing())["word/document.xml"].decode()
    assert paragraph(opening, link(run("PART FIRST") + page)) in xml


def test_the_language_for_spelling_becomes_the_targets(save):
    styles = '<w:lang w:val="en-US" w:eastAsia="ja-JP"/><w:lang w:val="fr-FR"/>'
    parts = translate(save(package(paragraph(run("Word")), styles=styles)), Reversing())
    assert styles.replace("en-US", "de") in parts["word/styles.xml"].decode()


def test_it_is_known_by_content_and_needs_an_output_file(save):
    path = save(package(paragraph(run("Word"))), "unnamed")
    assert texts(parse(path)) == [["Word"]]
    with pytest.raises(DynfactError, match="needs -o"):
        Job([path], *PAIR)


def test_a_previous_translation_is_read(save):
    source, translation = (save(package(paragraph(run(it))), f"{it}docx.docx") for it in ("Go home.", "Geh heim."))
    (entry,) = Previous(source, translation, PAIR).entries
    assert (plain_text(entry.source), plain_text(entry.target)) == ("Go home.", "Geh heim.")


def declaring(size):
    """A document whose last part claims this size."""
    data = bytearray(package(paragraph(run("Word " * 1000))))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (declaring(2**31), "unpacks to more than the limit"),
        (declaring(100), "'word/document.xml' is damaged"),
        (package("")[:-30], "cut short"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "has a password"),
        (b"", "not a DOCX"),
        (package("").replace(b"_rels/.rels", b"_rels/.else"), "not a DOCX"),
        (package("").replace(b"word/document.xml", b"word/document.bak"), "lacks word/document.xml"),
        (package("", footer="<w:p>"), r"a\.docx/word/footer\.xml, line 2: not well-formed XML: .* column \d+"),
        (package("<w:sdt>" * 200), "nested"),
        (package("<dynfact-box-0/>"), "not an element"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_and_oversized_files_are_refused(save, data, cause):
    with pytest.raises(DynfactError, match=cause):
        parse(save(data))


WORDS = st.sampled_from(["one ", "two", " ", "Next one. ", "&amp;&lt;", "李"])
STYLES = st.sampled_from(["", "", BOLD, ITALIC, BOLD + ITALIC, "<w:u/>", '<w:position w:val="-2"/>'])
OTHERS = [holding("<w:tab/>"), holding('<w:footnoteReference w:id="1"/>'), '<w:bookmarkStart w:id="1"/>', '<w:bookmarkEnd w:id="1"/>', field("PAGE", run("1")), sign("begin"), sign("end")]  # fmt: skip
CONTENT = st.recursive(
    st.lists(st.one_of(st.builds(run, WORDS, STYLES), st.sampled_from(OTHERS)), min_size=1, max_size=5).map("".join),
    lambda inner: st.lists(
        st.one_of(inner, inner.map(link), inner.map(box), inner.map(lambda it: field("REF a", it))), max_size=4
    ).map("".join),
    max_leaves=6,
)


class Scattering(Reversing):
    """Has no idea which word is which."""

    def align(self, source, target):
        return np.random.default_rng(0).dirichlet([0.05] * len(source), len(target))


@settings(max_examples=25)
@given(CONTENT)
def test_an_identity_back_end_gives_every_part_back(save, content):
    data = package(paragraph(content))
    assert translate(save(data), Identity()) == unpacked(data)


@settings(max_examples=25)
@given(CONTENT)
def test_wherever_words_go_the_structure_holds(save, content):
    def structure(parts):
        return sorted((it.tag, *it.attrib.values()) for it in body_of(parts).iter() if it.tag in kept)

    kept = [W + name for name in "hyperlink tab footnoteReference bookmarkStart bookmarkEnd fldChar p".split()]
    data = package(paragraph(content))
    assert structure(translate(save(data), Scattering())) == structure(unpacked(data))


@settings(max_examples=25)
@given(st.lists(st.sampled_from([*"\"'<>&\\\n z", "]]>", "&amp;", "</w:t>", "\0", "<dynfact-box-0/>"])).map("".join))
def test_whatever_a_model_writes_stays_text(save, written):
    parts = translate(save(package(paragraph(run("Word")))), Identity(lambda _: f"a{written}z"))
    assert text_of(body_of(parts)).split() == f"a{written}z".replace("\0", " ").split()
