"""The page stays current, whoever changes the base. The chat's client is the assistant, for a tab too."""

import re
import shutil
from pathlib import Path

import hosts
import pytest
from browsing import go_back, pkb_in, results, scroll_top, search, title
from playwright.sync_api import expect
from samples import make_message, make_pdf

DAYS = "".join(f"Day {number} was quiet.\n\n" for number in range(1, 201))


@pytest.fixture(scope="module")
def notes(tmp_path_factory) -> Path:
    notes = tmp_path_factory.mktemp("following") / "Notes"
    (notes / "AA").mkdir(parents=True)
    (notes / "Home.md").write_text("Welcome.")
    pkb_in(notes, "sync")
    return notes


@pytest.fixture
def word(host):
    """One that only this test's host uses, so that both can share the base."""
    return "chatty" if isinstance(host, hosts.Chat) else "tabby"


def assistant(chat, tool, **arguments):
    result = chat.call(tool, arguments)
    assert not result.get("isError"), result
    return result["structuredContent"]


def opened(host, page, name):
    app = host.show(page, query=f'"{name}"')
    expect(title(app)).to_have_text(name)
    return app


def height_of(app, text):
    return round(app.locator("article").get_by_text(text).bounding_box()["y"])


def test_an_open_note_follows_edits_and_stays_where_it_was_read(host, chat, page, notes, word):
    name = f"Diary {word}"
    assistant(chat, "write", title=name, body=DAYS)
    app = opened(host, page, name)
    app.get_by_text("Day 100 was").evaluate("day => day.scrollIntoView()")
    scrolled, height = scroll_top(app), height_of(app, "Day 100 was")

    assistant(chat, "edit", id=name, action="append", text="The assistant was here.")
    expect(app.locator("article")).to_contain_text("The assistant was here.")
    assert scroll_top(app) == scrolled > 1000

    file = notes / f"{name}.md"
    file.write_text("A preface.\n\n" * 10 + file.read_text())
    expect(app.locator("article")).to_contain_text("A preface.")
    assert height_of(app, "Day 100 was") == pytest.approx(height, abs=1)

    assistant(chat, "write", title=f"Reader {word}", body=f"See [[{name}]].")
    expect(app.locator(".backlink b")).to_have_text([f"Reader {word}"])


def test_an_open_note_is_followed_through_a_move_and_a_rename_on_disk(host, chat, page, notes, word):
    assistant(chat, "write", title=f"Draft {word}", body=f"Of {word}ness.\n\n{DAYS}")
    app = host.show(page, query=f"{word}ness")
    app.get_by_text("Day 100 was").evaluate("day => day.scrollIntoView()")
    height = height_of(app, "Day 100 was")

    assistant(chat, "move", id=f"Draft {word}", to=f"AA/Essay {word}")
    expect(title(app)).to_have_text(f"Essay {word}")
    (notes / f"AA/Essay {word}.md").rename(notes / f"Book {word}.md")
    expect(title(app)).to_have_text(f"Book {word}")
    assert height_of(app, "Day 100 was") == pytest.approx(height, abs=1)
    expect(results(app).first).to_contain_text(f"Book {word}")


def test_a_document_is_followed_through_renames_on_disk_but_not_to_its_copy(tab, page, notes):
    folder = notes / "Manuals"
    folder.mkdir()
    (folder / "Pump.pdf").write_bytes(make_pdf("Unpacking", "Descaling the exchanger"))
    app = tab.show(page)
    search(app, "descaling")
    results(app).first.click()
    expect(app.get_by_label("Page", exact=True)).to_have_value("2")
    (folder / "Pump.pdf").rename(folder / "Heat pump.pdf")
    expect(title(app)).to_have_text("Heat pump.pdf")
    folder = folder.rename(notes / "Guides")
    expect(app.locator("#place")).to_contain_text("Guides")
    expect(app.locator("article")).to_contain_text("Descaling")

    shutil.copy2(folder / "Heat pump.pdf", notes / "AA")
    expect(results(app)).to_have_count(2)
    page.reload()
    expect(title(app)).to_have_text("Heat pump.pdf")
    (folder / "Heat pump.pdf").unlink()
    expect(app.get_by_role("alert")).to_contain_text("is not here")
    expect(app.get_by_role("link", name="Its history")).to_have_count(0)


def test_a_save_that_removes_the_file_for_a_while_keeps_the_place(tab, page, notes):
    file = notes / "Plan.md"
    file.write_text(DAYS.replace("quiet", "planned"))
    app = tab.show(page)
    app.get_by_role("treeitem", name="Plan").click()
    app.locator("article").get_by_text("Day 100 was").evaluate("day => day.scrollIntoView()")
    scrolled = scroll_top(app)
    backup = file.rename(notes / "Plan.md~")
    expect(app.get_by_role("alert")).to_contain_text("is not here")
    file.write_text(f"{backup.read_text()}The end.")
    expect(app.locator("article")).to_contain_text("The end.")
    assert scroll_top(app) == scrolled


def test_the_place_outlasts_repeated_headings_a_large_cut_and_an_empty_file(tab, page, notes):
    entries = [f"## Decisions\n\nMeeting {number} went on and on, as meetings do.\n\n" for number in range(3000)]
    file = notes / "Minutes.md"
    file.write_text("".join(entries).replace("Meeting 1510", "Meeting 1510 (walnut)"))
    app = tab.show(page)
    search(app, "walnut")
    results(app).first.click()
    expect(app.locator("article mark")).to_be_in_viewport()
    app.locator("article mark").evaluate("mark => mark.parentElement.previousElementSibling.scrollIntoView()")
    height = height_of(app, "Meeting 1510")

    for number, kept in enumerate([[entries[0], *entries], entries[700:], [], entries[700:]]):
        file.write_text("".join(kept).replace("Meeting 1511", f"Version {number}"))
        expect(app.locator("article")).to_contain_text(f"Version {number}" if kept else "no text")
        assert not kept or height_of(app, "Meeting 1510") == pytest.approx(height, abs=1)


def test_a_thread_keeps_the_message_that_is_read_when_an_earlier_one_arrives(tab, page, notes):
    def arrive(day):
        text = f"Hello all,\n\n{DAYS[:600]}\n\nsigned, writer{day}"
        date = f"{day} Mar 2026 10:00:00 +0000"
        message = make_message(text, message_id=f"<d{day}@example.org>", date=date, references="<d0@example.org>")
        (notes / f"AA/{day}.eml").write_bytes(message)

    for day in range(2, 22):
        arrive(day)
    app = tab.show(page)
    search(app, "writer21 ")
    expect(results(app).first).to_contain_text("20")
    results(app).first.click()
    expect(app.locator("article mark")).to_be_in_viewport()
    height = height_of(app, "writer21")
    arrive(1)
    expect(app.locator("article > header")).to_contain_text("21 messages")
    assert height_of(app, "writer21") == pytest.approx(height, abs=1)


def test_a_deleted_note_is_said_to_be_gone_and_no_namesake_takes_its_place(host, chat, page, word):
    name = f"Todo {word}"
    assistant(chat, "write", title=name, body=f"Buy {word}milk.")
    assistant(chat, "write", title=f"AA/{name}", body="Another list.")
    app = host.show(page, query=f"{word}milk")
    expect(app.locator("article")).to_contain_text("Buy")

    deleted = assistant(chat, "delete", id=name)
    expect(app.get_by_role("alert")).to_contain_text(f"“{name}” is not here")
    app.get_by_role("link", name="Its history").click()
    expect(app.locator(".change").first).to_contain_text("Deleted")
    go_back(app)
    expect(app.get_by_role("alert")).to_contain_text("is not here")

    assistant(chat, "undo", change=deleted["change"])
    expect(app.locator("article")).to_contain_text("Buy")


def test_a_change_elsewhere_leaves_a_selection_and_a_half_typed_question_alone(chat, page):
    app = opened(chat, page, "Home")
    app.get_by_role("button", name="Ask about this").click()
    app.get_by_label("Your question").fill("What is")
    paragraph = app.locator("article p").element_handle()
    search(app, "")
    assistant(chat, "write", title="Unrelated", body="Nothing.")
    expect(app.get_by_role("treeitem", name="Unrelated")).to_be_visible()
    assert paragraph.evaluate("paragraph => paragraph.isConnected")
    assistant(chat, "edit", id="Home", action="append", text="Again.")
    expect(app.locator("article")).to_contain_text("Again.")
    expect(app.get_by_label("Your question")).to_have_value("What is")


@pytest.mark.parametrize("silence", ["Promise.reject(new Error('Connection closed'))", "new Promise(() => {})"])
def test_a_chat_that_has_lost_pkb_says_so_keeps_the_note_and_catches_up(chat, page, silence):
    app = opened(chat, page, "Home")
    page.evaluate(f"() => {{ window.answer = bridge.oncalltool; bridge.oncalltool = () => {silence} }}")
    expect(app.locator("#connection")).to_contain_text(re.compile("may be out of date.*pkb"))
    expect(app.locator("article")).to_contain_text("Welcome.")

    assistant(chat, "edit", id="Home", action="append", text=f"Meanwhile {len(silence)}.")
    page.evaluate("() => { bridge.oncalltool = answer }")
    expect(app.locator("article")).to_contain_text(f"Meanwhile {len(silence)}.")
    expect(app.locator("#connection")).to_be_empty()


def test_a_tab_whose_server_has_ended_says_what_to_do(page, notes):
    with hosts.tab(notes, notes.parent / "home") as tab:
        app = opened(tab, page, "Home")
    expect(app.locator("#connection")).to_contain_text("Run pkb ui again")
    expect(app.locator("article")).to_contain_text("Welcome.")
