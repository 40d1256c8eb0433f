"""What the tests of the review page do in the browser."""

from pathlib import Path

from playwright.sync_api import expect
from serving import new_review, settled

expect.set_options(timeout=60_000)

_DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of Object.entries(files)) dataTransfer.items.add(new File([content], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def row(page, index):
    return page.locator(f".row[data-index='{index}']")


def field(page):
    return page.locator("textarea")


def button(page, name):
    return page.get_by_role("button", name=name)


def drop(page, files):
    expect(page.locator("#drop")).to_be_visible()
    page.evaluate(_DROP, files)
    for name in files:
        expect(page.get_by_label(f"Role of {name}")).to_be_visible()


def pick(page, file):
    """By a click, which waits for the page. Setting the input's files would reach it while it is still hidden."""
    with page.expect_file_chooser() as chooser:
        page.locator("#drop").click()
    chooser.value.set_files(file)


def open_review(page, client, path):
    page.goto(f"{client.address}/#{path.rpartition('/')[2]}")


def reviewing(page, client, name, content, **others):
    """Opens a file that has been translated. Returns the review's path."""
    settled(client, path := new_review(client, name, content, **others))
    open_review(page, client, path)
    expect(field(page)).to_be_focused()
    return path


def saved(page, client, path):
    """Each segment's state and text, once the server has all that was typed."""
    expect(page.locator(".saving")).to_have_text("Saved")
    return [(it["state"], it["text"]) for it in settled(client, path)]


def hold(page, pattern):
    """These requests hang. Returns the list that they go into."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def release(page, held):
    while not held:
        page.evaluate("new Promise(requestAnimationFrame)")
    for route in held:
        route.continue_()
    page.unroute_all()


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.suggested_filename, Path(download.value.path()).read_text()
