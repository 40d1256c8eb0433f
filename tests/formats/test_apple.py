import json

import pytest
from backends import Identity, Reversing, parse, resources_of, texts
from catalogues import Shouting, saved, translated
from hypothesis import given, settings
from hypothesis import strategies as st
from web_pages import source_and_translation, translate

from dynfact import DynfactError
from dynfact.jobs.translating import translate_files
from dynfact.memory.previous import Previous
from dynfact.memory.translation_memory import open_memory

PAIR = "en", "de"


@pytest.mark.parametrize(
    "file",
    [
        '/* "Not" = "this"; */\n"Close it" = "«Close it»"; // nor "this"\n\n"a;b"/**/=\n"«Say» \\"«no»\\";\\n«now» // «here»" ;',
        '{ name = "«Hi» %@, %1$lld, %#@files@ «and» %2$(count)lld"; "b" = "100% «sure»"; "c" = ""; }\n',
        '"a" = "«Add» ^[%lld «apple»](inflect: true)";',
    ],
)
def test_only_the_values_of_a_strings_file_change(file):
    source, expected = source_and_translation(file)
    assert (translate(source, "strings"), translate(source, "strings", Identity())) == (expected, source)


def test_escapes_bare_keys_and_utf16_are_read(tmp_path):
    (path := tmp_path / "a.strings").write_bytes(
        '"Caf\\U00e9 \\101";\nb = word;\nc = "\\UD83D\\UDE00";'.encode("utf-16")
    )
    assert texts(parse(path)) == [["Café A", "word", "😀"]]
    assert translated(Shouting(), path)[0].startswith('"Caf\\U00e9 \\101" = "CAFÉ A";\nb = "WORD";')


def test_placeholders_that_change_places_are_numbered():
    assert translate('a = "%@ has %#@files@";', "strings", Reversing()) == 'a = "%2$#@files@ HAS %1$@";'


def test_an_approved_string_keeps_its_own_key(tmp_path):
    source = saved(tmp_path, "en.strings", '"verb" = "Open";\n"state" = "Open";\n')
    old = saved(tmp_path, "de.strings", '"state" = "Offen";\n"verb" = "Öffnen";\n')
    resources = resources_of(Shouting(), memory=open_memory([], PAIR, Previous(source, old, PAIR)))
    ((_, text, _),) = translate_files(resources, [parse(source, pair=PAIR)])
    assert text == '"verb" = "Öffnen";\n"state" = "Offen";\n'


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def draft(value):
    return unit(value, "needs_review")


def varied(kind, **branches):
    return {"variations": {kind: branches}}


def catalogue(strings, **layout):
    """By default as Xcode writes it."""
    layout = layout or {"indent": 2, "separators": (",", " : ")}
    content = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(content, ensure_ascii=False, sort_keys=True, **layout)


def string(**languages):
    return {"localizations": languages}


def counted(make, text, **forms):
    plural = varied("plural", **{name: make(form) for name, form in forms.items()})
    return make(text) | {"substitutions": {"n": {"argNum": 1, "formatSpecifier": "lld"} | plural}}


FILES = varied("plural", one=unit("%lld file"), other=unit("%lld files"))
# A string, and what it has in German afterwards.
STRINGS = [
    ({}, draft("KEY")),
    ({"comment": "Why", "shouldTranslate": True}, draft("KEY")),
    ({"shouldTranslate": False}, None),
    (string(), draft("KEY")),
    (string(ar=unit("A"), en=unit('Say "it"', "new"), fr=unit("B")), draft('SAY "IT"')),
    (string(**{"de-CH": unit("Schlüssel")}), draft("KEY")),
    (string(de=unit("", "new")), draft("KEY")),
    (string(de=unit("Taste")), unit("Taste")),
    (string(de=draft("Taste")), draft("Taste")),
    (string(en=FILES), varied("plural", one=draft("%lld FILE"), other=draft("%lld FILES"))),
    (string(en=FILES, de=unit("Dateien: %lld")), unit("Dateien: %lld")),
    (string(en=FILES, de=varied("plural", one=unit("Eine"), zero=unit("Keine"))), varied("plural", one=unit("Eine"), zero=unit("Keine"), other=draft("%lld FILES"))),
    (string(en=varied("device", mac=unit("Click"), other=unit("Tap"))), varied("device", mac=draft("CLICK"), other=draft("TAP"))),
    (string(en=counted(unit, "See %#@n@", one="%arg cat", other="%arg cats")), counted(draft, "SEE %#@n@", one="%arg CAT", other="%arg CATS")),
    (string(en={"stringSet": {"state": "new", "values": ["Ask ${app}", "Go"]}}), {"stringSet": {"state": "needs_review", "values": ["ASK ${app}", "GO"]}}),
]  # fmt: skip


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.sampled_from([{}, {"indent": "\t"}, {"separators": (",", ":")}]))
@pytest.mark.parametrize(("entry", "german"), STRINGS)
def test_a_catalogue_gains_what_it_lacks_in_its_own_layout(entry, german, layout):
    expected = entry | {"localizations": entry.get("localizations", {}) | {"de": german}} if german else entry
    kept = {"a": string(de=unit("Eins")), "z": {"shouldTranslate": False}}
    translation = translate(catalogue({"key": entry} | kept, **layout), "xcstrings")
    assert translation == catalogue({"key": expected} | kept, **layout)
    assert translate(translation, "xcstrings", Reversing()) == translation, "a second run changes nothing"


def test_a_plural_gets_the_forms_of_its_language():
    source = catalogue({"key": string(en=counted(unit, "%#@n@", one="%arg cat", other="%arg cats"))})
    translation = json.loads(translate(source, "xcstrings", backend := Shouting(), ("en", "pl")))
    forms = translation["strings"]["key"]["localizations"]["pl"]["substitutions"]["n"]["variations"]["plural"]
    assert list(forms) == ["few", "many", "one", "other"]
    assert {"2 cats", "5 cats", "1 cat"} < set(backend.seen)


@pytest.mark.parametrize("is_previous", [False, True])
def test_only_what_is_approved_is_remembered_and_it_stays_approved(tmp_path, is_previous):
    old = saved(tmp_path, "old.xcstrings", catalogue({"Open": string(de=unit("Auf")), "Shut": string(de=draft("Zu"))}))
    memory = open_memory([], PAIR, Previous(old, old, PAIR)) if is_previous else open_memory([old], PAIR)
    new = saved(tmp_path, "new.xcstrings", catalogue({"Open": {}, "Shut": {}}))
    ((_, text, _),) = translate_files(resources_of(Shouting(), memory=memory), [parse(new, pair=PAIR)])
    assert text == catalogue({"Open": string(de=unit("Auf")), "Shut": string(de=draft("SHUT"))})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2: not a valid strings file"),
        ("a.strings", '"a" = "b";\n/* open', "line 2: not a valid strings file"),
        ("a.strings", '"a" = "\\UD800";', "half of a surrogate pair"),
        ("a.xcstrings", "[]", "not a string catalogue"),
        ("a.xcstrings", '{"sourceLanguage": "fr", "strings": {}}', "its source language is fr, not en"),
        *(("a.xcstrings", catalogue({"a": it}), "line 4: .* 'a' is malformed") for it in (1, string(en=[1]), string(en=unit(5)))),
    ],
)  # fmt: skip
def test_a_malformed_file_is_named(tmp_path, name, text, cause):
    with pytest.raises(DynfactError, match=cause):
        parse(saved(tmp_path, name, text), pair=PAIR)
