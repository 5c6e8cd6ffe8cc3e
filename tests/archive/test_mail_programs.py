"""The folders of mail programs, as sources."""

import plistlib
import shutil
from pathlib import Path

import pytest
from clients import call, connect, fill, found, wait_until
from outlook_samples import make_msg, make_tnef
from samples import make_mbox, make_message, make_pdf
from servers import PASSWORD_REFERENCE

from pkb import KnowledgeBase
from pkb.formats.mail.message import read_mail
from pkb.formats.mail.outlook.mapi import Tag

pytestmark = pytest.mark.anyio

STORE = "0D2BFF40-2123-1234-1234-A4D8444F65D1/Data/1"
QUOTE = {Tag.FILENAME: "Quote.txt", Tag.ATTACHMENT_DATA: b"The slates cost 90."}


def named(name, text="Hello.", **headers):
    return make_message(text, message_id=f"<{name}@x>", **headers)


def ids(kb, query="kind:message"):
    return sorted(item.id for item in kb.matches(query))


def emlx(message, flags=1):
    return b"%-10d\n%b%b" % (len(message), message, plistlib.dumps({"flags": flags}))


def partial(name):
    message = named(name, attachments={"Plan.pdf": b"x"}).replace(b"\n\neA==\n", b"\nX-Apple-Content-Length: 9\n\n")
    return emlx(message, flags=0x10)


async def test_outlook_s_files_are_found_threaded_and_saved(vault, era, configure, tmp_path):
    reply = {Tag.MESSAGE_ID: "<2@x>", Tag.IN_REPLY_TO: "<1@x>", Tag.SUBJECT: "Re Roof", Tag.BODY: "On Tuesday."}
    packed = named(1, attachments={"winmail.dat": make_tnef({}, [QUOTE])})
    fill(vault, {"Re Roof.msg": make_msg(reply, attachments=[QUOTE]), "a.eml": packed})
    configure(download_dir=str(tmp_path / "saved"))
    async with connect(vault, era) as client:
        assert await found(client, "tuesday") == ["mail:2@x"]
        assert sorted(await found(client, "slates kind:document")) == ["mail:1@x/Quote.txt", "mail:2@x/Quote.txt"]
        assert len((await call(client, "get_message", message_id="mail:2@x"))["messages"]) == 2
    with KnowledgeBase.open(vault, watch=False) as kb:
        for id in ("mail:1@x/Quote.txt", "mail:2@x/Quote.txt"):
            assert Path(kb.download_document(id).path).read_bytes() == b"The slates cost 90."
        assert b"\nSubject: Re Roof\n" in b"\n" + Path(kb.download_document("mail:2@x").path).read_bytes()


def test_apple_mail_s_own_folder_is_a_source(vault, configure, tmp_path):
    inbox, trash = f"V10/Account/INBOX.mbox/{STORE}", f"V10/Account/Deleted Messages.mbox/{STORE}"
    files = {
        f"{inbox}/Messages/1.emlx": emlx(named(1)),
        f"{inbox}/Messages/2.partial.emlx": partial(2),
        f"{trash}/Messages/3.partial.emlx": partial(3),
        f"{trash}/Attachments/3/2/Plan.pdf": make_pdf("gutter"),
        "V10/Account/INBOX.mbox/Info.plist": plistlib.dumps({"MailboxName": "INBOX"}),
        "V10/MailData/Envelope Index": b"SQLite format 3\0",
    }
    configure(download_dir=str(tmp_path / "saved"))
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        assert ids(kb) == ["mail:1@x", "mail:2@x"] and not ids(kb, "gutter")
        fetched = kb.fetch("mail:2@x")
        assert "'Plan.pdf'" in fetched.notice and fetched.metadata["unread"] and fetched.metadata["flagged"]
    fill(vault, {f"{inbox}/Attachments/2/2/Plan.pdf": make_pdf("gutter")})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, "gutter") == ["mail:2@x/Plan.pdf"] and not kb.fetch("mail:2@x").notice
        assert Path(kb.download_document("mail:2@x/Plan.pdf").path).read_bytes() == make_pdf("gutter")


def test_a_maildir_is_read_as_its_program_shows_it(vault):
    files = {
        "new/1772445600.M1P2.host.doc": named("doc"),
        "new/1772445601.M1P2.host.js": named("js"),
        "tmp/1772445602.M1P2.host": named("unfinished"),
        ".Sent/cur/1772445603.M1P2.host:2,S": named("sent"),
        ".Entw&APw-rfe/cur/1772445604.M1P2.host:2,DS": named("draft"),
        ".Trash.2023/cur/1772445605.M1P2.host:2,S": named("trash"),
        "Papierkorb/cur/1772445606.M1P2.host:2,S": named("korb"),
        "Papierkorb/Idea.md": "gutter",
        "Bin/Dates.pdf": make_pdf("gutter"),
        ".private/cur/Diary.md": "gutter",
    }
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        assert ids(kb) == ["mail:doc@x", "mail:draft@x", "mail:js@x", "mail:sent@x"]
        assert ids(kb, "gutter") == ["Bin/Dates.pdf", "Papierkorb/Idea.md"]
        assert ids(kb, "path:Entwürfe") == ["mail:draft@x"]
        assert kb.fetch("mail:js@x").metadata["unread"] and not kb.fetch("mail:sent@x").metadata["unread"]


def test_a_maildir_folder_that_is_removed_leaves_a_running_index(vault):
    fill(vault, {".Sent/cur/1772445603.M1P2.host:2,S": named("sent"), "Note.md": "x"})
    with KnowledgeBase.open(vault) as kb:
        wait_until(lambda: ids(kb) == ["mail:sent@x"])
        shutil.rmtree(vault / ".Sent")
        wait_until(lambda: not ids(kb))


def test_takeout_s_labels_are_found_as_tags(vault):
    labelled = [named(1, x_gmail_labels='Inbox,Home/Roof,"Tax, old"'), named(2, x_gmail_labels="Corbeille,Home")]
    with KnowledgeBase.open(fill(vault, {"All.mbox": make_mbox(*labelled)}), watch=False) as kb:
        for query in ("tag:home", "tag:Home/Roof", 'tag:"Tax, old"'):
            assert ids(kb, query) == ["mail:1@x"]


def test_mail_that_is_read_on_the_server_is_no_longer_unread(dovecot, configure):
    (mailbox := dovecot.new_mailbox()).add("INBOX", named(1))
    configure(sources={"work": {"url": mailbox.url(), "password": PASSWORD_REFERENCE}})
    with KnowledgeBase.open(watch=False) as kb:
        kb.sync()
        assert kb.fetch("mail:1@x").metadata["unread"]
        with mailbox.client() as client:
            client.select_folder("INBOX")
            client.set_flags([1], [b"\\Seen"])
        kb.sync()
        assert not kb.fetch("mail:1@x").metadata["unread"]


def test_the_real_maildirs_and_takeout_lose_only_their_junk(data):
    with KnowledgeBase.open(data / "fault-inputs/maildir", watch=False) as kb:
        kept = ["hostdoc", "hostjs", "inbox", "noemptydirs", "plusplus", "semi", "utf7"]
        assert ids(kb) == [f"mail:{name}@example.org" for name in kept]
    with KnowledgeBase.open(data / "fault-inputs/takeout-labels", watch=False) as kb:
        assert ids(kb) == ids(kb, "tag:renovation") == ["mail:labelled@example.org"]


def test_every_real_msg_and_emlx_can_be_saved_with_its_attachments(data, vault, configure, tmp_path):
    for name in ("msg", "emlx"):
        shutil.copytree(data / "formats" / name, vault / name)
    configure(download_dir=str(tmp_path / "saved"))
    with KnowledgeBase.open(vault, watch=False) as kb:
        messages = ids(kb)
        attached = [file["id"] for id in messages for file in kb.fetch(id).metadata["attachments"]]
        assert len(messages) >= 17 and len(attached) >= 14
        for id in messages:
            saved = read_mail(Path(kb.download_document(id).path).read_bytes())
            assert (saved.subject or "(no subject)") == kb.fetch(id).title
        for id in messages + attached:
            assert kb.download_document(id).size_bytes == kb.describe_document(id).size_bytes
