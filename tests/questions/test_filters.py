"""The filters for mail, formats and changes, `OR`, `sort:`, and text that only looks like a filter."""

import os
import re
import time
from datetime import datetime

import pytest
import tomlkit
from clients import call, connect, fill, found, refusal
from samples import make_mbox, make_message
from servers import PASSWORD, PASSWORD_REFERENCE, PASSWORD_VARIABLE

from pkb import ConfigError, InvalidInput, KnowledgeBase

pytestmark = pytest.mark.anyio

QUOTE, PLAN, YES, KEYS = "mail:quote@x", "mail:quote@x/plan.zip", "mail:yes@x", "mail:keys@x"
ROOF, DUNE = "Projects/Roof.md", "Books/Dune.md"
QUERIES = {
    "is:unread": [KEYS],
    "is:read": [QUOTE, YES],
    "IS:Flagged": [YES],
    "kind:message -is:unread": [QUOTE, YES],
    "has:attachments": [QUOTE],
    "subject:quotes": [QUOTE, YES],
    'subject:"spare keys"': [KEYS],
    'subject:"keys spare"': [],
    "subject:INV-204": [],
    "from:me": [YES],
    "to:me": [KEYS, QUOTE, PLAN],
    "with:heron": [QUOTE, PLAN, YES],
    "with:me -from:me kind:message": [KEYS, QUOTE],
    "format:pdf": ["bill.pdf"],
    "format:zip": [PLAN, "photos.zip"],
    "format:mail": [KEYS, QUOTE, YES],
    "modified:today": [ROOF],
    "modified:>yesterday": [ROOF],
    "modified:<today tag:house": [],
    "tag:house OR from:maya": [ROOF, KEYS],
    "kind:note tag:house OR from:maya": [ROOF],
    "kind:note (tag:house OR from:maya OR [rating:7])": [DUNE, ROOF],
    '"spare keys" OR "clear the loft"': [ROOF, KEYS],
    '"spare keys" OR tag:house': [ROOF, KEYS],
    "sand OR tag:house": [DUNE, ROOF],
    "sand OR loft": [DUNE, ROOF],
    "path:Projects -[status:active] OR tag:house": [ROOF, "Projects/Shed.md"],
    "tag:book AND [rating:7]": [DUNE],
}


async def test_filters(household, era):
    async with connect(household, era) as client:
        for query, expected in QUERIES.items():
            assert sorted(await found(client, query, limit=50)) == sorted(expected), query
            assert "notice" not in await call(client, "search", query=query), query
            within = await call(client, "sql", statement="SELECT id FROM items", within=query)
            assert sorted(id for (id,) in within["rows"]) == sorted(expected), query


async def test_text_that_looks_like_a_filter_gets_a_notice(household):
    notices = {
        "size:>5 roof": "size:>5 is no filter.* The filters are .*modified:",
        "-label:work": "-label:work is no filter",
        "is:open": "Use is:unread or",
        "has:pdf": "Use has:attachment",
        "sort:size": "Use sort:date or sort:modified",
        "from: maya": "no space after the colon",
        "(kind:note tag:book) OR tag:house": "Parentheses",
        "статус:готово": "is no filter",
        "roof NOT slate": "put - before it",
        "format:word": "Nothing has format:word. The usual ones are: .*markdown",
        "NOT tag:book": "put - before it",
        "tag:book or tag:house": "OR in capitals",
    }
    async with connect(household) as client:
        await found(client, "")
        for query, notice in notices.items():
            assert re.search(notice, (await call(client, "search", query=query))["notice"]), query
        for query in ("https://example.org/a roof", "std::vector roof", "Re: roof at 10:30", r"C:\roof", "roof OR"):
            assert "no filter" not in (await call(client, "search", query=query)).get("notice", ""), query
        assert "is no filter" in (await call(client, "execute_code", code="await matches('size:>5')"))["notice"]
        assert "not a date" in await refusal(client, "search", query="modified:>soon")
        assert "beside OR" in await refusal(client, "search", query="related:Dune OR tag:book")
        assert 'related:"' in await refusal(client, "search", query="related:Frank Herbert")


def test_modified_and_sort_go_by_the_file_and_not_by_its_date(vault, in_tokyo):
    def touch(name, when):
        os.utime(vault / name, (datetime.fromisoformat(when).timestamp(),) * 2)

    notes = [("a", 2021, "boiler boiler"), ("b", 2020, "boiler service"), ("c", 2022, "Service of a boiler, and more")]
    fill(vault, {f"{name}.md": f"---\ndate: {year}-01-01\n---\n{text}" for name, year, text in notes})
    fill(vault, {"old.mbox": make_mbox(make_message(date="Mon, 02 Mar 2020 10:00:00 +0000"))})
    for name, when in {"a.md": "2026-03-02T23:59", "b.md": "2026-03-03T00:00", "c.md": "2026-02-01T08:00"}.items():
        touch(name, when)
    with KnowledgeBase.open(vault, watch=False) as kb:

        def names(query):
            return "".join(hit.id[0] for hit in kb.search(query).results)

        assert names("modified:2026-03-02") == names("modified:2026-03 modified:<=2026-03-02") == "a"
        assert names("modified:>2026-03-02") == names("modified:>2026-03-02T23:59") == "b"
        assert names("modified:>=2026 sort:modified") == names("modified:2026 sort:modified") == "bac"
        assert names("modified:<2026-03 kind:note") == "c"
        assert names("boiler sort:date") == "cab"
        assert names("what about the boiler service sort:date") == "cb"
        assert "every word" in kb.search("boiler walrus sort:date").notice
        touch("c.md", "2026-04-01T00:00")
        kb.sync()
        assert names("boiler sort:modified") == "cba"


async def test_catch_up_lists_an_old_note_that_was_edited(vault, era):
    os.utime(fill(vault, {"a.md": "---\ncreated: 2020-01-01\n---\n"}) / "a.md", (time.time() - 99 * 86_400,) * 2)
    async with connect(vault, era) as client:
        prompt = (await client.get_prompt("catch_up")).messages[0].content.text
        [query] = re.findall(r"`([^`]*kind:note[^`]*)`", prompt)
        assert await found(client, query) == []
        await call(client, "edit", id="a.md", action="append", text="News")
        assert await found(client, query) == ["a.md"]


def test_a_day_includes_its_times(vault):
    dues = {"a": "2024-03-05", "b": "2024-03-05T18:00", "c": "2024-03-05 09:00", "d": "2024-03-06"}
    fill(vault, {f"{name}.md": f"---\ndue: {due}\n---\n" for name, due in dues.items()})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert sorted(item.id[0] for item in kb.matches("[due:2024-03-05]")) == ["a", "b", "c"]
        assert [item.id for item in kb.matches("[due:2024-03-05T18:00]")] == ["b.md"]


@pytest.mark.parametrize(
    "path", ["Sent/a.eml", "INBOX.Sent/a.eml", "Gesendete Elemente/2019/a.eml", "Sent Messages.mbox/mbox", "Mail/Sent"]
)
def test_me_is_whoever_sent_the_mail_in_a_sent_folder(vault, path):
    mine = make_message(sender="Ada <ada@example.org>", message_id="<a@x>")
    others = {
        "b.eml": make_message(sender="A. Byron <ADA@example.org>", message_id="<b@x>"),
        "Consent/c.eml": make_message(sender="Me Too <me@acme.example>", message_id="<c@x>"),
        "d.eml": make_message(sender="nada@example.org", message_id="<d@x>"),
    }
    fill(vault, {path: mine if path.endswith(".eml") else make_mbox(mine), **others})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert sorted(item.id for item in kb.matches("from:me")) == ["mail:a@x", "mail:b@x"]


def test_me_as_a_setting_or_a_label(vault, home):
    fill(vault, {"a.eml": make_message(sender="ada@example.org")})
    with KnowledgeBase.open(vault, watch=False) as kb:
        with pytest.raises(InvalidInput, match="Set `me"):
            kb.search("-from:me")
        fill(vault, {"b.mbox": make_mbox(make_message(message_id="<b@x>", x_gmail_labels="Sent,Work"))})
        kb.sync()
        assert [item.id for item in kb.matches("from:me tag:work")] == ["mail:b@x"]
        assert kb.sql("SELECT tag FROM tags ORDER BY tag").rows == [["Sent"], ["Work"]]
    (home / "config.toml").write_text("me = ['Ada@Example.org']")
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert [item.id for item in kb.matches("from:me")] == ["mail:one@example.org"]
        assert kb.sql("SELECT id FROM messages WHERE mine").rows == [["mail:one@example.org"]]
    (home / "config.toml").write_text("me = ['Ada']")
    with pytest.raises(ConfigError, match="mail address"):
        KnowledgeBase.open(vault)


def test_flags_follow_the_mail_server(vault, home, dovecot, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    mailbox = dovecot.new_mailbox()
    mailbox.add("INBOX", make_message())
    sources = {"notes": {"url": str(vault)}, "far": {"url": mailbox.url(), "password": PASSWORD_REFERENCE}}
    (home / "config.toml").write_text(tomlkit.dumps({"sources": sources}))
    with KnowledgeBase.open(watch=False) as kb:

        def seen():
            kb.sync()
            rows = kb.sql("SELECT unread, flagged FROM messages").rows
            return [len(kb.matches("is:unread")), len(kb.matches("is:flagged"))], *rows

        assert seen() == ([1, 0], [1, 0])
        with mailbox.client() as client:
            client.select_folder("INBOX")
            client.add_flags(client.search(), [b"\\Seen", b"\\Flagged"])
        assert seen() == ([0, 1], [0, 1])


async def test_matches_gives_senders_and_properties(household):
    async with connect(household) as client:
        dune, keys = (await call(client, "execute_code", code="await matches('[rating:7] OR is:unread')"))["result"]
    assert (dune["properties"]["rating"], keys["sender"]) == (7, "maya@example.org")
    assert "sender" not in dune and "properties" not in keys


def test_matches_corrects_no_word(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "garden hose"}), watch=False) as kb:
        assert kb.search("house").results and not kb.matches("house")


def test_a_draft_is_marked(vault):
    fill(vault, {"Drafts/cur/1:2,DS": make_message(), "b.eml": make_message(message_id="<b@x>")})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.sql("SELECT draft FROM messages ORDER BY id").rows == [[0], [1]]


async def test_a_folder_in_another_source_is_suggested(vault, tmp_path):
    docs = fill(tmp_path / "docs", {"Receipts/a.csv": "a,b"})
    async with connect([fill(vault, {"a.md": ""}), docs]) as client:
        await found(client, "")
        for folder in ("Receipts", "reciepts"):
            assert "Did you mean 'docs:Receipts'" in await refusal(client, "find_documents", folder=folder)


def test_a_mailbox_that_is_named_for_a_year_is_no_part_of_a_maildir(vault):
    mailboxes = {f"{folder}/2019": make_mbox(make_message(message_id=f"<{folder}@x>")) for folder in ("new", "tmp")}
    with KnowledgeBase.open(fill(vault, mailboxes), watch=False) as kb:
        assert kb.sql("SELECT id, unread FROM messages ORDER BY id").rows == [
            ["mail:new@x", None],
            ["mail:tmp@x", None],
        ]
