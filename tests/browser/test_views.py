"""Bases, canvases, tasks and the index's problems, in Chromium."""

import json
import re
from datetime import date, timedelta

import pytest
from browsing import go_back, pkb_in, results, search, title
from clients import fill
from playwright.sync_api import expect
from samples import make_message

BOOKS = """
filters: file.inFolder("Books")
views:
  - {type: table, name: All, order: [file.name, pages, author, remark], summaries: {pages: Max}}
  - {type: table, name: Shelves, groupBy: {property: shelf}, limit: 3}
  - {type: table, name: Broken, filters: 'pages >'}
"""
PLAN = {
    "nodes": [
        {"id": "g", "type": "group", "x": -50, "y": -50, "width": 900, "height": 300, "label": "Before"},
        {"id": "a", "type": "text", "x": 0, "y": 0, "width": 300, "height": 200, "text": "Book **it**", "color": "1"},
        {"id": "b", "type": "file", "x": 500, "y": 0, "width": 300, "height": 200, "file": "Ann.md"},
        {"id": "c", "type": "text", "x": 2500, "y": 1500, "width": 300, "height": 100, "text": "Pack the quinces"},
    ],
    "edges": [{"fromNode": "a", "toNode": "b", "label": "then ask"}],
}
ESCAPE = "red;position:fixed;background:url(data:,x)"
WILD = {
    "nodes": [
        {
            "id": "a",
            "type": "text",
            "x": -9e14,
            "y": "0;top:0",
            "width": 9e14,
            "height": -5,
            "text": "x",
            "color": ESCAPE,
        },
        {"id": "b", "type": "link", "x": float("nan"), "url": "javascript:window.ran=1"},
        {"id": "c", "type": "group", "label": "<img src=x onerror=window.ran=1>", "background": "https://example.org"},
    ],
    "edges": [{"fromNode": "a", "toNode": "b", "fromSide": ESCAPE, "color": ESCAPE, "label": "<img src=x>"}],
}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    book = "---\npages: {}\nauthor: '[[Ann]]'\nshelf: {}\nremark: {}\n---\n"
    day = date.today()
    tasks = f"- [ ] Ring [[Ann|her]] 📅 {day - timedelta(9)}\n- [ ] Pay 📅 {day + timedelta(9)}\n"
    files = {
        **{f"Books/B{n:02}.md": book.format(n + 1, "ab"[n % 2], "long " * 80) for n in range(40)},
        **{f"Scans/{n:03}.pdf": b"%%PDF-1.7\n%d 0 obj" % n for n in range(101)},
        "Books/A blank.md": "",
        "Library.base": BOOKS,
        "Ann.md": "A writer.",
        "Fans.md": "```base\nfilters: file.hasLink(this)\n```\n\n![[Library.base#Shelves]]",
        "Plan.canvas": json.dumps(PLAN),
        "Wild.canvas": json.dumps(WILD),
        "Chores.md": "- [ ] Some day\n" * 60 + "\nWords.\n" * 40 + tasks + "\nWords.\n" * 40,
        "lease.eml": make_message(subject="The lease", attachments={"lease.pdf": b"%PDF-1.7\n1 0 obj cut"}),
        "setup.exe": b"MZ\0\0",
    }
    notes = fill(tmp_path_factory.mktemp("views") / "Notes", files)
    pkb_in(notes, "sync")
    return notes


def open_file(app, name):
    app.get_by_role("treeitem", name=name).click()
    expect(title(app)).to_have_text(name)


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})")


def fits(app):
    return app.locator("#view").evaluate("view => view.scrollWidth <= view.clientWidth")


def test_a_base_is_sorted_by_a_column_and_leads_to_its_files(host, page):
    app = host.show(page)
    open_file(app, "Library.base")
    base = app.locator(".base")
    expect(base).to_contain_text("41 rows")
    expect(base.locator("tfoot")).to_contain_text("Max40")
    for order in ("ascending", "descending"):
        base.get_by_role("button", name="pages").click()
        expect(base.get_by_role("columnheader", name="pages")).to_have_attribute("aria-sort", order)
    base.get_by_role("button", name="More rows").click()
    sorted_pages = [*map(str, range(40, 0, -1)), ""]
    expect(column(base, 2)).to_have_text(sorted_pages)
    base.get_by_role("link", name="Ann").first.click()
    expect(title(app)).to_have_text("Ann")
    go_back(app)
    expect(column(base, 2)).to_have_text(sorted_pages)

    base.get_by_label("View").select_option("Shelves")
    expect(base.locator("tbody tr")).to_have_text(["shelfa", "B00", "shelfb", "B01", "shelfNone", "A blank"])
    expect(base).to_contain_text("3 rows, of 41 that match")
    base.get_by_label("View").select_option("Broken")
    expect(base.locator(".notice")).to_contain_text("Syntax error")
    expect(base.locator("pre")).to_contain_text("name: Broken")


def test_the_bases_in_a_note_are_tables_that_follow_changes(host, page, notes):
    app = host.show(page)
    open_file(app, "Fans")
    held, embedded = app.locator(".base").first, app.locator(".base").last
    expect(embedded.get_by_label("View")).to_have_value("Shelves")
    embedded.get_by_label("View").select_option("All")
    expect(held).to_contain_text("0 rows")
    fan = fill(notes, {"Fan.md": "[[Fans]]"}) / "Fan.md"
    expect(column(held, 1)).to_have_text(["Fan"])
    fan.unlink()
    expect(held).to_contain_text("0 rows")
    expect(embedded).to_contain_text("41 rows")
    assert fits(app)


def test_a_canvas_opens_legibly_fits_zooms_pans_and_opens_its_files(host, page):
    app = host.show(page)
    open_file(app, "Plan.canvas")
    board, cards = app.get_by_role("group", name="Canvas"), app.locator(".card")
    expect(cards.first).to_be_in_viewport(ratio=0.9)
    assert cards.first.bounding_box()["width"] > 0.6 * 300
    app.get_by_label("Fit").click()
    for card in cards.all():
        expect(card).to_be_in_viewport(ratio=0.9)
    booking = cards.filter(has=app.locator("strong"))
    expect(board.locator(".group, .edge-label")).to_have_text(["Before", "then ask"])
    fitted, file = booking.bounding_box(), cards.filter(has_text="A writer.").bounding_box()
    assert (file["x"] - fitted["x"]) / fitted["width"] == pytest.approx(500 / 300, 0.01)

    app.get_by_label("Zoom in").click()
    board.press("+")
    zoomed = booking.bounding_box()
    assert zoomed["width"] == pytest.approx(fitted["width"] * 1.3**2, 0.01)
    frame = board.bounding_box()
    page.mouse.move(frame["x"] + 300, frame["y"] + 300)
    page.mouse.down()
    page.mouse.move(frame["x"] + 350, frame["y"] + 340, steps=2)
    page.mouse.up()
    assert booking.bounding_box()["x"] == pytest.approx(zoomed["x"] + 50, abs=1)
    board.get_by_role("link", name="Ann").click()
    expect(title(app)).to_have_text("Ann")
    go_back(app)
    assert booking.bounding_box()["width"] == pytest.approx(zoomed["width"], 0.01)

    search(app, "quince")
    results(app).first.click()
    expect(board.locator("mark.match")).to_be_in_viewport()
    expect(booking).not_to_be_in_viewport()


def test_a_wild_canvas_stays_in_its_frame(tab, page):
    app = tab.show(page)
    open_file(app, "Wild.canvas")
    expect(app.locator(".card")).to_have_count(2)
    markup = app.locator(".board").inner_html()
    assert not re.search(r"url\(|fixed|<img|href|NaN", markup)
    assert fits(app) and app.locator(".board").bounding_box()["height"] < 700


def test_a_narrow_page_reads_a_canvas_in_order_and_has_room_for_every_view(chat, page):
    app = chat.show(page)
    expect(app.get_by_role("button", name="102 problems")).to_be_visible()
    for width in (800, 400):
        page.set_viewport_size({"width": width, "height": 600})
        assert app.locator("nav, nav button").evaluate_all(
            "all => all.every(one => one.scrollWidth <= one.clientWidth)"
        )
    open_file(app, "Plan.canvas")
    expect(app.locator("article")).to_contain_text(re.compile("Pack the quinces.*Before.*Book it.*then ask", re.S))
    app.get_by_role("button", name="Read as a list").click()
    expect(app.locator(".card")).to_have_count(3)
    assert fits(app)


def test_open_tasks_are_listed_by_due_date_and_open_at_their_line(host, page):
    app = host.show(page)
    app.get_by_role("button", name="Tasks").click()
    expect(app.get_by_role("heading", name="62 open tasks")).to_be_visible()
    expect(app.locator(".tasks summary")).to_have_text(["Overdue · 1", "Later · 1", "No due date · 60"])
    app.get_by_role("button", name="More tasks").click()
    expect(app.get_by_role("link", name="Some day")).to_have_count(60)
    app.get_by_role("link", name="Ring her").click()
    expect(app.locator("article li", has_text="Ring her")).to_be_in_viewport()


def test_every_problem_opens_and_that_of_an_attachment_leads_to_its_message(host, page):
    app = host.show(page)
    app.get_by_role("button", name="102 problems").click()
    expect(app.locator("#view")).to_contain_text("Not read: 1 .exe")
    app.get_by_role("button", name="More problems").click()
    app.get_by_role("link", name="Scans/100.pdf").click()
    expect(app.locator("article")).to_contain_text("damaged")
    go_back(app)
    attachment = app.locator(".fact", has_text="lease.pdf")
    expect(attachment).to_contain_text("Attached to The lease · From Sender")
    attachment.get_by_role("link", name="The lease").click()
    expect(title(app)).to_have_text("The lease")


def test_the_index_and_the_tasks_say_what_they_lack(tab, page):
    """The server's own answers, with what only a mail account or a first index would add."""

    def amend(tool, **fields):
        def answer(route):
            result = route.fetch().json()
            route.fulfill(json={"structuredContent": result["structuredContent"] | fields})

        page.route(f"**/tools/{tool}", answer)

    budget = {"used_mb": 12.5, "limit_mb": 500}
    account = {"name": "post", "location": "imap", "available": False, "budget": budget, "paused_until": "2031-02-03"}
    amend("status", sources=[account], problems=[{"id": "post:", "reason": "No login."}], notice="Mail may be stale.")
    amend("browser_tasks", indexing={"done": 1, "total": 2})
    app = tab.show(page)
    app.locator("#health").click()
    for told in ("Mail may be stale.", "post is unavailable", "No login.", "12.5 MB", "500 MB", "Paused until Feb 3"):
        expect(app.locator("#view")).to_contain_text(told)
    app.get_by_role("button", name="Tasks").click()
    expect(app.locator("#view")).to_contain_text("tasks may be missing")
    page.unroute_all(behavior="ignoreErrors")
