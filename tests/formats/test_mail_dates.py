import random
from datetime import UTC, datetime

import pytest
from samples import make_mbox, make_message

from pkb.formats.format import RawFile
from pkb.formats.mail import mbox, message
from pkb.formats.mail.dates import sent_date


def read(date, received=None):
    arrival = f"Received: from a by b; {received}\n" if received else ""
    return message.read(RawFile("a.eml", f"{arrival}From: a@b\nDate: {date}\n\nHello.".encode()))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "date",
    [
        "Tue, 25 Jun 2024 15:30:00 +0200",
        "Tue, 25 Jun 2024 13:30:00 -0000",
        "Tue, 25 Jun 2024 15:30:00 CEST",
        "Tue, 25 Jun 2024 22:30:00 JST",
        "Tue, 25 Jun 2024 09:30 edt",
        "Tue, 25 Jun 2024 15:30:00 +02:00",
        "Tue, 25 Jun 2024 19:00:00 +05:30",
        "Tue, 25 Jun 2024 15:30:00 GMT+0200 (Central European Summer Time)",
        "Tue, 25 Jun 2024 15:30:00 UTC+2",
        "Tue, 25 Jun 2024 15:30:00 +0200 CEST",
        "Tue, 25 Jun 2024 15:30:00 +200",
        "Tue, 25 Jun 2024 3:30:00 PM +0200",
        "Tuesday, June 25, 2024 6:30 AM PDT",
        "Tuesday, June 25, 2024 at 1:30pm",
        "Tue Jun 25 15:30:00 CEST 2024",
        "Tue Jun 25 15:30:00 2024 +0200",
        "Tue Jun 25 15:30:00 +0200 2024",
        "25-Jun-2024 08:30:00 -0500",
        "25 Jun 24 13:30 Z",
        "Di, 25 Jun 2024 15:30:00 +0200",
        "Di, 25 Jun 2024 15:30:00 MESZ",
        "Mar, 25 Jun 2024 15:30:00 +0200",
        "Tue, 25 Jun 2024 15.30.00 +0200",
        "Tue, 25 Jun 2024 15:30:00 +0200 (added by postmaster",
        "Tue, 25 Jun 2024 15:30:00 +0200 Romance Daylight Time",
        "Tue, 25 Jun 2024 13:30:00 XYZ",
        "2024-06-25T15:30:00.000+02:00",
        "2024-06-25T13:30:00Z",
        "2024/06/25 13:30:00",
        "6/25/2024 1:30:00 PM",
        "25/06/2024 13:30",
        "25.06.2024 15:30 MESZ",
    ],
)
def test_a_date_is_read_however_it_is_written(date):
    found = read(date)
    assert (found.date, found.problem) == (utc("2024-06-25 13:30"), None)


@pytest.mark.parametrize(
    ("date", "received", "expected"),
    [
        ("03/04/2024 10:00 +0000", "Wed, 3 Apr 2024 10:00:09 +0000", "2024-04-03 10:00"),
        ("03/04/2024 10:00 +0000", "Mon, 4 Mar 2024 10:00:09 +0000", "2024-03-04 10:00"),
        ("03/04/2024 10:00 +0000", "Mon, 1 Jul 2024 10:00:00 +0000", "2024-07-01 10:00"),
        ("03.04.2024 10:00 +0000", None, "2024-04-03 10:00"),
        ("2024/03/04 10:00 +0000", None, "2024-03-04 10:00"),
        ("4 Mar 2024 18:00:00 CST", "Mon, 4 Mar 2024 10:00:09 +0000", "2024-03-04 10:00"),
        ("4 Mar 2024 04:00:00 CST", None, "2024-03-04 10:00"),
        ("4 Mar 2024 19:00:00", "Mon, 4 Mar 2024 10:00:09 +0000", "2024-03-04 10:00"),
        ("1 Jan 2088 00:00:00 +0000", "2 Jan 2007 15:04:00 +0000", "2007-01-02 15:04"),
        ("5 May 2012 00:00:00 +0000", "2 Jan 2007 15:04:00 +0000", "2007-01-02 15:04"),
        ("1 Jan 1980 00:00:10 +0000", "2 Jan 2007 15:04:00 +0000", "2007-01-02 15:04"),
        ("1 Jan 2001 00:00:10 +0000", "2 Jan 2007 15:04:00 +0000", "2007-01-02 15:04"),
        ("2 Jan 0107 15:00:00 +0000", "2 Jan 2007 15:04:00 +0000", "2007-01-02 15:04"),
        ("5 May 2001 10:00:00 +0000", "2 Jan 2020 15:04:00 +0000", "2001-05-05 10:00"),
    ],
)
def test_received_settles_what_is_unclear_and_replaces_what_is_impossible(date, received, expected):
    assert read(date, received).date == utc(expected)


@pytest.mark.parametrize(
    "date", ["03/04/2024", "1 Jan 2088 00:00 +0000", "1 Jan 1970 00:00 +0000", "June 2024", "soon"]
)
def test_a_date_that_nothing_settles_is_not_guessed(date):
    found = read(date)
    assert found.date is None and repr(date) in found.problem


def test_the_real_dates_are_right(data):
    paths = (data / "fault-inputs/mail-dates").iterdir()
    dates = {path.stem: message.read_mail(path.read_bytes()).date.isoformat()[:19] for path in paths}
    arrival = "2007-01-02T15:04:05"
    assert dates == {"cest": "2024-06-04T08:30:00", "slash": "1999-01-31T00:00:00", "future": arrival, "y1980": arrival}


@pytest.mark.parametrize(
    "separator",
    [
        b"From - a@example.org  Mon Oct 16 2023 16:18:56 GMT-0700",
        b"From - Mon Oct 16 2023 16:18:56 GMT-0700 (Pacific Daylight Time)",
        b"From 17@xxx Mon Oct 16 23:18:56 +0000 2023",
        b"From MAILER-DAEMON Mon Oct 16 23:18:56 2023",
        b"From root Mon Oct 16 23:18:56 2023",
        b"From a@example.org Mon, 16 Oct 2023 23:18:56 +0000",
        b"From a@example.org 2023-10-16 23:18:56",
        b"From - Mon, Oct 16, 2023 11:18:56 PM",
    ],
)
def test_each_kind_of_from_line_parts_messages_and_dates_those_that_have_no_date(separator):
    data = make_mbox(make_message(date=None), make_message(date=None), separator=separator)
    found = [mbox.read(RawFile("a.mbox", data[start:end])) for start, end in mbox.message_spans(data)]
    assert [one.delivered for one in found] == [utc("2023-10-16 23:18:56")] * 2


def test_an_mbox_that_an_editor_has_saved_is_split_or_says_why_not():
    data = make_mbox(make_message(), make_message())
    marked = b"\xef\xbb\xbf" + data
    assert mbox.has_signature("a", marked) and len(list(mbox.message_spans(marked))) == 2
    assert "read as one" in message.read(RawFile("a", data.replace(b"\n", b"\r"))).problem


def test_a_from_line_or_received_headers_without_end_are_read():
    """In quadratic time, or with every header parsed, this would not end."""
    data = b"From " + b"@" * 1_000_000 + b"\n" + b"Received: ; x\n" * 100_000 + b"Subject: Big\n\n"
    assert mbox.read(RawFile("a.mbox", data)).title == "Big"


def test_the_real_mbox_with_the_year_first_has_two_messages(data):
    assert len(list(mbox.message_spans((data / "fault-inputs/mbox-separator/iet.mbox").read_bytes()))) == 2


def test_any_date_is_possible_or_none():
    words = b"Mon , 3 31 00 2024 0001 99999999999 Feb 1:2:3 12:30 PM +9999 -02:00 CEST T Z / . - ( ) \xb2 1e9 nan"
    chance = random.Random(14)
    for _ in range(3000):
        date, received = (chance.choice([b" ", b""]).join(chance.choices(words.split(), k=5)) for _ in range(2))
        found = sent_date(date, [received])
        assert found is None or 1970 <= found.astimezone(UTC).year < 2100


def test_a_valid_date_that_is_not_believed_is_not_called_unclear():
    assert "clock was probably not set" in read("Thu, 13 Feb 1969 23:32:54 -0330").problem
    assert "in the future" in read("1 Jan 2088 00:00 +0000").problem
    assert "unclear" in read("03/04/2024").problem
