"""JSON, YAML, Android and Java catalogues."""

import json
import re
import xml.etree.ElementTree as ElementTree

import javaproperties
import pytest
import yaml
from backends import Identity, Reversing, parse, texts
from catalogues import Shouting, saved, saying, translated
from hypothesis import given, settings
from hypothesis import strategies as st
from web_pages import source_and_translation

from dynfact import DynfactError, limits

# For each file: its text, and what a back end that shouts makes of it.
SAMPLES = {
    "a.json": (
        '{\n  "nav": {"home": "Caf\\u00e9", "n": 1.10, "on": true},\n  "steps": ["Hi {{user, upper}}", "See $t(a.b)", ""],\n  "logo": "img/a.png"\n}\n',
        '{\n  "nav": {"home": "CAFÉ", "n": 1.10, "on": true},\n  "steps": ["HI {{user, upper}}", "SEE $t(a.b)", ""],\n  "logo": "img/a.png"\n}\n',
    ),
    "a.arb": (
        '{"@@locale": "en", "n": "{n, plural, =1{a cat} other{{n} cats}}", "@n": {"description": "Note"}}',
        '{"@@locale": "de", "n": "{n, plural, =1{A CAT} other{{n} CATS}}", "@n": {"description": "Note"}}',
    ),
    "messages.json": (
        '{"hi": {"message": "Hi $USER$", "description": "Note", "placeholders": {"user": {"example": "Ann"}}}}',
        '{"hi": {"message": "HI $USER$", "description": "Note", "placeholders": {"user": {"example": "Ann"}}}}',
    ),
    "formatjs.json": ('{"a": {"defaultMessage": "Hi", "description": "Note"}}', '{"a": {"defaultMessage": "HI", "description": "Note"}}'),
    "a.yml": (
        "# Größe 😀\nen:\n  a: One, %{name}  # note\n  b: &b 'It''s'\n  c: *b\n  d: |  # kept\n    Two.\n    Three.\n\n  e: >-\n    Four\n    five\n\n    Six\n"
        '  f: [Yes, 1.5, "Seven"]\n  g:\n  - :day\n  - true\n  - !ruby/regexp word\n---\nh: !!str Eight\n',
        "# Größe 😀\nde:\n  a: ONE, %{name}  # note\n  b: &b 'IT''S'\n  c: *b\n  d: |  # kept\n    TWO.\n    THREE.\n\n  e: >-\n    FOUR FIVE\n\n    SIX\n"
        '  f: ["YES", 1.5, "SEVEN"]\n  g:\n  - :day\n  - true\n  - !ruby/regexp word\n---\nh: !!str EIGHT\n',
    ),
    "strings.xml": (
        '<resources xmlns:xliff="urn:x">\n<!-- note -->\n<string name="b">Don\\\'t\n  <b>go</b> &amp; \\"see\\"\\nit</string>\n'
        '<string name="c">Hi <xliff:g id="n">%1$s sir</xliff:g></string><string name="d">@string/b</string><string name="e"/><color name="f">red</color>\n'
        '<string-array name="g"><item>"Sum: "</item><item>\\@me</item></string-array><string name="h"><![CDATA[See <a href="%s">it</a>]]></string></resources>\n',
        '<resources xmlns:xliff="urn:x">\n<!-- note -->\n<string name="b">DON\\\'T <b>GO</b> &amp; \\"SEE\\"\\nIT</string>\n'
        '<string name="c">HI <xliff:g id="n">%1$s sir</xliff:g></string><string name="d">@string/b</string><string name="e"/><color name="f">red</color>\n'
        '<string-array name="g"><item>SUM:\\u0020</item><item>\\@ME</item></string-array><string name="h"><![CDATA[SEE <a href=\\"%s\\">IT</a>]]></string></resources>\n',
    ),
    "a.properties": (
        "# note\n! note\na\\ b\\=c = One \\\n    two: caf\\u00e9\nd:It''s {0}\ne Three\nf=true\ng\n",
        "# note\n! note\na\\ b\\=c = ONE TWO: CAF\\u00c9\nd:IT''S {0}\ne THREE\nf=true\ng\n",
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("catalogues")


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_values_change(tmp_path, name, newline):
    source, expected = (text.replace("\n", newline) for text in SAMPLES[name])
    path = saved(tmp_path, name, "\ufeff" + source)
    assert translated(Shouting(), path)[0] == expected
    assert translated(Identity(), path, "en")[0] == source
    assert all(document.is_catalogue for document in parse(path).documents)


def test_formats_are_told_by_content(tmp_path):
    for name, text, format in [
        ("any", SAMPLES["a.json"][0], "json"),
        ("any", '# note\nmsgid "a"\nmsgstr ""\n', "po"),
        ("a.xml", '<?xml version="1.0"?>\n<!-- note -->\n<resources/>', "android"),
        ("a.json", '{"text": "One"}\n{"text": "Two"}\n', "jsonl"),
        ("a.json", '{"doc_id": "a", "segments": ["One", "Two"]}\n', "jsonl"),
        ("a.json", '{"open": "One", "close": "Two"}', "json"),
        ("a.json", '{\n"text": "One"\n}', "json"),
    ]:
        assert parse(saved(tmp_path, name, text)).format == format


POLISH = {"1 cat": "1 kot", "2 cats": "2 koty", "5 cats": "5 kotów", "1.5 cats": "1,5 kota"}


@pytest.mark.parametrize(
    ("name", "source", "polish", "japanese"),
    [
        (
            "a.json",
            '{\n "a_one": "{{count}} cat",\n "b": 1,\n "a_other": "{{count}} cats"\n}',
            '{\n "a_one": "{{count}} kot",\n "b": 1,\n "a_few": "{{count}} koty",\n "a_many": "{{count}} kotów",\n "a_other": "{{count}} kota"\n}',
            '{\n "b": 1,\n "a_other": "{{count}} cats"\n}',
        ),
        (
            "a.json",
            '{"a": "{{count}} cat", "a_plural": "{{count}} cats"}',
            '{"a_0": "{{count}} kot", "a_1": "{{count}} koty", "a_2": "{{count}} kotów"}',
            '{"a_0": "{{count}} cats"}',
        ),
        (
            "a.yml",
            'a:\n  zero: None\n  other: "%{count} cats"\n  one: "%{count} cat"\nb: 1\n',
            'a:\n  zero: None\n  few: "%{count} koty"\n  many: "%{count} kotów"\n  other: "%{count} kota"\n  one: "%{count} kot"\nb: 1\n',
            'a:\n  zero: None\n  other: "%{count} cats"\nb: 1\n',
        ),
        (
            "a.xml",
            '<resources><plurals name="a">\n <item quantity="one">%d cat</item>\n <item quantity="other">%d cats</item>\n</plurals></resources>',
            '<resources><plurals name="a">\n <item quantity="one">%d kot</item>\n <item quantity="few">%d koty</item>\n <item quantity="many">%d kotów</item>\n <item quantity="other">%d kota</item>\n</plurals></resources>',
            '<resources><plurals name="a">\n <item quantity="other">%d cats</item>\n</plurals></resources>',
        ),
    ],
)  # fmt: skip
def test_plural_forms_are_those_of_the_target_language(tmp_path, name, source, polish, japanese):
    path = saved(tmp_path, name, source)
    assert translated(saying(POLISH), path, "pl")[0] == polish
    assert translated(Identity(), path, "ja")[0] == japanese
    assert translated(Identity(), path, "de")[0] == source


def test_ordinals_have_their_own_categories_and_other_keys_are_no_plurals(tmp_path):
    others = {"gender_other": "Other", "step_one": "A", "step_two": "B", "step_other": "C", "x": {"one": "A", "other": "B", "all": "C"}}  # fmt: skip
    ordinals = {f"n_ordinal_{name}": "{{count}}" + end for name, end in [("one", "st"), ("two", "nd"), ("other", "th")]}
    text, _ = translated(Identity(), saved(tmp_path, "a.json", json.dumps(others | ordinals)), "pl")
    assert json.loads(text) == others | {"n_ordinal_other": "{{count}}th"}


def test_android_placeholders_are_numbered_if_they_change_places(tmp_path):
    string = '<resources xmlns:x="urn:x"><string name="a">{}</string></resources>'
    path = saved(tmp_path, "a.xml", string.format("<x:g>%s</x:g> has %d"))
    assert translated(Reversing(), path)[0] == string.format("%2$d HAS <x:g>%1$s</x:g>")
    assert translated(saying({"[1] has [2]": "[1] [2] %"}), path)[0] == string.format("<x:g>%s</x:g> %d %%")


def test_an_apostrophe_never_hides_a_placeholder(tmp_path):
    french = saying({"Open [1]": "J'ouvre l'[1]", "Open": "J'ouvre"})
    assert (
        translated(french, saved(tmp_path, "a.properties", "a=Open {0}\nb=Open"))[0] == "a=J''ouvre l''{0}\nb=J'ouvre"
    )
    assert translated(french, saved(tmp_path, "a.json", '["Open {a}"]'))[0] == '["J\'ouvre l’{a}"]'


@pytest.mark.parametrize(
    ("value", "forms"),
    [
        ("{0} No seats|{1} One seat|[2,*] There are :count seats", ["No seats", "One seat", "There are [1] seats"]),
        ("{0}None|]1,Inf[ Many|{1,2} Few", ["None", "Many", "Few"]),
        ("One room|:count rooms", ["One room", "[1] rooms"]),
        ("no apples | one apple | {count} apples", ["no apples", "one apple", "[1] apples"]),
        ("child|children|kids", ["child", "children", "kids"]),
        ("{0} file|{0} files", ["[1] file", "[1] files"]),
        ("One person is here|Several people wait", ["One person is here", "Several people wait"]),
        ("Say on|off to it", ["Say on|off to it"]),
    ],
)
def test_each_form_between_bars_is_translated_alone(tmp_path, value, forms):
    path, backend = saved(tmp_path, "a.json", json.dumps([value])), Shouting()
    expected = value.upper().replace("COUNT", "count").replace("INF", "Inf")
    assert (json.loads(translated(backend, path)[0]), backend.seen) == ([expected], forms)


@pytest.mark.parametrize("content", ["<![CDATA[{}]]>", "{}"])
def test_the_programs_in_a_strings_html_are_copied(tmp_path, content):
    page = "<style>p { color: black; }</style><p>«One» <b>«two»</b></p><script>say(it)</script>"
    source, expected = source_and_translation(
        f"<resources><string name='a'>{content.format(page)}</string></resources>"
    )
    assert translated(Shouting(), saved(tmp_path, "a.xml", source))[0] == expected


def test_the_blocks_of_a_strings_html_are_translated_apart(tmp_path):
    value = "<h1>Our data</h1><ul><li>Your name</li><li>See |this| <b>now</b></li></ul>"
    translation = translated(Reversing(), saved(tmp_path, "a.json", json.dumps([value])))[0]
    assert json.loads(translation) == ["<h1>DATA OUR</h1><ul><li>NAME YOUR</li><li><b>NOW</b> |this| SEE</li></ul>"]


def android_value(text):
    """Fails on what Android's compiler would refuse or change."""
    spelt = ElementTree.fromstring(text)[0].text
    assert not re.search(r"""['"\n\t]|  |^[ @?]| $""", re.sub(r"\\.", "x", spelt))
    unescaped = {"n": "\n", "t": "\t"}
    return re.sub(r"\\(?:u(....)|(.))", lambda it: chr(int(it[1], 16)) if it[1] else unescaped.get(it[2], it[2]), spelt)


def yaml_value(text):
    values = yaml.safe_load(text)
    assert values.pop("z") == 1
    return values["a"][0] if isinstance(values["a"], list) else values["a"]


WORDS = [
    ("a.json", '{"a": "Word"}', lambda text: json.loads(text)["a"]),
    *(("a.yml", f"a: {it}\nz: 1\n", yaml_value) for it in ["Word", "'Word'", '"Word"', "[Word]", "|-\n  Word", ">-\n  Word"]),
    ("a.strings", '"a" = "Word";', lambda text: json.loads(re.fullmatch(r'"a" = (.*);', text)[1].replace("\\U", "\\u"))),
    ("a.xcstrings", '{"sourceLanguage": "en", "strings": {"Word": {}}}', lambda text: json.loads(text)["strings"]["Word"]["localizations"]["de"]["stringUnit"]["value"]),
    ("a.properties", "a Word\n", lambda text: javaproperties.loads(text)["a"]),
    ("a.xml", '<resources><string name="a">Word</string></resources>', android_value),
    ("a.xml", '<resources><string name="a"><![CDATA[Word]]></string></resources>', android_value),
]  # fmt: skip
SIGNS = [*"\"'<>&\\\n\t #:=!@?-*,[]{}%|é😀\x85\u2028", "]]>", "no", "1", "\\u0041", "a", ": ", "---"]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(SIGNS), min_size=1, max_size=6).map("".join).filter(str.strip))
def test_whatever_a_model_writes_stays_text(scratch, written):
    for name, source, value_in in WORDS:
        assert value_in(translated(Identity(lambda _: written), saved(scratch, name, source))[0]) == written


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from([*SIGNS, "Word ", "&Go", "%s", "{0}", "{n, number}", "''", "**b**"]), max_size=10).map("".join))  # fmt: skip
def test_an_identity_back_end_gives_any_file_back(scratch, value):
    android = ElementTree.fromstring("<resources><string/></resources>")
    android[0].text = value.replace("\\", "\\\\")
    for name, text in [
        ("a.json", json.dumps({"a": [value]})),
        *(("a.yml", yaml.dump({"a": value}, default_style=style, width=9)) for style in (None, "|", ">")),
        ("a.properties", javaproperties.dumps({"a": value}, timestamp=False)),
        ("a.strings", f"/* c */ a = {json.dumps(value)};"),
        ("a.xml", ElementTree.tostring(android, encoding="unicode")),
    ]:
        assert translated(Identity(), saved(scratch, name, text))[0] == text


def test_a_translation_is_read_with_the_forms_that_it_has(tmp_path):
    path = saved(tmp_path, "a.json", '{"a_one": "{{count}} cat", "a_other": "{{count}} cats"}')
    output = saved(tmp_path, "pl.json", translated(saying(POLISH), path, "pl")[0])
    assert texts(parse(path, pair=("en", "pl"))) == [["{{count}} cat", *["{{count}} cats"] * 3]]
    expected = [f"{{{{count}}}} {word}" for word in ("kot", "koty", "kotów", "kota")]
    assert texts(parse(output, pair=("en", "pl"), side="hypothesis")) == [expected]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{\n"a": "b",\n}', "not valid JSON"),
        ("a.json", '{\n"a": "b"\n"c": 1}', "line 3: not valid JSON"),
        ("a.json", '{\n"a": "\\ud800"}', "line 2: /a holds half of a surrogate pair"),
        ("a.json", "[" * 200 + "]" * 200, "nested more than"),
        ("a.json", "[" * 100_000, "nested more than"),
        ("a.json", json.dumps([0] * (limits.MAX_DOCUMENT_SEGMENTS + 1)), "the limit is"),
        ("a.yml", "en:\n  a: One\nde:\n  a: Eins\n", "line 3: it holds several languages"),
        ("a.yml", "é: b\nc: d: e\n", "line 2: not valid YAML"),
        ("a.yml", "é: éééé\nc: \x07\nd: e\n", "line 2: not valid YAML"),
        ("a.yml", "[" * 200 + "]" * 200, "nested more than"),
        ("a.properties", "a=b\nc=\\u12\n", "line 2: not a valid escape"),
        ("a.xml", "<resources>\n<string>a & b</string></resources>", "line 2: not well-formed"),
        ("a.xml", "<resources>\n<string>\\u12</string></resources>", "line 2: .* four hexadecimal digits"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, name, text, cause):
    with pytest.raises(DynfactError, match=cause):
        parse(saved(tmp_path, name, text))
