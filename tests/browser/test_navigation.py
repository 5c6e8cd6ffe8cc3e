"""The page opens the right place, and knows where one was."""

import re
from pathlib import Path

import pytest
from browsing import go_back, pkb_in, results, scroll_top, search, title
from playwright.sync_api import expect
from samples import make_docx

FILLER = "Nothing happened on this day, and it rained.\n\n"
MEETINGS = f"""---
kind: minutes
---
## January

### Decisions

We keep the oak.

{FILLER * 60}## July

### Decisions

We fell the sycamore.[^why]

{FILLER * 60}The shed is green, as [[Colours]] asks. ^shed

{FILLER * 60}[^why]: Its roots lift the path.
"""
INDEX = "[[Meetings#July#Decisions|july]] [[Meetings#^shed|shed]] [[Meetings#Nowhere|nowhere]] [[Log#Autumn|autumn]]"


@pytest.fixture(scope="module")
def notes(tmp_path_factory) -> Path:
    notes = tmp_path_factory.mktemp("navigation") / "Notes"
    notes.mkdir()
    days = [f"Entry {number} tells of wind and weather, and of little else besides.\n\n" for number in range(6000)]
    days[4000] = "## Autumn\n\nThe quinces ripened.\n\n"
    rows = [f"{number},an ordinary row of the sheet that says nothing at all,{number}.50\n" for number in range(3000)]
    rows[2500] = "2500,saffron,9.99\n"
    (notes / "Meetings.md").write_text(MEETINGS)
    (notes / "Colours.md").write_text("Green and grey.")
    (notes / "Signposts.md").write_text(f"{FILLER * 40}{INDEX}\n\n{FILLER * 40}")
    (notes / "Orchard.md").write_text("# Orchard\n\nThe orchard has trees.")
    mentions = f"- [ ] First the **[[Orchard]]**. %%hidden%%\n\n{FILLER * 40}Then the [[Orchard]] again, [[Orchard]]."
    (notes / "Walks.md").write_text(mentions)
    cells = "| a_long_word_in_a_cell " * 20
    (notes / "Wide.md").write_text(f"{cells}| x |\n{'|-' * 21}|\n{cells}| dingo |\n\n```\n{'code ' * 80}echidna\n```")
    (notes / "Log.md").write_text("".join(days))
    (notes / "Stock.csv").write_text("number,what,price\n" + "".join(rows))
    (notes / "Lease.docx").write_bytes(make_docx(*[day.strip() for day in days[:2000]], "The deposit is refundable."))
    (notes / "R&D #1 = 100% ü.md").write_text("An awkward name.")
    pkb_in(notes, "sync")
    return notes


def text(app, words):
    return app.locator("article").get_by_text(words)


def test_a_hit_opens_at_its_own_line_under_a_repeated_heading_and_late_in_any_long_item(host, page):
    app = host.show(page)
    for query, name in [("sycamore", "Meetings"), ("quince", "Log"), ("saffron", "Stock"), ("refundable", "Lease")]:
        search(app, query)
        results(app).filter(has_text=name).click()
        expect(title(app)).to_contain_text(name)
        expect(app.locator("article mark.match")).to_contain_text(query)
        expect(app.locator("article mark.match")).to_be_in_viewport()


def test_links_backlinks_and_footnotes_lead_to_their_place(host, page):
    app = host.show(page, query="signposts")
    for label, there in [("shed", "The shed is green"), ("autumn", "The quinces"), ("july", "We fell the sycamore")]:
        app.get_by_role("link", name=label, exact=True).click()
        expect(text(app, there)).to_be_in_viewport()
        if label != "july":
            go_back(app)
    text(app, "We fell the sycamore").get_by_role("link").click()
    expect(text(app, "Its roots lift the path")).to_be_in_viewport()

    app.locator("article").get_by_role("link", name="Colours").click()
    app.locator(".backlink").click()
    expect(text(app, "The shed is green")).to_be_in_viewport()


def test_each_line_of_a_note_that_links_here_is_a_backlink(tab, page):
    app = tab.show(page, query="orchard")
    expect(app.locator(".backlink span")).to_have_text(["First the Orchard.", "Then the Orchard again, Orchard."])
    app.locator(".backlink").last.click()
    expect(text(app, "Then the")).to_be_in_viewport()


def test_a_match_far_to_the_right_is_scrolled_into_sight(tab, page):
    app = tab.show(page)
    for query in ("dingo", "echidna"):
        search(app, query)
        results(app).filter(has_text="Wide").click()
        expect(app.locator("article mark.match", has_text=query)).to_be_in_viewport()


def test_home_and_end_reach_the_ends_of_a_long_note(host, page):
    app = host.show(page, query="quinces")
    expect(text(app, "The quinces")).to_be_in_viewport()
    for key, entry in [("End", "Entry 5999 tells"), ("Home", "Entry 0 tells")]:
        app.locator("#view").press(key)
        expect(text(app, entry)).to_be_in_viewport()


def test_a_repaint_that_began_before_end_was_pressed_does_not_go_back(tab, page, notes):
    app = tab.show(page, query="quinces")
    expect(text(app, "The quinces")).to_be_in_viewport()
    held = []
    page.route("**/browser_links", lambda route: held.append(route), times=1)
    (notes / "Pointer.md").write_text("[[Log]]")
    while not held:
        page.wait_for_timeout(20)
    app.locator("#view").press("End")
    expect(text(app, "Entry 5999 tells")).to_be_in_viewport()
    held[0].continue_()
    expect(app.locator(".backlink b", has_text="Pointer")).to_be_attached()
    expect(text(app, "Entry 5999 tells")).to_be_in_viewport()


def test_a_link_to_a_heading_that_is_missing_says_so(tab, page):
    app = tab.show(page, query="signposts")
    app.get_by_role("link", name="nowhere").click()
    expect(app.locator("article .notice")).to_contain_text("no heading or block called “Nowhere”")


def test_a_long_note_is_read_to_both_ends_from_the_middle(tab, page):
    app = tab.show(page, query="quinces")
    expect(text(app, "The quinces")).to_be_in_viewport()
    for end, entry in [("0", "Entry 0 tells"), ("pane.scrollHeight", "Entry 5999 tells")]:
        while not text(app, entry).count():
            app.locator("#view").evaluate(f"pane => new Promise(requestAnimationFrame, pane.scrollTop = {end})")
    numbers = re.findall(r"Entry (\d+) tells", app.locator("article").text_content())
    assert list(map(int, numbers)) == [number for number in range(6000) if number != 4000]


@pytest.mark.parametrize("width", [1200, 400])
def test_back_returns_to_the_same_scroll_position_query_and_results(host, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    app = host.show(page)
    search(app, "signposts")
    results(app).first.click()
    link = app.get_by_role("link", name="shed", exact=True)
    link.scroll_into_view_if_needed()
    scrolled = scroll_top(app)
    link.click()
    expect(title(app)).to_have_text("Meetings")

    go_back(app)
    expect(title(app)).to_have_text("Signposts")
    assert scroll_top(app) == scrolled > 500
    go_back(app)
    expect(app.get_by_role("combobox", name="Search")).to_have_value("signposts")
    expect(results(app).first).to_contain_text("Signposts")
    expect(results(app).first).to_be_visible()


def test_back_on_a_narrow_page_gives_the_keyboard_to_the_results(chat, page):
    page.set_viewport_size({"width": 400, "height": 700})
    app = chat.show(page)
    search(app, "signposts")
    page.keyboard.press("Enter")
    expect(title(app)).to_be_visible()
    page.keyboard.press("Alt+ArrowLeft")
    expect(app.get_by_role("combobox", name="Search")).to_be_focused()


def test_a_note_and_a_search_survive_a_reload_and_open_in_a_new_tab(tab, page):
    app = tab.show(page)
    search(app, "quinces")
    app.get_by_label("Kind").select_option("note")
    results(app).first.click()
    text(app, "Entry 4020 tells").evaluate("entry => entry.scrollIntoView()")
    assert "token" not in page.url

    page.reload()
    expect(text(app, "Entry 4020 tells")).to_be_in_viewport()
    expect(text(app, "The quinces")).not_to_be_in_viewport()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_label("Kind")).to_have_value("note")
    expect(results(other)).to_have_count(1)
    expect(text(other, "The quinces")).to_be_in_viewport()
    other.close()

    search(app, "awkward")
    with page.context.expect_page() as opening:
        results(app).filter(has_text="R&D").click(button="middle")
    expect(title(opening.value)).to_have_text("R&D #1 = 100% ü")
    expect(title(app)).to_have_text("Log")


@pytest.mark.parametrize(
    ("address", "said"),
    [("view=constructor", "leads nowhere"), ("id=Colours.md&line=x&page=-", "Green"), ("id=../x.md", "is not here")],
)
def test_a_mistyped_address_is_no_blank_page(tab, page, address, said):
    app = tab.show(page)
    expect(app.get_by_role("heading", name="Overview")).to_be_visible()
    page.goto(f"{page.url.partition('#')[0]}#{address}")
    expect(app.locator("#view")).to_contain_text(said)
