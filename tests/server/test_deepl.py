"""DeepL's API, as its official client and other tools use it."""

import io
import json
from html import escape
from pathlib import Path

import deepl
import pytest
from backends import Identity
from serving import Held, assert_refusal, eventually, serving, t5_small, translate

from dynfact import Translator
from dynfact.server.deepl.parameters import Choices


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("deepl"), key="secret") as client:
        yield client


@pytest.fixture
def official(client):
    return deepl.Translator("secret", server_url=client.address)


def test_the_official_client_translates_and_asks_about_the_server(client, official):
    before = official.get_usage().character.count
    results = official.translate_text(
        ["one.\r\n\r\n  two ", "", "42"], target_lang="FR", model_type="quality_optimized"
    )
    assert [(it.text, it.detected_source_lang, it.billed_characters) for it in results] == [
        ("ONE.\r\n\r\n  TWO ", "EN", 14),
        ("", "EN", 0),
        ("42", "EN", 2),
    ]
    assert (official.get_usage().character.count - before, official.get_usage().any_limit_reached) == (16, False)
    assert [(it.code, it.name) for it in official.get_source_languages()] == [("EN", "English")]
    assert [(it.code, it.name) for it in official.get_target_languages()] == [("DE", "German"), ("FR", "French")]
    assert official.get_target_languages()[0].supports_formality
    with pytest.raises(deepl.AuthorizationException):
        deepl.Translator("wrong", server_url=client.address).get_usage()
    with pytest.raises(deepl.DeepLException, match="'target_lang' not supported"):
        official.translate_text("one", target_lang="JA")
    with pytest.raises(deepl.DeepLException, match="'source_lang' not supported"):
        official.translate_text("one", source_lang="DE", target_lang="FR")


def test_a_glossary_applies_only_where_it_is_named(client, official):
    glossary = official.create_glossary("pets", "EN", "DE", {"dog": "KÖTER", 'say "hi"': "grüß"})
    assert (glossary.entry_count, glossary.source_lang, glossary.target_lang, glossary.ready) == (2, "EN", "DE", True)
    assert official.get_glossary_entries(glossary) == {"dog": "KÖTER", 'say "hi"': "grüß"}
    assert official.get_glossary(glossary.glossary_id).name in [it.name for it in official.list_glossaries()]
    assert [(it.source_lang, it.target_lang) for it in official.get_glossary_languages()] == [
        ("en", "de"),
        ("en", "fr"),
    ]
    assert official.translate_text("the dog", source_lang="EN", target_lang="DE", glossary=glossary).text == "THE KÖTER"
    assert translate(client, "the dog") == "THE DOG"
    with pytest.raises(deepl.DeepLException, match="no terms for en to fr"):
        official.translate_text("the dog", source_lang="EN", target_lang="FR", glossary=glossary.glossary_id)
    official.delete_glossary(glossary)
    with pytest.raises(deepl.GlossaryNotFoundException):
        official.get_glossary(glossary.glossary_id)
    with pytest.raises(deepl.DeepLException, match="no glossary"):
        official.translate_text("the dog", source_lang="EN", target_lang="DE", glossary=glossary)


def test_a_glossary_of_version_3_is_edited_as_weblate_does_it(client):
    official = deepl.DeepLClient("secret", server_url=client.address)

    def dictionary(target, entries):
        return deepl.api_data.MultilingualGlossaryDictionaryEntries("EN", target, entries)

    def results():
        return [translate(client, "a dog, a cat", target_lang=it, glossary_id=made.glossary_id) for it in ("DE", "FR")]

    made = official.create_multilingual_glossary("a", [dictionary("DE", {"dog": "HUND"}), dictionary("FR", {"dog": "chien"})])  # fmt: skip
    assert results() == ["A HUND, A CAT", "A CHIEN, A CAT"]
    official.replace_multilingual_glossary_dictionary(made, dictionary("DE", {"cat": "KATZE"}))
    official.update_multilingual_glossary_dictionary(made, dictionary("FR", {"cat": "matou"}))
    official.update_multilingual_glossary_name(made, "renamed")
    assert results() == ["A DOG, A KATZE", "A CHIEN, A MATOU"]
    assert official.get_multilingual_glossary_entries(made, "EN", "DE").dictionaries[0].entries == "cat\tKATZE"
    official.delete_multilingual_glossary_dictionary(made, source_lang="EN", target_lang="DE")
    (listed,) = [it for it in official.list_multilingual_glossaries() if it.name == "renamed"]
    assert [(it.target_lang, it.entry_count) for it in listed.dictionaries] == [("FR", 2)]
    official.delete_multilingual_glossary(made)
    with pytest.raises(deepl.GlossaryNotFoundException):
        official.update_multilingual_glossary_name(made, "gone")


def test_what_the_official_node_client_sends_for_glossaries(tmp_path):
    """The requests were recorded from it."""
    answers = []
    with serving(tmp_path, targets=["de", "nb"]) as client:
        for line in (Path(__file__).parent / "deepl-node-1.29.jsonl").read_text().splitlines():
            sent = json.loads(line.replace("GLOSSARY", answers[0]["glossary_id"]) if answers else line)
            headers = {"Content-Type": sent["type"]} if "type" in sent else {}
            answer = client.request(sent["method"], sent["path"], content=sent["body"], headers=headers)
            answers.append(answer.raise_for_status().json())
        assert client.get("/v3/glossaries").json()["glossaries"][0]["name"] == "animals"
    assert [it["translations"][0]["text"] for it in answers[-2:]] == ["A KÖTER, A KATZE, A COW", "A DOG, A KATT, A KU"]


def test_the_official_client_takes_every_language_as_it_is_listed(tmp_path):
    with serving(tmp_path, targets=["no", "pt", "pt-BR"]) as client:
        official = deepl.DeepLClient("any", server_url=client.address)
        listed = official.get_target_languages()
        assert [it.code for it in listed] == ["NB", "PT-PT", "PT-BR"]
        for language in listed:
            glossary = official.create_glossary("a", "EN", language, {"dog": "HUND"})
            assert (
                official.translate_text("dog", source_lang="EN", target_lang=language, glossary=glossary).text == "HUND"
            )
        assert [it.target_lang for it in official.get_glossary_languages()] == ["nb", "pt"]
        assert official.list_multilingual_glossaries()[0].dictionaries[0].target_lang == "NB"


def test_a_flag_goes_out_in_a_field_that_the_official_client_passes_over(tmp_path):
    with serving(tmp_path, Identity(lambda text: text.replace("12", "some"))) as client:
        flagged = [{"source": "Take 12 screws.", "text": "Take some screws.", "flags": ["number"]}]
        answer = client.post("/v2/translate", json={"text": ["Go.\nTake 12 screws.", "Go."], "target_lang": "DE"})
        assert [it.get("dynfact_flagged") for it in answer.json()["translations"]] == [flagged, None]
        official = deepl.Translator("any", server_url=client.address)
        assert official.translate_text("Take 12 screws.", target_lang="DE").text == "Take some screws."
        handle = official.translate_document_upload("Buy 12 nails.", filename="a.txt", target_lang="DE")
        eventually(lambda: official.translate_document_get_status(handle).done)
        status = client.post(f"/v2/document/{handle.document_id}", data={"document_key": handle.document_key})
        assert status.json()["dynfact_flagged"][0]["flags"] == ["number"]
        official.translate_document_download(handle, io.BytesIO(), chunk_size=1000)
        listed = [(it["source"], it["document"]) for it in client.get("/api/flagged").json()]
        assert listed == [("Buy 12 nails.", "a.txt"), ("Take 12 screws.", None)]


def test_entries_as_csv_and_bad_entries(client, official):
    table = '\ufeffdog,Hund,en,de\r\n"a, b","c ""d"""\r\n\r\ndog,chien,en,fr\r\n'
    glossary = official.create_glossary_from_csv("table", "EN", "DE", table)
    assert official.get_glossary_entries(glossary) == {"dog": "Hund", "a, b": 'c "d"'}
    assert_refusal(client.get(f"/v2/glossaries/{glossary.glossary_id}/entries", headers={"Accept": "text/csv"}), 415)
    for entries, cause in [("a\tb\na\tc", "line 2 of the entries repeats"), ("a b", "line 1"), ("\n", "no entries")]:
        form = {"name": "bad", "source_lang": "en", "target_lang": "de", "entries": entries}
        assert_refusal(client.post("/v2/glossaries", data=form), 400, cause)


def test_a_document_is_translated_downloaded_once_and_guarded_by_its_key(tmp_path):
    with serving(tmp_path, backend := Held()) as client:
        official = deepl.Translator("any", server_url=client.address)
        handle = official.translate_document_upload("# Do wait\n\n`rm` **it**\n", filename="a.md", target_lang="DE")
        assert backend.arrivals.acquire(timeout=60)
        path, key = f"/v2/document/{handle.document_id}", {"document_key": handle.document_key}
        assert official.translate_document_get_status(handle).status.value == "translating"
        assert_refusal(client.post(f"{path}/result", data=key), 503, "not ready")
        backend.go.set()
        eventually(lambda: official.translate_document_get_status(handle).done)
        assert_refusal(client.post(f"{path}/result", data={"document_key": "another"}), 404)
        official.translate_document_download(handle, output := io.BytesIO(), chunk_size=1000)
        assert b"DO WAIT" in output.getvalue() and output.getvalue().endswith(b"\n\n`rm` **IT**\n")
        assert_refusal(client.post(f"{path}/result", data=key), 404)

        failing = official.translate_document_upload("crash", filename="a.txt", target_lang="DE")
        assert eventually(lambda: official.translate_document_get_status(failing).error_message) == "out of memory"
        for content, options, cause in [
            (b"%PDF-1.7", {"filename": "a.pdf"}, "a.pdf is a PDF"),
            ("one", {"filename": "a.txt", "output_format": "docx"}, "its own format"),
        ]:
            with pytest.raises(deepl.DeepLException, match=cause):
                official.translate_document_upload(content, target_lang="DE", **options)


def test_what_weblate_libreoffice_and_subtitle_edit_send(client):
    weblate = {"source_lang": "EN", "formality": "default", "tag_handling": "xml", "ignore_tags": ["x"], "context": ""}
    assert (
        translate(client, escape("Don't <b> ") + '<x id="10"></x>!', **weblate) == 'DON\'T &lt;b&gt; <x id="10"></x>!'
    )
    assert client.get("/v2/languages", params={"type": "target"}).json()[0]["supports_formality"] is True
    source, german, _ = client.get("/v3/languages", params={"resource": "translate_text"}).json()
    assert (source["lang"], source["usable_as_source"], source["usable_as_target"]) == ("en", True, False)
    assert (german["lang"], german["usable_as_target"], "formality" in german["features"]) == ("de", True, True)
    assert client.get("/v3/languages", params={"resource": "write"}).json() == []

    libreoffice = {"auth_key": "secret", "target_lang": "DE", "text": "<p>one <b>two</b></p>"}
    answer = client.post("/v2/translate?tag_handling=html", data=libreoffice, headers={"Authorization": ""})
    assert answer.json() == {"translations": [{"detected_source_language": "EN", "text": "<p>ONE <b>TWO</b></p>"}]}

    subtitle_edit = {"text": ["one\r\ntwo", "three"], "target_lang": "de", "source_lang": "en", "formality": ""}
    assert [it["text"] for it in client.post("/v2/translate", data=subtitle_edit).json()["translations"]] == ["ONE\r\nTWO", "THREE"]  # fmt: skip


@pytest.fixture(scope="module")
def bracketing(tmp_path_factory):
    """Its brackets show which stretches were translated as one."""
    with serving(tmp_path_factory.mktemp("brackets"), Identity(lambda text: f"({text})")) as client:
        yield client


@pytest.mark.parametrize(
    ("text", "parameters", "expected"),
    [
        ("One two. Three\nfour.", {}, "(One two.) (Three)\n(four.)"),
        ("One two. Three\nfour.", {"split_sentences": "nonewlines"}, "(One two.) (Three four.)"),
        ("One two. Three\nfour.", {"split_sentences": "0"}, "(One two. Three four.)"),
        ("<d>", {}, "<d>"),
        ("<a><b>one</b>\n<c>two</c></a>", {"tag_handling": "xml"}, "<a><b>(one)</b>\n<c>(two)</c></a>"),
        ("<b>one</b> <b>two</b>", {"tag_handling": "xml", "non_splitting_tags": ["b"]}, "(<b>one</b> <b>two</b>)"),
        ("<b>one</b> <c>two</c>", {"tag_handling": "xml", "outline_detection": False}, "(<b>one</b> <c>two</c>)"),
        ("one <i><p>two</p></i> six", {"tag_handling": "xml", "splitting_tags": ["q,p"]}, "(one) <i><p>(two)</p></i> (six)"),
        ("one <k a='>'>b &amp; c</k> two", {"tag_handling": "xml", "ignore_tags": ["k"]}, "(one <k a='>'>b &amp; c</k> two)"),
        ("one <ph/> two <!-- c -->", {"tag_handling": "xml"}, "(one <ph/> two) <!-- c -->"),
        ("one</b> &amp; two", {"tag_handling": "xml"}, "(one</b> &amp; two)"),
        ("<p>one <q>a</q> b</p><p translate=no>c", {"tag_handling": "html", "ignore_tags": ["q"]}, "<p>(one <q>a</q> b)</p><p translate=no>c"),
    ],
)  # fmt: skip
def test_splitting_and_tags(bracketing, text, parameters, expected):
    assert translate(bracketing, text, **parameters) == expected


def test_formality_is_passed_on_or_refused_or_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr("dynfact.server.targets.has_forms_of_address", lambda language: language == "de")
    with serving(tmp_path) as client:
        for formality, target, expected in [("less", "DE", "informal"), ("prefer_more", "DE", "formal"), ("prefer_more", "FR", None)]:  # fmt: skip
            translator = Choices(target_lang=target, formality=formality).translator(client.service)
            assert translator.resources.formality == expected
        answer = client.post("/v2/translate", json={"text": ["one"], "target_lang": "FR", "formality": "more"})
        assert_refusal(answer, 400, "'formality' is not supported for French")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"target_lang": "DE"}', "text: Field required"),
        (b'{"text": ["a"]}', "target_lang: Field required"),
        (b'{"text": ["a"], "target_lang": "DE", "tag_handling": "tex"}', "tag_handling"),
        (b'{"text": ["\\ud800"], "target_lang": "DE"}', "not valid JSON"),
        (b"[" * 10_000, "not valid JSON"),
        (b"[]", "must be a JSON object"),
        (b"\xff", "not valid JSON"),
    ],
    ids=range(7),
)
def test_bad_requests(client, content, cause):
    assert_refusal(
        client.post("/v2/translate", content=content, headers={"Content-Type": "application/json"}), 400, cause
    )


@pytest.mark.slow
def test_t5_reads_the_context_and_gives_what_python_gives(tmp_path):
    with serving(tmp_path, model=t5_small()) as client:
        official = deepl.Translator("any", server_url=client.address)
        lines = ["The lamp is old.", "It still works."]
        apart = official.translate_text(lines, target_lang="DE")
        assert apart[1].text.startswith("Es ")
        assert official.translate_text(lines[1], target_lang="DE", context=f"Hello. {lines[0]}").text.startswith("Sie ")
        expected = Translator("en", "de", model=t5_small()).translate(lines).lines
        assert translate(client, "\n".join(lines)) == "\n".join(expected)
