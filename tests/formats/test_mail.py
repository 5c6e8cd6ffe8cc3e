import base64
import json
import random
from datetime import UTC, datetime

import pytest
from samples import make_mbox, make_message, make_pdf

from pkb.formats.format import AttachedFile, RawFile
from pkb.formats.mail.mbox import message_spans, unwrap
from pkb.formats.mail.message import read_mail
from pkb.formats.table import recognise


def split(mbox):
    return [unwrap(RawFile("a.mbox", mbox[begin:end])) for begin, end in message_spans(mbox)]


def test_a_message_gives_its_headers_text_and_attachments():
    pdf = make_pdf("Quote")
    data = make_message(
        "Grüße",
        subject="Dach für das Café " * 6,
        cc='"Doe, Zoë" <zoe@example.org>, b@example.org',
        references="<root@x> <parent@x>",
        in_reply_to="<parent@x>",
        attachments={"Reçu 50% #2.pdf": pdf},
    )
    mail = read_mail(data)
    assert (mail.message_id, mail.references) == ("one@example.org", ["root@x", "parent@x"])
    assert (mail.subject, mail.text) == (("Dach für das Café " * 6).strip(), "Grüße")
    assert (mail.sender, mail.cc) == ("Sender <sender@example.org>", ["Doe, Zoë <zoe@example.org>", "b@example.org"])
    assert mail.date == datetime(2026, 3, 2, 10, tzinfo=UTC)
    assert mail.attachments == [AttachedFile("Reçu 50% #2.pdf", pdf)]


def test_a_message_with_no_id_and_no_date_is_still_read():
    data = make_message(message_id=None, date=None)
    mail = read_mail(data)
    assert recognise("file", data).kind == "message"
    assert (mail.message_id, mail.date, mail.text) == (None, None, "Hello.")


def test_a_broken_date_gives_way_to_the_time_of_delivery():
    mail = read_mail(b"Received: by x; Mon, 2 Mar 2026 10:00:00 +0000\nDate: soon\n\n")
    assert mail.date == datetime(2026, 3, 2, 10, tzinfo=UTC)


@pytest.mark.parametrize("data", [b"From here we went on.\n", b"from: a@b.org\nto: c@d.org\nsubject: x\n", b"\0\1\2"])
def test_other_files_are_not_taken_for_mail(data):
    assert getattr(recognise("file", data), "kind", None) != "message"


@pytest.mark.parametrize(
    ("plain", "expected"),
    [("Please view as HTML.", "The **roof** is done."), ("", "The **roof** is done."), ("The roof is done.",) * 2],
)
def test_the_html_part_is_read_where_the_plain_one_only_points_at_it(plain, expected):
    assert read_mail(make_message(plain, html="<p>The <b>roof</b> is done.")).text == expected


@pytest.mark.parametrize("sentences", [8, 80])
def test_the_html_part_is_read_where_it_alone_has_an_amount(sentences):
    plain = "Thank you for your order of 2.50 kg. " * sentences
    html = f"<style>p {{ line-height: 1.25 }}</style><p style='opacity: 0.75'><b>Hello.</b> {plain}</p>"
    assert read_mail(make_message(plain, html=html)).text == plain.strip()
    assert read_mail(make_message(plain, html=f"{html}<p>Total $34.99</p>")).text.endswith("Total $34.99")


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("“Café”", "cp1252", "iso-8859-1"),
        ("Café", "utf-8", "iso-8859-1"),
        ("Café", "latin-1", "utf-8"),
        ("Café", "utf-8", "unknown-8bit"),
        ("Чай", "koi8-r", "KOI8-R"),
        ("図書館", "iso-2022-jp", "ISO-2022-JP"),
        ("圖書館", "gbk", "gb2312"),
        ("도서관", "cp949", "ks_c_5601-1987"),
    ],
)
def test_charsets_are_read_even_when_mislabelled(text, encoding, label):
    data, label = text.encode(encoding), label.encode()
    head = b"Subject: =?%b?B?%b?=\nContent-Type: text/plain; charset=%b" % (label, base64.b64encode(data), label)
    mail = read_mail(b"%b\nFrom: %b <a@b>\n\n%b" % (head, data, data))
    assert (mail.subject, mail.sender, mail.text) == (text, f"{text} <a@b>", text)


def test_flowed_lines_are_joined():
    mail = read_mail(b"Content-Type: text/plain; format=flowed\n\n> one \n> two\nthree \nfour\n-- \nme")
    assert mail.text == "> one two\nthree four\n-- \nme"


def test_a_forwarded_message_is_part_of_the_text():
    mail = read_mail(b"Content-Type: message/rfc822\n\n" + make_message("Inner.", attachments={"a.pdf": b"x"}))
    assert "Subject: Roof" in mail.text and mail.text.endswith("Inner.")
    assert mail.attachments == [AttachedFile("a.pdf", b"x")]


def test_attachment_names_are_safe_and_unique():
    mail = read_mail(make_message(attachments={"../a.pdf": b"1", "b.pdf": b"2", "B.pdf": b"3", "scan": b"%PDF-1.4"}))
    assert [attachment.name for attachment in mail.attachments] == ["_a.pdf", "b.pdf", "B (2).pdf", "scan.pdf"]


def test_takeout_spam_and_mail_deleted_in_thunderbird_are_marked():
    assert read_mail(make_message(x_gmail_labels="Unread,Spam")).junk
    assert read_mail(make_message(x_mozilla_status="0009")).deleted
    kept = read_mail(make_message(x_gmail_labels="Spam recipes", x_mozilla_status="0001"))
    assert not (kept.junk or kept.deleted)


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize(
    "separator", [b"From - Mon Mar 02 10:00:00 2026", b"From 17@xxx Mon Mar 02 10:00:00 +0000 2026", b"From "]
)
def test_a_body_line_that_begins_with_from_splits_nothing(separator, escaped):
    messages = [make_message("Go.\n\nFrom here, turn left\nNote: slowly"), make_message("Two.")]
    mbox = make_mbox(*messages, separator=separator, escaped=escaped)
    assert recognise("file", mbox).name == "mbox"
    assert split(mbox) == messages
    assert list(map(read_mail, split(mbox.replace(b"\n", b"\r\n")))) == list(map(read_mail, messages))


def test_a_grown_mbox_is_read_from_where_it_ended():
    old, new = make_mbox(make_message("One.")), make_message("Two.")
    grown = old + make_mbox(new)
    assert list(message_spans(grown)) == [(0, len(old)), (len(old), len(grown))]
    assert split(grown[len(old) :]) == [new]


def test_any_bodies_come_out_of_an_mbox_as_they_went_in():
    lines = [b"", b"From ", b"From here", b">From a@b", b">>From x", b"From a@b Mon Mar  2 10:00:00 2026", b"To: a@b"]
    rng = random.Random(6)
    for _ in range(2000):
        bodies = (b"\n".join(rng.choices(lines, k=rng.randrange(6))) for _ in range(rng.randrange(1, 4)))
        messages = [b"Subject: s\n\n%b\n" % body for body in bodies]
        assert split(make_mbox(*messages)) == messages


def test_every_real_mime_sample_is_read(data):
    for entry in json.loads((data / "mail/mime-manifest.json").read_bytes()):
        raw = (data / "mail" / entry["file"]).read_bytes()
        mail = read_mail(raw)
        assert recognise("file", raw[:4096]) and mail.sender and (mail.text or mail.attachments), entry["file"]
        assert mail.subject == " ".join((entry["subject"] or "").split())
        assert "\ufffd" not in mail.text, entry["file"]
        files = [name for name in entry["attachments"] if not name.endswith((".p7s", ".asc", ".html"))]
        assert len(mail.attachments) >= len(files), entry["file"]


def test_real_mail_is_the_same_from_maildir_mbox_and_with_crlf(data):
    files = [path.read_bytes() for path in sorted((data / "mail/notmuch-default").rglob("*")) if path.is_file()]
    mails = list(map(read_mail, files))
    assert list(map(read_mail, split(make_mbox(*files)))) == mails
    assert [read_mail(raw.replace(b"\n", b"\r\n")).text for raw in files] == [mail.text for mail in mails]
    assert len({mail.message_id for mail in mails}) == 52
    threads = []
    for mail in mails:
        ids = {mail.message_id, *mail.references}
        threads = [t for t in threads if not t & ids] + [ids.union(*(t for t in threads if t & ids))]
    assert len(threads) == 24


def test_damaged_mail_never_raises_and_an_mbox_loses_no_byte():
    whole = make_mbox(
        make_message(
            "Grüße\nFrom here", html="<table><td><a href=x>é</a>", subject="Café", attachments={"é.pdf": b"x"}
        ),
        make_message(references="<a@b>", cc='Team: "A, B" <a@b> (c);'),
    )
    pieces = [
        *(b"\n", b"\r", b"\0", b"\xff", b'"', b"\\", b"<", b"=", b";", b"--", b"&#99999999999;", b"<![", b"\nFrom "),
        *(b"=?%b?q?\\ud800=FF?=" % label for label in (b"utf-16", b"idna", b"hex", b"unicode_escape", b"undefined")),
        *(b"\nContent-Transfer-Encoding: " + name for name in (b"base64", b"x-uuencode", b"quoted-printable")),
        *(b"\nContent-Type: message/rfc822\n", b"; name*=\0''%ff", b"\nDate: 1 Jan 99999999999 1:1 +9999\n"),
    ]
    rng = random.Random(4)
    for _ in range(2000):
        data = bytearray(whole)
        for _ in range(rng.randrange(1, 12)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 0, 1, 30])] = rng.choice(pieces)
        data = bytes(data)
        spans = list(message_spans(data))
        assert not spans or b"".join(data[begin:end] for begin, end in spans) == data[spans[0][0] :]
        for mail in map(read_mail, [data, *split(data)]):
            names = [attachment.name for attachment in mail.attachments]
            text = "".join([mail.text, mail.subject, mail.sender, *mail.to, *mail.cc, *mail.references, *names])
            assert b"\0" not in text.encode()


HTML = b"Content-Type: text/html\n\n"


@pytest.mark.parametrize(
    ("before", "unit"),
    [
        *((b"To: ", unit) for unit in (b'"\\', b"(a", b"<a", b"Doe Doe Doe Doe,")),
        *((b"Cc: ", unit) for unit in (b"=?a?q?", b"a")),
        *((HTML, unit) for unit in (b"<!--", b"</", b"<?", b"<a href=" + b"x" * 40 + b" ")),
        (b"Content-Type: text/plain", b";a*0=b"),
        (b"", b"\nFrom Mon Mar  2 "),
    ],
)
def test_5_mb_of_unfinished_syntax_is_read(before, unit):
    """In quadratic time this would not end."""
    [data] = split(make_mbox(b"Subject: Big\n" + before + unit * (5_000_000 // len(unit)), escaped=False))
    assert read_mail(data).subject == "Big"
