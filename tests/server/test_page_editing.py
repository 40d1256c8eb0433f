"""Searching, tags, matches and taking things back on the review page."""

import pytest
from playwright.sync_api import expect
from review_page import button, field, reviewing, row, saved
from serving import serving, t5_small

pytestmark = pytest.mark.slow


def test_search_finds_and_marks_a_phrase_across_a_tag_and_a_reload_returns_to_the_segment(page, server):
    reviewing(page, server, "a.md", "Go home.\n\nShut the **old** gate (now).\n\nShut it.")
    page.get_by_role("searchbox").fill("the old  gate (")
    expect(page.locator(".rows .row:visible .number")).to_have_text(["2"])
    expect(row(page, 1).locator(".source .found")).to_have_text(["the", "old", "gate ("])
    expect(row(page, 1).locator(".text .found")).to_have_text(["THE", "OLD", "GATE ("])
    page.keyboard.press("Enter")
    page.reload()
    expect(field(page)).to_have_accessible_name("Translation of segment 2")


def test_a_pair_of_tags_wraps_the_selection_and_a_single_one_keeps_it(page, server):
    reviewing(page, server, "a.md", "Shut the **gate** with `x` now.")
    field(page).fill("Tor zu")
    for start, end, expected in [(0, 4, "<1>Tor</1> zu"), (11, 13, "<1>Tor</1> zu`x`")]:
        field(page).evaluate(f"it => it.setSelectionRange({start}, {end})")
        page.keyboard.press("Alt+T")
        expect(field(page)).to_have_value(expected)


@pytest.mark.parametrize(
    ("name", "content", "text", "cause"),
    [
        ("a.md", "See [the list](a.md).\n\nGo.", "Siehe <1> </1>.", "no words between <1> and </1>"),
        ("a.txt", "Hello %s.\nGo.", "Hallo %s %s.", "has %s more often than the source"),
        ("a.json", '{"a": "Go <b>home</b>.", "b": "Go."}', "Geh </b>heim<b>.", "must come before its </b>"),
    ],
)
def test_a_text_whose_tags_are_all_there_but_wrong_is_not_confirmed(page, server, name, content, text, cause):
    path = reviewing(page, server, name, content)
    field(page).fill(text)
    page.keyboard.press("Enter")
    expect(row(page, 0).get_by_role("alert")).to_contain_text(cause)
    assert saved(page, server, path)[0] == ("edited", text)
    expect(page.locator(".status")).to_be_empty()


def test_the_match_replaces_the_draft_and_has_its_tags(page, server):
    memory = ("m.tsv", "Shut the <b>old</b> gate at night.\tNachts ist das Tor, das <b>alte</b>, zu.")
    reviewing(page, server, "a.html", "<p>Shut the <b>old</b> gate at noon.</p>", memory=memory)
    page.keyboard.press("Alt+M")
    expect(field(page)).to_have_value("Nachts ist das Tor, das <1>alte</1>, zu.")
    page.keyboard.press("Control+Z")
    expect(field(page)).to_have_value("SHUT THE <1>OLD</1> GATE AT NOON.")


def test_a_changed_segment_is_put_back_and_a_correction_is_taken_back(page, server):
    path = reviewing(page, server, "a.txt", "Shut the gate.\n" * 3)
    field(page).fill("Tor zu.")
    page.keyboard.press("Enter")
    expect(field(page)).to_have_value("Tor zu.")
    button(page, "Earlier draft").click()
    expect(field(page)).to_have_value("SHUT THE GATE.")
    assert saved(page, server, path) == [("confirmed", "Tor zu."), ("draft", "SHUT THE GATE."), ("draft", "Tor zu.")]
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Alt+R")
    expect(row(page, 2).locator(".text")).to_have_text("SHUT THE GATE.")
    assert saved(page, server, path) == [("draft", "SHUT THE GATE.")] * 3


def test_t5_takes_a_corrected_noun_to_its_own_places_and_gives_it_back(page, tmp_path):
    lines = "Open the valve.\nThe valve is connected to the hose.\nThe handle of the valve is red."
    with serving(tmp_path, model=t5_small()) as client:
        path = reviewing(page, client, "a.txt", lines)
        drafts = saved(page, client, path)
        field(page).fill("Öffnen Sie den Hahn.")
        page.keyboard.press("Enter")
        expect(field(page)).to_have_value("Der Hahn ist an den Schlauch angeschlossen.")
        expect(row(page, 2).locator(".text")).to_contain_text("Der Griff des Hahn")
        page.keyboard.press("ArrowUp")
        page.keyboard.press("Alt+R")
        assert saved(page, client, path) == drafts


def test_exact_matches_are_confirmed_at_once_but_for_the_edited_and_the_flagged(page, server):
    memory = ("m.tsv", "Go.\tGeh.\nStay.\tBleib.\nRun.\tLauf.\nHello %s.\tHallo.\n")
    path = reviewing(page, server, "a.txt", "Go.\nStay.\nRun.\nHello %s.\nWalk.", memory=memory)
    field(page).fill("Los.")
    button(page, "Confirm 2 exact matches").click()
    expect(page.locator(".status")).to_have_text("Confirmed 2 segments from the memory.")
    assert [state for state, _ in saved(page, server, path)] == ["edited", "confirmed", "confirmed", "draft", "draft"]
    expect(button(page, "exact match")).to_be_hidden()
