"""The history and its Undo, in Chromium."""

import pytest
from browsing import go_back, title
from clients import fill
from playwright.sync_api import expect

from pkb import KnowledgeBase


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("history") / "Notes", {"Start.md": "Hello."})


@pytest.fixture
def assistant(notes, monkeypatch):
    monkeypatch.setenv("PKB_HOME", str(notes.parent / "home"))
    with KnowledgeBase.open(notes, watch=False) as kb:
        yield kb


@pytest.fixture
def own(host):
    """The hosts share the notes, so each has names of its own."""
    return type(host).__name__


def card_of(app, change):
    return app.locator(".change", has=app.get_by_text(f"Change {change} ·"))


def undo_of(app, change):
    return card_of(app, change).get_by_role("button", name="Undo")


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def undos_since(assistant, change):
    return [one for one in assistant.history().changes if one.operation == "undo" and int(one.change) > int(change)]


def test_undo_acts_once_for_two_quick_clicks_two_slow_ones_and_a_held_key(host, page, assistant, notes, own):
    quick = assistant.write(f"{own} quick", "x").change
    app = host.show(page, view="history")
    outcome = app.locator(".outcome")
    undo_of(app, quick).dblclick()
    expect(outcome).to_have_text(f"Undid change {quick}Removed {own} quick")
    expect(app.locator(".change").first).to_contain_text(f"Undid change {quick}: Wrote {own} quick")

    slow = assistant.write(f"{own} slow", "x").change
    undo_of(app, slow).wait_for()
    place = middle_of(undo_of(app, slow))
    page.mouse.click(*place)
    expect(outcome).to_contain_text(f"Removed {own} slow")
    [made, _] = undos_since(assistant, quick)
    assert middle_of(undo_of(app, made.change)) == pytest.approx(place, abs=12)
    page.mouse.click(*place)
    expect(app.locator("#toast")).to_contain_text("double click")

    held = assistant.write(f"{own} held", "x").change
    undo_of(app, held).focus()
    page.keyboard.down("Enter")
    page.keyboard.down("Enter")
    expect(outcome).to_contain_text(f"Removed {own} held")
    expect(outcome).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")

    undo_of(app, made.change).click()
    expect(outcome).to_contain_text(f"Brought back {own} slow")
    assert len(undos_since(assistant, quick)) == 4
    assert [path.stem for path in notes.glob(f"{own} *")] == [f"{own} slow"]


def test_a_click_does_not_undo_a_change_that_has_just_slid_under_the_pointer(tab, page, assistant, notes):
    aimed_at = assistant.write("Aimed at", "x").change
    app = tab.show(page, view="history")
    undo_of(app, aimed_at).hover()
    place = middle_of(undo_of(app, aimed_at))
    page.evaluate("() => { const now = performance.now(); performance.now = () => now }")
    precious = assistant.write("Precious", "x").change
    assert middle_of(undo_of(app, precious)) == pytest.approx(place, abs=12)
    page.mouse.down()
    page.mouse.up()
    expect(app.locator("#toast")).to_contain_text("The list has just moved")
    assert (notes / "Precious.md").exists()


def test_a_second_click_does_nothing_while_the_server_is_slow(tab, page, assistant):
    first, second = (assistant.write(f"Waiting {number}", "x").change for number in (1, 2))
    app = tab.show(page, view="history")
    waiting = []
    page.route("**/tools/undo", lambda route: waiting.append(route))
    for change in (second, second, first):
        undo_of(app, change).click()
    [request] = waiting
    request.continue_()
    expect(app.locator(".outcome")).to_contain_text("Removed Waiting 2")


def test_a_refusal_stays_with_every_file_that_is_in_the_way(host, page, assistant, notes, own):
    ids = [f"{own}/Tagged {number:02}.md" for number in range(13)]
    fill(notes, dict.fromkeys(ids, f"#old{own}\n"))
    renaming = assistant.rename("tag", f"old{own}", "new").change
    fill(notes, dict.fromkeys(ids[1:], "#new, and edited\n"))
    app = host.show(page, view="history")
    expect(card_of(app, renaming)).to_contain_text("Renamed a heading, tag or property in 13 files")
    undo_of(app, renaming).click()
    refusal = app.get_by_role("alert")
    expect(refusal).to_contain_text(f"Change {renaming} was not undone")
    expect(refusal.get_by_role("link")).to_have_text(ids[1:])
    refusal.get_by_role("link").last.click()
    expect(title(app)).to_have_text("Tagged 12")
    go_back(app)
    expect(refusal).to_be_in_viewport()
    refusal.get_by_label("Close").click()
    expect(refusal).to_be_hidden()


@pytest.mark.parametrize("host", ["chat"], indirect=True)
def test_moves_are_counted_by_file_and_a_notice_of_an_undo_stays(host, page, assistant, own):
    for name in ("One", "Two"):
        written = assistant.write(f"{own}Old/{own}{name}", "x")
    assistant.write(f"{own}Index", f"[[{own}Old/{own}Two]]")
    moving = assistant.move(f"{own}Old", f"{own}New").change
    app = host.show(page, view="history")
    deed = f"Moved 2 files from {own}Old/ to {own}New/ and updated links in {own}Index"
    expect(card_of(app, moving).locator(".deed")).to_have_text(deed)
    undo_of(app, written.change).click()
    expect(app.get_by_role("alert")).to_contain_text(f"Links in '{own}Index.md' now lead nowhere")
    later = assistant.write(f"{own}Later", "x").change
    expect(card_of(app, later)).to_be_visible()
    expect(app.get_by_role("alert")).to_be_in_viewport()


@pytest.mark.parametrize("host", ["tab"], indirect=True)
def test_what_another_program_deleted_is_in_the_overview_and_comes_back(host, page, assistant, notes, own):
    assistant.write(f"{own}Lost", "The only copy.\n")
    (notes / f"{own}Lost.md").unlink()
    app = host.show(page)
    app.get_by_role("link", name=f"deleted {own}Lost").click()
    change = app.locator(".change", has_text=f"deleted {own}Lost")
    expect(change.locator(".deed")).to_contain_text("Another program")
    expect(change.locator("del", has_text="The only copy.")).to_be_visible()
    change.get_by_role("button", name="Undo").click()
    expect(app.locator(".outcome")).to_contain_text(f"Brought back {own}Lost")
    assert (notes / f"{own}Lost.md").read_text() == "The only copy.\n"
