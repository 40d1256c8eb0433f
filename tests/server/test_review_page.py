"""A translator's jobs on the review page, in headless Chromium."""

import pytest
from playwright.sync_api import expect
from review_page import downloaded, drop, open_review, row
from serving import Held, new_review, serving, settled

pytestmark = pytest.mark.slow

MANUAL = "Shut the **gate** now.\n\nFeed the old dog.\n\nShut the **gate** now.\n\nPay $5 to the cat.\n"


def test_from_dropping_a_file_to_downloading_it(page, tmp_path):
    backend = Held()
    backend.change = lambda text, change=backend.change: "" if "cat" in text else change(text)
    with serving(tmp_path, backend) as client:
        page.goto(client.address)
        expect(page.get_by_text("None yet")).to_be_visible()
        drop(page, {"bad.json": "{"})
        page.keyboard.press("Enter")
        expect(page.locator("#upload .problem")).to_contain_text("bad.json, line 1")
        page.get_by_role("button", name="Remove bad.json").click()
        drop(page, {"a.md": MANUAL + "\nDo wait.\n", "terms.tsv": "dog\tHUND", "memory.tsv": "Feed the new dog.\tFüttere den neuen Hund."})  # fmt: skip
        page.keyboard.press("Enter")
        expect(page.locator(".progress")).to_contain_text("Translating: 0 of 5")
        backend.go.set()

        expect(row(page, 1).locator("mark.term")).to_have_text(["dog", "HUND"])
        expect(row(page, 1).locator(".match :is(b, del, ins)")).to_have_text(["80% match", "new", "old"])
        expect(row(page, 3).locator(".notes")).to_contain_text("Nothing came back, so this is the source")
        expect(row(page, 3).locator(".pill")).to_have_attribute("title", "Confidence, from 0 to 100")

        field = page.get_by_role("textbox")
        expect(field).to_have_value("SHUT THE <1>GATE</1> NOW.")
        page.keyboard.press("Control+A")
        page.keyboard.type("<1>Tor\n")
        expect(row(page, 0).get_by_role("alert")).to_have_text(
            "The translation lacks </1>. Put that right, and press Enter."
        )
        page.keyboard.press("Alt+T")
        page.keyboard.type(" zu.\n")
        expect(row(page, 2).locator(".text")).to_have_text("<1>Tor</1> zu.")
        expect(row(page, 2).locator(".change")).to_contain_text("Tor")
        expect(page.locator(".status")).to_contain_text("That changed 1 other")
        expect(field).to_have_accessible_name("Translation of segment 2")
        page.keyboard.press("Alt+M")
        expect(field).to_have_value("Füttere den neuen Hund.")
        page.keyboard.press("Alt+R")
        expect(field).to_have_value("FEED THE OLD HUND.")

        page.get_by_role("button", name="Needs reading").click()
        expect(page.locator(".rows .row:visible .number")).to_have_text(["4"])
        field.fill("Zahl der Katze $5.")
        page.reload()  # before the edit has been saved in the usual way
        settled(client, f"/api/reviews/{page.url.partition('#')[2]}")
        expect(row(page, 3).locator(".text")).to_have_text("Zahl der Katze $5.")
        expect(row(page, 0).locator(".pill")).to_contain_text("Confirmed")

        expected = "**Tor** zu.\n\nFEED THE OLD HUND.\n\n**Tor** zu.\n\nZahl der Katze $5.\n\nDO WAIT.\n"
        assert downloaded(page, "Download file") == ("a.de.md", expected)
        name, tmx = downloaded(page, "Download TMX")
        assert (name, tmx.count("<tu>"), "</ept> zu." in tmx) == ("a.tmx", 1, True)
        page.get_by_role("button", name="Add to shared memory").click()
        expect(page.locator(".status")).to_contain_text("now has this file's 1 confirmed segment")

        page.get_by_role("link", name="All files").click()
        expect(page.locator("#files li")).to_contain_text(["1 of 5 confirmed"])
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete a.md").click()
        expect(page.get_by_text("None yet")).to_be_visible()
        page.go_back()
        expect(page.locator("#failure")).to_contain_text("no such review")


def test_the_printed_address_opens_the_page_and_loses_its_key(page, tmp_path):
    with serving(tmp_path, key="secret") as client:
        page.goto(f"{client.address}/#key=secret")
        expect(page.get_by_text("None yet")).to_be_visible()
        assert page.url == f"{client.address}/"


def test_the_key_a_restart_and_text_that_looks_like_markup(page, tmp_path):
    markup = '<img src=x onerror="window.ran=1"> and <b>bold</b>'
    with serving(tmp_path, key="secret") as client:
        path = new_review(
            client, "<i>a.txt", f"See {markup}.\nHello %s.", memory=("m.tsv", f"Note {markup}.\t{markup}")
        )
        open_review(page, client, path)
        for key in ["wrong", "secret"]:
            page.locator("#locked").get_by_label("Key").fill(key)
            page.keyboard.press("Enter")
            if key == "wrong":
                expect(page.get_by_text("That is not the key")).to_be_visible()
        expect(row(page, 0).locator(".source")).to_have_text(f"See {markup}.")
        expect(row(page, 0).locator(".match")).to_contain_text("and")
        expect(page.locator(".review h1")).to_have_text("<i>a.txt")
        assert page.locator(".rows img, .source b, .text b, h1 i").count() == 0
        page.keyboard.press("ArrowDown")
        port = client.base_url.port

    page.get_by_role("textbox").fill("Hallo.")
    expect(page.locator(".banner")).to_contain_text("This browser keeps your edits")
    with serving(tmp_path, key="secret", port=port) as client:
        expect(page.locator(".banner")).to_be_hidden()
        assert settled(client, path)[1]["text"] == "Hallo."
        page.keyboard.press("Enter")
        expect(row(page, 1).get_by_role("alert")).to_contain_text("lacks %s. Put that right, or press Enter again")
        page.keyboard.press("Enter")
        expect(row(page, 1).locator(".pill")).to_contain_text("Confirmed")


def test_5000_segments_make_only_a_few_rows(page, tmp_path):
    with serving(tmp_path) as client:
        client.service.long_lane.close()  # how they fill in is tested above
        open_review(page, client, new_review(client, "a.txt", "\n".join(f"Line {number}." for number in range(5000))))
        expect(page.get_by_role("button", name="All 5,000")).to_be_visible()
        page.get_by_role("searchbox").fill("line 4321.")
        expect(page.locator(".rows .row:visible .source")).to_have_text(["Line 4321."])
        page.keyboard.press("Enter")
        page.keyboard.type("Zeile.\n")
        expect(page.locator(".status")).to_have_text("Every segment in this view is confirmed.")
        page.get_by_role("searchbox").fill("none such")
        expect(page.locator(".nothing")).to_have_text("No segment in this view has that text.")
        page.get_by_role("searchbox").fill("")
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(row(page, 4999)).to_be_attached()
        assert page.locator(".row").count() < 400


def test_the_openapi_page_and_a_page_of_another_origin(page, tmp_path):
    """The other origin is a second server of ours, without the header that would keep its page from trying."""
    with serving(tmp_path / "one") as client, serving(tmp_path / "other") as other:
        page.goto(f"{client.address}/docs")
        expect(page.get_by_text("/api/corrections", exact=True)).to_be_visible()
        page.route(f"{other.address}/", lambda route: route.fulfill(body="<p>Another site", content_type="text/html"))
        page.goto(other.address)
        attempts = """async address => {
            const body = new URLSearchParams({name: "a", source_lang: "en", target_lang: "de", entries: "a\\tb"});
            await fetch(`${address}/v2/glossaries`, {method: "POST", mode: "no-cors", body}).catch(() => {});
            return fetch(`${address}/api/reviews`).then(() => "read", () => "refused");
        }"""
        assert [page.evaluate(attempts, it.address) for it in (client, other)] == ["refused", "read"]
        assert [len(it.get("/v2/glossaries").json()["glossaries"]) for it in (client, other)] == [0, 1]
