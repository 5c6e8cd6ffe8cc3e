"""An answer about mail covers all its recipients, its attachments, who said what, and only dates that are known."""

import pytest
from clients import call, connect, fill, found
from samples import make_mbox, make_message

pytestmark = pytest.mark.anyio


async def rows(client, statement, **arguments):
    return (await call(client, "sql", statement=statement, **arguments))["rows"]


@pytest.mark.parametrize("sent_copy", ["a.eml", "z.eml"])
async def test_cc_and_bcc_are_shown_and_found_though_only_one_copy_has_the_bcc(vault, era, sent_copy):
    same = {"cc": "cy@example.org", "attachments": {"plan.txt": b"Slates"}}
    sent = make_message("Roof", bcc="Bea <bea@example.org>", **same)
    files = {sent_copy: sent, "m.eml": make_message("Roof", **same)}
    id = "mail:one@example.org"
    async with connect(fill(vault, files), era) as client:
        for query in ("with:bea@example.org", "to:bea"):
            assert sorted(await found(client, query)) == [id, f"{id}/plan.txt"]
        [message] = (await call(client, "get_message", message_id=id))["messages"]
        for shown in (message, (await call(client, "fetch", id=id))["metadata"]):
            assert (shown["cc"], shown["bcc"]) == (["cy@example.org"], ["Bea <bea@example.org>"])
        [resource] = (await client.read_resource(f"pkb://messages/{id}")).contents
        assert "- Cc: cy@example.org\n- Bcc: Bea <bea@example.org>\n" in resource.text
        addresses = await rows(client, "SELECT address FROM recipients ORDER BY address")
    assert addresses == [["bea@example.org"], ["cy@example.org"], ["reader@example.org"]]


@pytest.mark.parametrize("header", ["cc", "bcc"])
async def test_a_word_in_a_recipient_is_not_missing(vault, era, header):
    message = make_message("The animation is ready.", **{header: "Animal Rescue <office@example.org>"})
    async with connect(fill(vault, {"m.eml": message}), era) as client:
        [hit] = (await call(client, "search", query="animal"))["results"]
    assert "missing" not in hit


async def test_conditions_on_a_message_and_on_its_attachment_go_together(vault, era):
    mailbox = make_mbox(
        make_message("Slates", message_id="<csv@x>", status="O", attachments={"a.csv": b"x,y", "b.txt": b"Gutter"}),
        make_message("Tiles", message_id="<txt@x>", status="RO", subject="Bill", attachments={"c.txt": b"Chimney"}),
        make_message("Nails", message_id="<none@x>", status="O"),
    )
    expected = {
        "has:attachment format:csv": ["mail:csv@x"],
        "kind:message format:txt": ["mail:csv@x", "mail:txt@x"],
        "kind:message format:txt format:csv": ["mail:csv@x"],
        "kind:message format:csv OR format:pdf": ["mail:csv@x"],
        "has:attachment -format:csv": ["mail:txt@x"],
        "is:unread format:txt": ["mail:csv@x"],
        "subject:bill OR is:flagged format:txt": ["mail:txt@x"],
        "subject:bill format:csv": [],
        "kind:message format:mail": ["mail:csv@x", "mail:none@x", "mail:txt@x"],
        "kind:document subject:bill": ["mail:txt@x/c.txt"],
        "kind:document is:unread format:txt": ["mail:csv@x/b.txt"],
        "kind:document has:attachment format:csv": ["mail:csv@x/a.csv"],
        "format:csv": ["loose.csv", "mail:csv@x/a.csv"],
    }
    async with connect(fill(vault, {"Inbox.mbox": mailbox, "loose.csv": "p,q"}), era) as client:
        assert {query: sorted(await found(client, query)) for query in expected} == expected
        assert await rows(client, "SELECT id FROM messages", within="has:attachment format:csv") == [["mail:csv@x"]]
        assert "kind:document" in (await call(client, "search", query="kind:message format:txt gutter"))["notice"]
        for query in ("kind:message format:txt", "kind:message format:mail slates"):
            assert "notice" not in await call(client, "search", query=query)


@pytest.mark.parametrize("mark", [" AL> ", "AL> ", "    Ann> "])
async def test_a_quote_that_is_marked_with_a_name_is_not_credited_to_who_replies(vault, mark):
    asked = "Shall we mend the roof before the winter comes?"
    introduction = "At 10:00:00 on Monday, Ann had this to say:"
    reply = f"{introduction}\n\n{mark}Shall we mend the roof\n{mark}before the winter comes?\n\nIn May\n"
    second = f"{mark}The roofer asks for four thousand, and wants it in advance.\n\nToo much\n"
    files = {"0.eml": make_message(asked)}
    for day, text in ((3, reply), (4, second)):
        headers = {
            "message_id": f"<{day}@x>",
            "in_reply_to": "<one@example.org>",
            "date": f"{day} Mar 2026 10:00 +0000",
        }
        files[f"{day}.eml"] = make_message(text, **headers)
    async with connect(fill(vault, files)) as client:
        await found(client, "roof")
        thread = await call(client, "get_message", message_id="mail:3@x")
        summary = (await call(client, "summarize", id="mail:3@x", thread=True))["summary"]
    _, folded, kept = (message["text"] for message in thread["messages"])
    assert "[quoted text folded]" in folded and "winter" not in folded and "four thousand" in kept
    assert [line.partition(":** ")[2] for line in summary.splitlines()] == [asked, "In May", "Too much"]


async def test_sql_gives_undated_mail_and_its_attachments_no_date(vault, era):
    files = {
        "a.eml": make_message("Old"),
        "b.eml": make_message("Odd", message_id="<b@x>", date=None, attachments={"c.txt": b"C"}),
    }
    async with connect(fill(vault, files), era) as client:
        await found(client, "old")
        newest_first = await rows(client, "SELECT id, substr(date, 1, 7) FROM messages ORDER BY date DESC")
        undated = await rows(client, "SELECT id FROM items WHERE date IS NULL AND modified NOT NULL ORDER BY id")
    assert newest_first == [["mail:one@example.org", "2026-03"], ["mail:b@x", None]]
    assert undated == [["mail:b@x"], ["mail:b@x/c.txt"]]
