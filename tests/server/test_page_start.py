"""The first page: choosing files, the list of reviews, and what went out flagged. And the page of routes."""

import os
from pathlib import Path

import pytest
from backends import Identity
from playwright.sync_api import expect
from review_page import button, downloaded, drop, open_review, pick
from serving import new_review, serving, settled, translate

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_each_dropped_file_has_a_role_that_can_be_changed_and_is_named_in_the_review(page, server):
    page.goto(server.address)
    drop(page, {name: (EXAMPLES / name).read_text() for name in ["pump-manual.md", "pump-terms.tsv", "pump.tsv"]})
    expect(page.locator("#chosen option:checked")).to_have_text(["To translate", "Glossary", "Memory"])
    page.get_by_label("Role of pump.tsv").select_option("Glossary")
    expect(page.locator("#upload .problem")).to_contain_text("only one glossary. Remove pump-terms.tsv or pump.tsv")
    expect(button(page, "Translate")).to_be_disabled()
    page.get_by_label("Role of pump.tsv").select_option("Memory")
    expect(page.locator("#upload .problem")).to_be_hidden()
    button(page, "Translate").click()
    expect(page.locator(".resources")).to_have_text("Glossary: pump-terms.tsv · Memory: pump.tsv")
    expect(page.locator(".rows .text").first).to_have_text("Wartung der Pumpe")


def test_a_file_that_changed_on_the_disk_is_asked_for_again(page, server, tmp_path):
    (file := tmp_path / "a.txt").write_text("One.")
    page.goto(server.address)
    pick(page, file)
    expect(button(page, "Translate")).to_be_focused()
    file.write_text("Two, and more.")
    os.utime(file, (1, 1))
    button(page, "Translate").click()
    expect(page.locator("#upload .problem")).to_contain_text("a.txt has changed or moved since you chose it")
    pick(page, file)
    expect(page.locator("#upload .problem")).to_be_hidden()
    button(page, "Translate").click()
    expect(page.locator(".source")).to_have_text("Two, and more.")


def test_a_failed_delete_is_reported_beside_its_file(page, server):
    new_review(server, "doomed.txt", "One.")
    page.goto(server.address)
    page.on("dialog", lambda dialog: dialog.accept())
    page.route("**/reviews/*", lambda route: route.abort(), times=1)
    button(page, "Delete doomed.txt").click()
    item = page.locator("#files li", has_text="doomed.txt")
    expect(item.get_by_role("alert")).to_contain_text("It was not deleted. The server cannot be reached. Check that")
    expect(item.get_by_role("alert")).to_be_in_viewport()
    button(page, "Delete doomed.txt").click()
    expect(item).to_have_count(0)


def test_a_review_in_a_language_that_is_gone_is_edited_and_downloaded(page, tmp_path):
    with serving(tmp_path) as client:
        settled(client, path := new_review(client, "a.md", "Go **home**.\n\nStay.\n\nRun."))
        client.put(f"{path}/segments/0", json={"text": "Geh <1>heim</1>.", "confirm": True})
    with serving(tmp_path, targets=["fr"]) as client:
        open_review(page, client, path)
        expect(page.locator(".remarks")).to_contain_text("no longer translates from English into German")
        page.keyboard.type(" Bitte.\n")
        assert downloaded(page, "Download file") == ("a.de.md", "Geh **heim**.\n\nSTAY. Bitte.\n\nRUN.")
        assert downloaded(page, "Download TMX")[1].count("<tu>") == 2


def test_what_went_to_a_tool_with_a_flag_is_listed(page, tmp_path):
    with serving(tmp_path, Identity(lambda text: text.upper().replace("12", "SOME"))) as client:
        translate(client, "Go home.\nTake 12 screws.")
        page.goto(client.address)
        expect(page.locator("#flagged li p")).to_contain_text(["Take 12 screws.", "TAKE SOME SCREWS.", "A number is"])
        button(page, "Clear the list").click()
        expect(page.locator("#flagged")).to_be_hidden()
        assert client.get("/api/flagged").json() == []


def test_the_examples_on_the_page_of_routes_work_as_they_are_filled_in(page, tmp_path):
    """Forms are tried here, since the page decides what goes into their fields."""
    (file := tmp_path / "a.txt").write_text("One.")
    with serving(tmp_path, targets=["fr"]) as client:
        page.goto(f"{client.address}/docs")
        for path in ["/v2/translate", "/v2/glossaries", "/v2/document", "/api/reviews"]:
            route = page.locator(".opblock-post", has=page.locator(f"[data-path='{path}']"))
            route.locator(".opblock-summary-control").click()
            button(route, "Try it out").click()
            if path in ("/v2/document", "/api/reviews"):
                route.locator("[type=file]").first.set_input_files(file)
            else:
                route.get_by_label("Request content type").select_option("application/x-www-form-urlencoded")
            with page.expect_response(client.address + path) as answer:
                button(route, "Execute").click()
            assert answer.value.ok, (answer.value.text(), answer.value.request.post_data)
