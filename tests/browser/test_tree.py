"""The folder tree: every file can be reached, the open one is shown, and changes move nothing."""

import pytest
from browsing import pkb_in, results, scroll_top, search, title
from clients import fill
from playwright.sync_api import expect
from samples import make_mbox, make_message


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    files = {f"Archive/Entry {number}.md": "filed" for number in range(1, 3001)}
    files["Archive/Entry 2900.md"] = "The quince."
    messages = [make_message(subject=f"Letter {number}", message_id=f"<{number}@x>") for number in range(60)]
    files["Post/Inbox.mbox"] = make_mbox(*messages, make_message("A medlar.", subject="Harvest"))
    files["Zoo.md"] = "animals"
    notes = fill(tmp_path_factory.mktemp("tree") / "Notes", files)
    pkb_in(notes, "sync")
    return notes


def row(app, name):
    return app.get_by_role("treeitem", name=name, exact=True)


def focused(app):
    return app.locator("#tree .focused")


def open_by_search(app, query, name):
    search(app, query)
    results(app).filter(has_text=name).click()
    expect(title(app)).to_have_text(name)
    app.get_by_label("Clear search").click()


def test_the_tree_reveals_the_open_item_and_stands_still_under_a_click(host, page):
    app = host.show(page)
    for query, name in (("medlar", "Harvest"), ("quince", "Entry 2900")):
        open_by_search(app, query, name)
        expect(row(app, name)).to_be_in_viewport()
        expect(row(app, name)).to_have_attribute("aria-selected", "true")
    row(app, "Entry 2905").evaluate("row => (row.scrollIntoView(false), row.closest('#tree').scrollTop -= 22)")
    top, box = scroll_top(app, "#tree"), row(app, "Entry 2905").bounding_box()
    page.mouse.click(box["x"] + 60, box["y"] + 2)  # Only its upper edge is in sight.
    expect(title(app)).to_have_text("Entry 2905")
    expect(row(app, "Entry 2905")).to_have_attribute("aria-selected", "true")
    expect(row(app, "Entry 2905")).to_have_attribute("href", "#id=Archive%2FEntry+2905.md")
    assert scroll_top(app, "#tree") == top
    if not app.parent_frame:
        page.reload()
        expect(row(app, "Entry 2905")).to_be_in_viewport()


def test_end_and_typing_reach_any_of_3000_files_of_which_few_rows_exist(host, page):
    app = host.show(page)
    row(app, "Archive").click()
    for key in ("End", "ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(title(app)).to_have_text("Entry 3000")
    page.keyboard.type("entry 1777")
    page.keyboard.press("Enter")
    expect(title(app)).to_have_text("Entry 1777")
    expect(row(app, "Entry 1777")).to_be_in_viewport()
    assert app.get_by_role("treeitem").count() < 60
    page.keyboard.type("ee")
    expect(focused(app)).to_have_text("Entry 1779")
    for key in ("ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(app.get_by_role("treeitem").locator("span")).to_have_text(["Archive", "Post", "Zoo"])
    page.keyboard.press("/")
    expect(app.get_by_role("combobox", name="Search")).to_be_focused()


def test_the_tree_follows_changes_and_keeps_its_rows_its_place_and_the_focus(host, page, notes):
    app = host.show(page)
    row(app, "Archive").click()
    page.keyboard.type("entry 500")
    expect(focused(app)).to_have_text("Entry 500")
    element, top = focused(app).element_handle(), focused(app).bounding_box()["y"]
    added = fill(notes, {"Above/New.md": "x", "Archive/Entry 0.md": "x"}) / "Archive/Entry 501 b.png"
    (notes / "Archive/Entry 502.md").rename(renamed := notes / "Archive/Entry 502 b.md")
    added.write_bytes(b"")
    try:
        expect(row(app, "Entry 501 b.png")).to_be_visible()
        expect(row(app, "Entry 502 b")).to_be_visible()
        expect(row(app, "Entry 502")).to_have_count(0)
        assert element.bounding_box()["y"] == top
        page.keyboard.press("ArrowDown")
        expect(focused(app)).to_have_text("Entry 501")
        page.keyboard.press("Home")
        expect(focused(app).locator("span")).to_have_text("Above")
    finally:
        renamed.rename(notes / "Archive/Entry 502.md")
        for path in (added, notes / "Above/New.md", notes / "Archive/Entry 0.md"):
            path.unlink()
    expect(row(app, "Above")).to_have_count(0)
    expect(row(app, "Entry 0")).to_have_count(0)
    expect(row(app, "Archive")).to_have_attribute("aria-expanded", "true")
