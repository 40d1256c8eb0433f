import os
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from backends import Identity, Reversing, parse, resources_of, texts
from catalogues import Shouting
from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact import DynfactError
from dynfact.formats.document import Outcome
from dynfact.jobs.translating import translate_files
from dynfact.memory.files import MemoryFile
from dynfact.memory.previous import Previous

PAIR = ("en", "de")
# Where Debian's php-symfony-translation has them.
SCHEMAS = Path(os.environ.get("XLIFF_SCHEMAS", "/usr/share/php/Symfony/Component/Translation/Resources/schemas"))
SEGMENTED = '<source>One. Two.</source><seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>'


def first(units, original="f"):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">'
        f'<file original="{original}" datatype="plaintext" source-language="en"><body>{units}</body></file></xliff>'
    )


def second(units):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" xmlns:slr="urn:oasis:names:tc:xliff:sizerestriction:2.0" '
        f'version="2.0" srcLang="en"><file id="f">{units}</file></xliff>'
    )


def unit(content, attributes="", number=1):
    return f'<trans-unit id="{number}" {attributes}>{content}</trans-unit>'


def segment(content, attributes="", number=1):
    return f'<unit id="{number}"><segment {attributes}>{content}</segment></unit>'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("xliff") / "a.xlf"

    def read(text, **options):
        path.write_text(text, encoding="utf-8")
        return parse(path, pair=PAIR, **options)

    return read


def translate(parsed, backend=None):
    """The file, and each segment's flags."""
    ((_, text, records),) = translate_files(resources_of(backend or Reversing(), PAIR), [parsed])
    return text, [entry["flags"] for record in records for entry in record["segments"]]


def stamped(parsed, outcome):
    slots = parsed.documents[0].slots
    return parsed.render({slot: slot.stamp(slot.write(slot.parts), outcome) for slot in slots})


def target_of(text):
    return ElementTree.fromstring(text).find(".//{*}target")


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("", "NOW GO"),
        ('<target state="new">Go <g id="1">now</g></target>', "NOW GO"),
        ("<target state='needs-translation'>\n  Go now\n</target>", "NOW GO"),
        ('<target state="needs-translation"><g id="1"></g></target>', "NOW GO"),
        ('<target><g id="1"/></target>', "NOW GO"),
        ('<target state="needs-translation">Veraltet</target>', "NOW GO"),
        ('<target state="translated">Go now</target>', "Go now"),
        ('<target state="needs-review-translation">Geh</target>', "Geh"),
        ('<target state="final"><x id="1"/></target>', ""),
        ("<target>Go now</target>", "Go now"),
    ],
)
def test_the_state_says_which_targets_are_written(read, target, expected):
    text, _ = translate(read(first(unit(f'<source>Go <g id="1">now</g></source>{target}'))))
    assert "".join(target_of(text).itertext()) == expected
    assert translate(read(text))[0] == text, "a second run changes nothing"


@pytest.mark.parametrize(
    ("state", "target", "expected"),
    [
        ('state="initial"', "Go now", "NOW GO"),
        ("", "Go now", "NOW GO"),
        ("", '<ph id="1"/>', "NOW GO"),
        ('state="initial"', "Geh", "Geh"),
        ('state="final"', "Go now", "Go now"),
    ],
)
def test_version_2_has_its_state_on_the_segment(read, state, target, expected):
    text, _ = translate(read(second(segment(f"<source>Go now</source><target>{target}</target>", state))))
    assert target_of(text).text == expected


def test_a_target_that_is_written_again_loses_nothing_and_claims_nothing(read):
    content = '<source xml:lang="en">Go</source><target xml:lang="en" state="new" resname="r">Alt</target>'
    text, _ = translate(read(first(unit(content, 'approved="yes"'))))
    assert 'approved="no"' in text
    assert '<target xml:lang="de" state="needs-review-translation" resname="r" state-qualifier="mt-suggestion">' in text
    assert (
        ElementTree.fromstring(text).find(".//{*}alt-trans[@alttranstype='previous-version']/{*}target").text == "Alt"
    )


def test_a_copy_that_waits_for_translation_is_no_reference(read):
    units = unit('<source>Go</source><target state="new">Go</target>') + unit("<source>OK</source><target>OK</target>")
    assert texts(read(first(units), side="reference")) == [["", "OK"]]


@pytest.mark.parametrize(
    ("outcome", "state", "origin", "second_state", "sub_state"),
    [
        (Outcome(), "needs-review-translation", "mt-suggestion", "translated", "dynfact:mt-suggestion"),
        (Outcome((), 25), "needs-review-translation", "mt-suggestion", "translated", "dynfact:mt-suggestion"),
        (Outcome((), 87), "needs-review-translation", "mt-suggestion", "translated", "dynfact:mt-suggestion;match=87"),
        (Outcome((), 100, True), "translated", "exact-match", "translated", "dynfact:exact-match;match=100"),
        (Outcome(("too-long", "term"), 100, True), "needs-review-translation", "exact-match", "initial", "dynfact:exact-match;match=100;flags=too-long,term"),
    ],
)  # fmt: skip
def test_state_origin_score_and_flags_are_recorded(read, outcome, state, origin, second_state, sub_state):
    root = ElementTree.fromstring(stamped(read(first(unit("<source>Go</source>"))), outcome))
    assert root.find(".//{*}target").attrib == {"state": state, "state-qualifier": origin}
    scores = [int(it.get("match-quality")) for it in root.findall(".//{*}alt-trans")]
    assert scores == ([outcome.match] if "match=" in sub_state else [])
    assert [it.text for it in root.findall(".//{*}note")] == ["Flagged: too-long, term"] * bool(outcome.flags)
    root = ElementTree.fromstring(stamped(read(second(segment("<source>Go</source>", 'id="s"'))), outcome))
    assert root.find(".//{*}segment").attrib == {"id": "s", "state": second_state, "subState": sub_state}


@pytest.mark.parametrize(
    ("limit", "flags"),
    [
        ('maxwidth="5" size-unit="char"', []),
        ('maxwidth="4" size-unit="char"', ["too-long"]),
        ('maxwidth="4"', ["too-long"]),
        ('maxwidth="6" size-unit="byte"', ["too-long"]),
        ('maxbytes="7"', []),
        ('maxbytes="6"', ["too-long"]),
        ('maxwidth="wide"', []),
    ],
)
@pytest.mark.parametrize("is_inherited", [False, True])
def test_a_translation_past_its_size_is_flagged(read, limit, flags, is_inherited):
    source = '<source><g id="1">Size</g></source>'
    units = f"<group {limit}>{unit(source)}</group>" if is_inherited else unit(source, limit)
    assert translate(read(first(units)), Identity(lambda _: "Größe"))[1] == [flags]


def test_other_sizes(read, caplog):
    limited = '<unit id="1" slr:sizeRestriction="2,5"><segment><source>Go <mrk id="m" translate="no">Acme</mrk></source></segment></unit>'
    assert translate(read(second(limited)))[1] == [["too-long"]]
    assert translate(read(first(unit("<source>Size</source>", 'maxwidth="3" size-unit="cm"'))))[1] == [[]]
    assert "checked only in characters or bytes" in caplog.text


@pytest.mark.parametrize(
    ("original", "expected"), [("ng2.template", True), ("en/App.strings", True), ("a.docx", False)]
)
def test_a_programs_strings_are_a_catalogue(read, original, expected):
    assert read(first(unit("<source>Go</source>"), original)).documents[0].is_catalogue == expected


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="needs the XLIFF schemas")
@pytest.mark.parametrize("outcome", [Outcome(), Outcome(("term", "loop"), 87), Outcome((), 100, True)])
def test_the_output_is_valid(read, outcome):
    etree = pytest.importorskip("lxml.etree")
    units = [
        '<source>Go <bpt id="1" rid="1">a</bpt>now<ept id="2" rid="1">b</ept></source><note>Short</note>',
        '<source>Go</source><target state="new">Alt</target><alt-trans><target>Geh</target></alt-trans>',
        SEGMENTED,
        f'{SEGMENTED}<target state="new"><mrk mtype="seg" mid="1">Eins.</mrk><mrk mtype="seg" mid="2"/></target>',
    ]
    segments = ['<source xml:space="preserve">Go <pc id="1">now</pc></source>', "<source>Go</source><target/>"]
    for name, text in [
        ("1.2-strict", first("".join(unit(content, number=n) for n, content in enumerate(units)))),
        ("2.0", second("".join(segment(content, number=n) for n, content in enumerate(segments)))),
    ]:
        schema = etree.parse(SCHEMAS / f"xliff-core-{name}.xsd")
        schema.find("{*}import").set("schemaLocation", "xml.xsd")
        etree.XMLSchema(schema).assertValid(etree.fromstring(stamped(read(text), outcome)))


def test_a_malformed_unit_is_named(read):
    with pytest.raises(DynfactError, match="line 3: this unit has its <target> before"):
        read(first("\n\n" + unit("<target/><source>Go</source>")))


CONTENT = st.lists(st.sampled_from(["Word", " ", ". ", "&amp;", "&lt;", '"', "李", '<mrk id="m">a b</mrk>', '<ph id="1"/>']), min_size=1)  # fmt: skip
WRITTEN = st.lists(st.sampled_from([*"\"'<>&\\\n z", "]]>", "&amp;", "</target>", "\x01"])).map("".join)
VERSIONS = [lambda source: first(unit(source)), lambda source: second(segment(source))]


@settings(max_examples=25)
@given(CONTENT.map("".join))
@pytest.mark.parametrize("file", VERSIONS)
def test_an_identity_back_end_copies_the_source(read, file, content):
    text, _ = translate(read(file(f"<source>{content}</source>")), Identity())
    assert f">{content}</target>" in text


@settings(max_examples=25)
@given(WRITTEN)
@pytest.mark.parametrize("file", VERSIONS)
def test_whatever_a_model_writes_stays_text(read, file, written):
    text, _ = translate(read(file("<source>Word</source>")), Identity(lambda _: f"a{written}z"))
    assert target_of(text).text.split() == f"a{written}z".replace("\x01", " ").split()


def test_a_span_that_is_not_translated_is_copied_across_segments_and_tags(read):
    def source(content):
        return f"<segment><source>{content}</source></segment>"

    contents = [
        'Buy <sm id="1" translate="no"/>Big &amp; <pc id="p">Old</pc><em startRef="1"/>',
        'See <sm id="2" translate="no"/>Red Hat',
        'Blue <pc id="q">Sky<em startRef="2"/> now</pc>',
        'Go <sm id="3" type="term"/>home<em startRef="3"/>',
    ]
    text, _ = translate(read(second(f'<unit id="1">{"".join(map(source, contents))}</unit>')), Shouting())
    targets = ["".join(it.itertext()) for it in ElementTree.fromstring(text).findall(".//{*}target")]
    assert targets == ["BUY Big & Old", "SEE Red Hat", "Blue Sky NOW", "GO HOME"]


def marks(*contents):
    return " ".join(f'<mrk mtype="seg" mid="{n}">{it}</mrk>' for n, it in enumerate(contents, start=1))


def for_trados(targets, *statuses):
    definitions = "".join(f'<sdl:seg id="{n}" {it}/>' for n, it in enumerate(statuses, start=1))
    target = f"<target>{marks(*targets)}</target>" if targets else ""
    return first(unit(f'{SEGMENTED}{target}<sdl:seg-defs xmlns:sdl="urn:sdl">{definitions}</sdl:seg-defs>'))


@pytest.mark.parametrize(
    ("file", "targets", "statuses", "approved"),
    [
        (for_trados(["Eins.", ""], 'conf="Translated"', 'percent="70"'), ["Eins.", "TWO."], ["Translated", "Draft"], ["Eins.", ""]),
        (for_trados(["", "Zwei."], "", 'conf="Draft"'), ["ONE.", "Zwei."], ["Draft", "Draft"], [""]),
        (for_trados([], 'locked="true"', ""), [None, "TWO."], [None, "Draft"], [""]),
        (for_trados(["", ""], 'locked="true"', 'locked="true"'), [None, None], [None, None], [""]),
        (for_trados(["One.", "Two."], "", ""), ["ONE.", "TWO."], ["Draft", "Draft"], [""]),
        (first(unit(f"{SEGMENTED}<target>{marks('Eins.', '')}</target>")), ["Eins.", "TWO."], [], [""]),
    ],
)  # fmt: skip
def test_each_segment_of_a_unit_counts_alone(read, file, targets, statuses, approved):
    text, _ = translate(read(file))
    root = ElementTree.fromstring(text)
    assert [it.text for it in target_of(text)] == targets
    assert [it.get("conf") for it in root.findall(".//{urn:sdl}seg")] == statuses
    assert "percent" not in text
    assert texts(read(text, side="reference")) == [approved]
    assert translate(read(text))[0] == text, "a second run changes nothing"


@pytest.mark.parametrize(
    ("file", "is_approved"),
    [
        *((first(unit(f"<source>Go</source><target {marks}>Geh</target>")), is_approved) for marks, is_approved in [
            ("", True), ('state="translated" state-qualifier="mt-suggestion"', True), ('state="new"', False),
            ('state="needs-review-translation"', False), ('state="needs-l10n"', False), ('state-qualifier="leveraged-mt"', False),
        ]),
        *((second(segment("<source>Go</source><target>Geh</target>", marks)), is_approved) for marks, is_approved in [
            ("", True), ('state="initial"', False), ('state="translated" subState="dynfact:mt-suggestion"', False),
            ('state="reviewed" subState="dynfact:mt-suggestion"', True), ('state="translated" subState="dynfact:exact-match"', True),
        ]),
    ],
)  # fmt: skip
def test_a_draft_is_neither_a_memory_nor_an_old_translation(read, file, is_approved):
    parsed = read(file, side="hypothesis")
    assert texts(parsed) == [["Geh"]]
    for entries in (MemoryFile(parsed.path, PAIR), Previous(parsed.path, parsed.path, PAIR).entries):
        assert [entry.target for entry in entries] == [["Geh"]] * is_approved
