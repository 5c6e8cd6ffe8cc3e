import os
import time
from datetime import date, timedelta

import pytest
from clients import fill, portable
from samples import make_mbox, make_message, make_pdf

ADA, HERON, MAYA = "Ada Byron <Ada@example.org>", "Heron Roofing <office@heron.example>", "maya@example.org"


def day(days_from_today):
    return date.today() + timedelta(days_from_today)


def mail(name, text, sender, to, hour, **headers):
    sent = f"Mon, 02 Mar 2026 {hour}:00:00 +0000"
    return make_message(text, sender=sender, to=to, date=sent, message_id=f"<{name}@x>", **headers)


QUOTE = mail("quote", "It is INV-204.", HERON, ADA, 10, subject="Roof quote", attachments={"plan.zip": b"PK\3\4"})


@pytest.fixture
def household(vault):
    """Notes, documents and mail, none of which has changed for a month but `Projects/Roof.md`."""
    files = {
        "Books/Dune.md": "---\ntags: book\nauthor: '[[People/Frank Herbert|Frank]]'\nrating: 7\n---\nSand.\n",
        "Books/Omens.md": "---\ntags: [book]\nauthor: [Gaiman, Pratchett]\n---\nRating:: 6.5\n",
        "Books/Dull.md": "---\ntags: book\nauthor: Nobody\nrating: 2\n---\n",
        "Books/Unread.md": "---\ntags: book\nrating: unread\n---\n",
        "People/Frank Herbert.md": "He wrote [[Dune]].\n",
        "Projects/Roof.md": "---\nstatus: active\ntags: house/roof\n---\n## Steps\n"
        f"- [ ] Pay INV-204 ⏫ 📅 {day(-3)}\n- [/] Clear the loft [due:: {day(-1)}]\n- [ ] Paint 📅 {day(2)}\n"
        f"- [x] Get a quote ✅ {day(-2)}\n- [-] Ask Slate 📅 {day(-9)}\n\n"
        "See [[Garden]], [[Gutter]] and ![[bill.pdf]].\n",
        "Projects/Garden.md": "---\nstatus: active\n---\n- [x] Dig ✅ 2020-05-01\n",
        "Projects/Shed.md": "---\nstatus: done\n---\n",
        "bill.pdf": make_pdf("Terms", "Invoice INV-204 is due"),
        "photos.zip": b"PK\3\4",
        "Mail/INBOX/cur/1:2,S": QUOTE,
        "Mail/Archive.mbox": make_mbox(QUOTE),
        "Mail/INBOX/new/2.host": mail(
            "keys", "Keys? Not INV-7.", MAYA, ADA, 12, subject="Spare keys", cc="bob@example.org"
        ),
        "Mail/.Sent/cur/3:2,FS": mail("yes", "Yes.", ADA, HERON, 11, subject="Re: Roof quote", in_reply_to="<quote@x>"),
    }
    fill(vault, files)
    for name in files.keys() - {"Projects/Roof.md"}:
        os.utime(vault / portable(name), (time.time() - 30 * 86_400,) * 2)
    return vault


@pytest.fixture
def in_tokyo(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("Windows gives a process no time zone of its own")
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()
