"""The review page never loses typed text."""

import pytest
from playwright.sync_api import expect
from review_page import button, downloaded, field, hold, open_review, release, reviewing, row, saved
from serving import serving, settled

pytestmark = pytest.mark.slow

LINES = "Shut the gate.\nFeed a dog.\nGood night."
SAVES = "**/segments/*"


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", "Zwei."), ("Take theirs", "Eins.")])
def test_of_two_tabs_the_second_is_shown_the_firsts_text_and_chooses(page, server, choice, kept):
    path = reviewing(page, server, "a.txt", LINES)
    open_review(other := page.context.new_page(), server, path)
    expect(field(other)).to_have_value("SHUT THE GATE.")
    field(other).press("Home")
    field(page).fill("Eins.")
    assert saved(page, server, path)[0] == ("edited", "Eins.")
    field(other).fill("Zwei.")
    field(other).press("Enter")
    expect(row(other, 0).locator(".other")).to_contain_text("Eins.")
    assert settled(server, path)[0]["text"] == "Eins."
    button(other, choice).click()
    expect(field(other)).to_have_value(kept)
    field(other).press("Enter")
    assert saved(other, server, path)[0] == ("confirmed", kept)


def test_enter_confirms_no_text_that_the_tab_does_not_show(page, server):
    path = reviewing(page, server, "a.txt", LINES)
    page.keyboard.press("Home")
    server.put(f"{path}/segments/0", json={"text": "Fremd."})
    expect(page.locator(".other")).to_contain_text("Fremd.")
    page.keyboard.press("Enter")
    expect(row(page, 0).get_by_role("alert")).to_have_text("Choose one of the two texts first.")
    expect(field(page)).to_have_value("SHUT THE GATE.")
    assert saved(page, server, path)[0] == ("edited", "Fremd.")


def test_text_waits_in_the_browser_while_the_server_is_down(page, server):
    path = reviewing(page, server, "a.txt", LINES)
    page.route("**/api/**", lambda route: route.abort())
    page.keyboard.press("Control+A")
    page.keyboard.type("Tor zu.\n Halb")
    expect(page.locator(".saving")).to_have_text("2 edits not saved")
    expect(row(page, 0).locator(".pill")).to_have_text("Saving…")
    page.get_by_role("link", name="All files").click()
    expect(page.locator("#unsaved")).to_contain_text("Tor zu.")
    page.close()

    (page := page.context.new_page()).goto(server.address)
    item = page.locator("#files li", has_text="Only this browser has 2 edits")
    item.get_by_role("link").click()
    assert saved(page, server, path)[:2] == [("confirmed", "Tor zu."), ("edited", "FEED A DOG. Halb")]
    assert page.evaluate("Object.keys(localStorage)") == []


def test_two_tabs_that_could_not_save_both_keep_their_text(page, server):
    path = reviewing(page, server, "a.txt", LINES)
    open_review(other := page.context.new_page(), server, path)
    expect(field(other)).to_be_visible()
    page.context.route("**/api/**", lambda route: route.abort())
    for tab, text in [(page, "Eins."), (other, "Zwei.")]:
        field(tab).fill(text)
        expect(tab.locator(".saving")).to_have_text("1 edit not saved")
        tab.get_by_role("link", name="All files").click()
        expect(tab.locator("#failure")).to_be_visible()
    page.context.unroute_all()
    open_review(page, server, path)
    expect(button(page, "Keep mine")).to_be_visible()
    assert {field(page).input_value(), page.locator(".other span").inner_text()} == {"Eins.", "Zwei."}


def test_a_hang_is_shown_and_a_save_whose_answer_was_lost_is_no_rival(page, server):
    page.clock.install()
    path = reviewing(page, server, "a.txt", LINES)
    hold(page, SAVES)
    with page.expect_request(SAVES) as request:
        field(page).fill("Tor")
    expect(page.locator(".saving")).to_have_text("Saving…")
    server.put(f"{path}/segments/0", json=request.value.post_data_json)
    page.keyboard.type(" zu.")
    page.clock.fast_forward(16_000)
    expect(page.locator(".banner")).to_contain_text("The server does not answer")
    page.unroute_all()
    page.clock.fast_forward(16_000)
    assert saved(page, server, path)[0] == ("edited", "Tor zu.")
    expect(page.locator(".banner")).to_be_hidden()


def test_keys_just_after_enter_go_into_the_next_segment_and_the_confirmation_holds(page, server):
    page.clock.install()
    path = reviewing(page, server, "a.txt", LINES)
    held = hold(page, SAVES)
    page.keyboard.type(" a\n b\n c")
    page.clock.fast_forward(1000)  # past the time at which each edit would be saved
    release(page, held)
    expected = [("confirmed", "SHUT THE GATE. a"), ("confirmed", "FEED A DOG. b"), ("edited", "GOOD NIGHT. c")]
    assert saved(page, server, path) == expected


def test_a_refusal_that_comes_while_another_segment_is_typed_marks_its_row(page, server):
    path = reviewing(page, server, "a.md", "Shut **it**.\n\nGo.")
    held = hold(page, SAVES)
    field(page).fill("</1>Zu<1>.")
    page.keyboard.type("\n Los")
    release(page, held)
    expect(page.locator(".status")).to_contain_text("Segment 1 is not confirmed. The tags are out of order")
    expect(field(page)).to_have_value("GO. Los")
    assert saved(page, server, path) == [("edited", "</1>Zu<1>."), ("edited", "GO. Los")]


def test_a_new_draft_is_offered_and_does_not_replace_the_text_under_the_caret(page, server):
    path = reviewing(page, server, "a.txt", "Shut the gate.\nShut the gate.")
    page.keyboard.press("Home")
    server.put(f"{path}/segments/1", json={"text": "Tor zu.", "confirm": True})
    expect(page.locator(".other")).to_contain_text("A new draft has come: Tor zu.")
    assert field(page).evaluate("it => [it.value, it.selectionStart]") == ["SHUT THE GATE.", 0]
    page.keyboard.press("Alt+R")
    expect(field(page)).to_have_value("Tor zu.")
    assert saved(page, server, path)[0] == ("draft", "Tor zu.")


def test_a_reset_can_be_undone(page, server):
    path = reviewing(page, server, "a.txt", LINES)
    field(page).fill("Tor zu.")
    page.keyboard.press("Alt+R")
    assert saved(page, server, path)[0] == ("draft", "SHUT THE GATE.")
    page.keyboard.press("Control+Z")
    assert saved(page, server, path)[0] == ("edited", "Tor zu.")
    for key in ["Enter", "ArrowUp", "Alt+R", "ArrowDown", "ArrowUp"]:
        page.keyboard.press(key)
    assert saved(page, server, path)[0] == ("draft", "SHUT THE GATE.")
    button(page, "Undo reset").click()
    assert saved(page, server, path)[0] == ("confirmed", "Tor zu.")


def test_an_edit_that_a_download_leaves_out_is_marked_and_named(page, server):
    reviewing(page, server, "a.md", "Shut **it**.\n\nGo.")
    field(page).fill("Mach zu.")
    page.keyboard.press("ArrowDown")
    field(page).fill("Los.")
    assert downloaded(page, "Download file")[1] == "SHUT **IT**.\n\nLos."
    expect(page.locator(".status")).to_contain_text(
        "1 unconfirmed edit and 1 draft. Your text for segment 1 is left out"
    )
    expect(row(page, 0).locator(".flag")).to_have_text("Left out of downloads: the translation lacks <1> and </1>")
    field(page).fill("Geh.")
    expect(page.locator(".status")).to_be_empty()


def test_an_open_tab_asks_for_a_key_that_has_changed_and_then_saves(page, tmp_path):
    with serving(tmp_path, key="old") as client:
        page.goto(f"{client.address}/#key=old")
        expect(page.get_by_text("None yet")).to_be_visible()
        path, port = reviewing(page, client, "a.txt", LINES), client.base_url.port
    with serving(tmp_path, key="new", port=port) as client:
        field(page).fill("Tor zu.")
        page.locator(".banner").get_by_label("Key").fill("new")
        page.keyboard.press("Enter")
        assert saved(page, client, path)[0] == ("edited", "Tor zu.")
        expect(page.locator(".banner")).to_be_hidden()
