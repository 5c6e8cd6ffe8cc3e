"""The page in Chromium: inside the official AppBridge, and in a tab of `pkb ui`."""

import base64
import shutil
import socket
import zlib
from collections.abc import Iterator
from pathlib import Path

import hosts
import pytest
from browsing import go_back, pkb_in, results, title
from clients import fill
from playwright.sync_api import expect
from samples import make_message, make_pdf

DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
HOSTILE_NAME = "<img src=x onerror=window.ran=1>"
HOSTILE = """hostile markup

<script>window.ran = 1; fetch("{url}/script")</script>

<img src="{url}/img" onerror="window.ran = 1"> ![remote picture]({url}/markdown.png)
<svg onload="window.ran = 1"><image href="{url}/svg"/></svg><iframe src="{url}/frame"></iframe>
<link rel="stylesheet" href="{url}/link"><style>@import "{url}/import"; body {{ display: none }}</style>
<meta http-equiv="refresh" content="0; url={url}/refresh"><video poster="{url}/poster"></video>
<form action="{url}/form"><input autofocus onfocus="window.ran = 1"></form>
<p id="query" class="ask" style="position: fixed; background: url({url}/style)">styled</p>

[script link](javascript:window.ran=1) <a href='jav&#x09;ascript:window.ran=1'>raw link</a> [file link](file:///x)
"""


@pytest.fixture(scope="module")
def listener() -> Iterator[socket.socket]:
    """Where the hostile markup points."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture(scope="module")
def notes(tmp_path_factory, listener) -> Path:
    notes = shutil.copytree(hosts.EXAMPLE, tmp_path_factory.mktemp("page") / "Notes")
    hostile = HOSTILE.format(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
    (notes / f"{HOSTILE_NAME}.md").write_text(f"---\n'<b>key': '{HOSTILE_NAME} [[Home]]'\n---\n{hostile}")
    message = make_message(hostile, html=hostile, subject=HOSTILE_NAME, attachments={f"{HOSTILE_NAME}.txt": b"x"})
    (notes / "hostile.eml").write_bytes(message)
    (notes / "Manual.pdf").write_bytes(make_pdf("Unpacking the pump", "Descaling the exchanger", "Warranty terms"))
    (notes / "Cut off.pdf").write_bytes(b"%PDF-1.7\n1 0 obj")
    (notes / "dot.png").write_bytes(padded(base64.b64decode(DOT), 1_000_000))  # It comes in several parts.
    (notes / "Sketches.md").write_text("![[dot.png]] [[Nowhere]] [the council](https://example.org/bins)")
    filler = "Nothing happened on this day, and it rained.\n\n" * 1200
    (notes / "Log.md").write_text(f"## Spring\n\n{filler}## Autumn\n\nThe quinces ripened.\n")
    pkb_in(notes, "sync")
    return notes


def padded(png: bytes, size: int) -> bytes:
    """With a private chunk ahead of its pixels."""
    chunk = b"paDd" + bytes(size)
    after_header = 33
    return png[:after_header] + size.to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + png[after_header:]


def test_one_searches_reads_follows_a_link_and_goes_back(host, page):
    app = host.show(page)
    app.get_by_role("combobox", name="Search").press_sequentially("when is the boiler serv")
    expect(results(app).first.locator("p mark")).to_contain_text(["boiler", "service"])
    page.keyboard.press("Enter")
    expect(title(app)).to_have_text("Boiler")
    expect(app.locator("article .prose strong")).to_contain_text("14 April 2026")
    expect(app.locator(".properties")).to_contain_text("Calder 28 combi")
    app.locator(".properties").get_by_role("link", name="Tomas Reyes").click()
    expect(title(app)).to_have_text("Tomas Reyes")
    expect(app.locator(".backlink b")).to_have_text(["Boiler", "Maintenance calendar"])
    app.locator(".graph").get_by_role("link", name="Maintenance calendar").click()
    app.get_by_role("cell").get_by_role("link", name="heating").click()
    expect(title(app)).to_have_text("Boiler")
    go_back(app)
    expect(title(app)).to_have_text("Maintenance calendar")


def test_mail_is_read_as_a_thread_with_its_attachment(host, page):
    app = host.show(page, view="messages", query="guarantee")
    expect(app.locator(".mail > header b")).to_have_text(["Iris Heron", "Maya Okafor", "Iris Heron"])
    app.locator(".mail").get_by_role("link", name="Quote Q-1182.csv").click()
    expect(app.locator("article")).to_contain_text("Repointing the stack")


def test_a_change_is_shown_as_a_diff_and_undone(host, page, notes, tmp_path):
    soup = notes / "Recipes/Red lentil soup.md"
    before = soup.read_bytes()
    (script := tmp_path / "edit.py").write_text(
        'await edit(id="Recipes/Red lentil soup.md", action="replace", find="250 g", text="300 g")'
    )
    pkb_in(notes, "run", str(script))
    app = host.show(page, view="history")
    change = app.locator(".change").first
    expect(change.locator("del")).to_have_text("- 250 g red lentils")
    expect(change.locator("ins b")).to_have_text("300")
    change.get_by_role("button", name="Undo").click()
    expect(app.locator(".change").nth(1).locator("summary")).to_contain_text("undone")
    assert soup.read_bytes() == before


@pytest.mark.parametrize("view", ["notes", "messages"])
def test_hostile_markup_neither_runs_nor_loads(host, page, listener, view):
    app = host.show(page, view=view, query="hostile markup")
    expect(title(app)).to_have_text(HOSTILE_NAME)
    expect(results(app).first.locator("b")).to_have_text(HOSTILE_NAME)
    for label in ("script link", "raw link", "file link"):
        app.locator("article").get_by_text(label).last.click()
    assert app.evaluate("window.ran") is None
    assert app.locator("img, iframe, form, video, body style, body link, .prose :is(svg, [id], [style])").count() == 0
    addresses = app.locator("a[href]").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert all(address.startswith(("#", "http://")) for address in addresses)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_document_opens_at_the_page_of_the_hit(tab, page):
    app = tab.show(page, query="descaling")
    expect(app.get_by_label("Page", exact=True)).to_have_value("2")
    app.get_by_label("Next page").click()
    expect(app.locator("article .prose")).to_have_text("Warranty terms")
    expect(app.get_by_label("Next page")).to_be_disabled()


def test_a_long_note_opens_at_the_section_of_the_hit(tab, page):
    app = tab.show(page, query="quinces")
    expect(app.locator("article mark")).to_be_in_viewport()


def test_a_narrow_page_shows_one_pane_at_a_time_and_fits(chat, page):
    page.set_viewport_size({"width": 400, "height": 600})
    app = chat.show(page, query="roof repair")
    results(app).first.click()
    expect(title(app)).to_be_visible()
    expect(app.get_by_role("listbox")).to_be_hidden()
    assert app.locator("#view").evaluate("view => view.scrollWidth") <= 400
    app.get_by_label("Show search and folders").click()
    expect(results(app).first).to_be_visible()
    app.get_by_label("Show what is open").click()
    expect(title(app)).to_be_visible()


def test_the_page_follows_the_chats_theme(chat, page):
    body = chat.show(page, theme="dark").locator("body")
    expect(body).to_have_css("background-color", "rgb(24, 25, 29)")
    page.evaluate("bridge.sendHostContextChange({theme: 'light'})")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.evaluate("bridge.sendHostContextChange({styles: {variables: {'--color-background-primary': '#fafaf0'}}})")
    expect(body).to_have_css("background-color", "rgb(250, 250, 240)")
    assert page.evaluate("heard.sizes[0]") == {"height": 600}


def test_ask_about_this_sends_the_question_and_the_id_into_the_chat(chat, page):
    app = chat.show(page, query="lisbon in may")
    app.get_by_role("button", name="Ask about this").click()
    app.get_by_label("Your question").fill("What is left to book?")
    page.keyboard.press("Enter")
    expect(app.get_by_text("Sent to the chat.")).to_be_visible()
    text = 'What is left to book?\n\n(About pkb item "Travel/Lisbon in May.md".)'
    assert page.evaluate("heard.messages") == [{"role": "user", "content": [{"type": "text", "text": text}]}]
    assert "Travel/Lisbon in May.md" in page.evaluate("heard.contexts[0].content[0].text")


def test_own_pictures_show_and_web_links_go_through_the_chat(chat, page):
    app = chat.show(page, query="sketches")
    expect(app.locator("article img")).to_have_js_property("naturalWidth", 1)
    app.get_by_role("link", name="Nowhere").click()
    expect(app.locator("#toast")).to_contain_text("Nothing is called “Nowhere”")
    app.get_by_role("link", name="the council").click()
    page.wait_for_function("heard.links.length")
    assert page.evaluate("heard.links") == [{"url": "https://example.org/bins"}]


def test_a_file_that_cannot_be_read_is_named(tab, page):
    app = tab.show(page)
    app.get_by_role("button", name="1 problem").click()
    expect(app.locator(".fact.alert")).to_contain_text("Cut off.pdf")


def test_a_lost_server_is_an_error_that_can_be_retried(tab, page):
    app = tab.show(page)
    expect(app.get_by_role("heading", name="Overview")).to_be_visible()
    page.route("**/tools/browser_history", lambda route: route.abort())
    app.get_by_role("button", name="History", exact=True).click()
    expect(app.get_by_role("alert")).to_contain_text("pkb does not answer")
    page.unroute("**/tools/browser_history")
    app.get_by_role("button", name="Try again").click()
    expect(app.get_by_role("heading", name="History")).to_be_visible()


def test_a_tab_serves_only_its_own_tools_and_only_with_the_token(tab, page):
    base, _, token = tab.address.partition("#token=")
    assert base.startswith("http://127.0.0.1:")

    def status(tool: str, **headers: str) -> int:
        return page.request.post(f"{base}tools/{tool}", data="{}", headers=headers).status

    bearer = f"Bearer {token}"
    assert status("status", Authorization=bearer) == 200
    assert status("status") == status("status", Authorization="Bearer wrong") == 401
    assert status("execute_code", Authorization=bearer) == status("write", Authorization=bearer) == 404
    assert status("status", Authorization=bearer, Host="notes.example.com") == 400
    page.goto(base)
    expect(page.locator("#sidebar")).to_contain_text("lacks the token")


def test_backlinks_say_that_a_note_could_not_be_read(page, vault, tmp_path):
    home = fill(tmp_path / "home", {"config.toml": "[limits]\ntext_mb = 1"})
    with hosts.tab(fill(vault, {"Soup.md": "leek", "Big.md": "[[Soup]] " + "word " * 250_000}), home) as tab:
        app = tab.show(page, query="leek")
        expect(app.get_by_text("may hold further links: 1.")).to_be_visible()


def test_an_empty_base_says_what_to_do(page, vault, tmp_path):
    with hosts.tab(vault, tmp_path / "home") as tab:
        app = tab.show(page)
        expect(app.get_by_text("Nothing here yet")).to_be_visible()
        expect(app.get_by_text("No files yet")).to_be_visible()
        assert "token" not in page.url
        app.get_by_role("button", name="History", exact=True).click()
        page.reload()
        expect(app.get_by_text("No changes yet")).to_be_visible()
