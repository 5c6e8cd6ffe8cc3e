"""Telling like from like: files of one name in two sources, and messages with one subject."""

import subprocess

import hosts
import pytest
from browsing import results, search, title
from clients import fill
from playwright.sync_api import expect
from samples import make_message
from systems import needs_posix

pytestmark = needs_posix("colons in names")
TODO = "- [ ] Pick the quince\n\n[[Plan]]"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    reply = {"message_id": "<two@x>", "in_reply_to": "<one@example.org>", "sender": "Iris Heron <iris@example.org>"}
    files = {
        "Todo.md": TODO,
        "Re:Work.md": "medlar",
        "Work:Odd.md": "medlar",
        "a.eml": make_message("A damson.", date="2 Mar 2020 12:00 +0000"),
        "b.eml": make_message(date=None, **reply),
    }
    first = fill(root / "Notes", files)
    second = fill(root / "Work", {"Todo.md": TODO, "Plan.md": "plan", "Cut off.pdf": b"%PDF-1.7\n1 0 obj"})
    settings = f"[sources.Notes]\nurl = '{first}'\n[sources.Work]\nurl = '{second}'\nwritable = true\n"
    fill(root, {"home/config.toml": settings, "script.py": 'await move("Work:Plan.md", "Deep/Plan.md")'})
    for command in (["sync"], ["run", root / "script.py"]):
        subprocess.run([*hosts.PKB, *command], env=hosts.settings_in(root / "home"), capture_output=True)
    return first, second


@pytest.fixture(scope="module", params=["chat", "tab"])
def host(request, folders):
    first, second = folders
    further = [second] if request.param == "chat" else ["--folder", second]
    with getattr(hosts, request.param)(first, first.parent / "home", *further) as host:
        yield host


def sources_of(rows):
    return sorted(rows.evaluate_all("rows => rows.map(row => row.querySelector('.source')?.textContent ?? '')"))


def test_what_is_not_in_the_first_source_names_its_own_wherever_it_is_shown(host, page):
    app = host.show(page)
    newest = app.locator(".entry", has_text="Todo")
    expect(newest).to_have_count(2)
    assert sources_of(newest) == ["", "Work"]
    expect(app.locator("[data-kind=source]")).to_have_text("Work3")
    search(app, "quince")
    expect(results(app)).to_have_count(2)
    assert sources_of(results(app)) == ["", "Work"]
    results(app).filter(has_text="Work").click()
    expect(app.locator("#place")).to_have_text("Work Todo")
    app.locator("article").get_by_role("link", name="Plan").click()
    expect(app.locator("#place")).to_have_text("Work Deep / Plan")
    expect(app.locator(".backlink b")).to_have_text("Work Todo")
    expect(app.locator(".graph")).to_contain_text("in Work")
    app.get_by_role("button", name="Tasks").click()
    expect(app.locator(".tasks .fact")).to_have_count(2)
    assert sources_of(app.locator(".tasks .fact")) == ["", "Work"]
    app.get_by_role("button", name="History").click()
    expect(app.locator(".deed")).to_contain_text("Plan.md to Deep/Plan.md in Work")
    expect(app.locator(".diff .file")).to_have_text("Work Plan.md → Work Deep/Plan.md")
    app.get_by_role("button", name="1 problem").click()
    expect(app.locator(".fact.alert b")).to_have_text("Work Cut off.pdf")


def test_a_colon_in_a_name_makes_no_source(host, page):
    app = host.show(page)
    search(app, "medlar")
    for name in ("Re:Work", "Work:Odd"):
        results(app).filter(has_text=name).click()
        expect(title(app)).to_have_text(name)
        expect(app.locator("#place")).to_have_text(name)
    assert sources_of(results(app)) == ["", ""]


def test_mail_has_its_sender_and_date_in_the_tree_and_its_threads_count_as_a_hit(host, page):
    app = host.show(page)
    rows = app.get_by_role("treeitem", name="Roof", exact=True)
    expect(rows.locator("small")).to_have_text(["Sender", "Mar 2, 2020", "Iris Heron", "No date"])
    expect(rows.last).to_have_attribute("title", "Roof\nIris Heron")
    search(app, "damson")
    expect(results(app).get_by_title("2 messages in its thread")).to_have_text("2")
