"""The routes behind the review page."""

import gzip

import pytest
from serving import Held, assert_refusal, eventually, new_review, serving, settled, t5_small, translate

from dynfact.server.review import library


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("reviews")) as client:
        yield client


def confirm(client, path, index, text, **others):
    return client.put(f"{path}/segments/{index}", json={"text": text, "confirm": True, **others})


def texts(client, path):
    return [segment["text"] for segment in settled(client, path)]


def test_a_confirmation_reaches_drafts_but_no_persons_text_and_no_other_client(client):
    path, other = (new_review(client, "a.txt", "Shut the gate.\n" * 4 + "Hello.") for _ in range(2))
    settled(client, path)
    confirm(client, path, 2, "Mach zu.")
    client.put(f"{path}/segments/3", json={"text": "Halb fert"})
    revision = settled(client, path) and client.get(path).json()["revision"]
    confirm(client, path, 0, "Tor zu.")
    assert texts(client, path) == ["Tor zu.", "Tor zu.", "Mach zu.", "Halb fert", "HELLO."]
    changed = client.get(path, params={"since": revision}).json()["changed_segments"]
    assert [(it["index"], it["state"]) for it in changed] == [(0, "confirmed"), (1, "draft")]
    assert changed[1]["changes"] == [["removed", "Mach"], ["added", "Tor"], ["same", " zu."]]

    assert (texts(client, other)[0], translate(client, "Shut the gate.")) == ("SHUT THE GATE.",) * 2
    assert client.post(f"{path}/corrections").json() == {"remembered": 2}
    assert translate(client, "Shut the gate.") == "Tor zu."


def test_a_save_from_an_older_revision_replaces_nothing_even_through_another_server(tmp_path):
    with serving(tmp_path) as one, serving(tmp_path) as other:
        seen = settled(one, path := new_review(one, "a.txt", "Go."))[0]["revision"]
        settled(other, path)
        assert confirm(one, path, 0, "Geh.", revision=seen).status_code == 200
        for text in ["Lauf.", None]:
            assert_refusal(other.put(f"{path}/segments/0", json={"text": text, "revision": seen}), 412)
        late = other.put(f"{path}/segments/0", json={"text": "Geh. ", "revision": seen}).json()
        assert (late["state"], late["text"]) == ("confirmed", "Geh.")
        assert confirm(other, path, 0, "Lauf.", revision=late["revision"]).json()["text"] == "Lauf."


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<b>Shut</b> the old gate at noon.", "<1>Nachts</1> das alte Tor zumachen."),
        ("Go <i>home</i> now. Shut the old gate at noon. Then rest.", "GO <1>HOME</1> NOW. Nachts das alte Tor zumachen. THEN REST."),
        ("Shut the old gate at <code>x</code>.", "Nachts das alte Tor zumachen."),
    ],
)  # fmt: skip
def test_a_match_gets_the_segments_tags_and_takes_only_its_own_sentences_place(client, source, expected):
    memory = ("m.tsv", "Shut the old gate at night.\tNachts das alte Tor zumachen.")
    settled(client, path := new_review(client, "a.html", f"<p>{source}</p>", memory=memory))
    assert client.get(f"{path}/segments/0/match").json() == {"text": expected}


def test_a_segment_that_is_confirmed_while_it_is_being_translated_keeps_its_text(tmp_path):
    with serving(tmp_path, backend := Held()) as client:
        path = new_review(client, "a.txt", "Do wait.\nDo wait.")
        assert backend.arrivals.acquire(timeout=60)
        assert confirm(client, path, 0, "Warte.").json()["state"] == "confirmed"
        backend.go.set()
        assert texts(client, path) == ["Warte.", "Warte."]


def test_translation_goes_on_from_where_the_person_is(tmp_path, monkeypatch):
    monkeypatch.setattr("dynfact.server.lanes.TURN_CHARACTERS", 1)
    with serving(tmp_path, backend := Held()) as client:
        path = new_review(client, "a.txt", "wait\none\ntwo\nthree")
        assert backend.arrivals.acquire(timeout=60)
        client.get(path, params={"at": 2})
        backend.go.set()
        settled(client, path)
        assert backend.seen == ["wait", "two", "three", "one"]


def test_a_lost_tag_is_refused_and_a_doubt_can_be_overruled(client):
    path = new_review(client, "a.html", "<p>Press <b>here</b> for %s.</p>")
    assert settled(client, path)[0]["tags"] == {"<1>": "<b>", "</1>": "</b>", "%s": "%s"}
    assert_refusal(confirm(client, path, 0, "<1>Hier für %s.", overrule=True), 400, "lacks </1>")
    assert_refusal(confirm(client, path, 0, "<1>Hier</1>."), 409, "lacks %s")
    assert_refusal(confirm(client, path, 1, "a"), 404)
    assert confirm(client, path, 0, "<1>Hier</1> <script>.", overrule=True).status_code == 200
    answer = client.get(f"{path}/file")
    assert (answer.text, answer.headers["content-type"]) == (
        "<p><b>Hier</b> &lt;script&gt;.</p>",
        "application/octet-stream",
    )
    assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''a.de.html"


def test_work_and_its_glossary_and_memory_survive_a_restart_in_the_middle(tmp_path):
    lines = ["Feed the dog.", "Good night.", *(f"Line {number} of many, and rather long." for number in range(60)), "Do wait, dog.", "Good night.", "Feed the dog."]  # fmt: skip
    resources = {"glossary": ("g.csv", "dog;KÖTER"), "memory": ("m.tsv", "Good night.\tGute Nacht.")}
    with serving(tmp_path, Held()) as client:
        client.service.long_lane.close()
        path = new_review(client, "a.txt", "\n".join(lines), **resources)
        confirm(client, path, 0, "Füttere ihn.")
        client.put(f"{path}/segments/2", json={"text": "Zeile nu"})
    with serving(tmp_path) as client:
        found = texts(client, path)
        assert found[:3] + found[-3:] == ["Füttere ihn.", "Gute Nacht.", "Zeile nu", "DO WAIT, KÖTER.", "Gute Nacht.", "Füttere ihn."]  # fmt: skip
        assert settled(client, path)[-3]["text_terms"] == [[9, 14, "term"]]
    with serving(tmp_path, backend := Held()) as client:
        assert (texts(client, path), backend.seen) == (found, [])
        assert [(it["confirmed"], it["segments"]) for it in client.get("/api/reviews").json()] == [(1, 65)]
        assert client.delete(path).status_code == 204
        assert_refusal(client.get(path), 404, "deleted")
    assert b"Zeile nu" not in (tmp_path / "server.sqlite").read_bytes()


def test_a_review_that_was_put_away_opens_again(client, monkeypatch):
    monkeypatch.setattr(library, "MOST_OPEN", 1)
    path = new_review(client, "a.txt", "One.\nOne.")
    settled(client, path)
    first = client.service.reviews.get(path.rpartition("/")[2])
    settled(client, new_review(client, "b.txt", "Two."))
    assert client.service.reviews.get(first.id) is not first
    confirm(client, path, 0, "Eins.")
    assert texts(client, path) == ["Eins.", "Eins."]


def test_a_failure_is_reported_and_can_be_got_past(tmp_path):
    with serving(tmp_path, Held()) as client:
        path = new_review(client, "a.txt", "crash\none")
        assert eventually(lambda: client.get(path, params={"since": 0}).json()["error"]) == "out of memory"
        confirm(client, path, 0, "Absturz")
        assert texts(client, path) == ["Absturz", "ONE"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"file": ("a.txt", "")}, "a.txt has no text"),
        ({"file": ("a.json", '{"a": ')}, "a.json, line 1"),
        ({"file": ("a.tex", "text")}, "a.tex is in none of the formats"),
        ({"file": ("a.docx", "text")}, "a.docx"),
        ({"file": ("a.md.gz", gzip.compress(b"one", mtime=0))}, "unpack it"),
        ({"file": ("a.txt", "one"), "glossary": ("terms.pdf", "a")}, "terms.pdf cannot be a glossary"),
        ({"file": ("a.txt", "one"), "glossary": ("terms.xlsx", "a")}, "cannot read terms.xlsx"),
        ({"file": ("a.txt", "one"), "memory": ("old.tmx", "<tmx><body>")}, "old.tmx"),
    ],
    ids=range(8),
)
def test_a_bad_upload_is_refused_under_its_own_name(client, files, cause):
    assert_refusal(answer := client.post("/api/reviews", files=files), 400, cause)
    assert "dynfact-" not in answer.text and "--format" not in answer.text


def test_a_readers_warning_reaches_the_page(client):
    path = new_review(client, "a.txt", "one", glossary=("mine.tsv", "dog\tHund\ndog\tKÖTER\n"))
    assert client.get(path).json()["warnings"][0].startswith("mine.tsv, lines 1 and 2")


@pytest.mark.slow
def test_t5_takes_a_corrected_word_to_the_segments_that_have_it(tmp_path):
    with serving(tmp_path, model=t5_small()) as client:
        lines = ["Remove the strainer.", "Good morning.", "Put the strainer back and close the lid.", "Thank you."]
        path = new_review(client, "a.txt", "\n".join(lines))
        before = settled(client, path)
        confirm(client, path, 0, "Entfernen Sie das Sieb.")
        after = settled(client, path)
        assert ("Sieb" in before[2]["text"], "das Sieb " in after[2]["text"]) == (False, True)
        assert ["added", "das Sieb"] in after[2]["changes"]
        assert after[3] == before[3]
