"""Our own routes, sharing the model, trust, and the command."""

import os
import select
import signal
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import httpx2
import pytest
from fastapi.testclient import TestClient
from programs import ROOT, assert_refused, dynfact, spawn
from serving import (
    Held,
    assert_refusal,
    client_of,
    command,
    eventually,
    known,
    new_review,
    serving,
    settled,
    t5_small,
    translate,
)

from dynfact import DynfactError
from dynfact.memory.upkeep import assign_memories
from dynfact.server import limits
from dynfact.server.routes import FLAGS


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as client:
        yield client


def test_a_correction_changes_the_next_request_in_its_language_alone(client):
    correction = {"source": "Open the old door.", "translation": "Mach die alte Tür auf."}
    assert translate(client, correction["source"]) == "OPEN THE OLD DOOR."
    assert client.post("/api/corrections", json=correction).status_code == 201
    assert translate(client, correction["source"]) == "Mach die alte Tür auf."
    assert translate(client, correction["source"], target_lang="FR") == "OPEN THE OLD DOOR."
    for translation in ["Öffne die alte Tür.", "Mach die alte Tür auf."]:  # the latest wins, even within a second
        client.post("/api/corrections", json=correction | {"translation": translation})
        assert translate(client, correction["source"]) == translation

    answer = client.post("/api/translate", json={"text": "Open the old door.\nOpen the new door."}).json()
    exact, near = answer["segments"]
    assert answer["text"] == "Mach die alte Tür auf.\nOPEN THE NEW DOOR."
    assert (exact["is_from_memory"], exact["match"], exact["confidence"], exact["flags"]) == (True, 100, 100, [])
    assert (near["is_from_memory"], near["match"]) == (False, 80)
    assert near["matches"][0]["differences"][1:3] == [["removed", "old"], ["added", "new"]]
    assert_refusal(client.post("/api/corrections", json={"source": " ", "translation": "a"}), 400, "needs a source")


def test_every_documented_flag_has_words():
    table = (ROOT / "docs/checks.md").read_text().partition("| Flag | Meaning |")[2].partition("\n\n")[0]
    flags = {flag.strip("` ") for line in table.splitlines()[2:] for flag in line.split("|")[1].split(",")}
    assert len(flags) > 15
    assert flags <= FLAGS.keys()


def test_waiting_requests_share_a_batch_and_one_that_fails_takes_no_other_with_it(tmp_path):
    with serving(tmp_path, backend := Held()) as client, ThreadPoolExecutor(8) as clients:
        first = clients.submit(translate, client, "wait")
        assert backend.arrivals.acquire(timeout=60)
        texts = ["one", "two", "crash", "three"]
        others = [clients.submit(client.post, "/api/translate", json={"text": text}) for text in texts]
        eventually(lambda: len(client.service.short_lane.tasks()) == 1 + len(texts))
        backend.go.set()
        assert first.result() == "WAIT"
        assert [it.result().json().get("text") for it in others] == ["ONE", "TWO", None, "THREE"]
        assert_refusal(others[2].result(), 500, "out of memory")
        assert backend.batches[:2] == [1, 4]


def test_a_document_holds_up_no_short_text_and_a_full_queue_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LONG_TASKS", 2)
    with serving(tmp_path, backend := Held()) as client:

        def upload():
            return client.post("/v2/document", data={"target_lang": "DE"}, files={"file": ("a.txt", "wait")})

        assert upload().status_code == 200
        assert backend.arrivals.acquire(timeout=60)
        assert translate(client, "one") == "ONE"
        assert upload().status_code == 200
        assert_refusal(refused := upload(), 429, "2 files and long texts")
        assert refused.headers["Retry-After"] == "1"
        assert_refusal(client.post("/api/reviews", files={"file": ("a.txt", "one")}), 429)
        assert client.get("/api/reviews").json() == []


def test_too_many_requests_are_refused_and_one_that_is_given_up_costs_no_more(tmp_path, monkeypatch):
    with serving(tmp_path, backend := Held()) as client:
        with pytest.raises(httpx2.ReadTimeout):
            client.post("/api/translate", json={"text": "wait\n" + "another line\n" * 500}, timeout=0.3)
        assert backend.arrivals.acquire(timeout=60)
        eventually(client.service.long_lane.tasks()[0].result.cancelled)
        monkeypatch.setattr(limits, "REQUESTS", 1)
        with ThreadPoolExecutor() as clients:
            first = clients.submit(translate, client, "wait")
            assert backend.arrivals.acquire(timeout=60)
            assert_refusal(client.get("/v2/usage"), 429, "1 requests")
            backend.go.set()
        assert first.result() == "WAIT"
    assert len(backend.seen) < 100


def test_sizes(client, monkeypatch):
    assert_refusal(client.post("/v2/translate", data={"text": "a" * 2**17, "target_lang": "DE"}), 413, "128 KB")
    assert_refusal(client.post("/api/translate", content=iter([b"a" * 2**16] * 3)), 413, "128 KB")  # of no stated size
    assert_refusal(client.post("/api/reviews", files={"file": ("a.txt", b"a" * 21 * 2**20)}), 413, "20 MB")
    assert_refusal(client.post("/api/reviews", files={"file": ("a.txt", "a\n" + "a " * 10_001)}), 413, "a.txt, line 2")
    monkeypatch.setattr(limits, "SEGMENTS", 2)
    assert_refusal(client.post("/api/reviews", files={"file": ("a.txt", "a\nb\nc")}), 413, "too many segments")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.elsewhere.example:80"},
    ],
)
def test_what_a_browser_sends_for_another_site_is_refused(client, headers):
    for answer in [
        client.get("/api/reviews", headers=headers),
        client.post("/v2/translate", data={"text": "one", "target_lang": "DE"}, headers=headers),
        client.options("/api/corrections", headers=headers),
    ]:
        assert_refusal(answer, 403)
        assert "access-control-allow-origin" not in answer.headers


def test_our_own_page_and_a_link_to_it_are_let_in(client):
    for host in ["localhost", "localhost:80", "[::1]:80", "[::1]"]:
        assert client.get("/api/about", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_every_route_needs_the_key(tmp_path):
    with serving(tmp_path, key="secret") as client, client_of(client.address, "wrong") as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        assert len(paths) > 15
        for path, methods in paths.items():
            for method in methods:
                assert_refusal(stranger.request(method, path, data={"auth_key": "wröng"}), 403, "key")
        assert stranger.get("/v2/usage", params={"auth_key": "secret"}).status_code == 200
        assert client.get("/v2/usage", headers={"Host": "translate.example"}).status_code == 200


@pytest.mark.parametrize("trickles", [False, True])
def test_stalled_uploads_give_their_places_up(client, monkeypatch, trickles):
    monkeypatch.setattr("dynfact.server.limits.SILENT_SECONDS", 0.3)
    head = b"POST /api/reviews HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port), 60)) for _ in "1234"
        ]
        for connection in stalled:
            connection.sendall(head)

        def is_answered(connection):
            return select.select([connection], [], [], 0)[0] or (trickles and not connection.send(b"x"))

        for connection in stalled:
            eventually(partial(is_answered, connection))
            assert connection.recv(100).startswith(b"HTTP/1.1 408")
        new_review(client, "a.txt", "One.")


@pytest.mark.parametrize(("name", "content"), [("a.txt", "a\nb\nc"), ("a.json", '{"a": "a", "b": "b", "c": "c"}')])
def test_a_file_past_the_readers_own_limit_gets_413_too(client, monkeypatch, name, content):
    for module in ["dynfact.limits", "dynfact.formats.catalogues.catalogue"]:
        monkeypatch.setattr(f"{module}.MAX_DOCUMENT_SEGMENTS", 2)
    for path in ["/api/reviews", "/v2/document"]:
        answer = client.post(path, files={"file": (name, content)}, data={"target_lang": "DE"})
        assert_refusal(answer, 413, "the limit is 50000: split the file")


def test_every_example_of_a_json_body_is_taken(tmp_path):
    with serving(tmp_path, targets=["fr"]) as client:
        settled(client, review := new_review(client, "a.txt", "One."))
        ids, answers = {"review_id": review.rpartition("/")[2], "index": 0}, {}
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            for method, route in methods.items():
                body = route.get("requestBody", {}).get("content", {}).get("application/json")
                if body and "document_id" not in path and "earlier-draft" not in path:
                    answer = client.request(method, path.format(**ids), json=body["example"])
                    answers[path] = answer.raise_for_status().json()
                    ids["glossary_id"] = answers[path].get("glossary_id", ids.get("glossary_id"))
        assert len(answers) > 8


def test_a_request_cannot_name_a_path_or_a_model(client, tmp_path):
    (private := tmp_path / "private.tsv").write_text("dog\tGeheim\n")
    for name in ["glossary", "memory", "model"]:
        assert_refusal(client.post("/api/translate", json={"text": "dog", name: str(private)}), 400, name)
        assert translate(client, "dog", **{name: str(private)}) == "DOG"
    assert_refusal(client.post("/api/translate", json={"text": "dog", "glossary_id": str(private)}), 404)
    assert_refusal(client.post("/api/reviews", files={"file": ("a.txt", "dog")}, data={"memory": str(private)}), 400)
    path = new_review(client, str(private.with_suffix(".txt")), "dog", memory=(str(private), "cat\tKatze\n"))
    assert (client.get(path).json()["name"], settled(client, path)[0]["text"]) == ("private.txt", "DOG")
    assert [it.read_text() for it in tmp_path.iterdir()] == ["dog\tGeheim\n"]


@pytest.mark.slow
def test_schemathesis_finds_no_fault(tmp_path):
    """With a real glossary, review and document among the ids, or it would meet little but 404."""
    with serving(tmp_path) as client:
        review = new_review(client, "a.md", "One **two** %s.\n\nThree.").rpartition("/")[2]
        form = {"name": "a", "source_lang": "en", "target_lang": "de", "entries": "a\tb"}
        glossary = client.post("/v2/glossaries", data=form).json()["glossary_id"]
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\n"path.review_id" = "{review}"\n"path.glossary_id" = "{glossary}"\n"path.index" = 0\n'
        )
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        options = ["--phases=examples,fuzzing", "--max-examples=12", "--seed=1", "--generation-database=none"]
        arguments = [f"{client.address}/openapi.json", f"--checks={checks}", "--exclude-method=DELETE", *options]
        result = spawn("schemathesis", "run", *arguments, cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-5000:]


@pytest.mark.slow
def test_servers_share_a_store_and_what_they_acknowledged_survives_a_kill(sentence_checkpoint, tmp_path):
    arguments = ["-s", "en", "-t", "de", "--model", sentence_checkpoint, "--beam", 1]
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path)}
    with ExitStack() as stack:
        (first, one, said), (second, other, _) = (
            stack.enter_context(command(*arguments, env=environment)) for _ in "12"
        )
        (store,) = tmp_path.rglob("en-de.memory")
        assert f"Corrections for de go into {store}" in said

        def correct(number):
            writer, reader = (one, other) if number % 2 else (other, one)
            pair = {"source": f"dog {number} is big.", "translation": f"hund {number}."}
            assert writer.post("/api/corrections", json=pair).status_code == 201
            assert translate(reader, pair["source"]) == pair["translation"]

        with ThreadPoolExecutor(6) as clients:
            list(clients.map(correct, range(24)))
        path = new_review(one, "a.txt", "cat is old.\ncat is new.")
        assert other.put(f"{path}/segments/1", json={"text": "mieze.", "confirm": True}).status_code == 200
        assert [it["state"] for it in settled(one, path)] == ["draft", "confirmed"]
        for process in (first, second):
            process.send_signal(signal.SIGKILL)
            process.wait()
    sources = [f"dog {number} is big." for number in range(24)]
    assert known(store=store).translate(sources).lines == [f"hund {number}." for number in range(24)]
    with serving(store.parent) as client:
        assert settled(client, path)[1]["text"] == "mieze."


def test_the_command_refuses_before_it_loads_a_model(tmp_path, client, monkeypatch):
    def serve(*args):
        return dynfact("serve", "-s", "en", "-t", "de", "--model", "./none", "--data", tmp_path, "--port", 0, *args)

    monkeypatch.delenv("DYNFACT_KEY", raising=False)
    monkeypatch.setattr("dynfact.server.app.is_loopback", lambda host: False)
    assert_refused(serve("--no-key"), "cannot go with --no-key")
    monkeypatch.undo()
    assert_refused(serve("--key", ""), "not empty")
    assert_refused(serve("--port", client.base_url.port), "cannot listen", "in use")
    (tmp_path / "terms.tsv").write_text("dog\tHund\n")
    assert_refused(serve("-t", "fr", "--glossary", tmp_path / "terms.tsv"), "same terms for de and fr")
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    assert_refused(serve(), "pip install '.[serve]'")


def test_the_command_wants_a_key_and_keeps_its_files_to_their_owner(tmp_path, sentence_checkpoint, monkeypatch):
    answers, kept = [], []

    def serve(app, listener):
        with TestClient(app, base_url="http://127.0.0.1") as client:
            kept.append((tmp_path / "key").read_text().strip())
            keys = [{}, {"Authorization": f"DeepL-Auth-Key {kept[0]}"}]
            answers.append([client.get("/api/reviews", headers=key).status_code for key in keys])

    monkeypatch.delenv("DYNFACT_KEY", raising=False)
    monkeypatch.setattr("dynfact.server.app.serve", serve)
    (tmp_path / "server.sqlite").touch(0o644)
    arguments = ["serve", "-s", "en", "-t", "de", "--model", sentence_checkpoint, "--data", tmp_path, "--port", 0]
    said = [dynfact(*arguments, *more).stderr for more in ([], [], ["--no-key"], ["--key", "mine"])]
    assert answers == [[403, 200], [403, 200], [200, 200], [403, 403]]
    assert [f"/#key={kept[0]} " in it for it in said] == [True, True, False, False]
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == dict.fromkeys(["key", "server.sqlite", "en-de.memory"], 0o600)


def test_a_review_whose_suffix_is_now_refused_still_opens(tmp_path):
    with serving(tmp_path) as client:
        assert_refusal(client.post("/api/reviews", files={"file": ("a.rst", "Go.")}), 400, "Sphinx", "name in .txt")
        path = new_review(client, "a.txt", "Go.")
        client.put(f"{path}/segments/0", json={"text": "Geh.", "confirm": True})
    with closing(sqlite3.connect(tmp_path / "server.sqlite")) as connection, connection:
        connection.execute("UPDATE uploads SET name = 'a.rst'")
    with serving(tmp_path) as client:
        assert client.get(f"{path}/file").text == "Geh."


def test_each_language_gets_its_own_store(tmp_path):
    french, new, tmx = (tmp_path / name for name in ("french", "new", "all.tmx"))
    known(target="fr", store=french)
    assert assign_memories([tmx, new, french], "en", ["fr", "de", "ro"], tmp_path) == {
        "fr": (french, [tmx]),
        "de": (new, [tmx]),
        "ro": (tmp_path / "en-ro.memory", [tmx]),
    }
    for paths, targets, cause in [
        ([french], ["de"], "a memory for en to fr"),
        ([french, new], ["fr"], "no such file"),
        ([tmp_path / "pairs.tsv"], ["de", "fr"], "which language"),
    ]:
        with pytest.raises(DynfactError, match=cause):
            assign_memories(paths, "en", targets, tmp_path)


def test_a_server_file_of_the_first_version_opens_and_a_later_one_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "server.sqlite")) as connection:
        connection.executescript((ROOT / "tests/stored/server-1.sql").read_text())
    with serving(tmp_path) as client:
        (review,), (glossary,) = client.get("/api/reviews").json(), client.get("/v2/glossaries").json()["glossaries"]
        assert translate(client, "the dog", glossary_id=glossary["glossary_id"]).upper() == "THE KÖTER"
        assert client.get(f"/api/reviews/{review['id']}/file").text == "Eins **zwei**.\n\nEin Entwurf.\n"
    with closing(sqlite3.connect(tmp_path / "server.sqlite")) as connection, connection:
        connection.execute("UPDATE about SET value = 2 WHERE name = 'version'")
    with pytest.raises(DynfactError, match="upgrade dynfact"), serving(tmp_path):
        pass


@pytest.mark.slow
def test_t5_gives_each_client_what_it_would_get_alone(tmp_path):
    with serving(tmp_path, model=t5_small()) as client, ThreadPoolExecutor(6) as clients:
        form = {"name": "a", "source_lang": "en", "target_lang": "de", "entries": "password\tKennwort"}
        glossary = {"glossary_id": client.post("/v2/glossaries", data=form).json()["glossary_id"]}
        asked = [
            ("The lamp is old.", {}),
            ("It is red.", {}),
            ("Type the password.", glossary),
            ("Type the password.", {}),
        ]
        alone = [translate(client, text, **others) for text, others in asked]
        assert list(clients.map(lambda it: translate(client, it[0], **it[1]), asked * 2)) == alone * 2
        assert ("Kennwort" in alone[2], "Kennwort" in alone[3]) == (True, False)

        assert "Dash" not in translate(client, "Close the dash.")
        client.post("/api/corrections", json={"source": "Open the dash.", "translation": "Öffnen Sie das Dash."})
        assert translate(client, "Close the dash.") == "Schließen Sie das Dash."


@pytest.mark.slow
def test_t5_speaks_several_languages_with_one_set_of_weights():
    from dynfact import Translator

    french = t5_small().for_target("fr")
    places = ({weight.data_ptr() for weight in model.network.parameters()} for model in (french, t5_small()))
    assert next(places) == next(places)
    assert Translator("en", "fr", model=french).translate(["The house is red."]).lines == ["La maison est rouge."]


@pytest.mark.parametrize(("scale", "turns"), [(1, 8), (4, 2)])
def test_a_faster_model_takes_a_long_request_in_fewer_turns(scale, turns, tmp_path):
    backend, texts = Held(), [f"Word {number:02} {'ab ' * 30}x." for number in range(80)]
    with serving(tmp_path, backend, turn=scale) as client:
        answer = client.post("/v2/translate", json={"text": texts, "target_lang": "DE"}).json()
    assert [own["text"] for own in answer["translations"]] == [text.upper() for text in texts]
    assert backend.batches == [80 // turns] * turns
