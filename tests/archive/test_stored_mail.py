"""Mail as Outlook, Apple Mail and mail servers store it, from the source to the answer."""

import email
import plistlib
import shutil
from pathlib import Path

import pytest
from clients import call, connect, fill, found
from samples import make_message, make_pdf

from pkb import KnowledgeBase

pytestmark = pytest.mark.anyio
STORE = "V10/Account/{}.mbox/0A1B2C3D-0000-4000-8000-0123456789AB/Data/1"
PARTIAL = b"""From: a@example.org\nSubject: Quote\nMessage-ID: <7@x>\nDate: Mon, 2 Mar 2026 10:00:00 +0000
Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHere it is.\n--b\nContent-Type: application/pdf; name=Quote.pdf
Content-Transfer-Encoding: base64\nX-Apple-Content-Length: 900\n\n\n--b--\n"""


def emlx(message):
    return b"%d\n%b%b" % (len(message), message, plistlib.dumps({"flags": 0}))


def ids(kb, query):
    return [hit.id for hit in kb.search(query).results]


def test_apple_mails_folder_is_a_source_whose_attachments_may_come_later(vault, configure, tmp_path):
    configure(download_dir=str(tmp_path / "saved"))
    inbox, trash, quote = STORE.format("INBOX"), STORE.format("Deleted Messages"), make_pdf("gutter")
    fill(vault, {f"{inbox}/Messages/7.partial.emlx": emlx(PARTIAL), f"{trash}/Messages/8.partial.emlx": emlx(PARTIAL)})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert "Quote.pdf" in kb.fetch("mail:7@x").notice and kb.fetch("mail:7@x").metadata["unread"]
        assert "Quote.pdf" in kb.get_message("mail:7@x").notice and "Quote.pdf" in kb.summarize("mail:7@x").notice
        fill(vault, {f"{inbox}/Attachments/7/2/Quote.pdf": quote, f"{trash}/Attachments/8/2/Old.pdf": quote})
        kb.sync()
        assert ids(kb, "path:V10/Account/INBOX kind:message") == ["mail:7@x"]
        [attachment] = ids(kb, "gutter")
        assert attachment == "mail:7@x/Quote.pdf" and not kb.status().problems
        assert Path(kb.download_document(attachment).path).read_bytes() == quote
        saved = email.message_from_bytes(Path(kb.download_document("mail:7@x").path).read_bytes())
        assert saved.get_payload(1).get_payload(decode=True) == quote


def test_a_folder_that_is_only_named_like_apple_mails_is_read(vault):
    with KnowledgeBase.open(fill(vault, {"Attachments/2024/03/a.pdf": make_pdf("gutter")}), watch=False) as kb:
        assert ids(kb, "gutter") == ["Attachments/2024/03/a.pdf"]


async def test_a_maildirs_files_are_mail_whatever_their_names_end_in(vault, era):
    names = ["new/1700000000.M1P2.box.doc", "new/1700000001.M1P2.host.zip", "cur/3.a:2,FS", "tmp/4.a"]
    fill(vault, {name: make_message("boiler", message_id=f"<{number}@x>") for number, name in enumerate(names)})
    async with connect(vault, era) as client:
        assert sorted(await found(client, "boiler")) == ["mail:0@x", "mail:1@x", "mail:2@x"]
        about = [(await call(client, "fetch", id=f"mail:{number}@x"))["metadata"] for number in (0, 2)]
        assert [(one["unread"], one["flagged"]) for one in about] == [(True, False), (False, True)]
        assert "not been delivered" in (await call(client, "status", id="tmp/4.a"))["problems"][0]["reason"]


def test_every_real_message_and_attachment_can_be_fetched_and_saved(data, vault, configure, tmp_path):
    configure(download_dir=str(tmp_path / "saved"))
    for name in ("msg", "emlx"):
        shutil.copytree(data / "formats" / name, vault / name, copy_function=shutil.copyfile)
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.status().files.read == 20 and kb.status().files.failed == 0
        for message in kb.matches("kind:message"):
            saved = email.message_from_bytes(Path(kb.download_document(message.id).path).read_bytes())
            assert saved.keys(), message.id
        attachments = kb.matches("kind:document")
        assert len(attachments) > 10
        for attachment in attachments:
            assert kb.download_document(attachment.id).size_bytes == kb.describe_document(attachment.id).size_bytes
