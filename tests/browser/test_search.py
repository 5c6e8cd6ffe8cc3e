"""Searching in the sidebar: what results show, and how they outlast a change, Back and a reload."""

import re
import shutil
from datetime import date

import hosts
import pytest
from browsing import go_back, pkb_in, results, scroll_top, search, title
from clients import fill
from playwright.sync_api import expect
from samples import make_message

FILLER = "Nothing happened on this day, and it rained.\n\n" * 300


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    notes = shutil.copytree(hosts.EXAMPLE, tmp_path_factory.mktemp("search") / "Notes")
    files = {f"Plums/Plum {number:02}.md": f"#fruit A damson{' and so on' * number}." for number in range(40)}
    files["Diary.md"] = (
        f"## Spring\n\n😀 She runs to the marathon.\n\n{FILLER}## Autumn\n\nWe ran a marathon.\n\n{FILLER}"
    )
    files["bill.eml"] = make_message("Ledger - 250.00 | 2 ** 8", date=None, x_gmail_labels='"My \\"big\\" plan"')
    files["Next year.md"] = f"---\ndate: {date.today().year + 1}-06-01\n---\nalmanac"
    files["This day.md"] = "almanac"
    pkb_in(fill(notes, files), "sync")
    return notes


def selected(app):
    return app.get_by_role("listbox").get_by_role("option", selected=True)


def step_back(app):
    """By the keyboard in a chat, where a narrow page has its Back button in the other pane."""
    if app.parent_frame:
        app.locator("body").dispatch_event("keydown", {"key": "ArrowLeft", "altKey": True})
    else:
        go_back(app)


def scroll_through_two_pages(app):
    """Gives the result in the middle of the list's window."""
    app.get_by_role("button", name="More results").click()
    expect(results(app)).to_have_count(30)
    results(app).nth(20).evaluate("row => row.scrollIntoView({block: 'center'})")
    return results(app).nth(20)


def test_stems_and_corrections_are_marked_and_each_passage_opens_at_its_place(host, page):
    app = host.show(page)
    search(app, "running marathn")
    expect(app.locator("#before-results")).to_contain_text("read as 'marathon'")
    expect(results(app).first.locator("p mark")).to_have_text(["runs", "marathon"])
    expect(results(app).first).to_have_attribute("href", re.compile(r"^#id=Diary.md&line=3&matches="))
    search(app, "marathn")
    results(app).filter(has_text="Autumn").click()
    expect(app.locator("article mark.match")).to_have_text(["marathon"] * 2)
    expect(app.locator("article mark.match").last).to_be_in_viewport()


def test_a_hit_in_mail_has_its_signs_its_sender_no_false_date_and_what_it_lacks(host, page):
    app = host.show(page)
    search(app, "ledger zeppelin")
    expect(results(app).locator("p")).to_have_text("Ledger - 250.00 | 2 ** 8")
    expect(results(app).locator("time")).to_have_text("No date")
    expect(results(app).locator("small")).to_have_text(["Sender", "Without zeppelin"])


def test_filters_narrow_by_kind_tag_and_date(host, page, notes):
    (notes / "This day.md").touch()  # Midnight may have passed since it was written.
    app = host.show(page)
    app.get_by_label("Tag").select_option('My "big" plan')
    expect(results(app).locator("b")).to_have_text(["Roof"])
    app.get_by_label("Tag").select_option("house/roof")
    expect(results(app).locator("b")).to_have_text(["Roof repair"])
    app.get_by_label("Kind").select_option("message")
    expect(app.get_by_text("Nothing found")).to_be_visible()
    app.get_by_label("Clear search").click()
    search(app, "almanac")
    expect(results(app)).to_have_count(2)
    app.get_by_label("Date").select_option("0")
    expect(results(app).locator("b")).to_have_text(["This day"])
    search(app, "after:soon")
    expect(app.get_by_role("alert")).to_contain_text("after:soon is not a date")


def test_results_and_tags_follow_a_change_and_the_list_stays_where_it_was(host, page, notes):
    app = host.show(page)
    search(app, "damson")
    scroll_through_two_pages(app).click()
    name, top = selected(app).locator("b").inner_text(), selected(app).bounding_box()["y"]
    (added := notes / "Damson.md").write_text("#stonefruit damson")
    try:
        expect(results(app).first.locator("b")).to_have_text("Damson")
        expect(app.get_by_label("Tag").locator("[value=stonefruit]")).to_be_attached()
        expect(results(app)).to_have_count(30)
        expect(selected(app).locator("b")).to_have_text(name)
        assert selected(app).bounding_box()["y"] == pytest.approx(top, abs=1)
    finally:
        added.unlink()
    expect(results(app).first.locator("b")).not_to_have_text("Damson")
    expect(app.get_by_label("Tag").locator("[value=stonefruit]")).not_to_be_attached()


def test_the_chosen_result_stays_chosen_when_a_new_one_pushes_it_past_the_last(tab, page, notes):
    app = tab.show(page)
    search(app, "damson")
    expect(results(app)).to_have_count(15)
    results(app).last.click()
    name = selected(app).locator("b").inner_text()
    (added := notes / "Damson.md").write_text("damson")
    try:
        expect(results(app).first.locator("b")).to_have_text("Damson")
        expect(selected(app).locator("b")).to_have_text(name)
    finally:
        added.unlink()
    expect(results(app).first.locator("b")).not_to_have_text("Damson")


@pytest.mark.parametrize("width", [1200, 400])
def test_back_and_a_reload_bring_the_same_results_and_place(host, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    app = host.show(page)
    search(app, "damson")
    app.get_by_label("Tag").select_option("fruit")
    row = scroll_through_two_pages(app)
    name, top = row.locator("b").inner_text(), scroll_top(app, "#found")

    def expect_it_as_it_was():
        expect(selected(app).locator("b")).to_have_text(name)
        expect(selected(app)).to_be_visible()
        expect(results(app)).to_have_count(30)
        expect(app.get_by_role("combobox", name="Search")).to_have_value("damson")
        expect(app.get_by_label("Tag")).to_have_value("fruit")
        assert scroll_top(app, "#found") == top > 0

    row.click()
    expect(title(app)).to_have_text(name)
    page.keyboard.press("/")
    search(app, "almanac")
    expect(app.get_by_text("Nothing found")).to_be_visible()
    step_back(app)
    expect(results(app)).to_have_count(30)
    step_back(app)
    expect_it_as_it_was()
    if not app.parent_frame:
        page.reload()
        expect_it_as_it_was()


def test_the_arrow_keys_go_on_into_the_next_page_of_results(tab, page):
    app = tab.show(page)
    search(app, "damson")
    for _ in range(15):
        page.keyboard.press("ArrowDown")
    expect(results(app).nth(15)).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Enter")
    expect(title(app)).to_have_text(results(app).nth(15).locator("b").inner_text())


def test_the_address_catches_up_with_typing_and_a_reload_before_that_loses_no_letter(tab, page):
    box = tab.show(page).get_by_role("combobox", name="Search")
    box.press_sequentially("dams")
    expect(page).to_have_url(re.compile("#query=dams$"))
    box.press_sequentially("on")
    page.reload()
    expect(box).to_have_value("damson")
    expect(page).to_have_url(re.compile("#query=damson$"))
