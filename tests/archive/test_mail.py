import json
import os
import re
import subprocess

import anyio
import pytest
from clients import PKB, call, connect, fill, found, pkb, portable, refusal, wait_until
from samples import make_mbox, make_message, make_pdf
from servers import PASSWORD_REFERENCE

from pkb import KnowledgeBase

pytestmark = pytest.mark.anyio


def opened(vault):
    return KnowledgeBase.open(vault, watch=False)


def ids(kb, query="kind:message"):
    return sorted(item.id for item in kb.matches(query))


def numbered(number, text="Hello.", **headers):
    return make_message(text, message_id=f"<{number}@x>", **headers)


def in_thunderbird(message, status="0001"):
    return f"X-Mozilla-Status: {status}\n".encode() + message


@pytest.mark.parametrize("store", ["maildir", "mbox", "imap"])
def test_the_notmuch_corpus_has_52_messages_in_24_threads(store, data, vault, configure, request):
    corpus = data / "mail/notmuch-default"
    messages = [path.read_bytes() for path in sorted(corpus.rglob("*")) if path.is_file()]
    source = {"url": str(corpus if store == "maildir" else fill(vault, {"List": make_mbox(*messages)}))}
    if store == "imap":
        (mailbox := request.getfixturevalue("dovecot").new_mailbox()).add("INBOX", *messages)
        source = {"url": mailbox.url(), "password": PASSWORD_REFERENCE}
    configure(sources={"list": source})
    assert "52 messages" in pkb("sync").stdout
    with KnowledgeBase.open(watch=False) as kb:
        threads = {frozenset(message.id[5:] for message in kb.get_message(id).messages) for id in ids(kb)}
    expected = json.loads((data / "mail/threads.json").read_bytes())["notmuch-default"]["thread_members"]
    assert len(threads) == 24 and threads == set(map(frozenset, expected))


def test_every_real_mime_sample_can_be_fetched_and_its_attachments_saved(data, configure, tmp_path):
    configure(download_dir=str(tmp_path))
    with opened(data / "mail") as kb:
        for sample in json.loads((data / "mail/mime-manifest.json").read_bytes()):
            message = kb.fetch(sample["file"])
            assert message.metadata["sender"] and (message.text or message.metadata["attachments"]), sample["file"]
            for attachment in message.metadata["attachments"]:
                size = kb.describe_document(attachment["id"]).size_bytes
                assert kb.download_document(attachment["id"]).size_bytes == size


async def test_a_thread_comes_in_order_with_repeated_quotes_folded_and_answers_kept(vault, era):
    question = "Can you come on Monday morning?\n\nAnd what will the slates cost us?"
    answer = "> Can you come on Monday morning?\n\nOnly on Tuesday.\n\n> And what will the slates cost us?\n\nPlenty."
    reply = numbered(2, answer, subject="Re: Roof", in_reply_to="<1@x>", date="Tue, 03 Mar 2026 10:00:00 +0000")
    fill(vault, {"a.eml": reply, "b.eml": numbered(1, question, attachments={"Plan.pdf": make_pdf("x")}), "n.md": ""})
    async with connect(vault, era) as client:
        assert await found(client, "tuesday") == ["mail:2@x"]
        for name in ("mail:2@x", "<1@x>", "2@x", "mail:1@x/Plan.pdf", "a.eml"):
            thread = await call(client, "get_message", message_id=name)
            assert [message["id"] for message in thread["messages"]] == ["mail:1@x", "mail:2@x"]
        first, second = thread["messages"]
        assert thread["subject"] == "Roof" and first["attachments"] == [{"id": "mail:1@x/Plan.pdf", "name": "Plan.pdf"}]
        assert "Monday" not in second["text"] and "Only on Tuesday." in second["text"] and "Plenty." in second["text"]
        assert (await call(client, "fetch", id="mail:2@x"))["text"] == answer
        assert "is not mail" in await refusal(client, "get_message", message_id="n.md")
        assert "Nothing is called" in await refusal(client, "get_message", message_id="mail:3@x")


def test_a_long_thread_comes_in_pages_and_does_not_crowd_out_a_note(vault):
    replies = [numbered(n, f"roof roof roof {f'w{n} ' * 400}", references="<0@x>") for n in range(1, 41)]
    with opened(fill(vault, {"Inbox": make_mbox(*replies), "Plan.md": "Among much else, the roof."})) as kb:
        assert "Plan.md" in [hit.id for hit in kb.search("roof", 5).results]
        pages = [kb.get_message("mail:7@x")]
        while pages[-1].next_cursor:
            pages.append(kb.get_message("mail:7@x", pages[-1].next_cursor))
        assert len(pages) > 1 and sorted(message.id for page in pages for message in page.messages) == ids(kb)


def test_from_and_to_match_names_and_addresses(vault):
    first = numbered(1, sender="Zoë Müller <zm@roofers.example>", to="Board <board@club.example>")
    with opened(fill(vault, {"Inbox": make_mbox(first, numbered(2, cc="Zoë Müller <zm@roofers.example>"))})) as kb:
        for query in ("from:muller", 'from:"Zoë Müller"', "from:zm@roofers.example", "from:roofers", "to:board"):
            assert ids(kb, query) == ["mail:1@x"], query
        assert ids(kb, "to:zoe") == ["mail:2@x"]


def test_odd_messages_are_indexed_once_and_keep_their_ids(vault):
    stub = numbered(1, "View this as HTML.", html="<p>The <b>chimney</b> needs sweeping before the winter.</p>")
    orphans = [numbered(n, in_reply_to="<lost@x>") for n in (2, 3)]
    odd = [numbered(4, "Walk on.\n\nFrom here, turn left."), numbered(5, date=None), make_message(message_id=None)]
    fill(vault, {"Inbox": make_mbox(stub, *orphans, *odd, escaped=False), "Copies/cur/1:2,": stub})
    with opened(vault) as kb:
        assert len(before := ids(kb)) == kb.status().counts["message"] == 6
        assert ids(kb, "chimney") == ["mail:1@x"] and ids(kb, '"turn left"') == ["mail:4@x"]
        assert len(kb.get_message("mail:2@x").messages) == 2
        assert kb.fetch("mail:5@x").metadata["date"].startswith("2026-03-0")
    with opened(vault.rename(vault.with_name("elsewhere"))) as kb:
        assert ids(kb) == before


def test_a_message_that_reuses_an_id_has_its_own_and_keeps_it(vault):
    with opened(fill(vault, {"new/1": numbered(1, "slate"), "new/2": numbered(1, "thatch")})) as kb:
        [slate], [thatch] = ids(kb, "slate"), ids(kb, "thatch")
        assert slate == "mail:1@x" and thatch.startswith("mail:1@x~")
        (vault / "new/1").unlink()
        (vault / "new").rename(vault / "cur")
        kb.sync()
        assert ids(kb) == [thatch]


@pytest.mark.parametrize("message_id", ["<1@x>", None])
def test_messages_that_differ_only_in_what_is_attached_are_both_read(vault, message_id):
    sheets = {"a.eml": b"apple,1\n", "b.eml": b"zebra,2\n", "copy.eml": b"apple,1\r\n"}
    mail = {name: make_message(message_id=message_id, attachments={"q.csv": sheet}) for name, sheet in sheets.items()}
    with opened(fill(vault, mail)) as kb:
        [apple], [zebra] = ids(kb, "apple"), ids(kb, "zebra")
        assert len(ids(kb)) == 2 and "apple" in kb.fetch(apple).text and "zebra" in kb.fetch(zebra).text


def test_each_message_has_its_own_white_space_and_a_copy_may_differ_in_it(vault):
    due, paid = "Paid  Due\n      100", "Paid  Due\n100"
    with opened(fill(vault, {"a.eml": numbered(1, due), "b.eml": numbered(2, paid)})) as kb:
        fill(vault, {"copy.eml": numbered(1, "Paid Due 100")})
        kb.sync()
        assert {id: kb.fetch(id).text.rstrip() for id in ids(kb)} == {"mail:1@x": due, "mail:2@x": paid}


def test_a_grown_mbox_is_read_from_where_it_ended_and_a_compacted_one_is_followed(vault, extractions, configure, home):
    configure(download_dir=str(home))
    messages = [numbered(n, attachments={"a.csv": b"cell%d,1" % n}) for n in range(6)]
    with opened(fill(vault, {"Inbox": make_mbox(*messages[:4])})) as kb:
        assert extractions("messages") == 4
        for kept, read in ((range(6), 2), ((1, 4, 5), 0), ((0, 5), 1), ((), 0)):
            fill(vault, {"Inbox": make_mbox(*(messages[n] for n in kept))})
            kb.sync()
            assert ids(kb) == [f"mail:{n}@x" for n in kept] and extractions("messages") == read
            for n in kept:
                with open(kb.download_document(f"mail:{n}@x/a.csv").path, "rb") as saved:
                    assert saved.read() == b"cell%d,1" % n


def test_a_message_that_was_half_written_is_read_again_in_full(vault):
    whole = make_mbox(numbered(1), numbered(2, "It begins with slate and ends with thatch."))
    with opened(fill(vault, {"Inbox": whole[:-20]})) as kb:
        fill(vault, {"Inbox": whole})
        kb.sync()
        assert ids(kb) == ["mail:1@x", "mail:2@x"] and ids(kb, "thatch") == ["mail:2@x"]


def test_a_message_that_was_left_out_is_not_forgotten_when_its_mbox_grows(vault, configure):
    configure(limits={"document_mb": 0.01})
    messages = [numbered(1), numbered(2, "word " * 3000), numbered(3), numbered(4)]
    with opened(fill(vault, {"Inbox": make_mbox(*messages[:3])})) as kb:
        fill(vault, {"Inbox": make_mbox(*messages)})
        kb.sync()
        [problem] = kb.status().problems
        assert len(ids(kb)) == 3 and re.search("at byte .* was left out.*document_mb", problem.reason)


def test_a_sync_that_is_killed_in_an_mbox_goes_on_where_it_was(vault, extractions):
    last = numbered("last", attachments={"a.csv": b"HANG"})
    template = numbered("NUMBER")
    messages = [template.replace(b"NUMBER", b"%d" % number) for number in range(1000)]
    fill(vault, {"Inbox": make_mbox(*messages, last)})
    # Its workers finish their batches after the kill, while the next sync is counted.
    with subprocess.Popen([*PKB, "sync", "--folder", vault], env={**os.environ, "UNCOUNTED": "1"}) as process:
        try:
            with KnowledgeBase.open(vault, wait=False, watch=False) as kb:
                wait_until(lambda: kb.status().counts["message"] >= 100)
        finally:
            process.kill()
    fill(vault, {"Inbox": make_mbox(*messages, numbered("last"))})
    with KnowledgeBase.open(vault, wait=False, watch=False) as kb:
        had = kb.status().counts["message"]
        kb.sync()
        assert had < len(ids(kb)) == 1001 and extractions("messages") == 1001 - had


def test_thunderbird_takeout_apple_and_maildir_layouts_are_read_without_their_junk(vault, configure):
    thunderbird = b"From - Mon Mar 02 10:00:00 2026"
    inbox = make_mbox(in_thunderbird(numbered(1)), in_thunderbird(numbered("deleted"), "0009"), separator=thunderbird)
    takeout = [numbered(3, x_gmail_labels="Inbox,Opened"), numbered("labelled", x_gmail_labels="Spam")]
    files = {
        "Local Folders/Inbox": inbox.replace(b"\n", b"\r\n"),
        "Local Folders/Inbox.msf": '// <!-- <mdb:mork:z v="1.4"/> -->',
        "Local Folders/Inbox.sbd/Reçus 2026.03": make_mbox(numbered(2), separator=thunderbird),
        "Local Folders/Drafts": "",
        "Local Folders/Trash": make_mbox(numbered("trash")),
        "Local Folders/Trash.sbd/Old": make_mbox(numbered("below")),
        "Takeout/Mail/All mail Including Spam and Trash.mbox": make_mbox(
            *takeout, separator=b"From 1790000000000000000@xxx Mon Mar 02 10:00:00 +0000 2026"
        ),
        "Apple/Work.mbox/mbox": make_mbox(numbered(4)),
        "Exports/new/2026.mbox": make_mbox(numbered(7), numbered(8)),
        "Maildir/cur/1772445600.M1P2.host,S=9:2,S": make_mbox(numbered(5)),
        "Maildir/cur/1772445601.M1P2.host:2,ST": numbered("flagged"),
        "Maildir/.Sent/cur/1772445602.M1P2.host:2,S": numbered(6),
        "Maildir/.Junk/cur/1772445603.M1P2.host:2,": numbered("junk"),
        "Maildir/dovecot-uidlist": "3 V1772445600 N2\n1 :1772445600.M1P2.host",
    }
    for folder in ("Maildir/.Sent", "Maildir/.Junk"):
        for part in ("new", "tmp"):
            (vault / folder / part).mkdir(parents=True)
    with opened(fill(vault, files)) as kb:
        assert ids(kb) == [f"mail:{n}@x" for n in range(1, 9)] and not kb.status().problems
        assert "junk = true" in kb.status("Local Folders/Trash").problems[0].reason
        assert [item.id for item in kb.browse("Local Folders/Inbox").items] == ["mail:1@x"]
        assert not kb.browse("Maildir/cur").folders
    configure(sources={"all": {"url": str(vault), "junk": True}})
    with opened(vault) as kb:
        assert len(ids(kb)) == 13


def test_attachments_are_read_by_their_content_and_pictures_by_their_name(vault):
    inner = make_message("The chimney leans.", subject="=?utf-8?q?Sch=C3=A4den?=")
    attachments = {
        "Invoice 12.03.2026": make_pdf("gutter"),
        "run.log": b"\x1b[32mladder\x1b[0m",
        "logo.png": b"\x89PNG\0\0",
    }
    message = numbered(1, attachments=attachments | {"old.bin": inner}).replace(b"old.bin", b"old.eml")
    with opened(fill(vault, {"a.eml": message})) as kb:
        for word, name in (("gutter", "Invoice 12.03.2026"), ("ladder", "run.log"), ("schäden", "old.eml")):
            assert ids(kb, word) == [f"mail:1@x/{name}"]
        assert "download_document" in kb.fetch("mail:1@x/logo.png").notice and not kb.status().problems


async def test_a_running_server_follows_delivery_reading_and_deleting(vault):
    fill(vault, {"cur/0:2,S": numbered(0), "new/1": numbered(1, "slate"), "Inbox": make_mbox(numbered(2))})
    async with connect(vault) as client:

        async def until(query, expected):
            with anyio.fail_after(60):
                while await found(client, query) != expected:
                    await anyio.sleep(0.05)

        await until("slate", ["mail:1@x"])
        (vault / "new/1").rename(vault / portable("cur/1:2,S"))
        with (vault / "Inbox").open("ab") as inbox:
            inbox.write(make_mbox(numbered(3, "thatch")))
        await until("thatch", ["mail:3@x"])
        await until("slate path:cur", ["mail:1@x"])
        (vault / portable("cur/1:2,S")).unlink()
        await until("slate", [])
